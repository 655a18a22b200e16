"""The experiments of M. Osório, Stochastic Models for Sparse Codes (2022)."""
