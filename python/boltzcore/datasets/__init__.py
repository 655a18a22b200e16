"""Readers of public data sets, and synthetic data."""

from ._alignment import Alignment, read_alignment
from ._gset import read_gset
from ._idx import read_idx
from ._mnist import Split, load_fashion_mnist, load_mnist
from ._movielens import load_movielens
from ._qubo import read_qubo
from ._sequence_weights import sequence_weights
from ._synthetic import flip_bits, make_sparse_normal

__all__ = [
    "Alignment",
    "Split",
    "flip_bits",
    "load_fashion_mnist",
    "load_mnist",
    "load_movielens",
    "make_sparse_normal",
    "read_alignment",
    "read_gset",
    "read_idx",
    "read_qubo",
    "sequence_weights",
]
