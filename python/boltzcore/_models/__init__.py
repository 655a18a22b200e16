"""The estimators of the RBM family: their arguments, docstrings and public methods."""
