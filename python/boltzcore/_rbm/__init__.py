"""The RBM family: one training engine, and the estimators that stand on it."""
