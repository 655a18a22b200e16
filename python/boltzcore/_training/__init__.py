"""How an RBM is trained: a plan, and then the one loop over epochs."""
