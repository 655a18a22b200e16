"""Users and items as the core scores them."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._data.matrix import view
from .._engine import inference
from .._engine.network import Network


class Side(NamedTuple):
    """The users or the items: an RBM's rows, or its visible sites."""

    vectors: np.ndarray  # (members, 1 or levels, padded hidden units)
    bias: np.ndarray  # (members, 1 or levels)

    @classmethod
    def of_rows(cls, network: Network, rows: sp.csr_array, n_threads: int) -> "Side":
        """Their hidden means."""
        vectors = np.zeros((rows.shape[0], 1, network.width), np.float32)
        vectors[:, 0, : network.n_hidden] = inference.hidden_means(network, view(rows), n_threads)
        return cls(vectors, np.zeros((len(vectors), 1), np.float32))

    @classmethod
    def of_sites(cls, network: Network, n_levels: int) -> "Side":
        """Their weights, uncopied."""
        (block,) = network.blocks
        vectors = block.weights.reshape(-1, n_levels, network.width)
        return cls(vectors, block.bias.reshape(-1, n_levels))

    @classmethod
    def of_biases(cls, bias: np.ndarray) -> "Side":
        return cls(np.zeros((len(bias), 1, 0), np.float32), bias.astype(np.float32)[:, None])

    def take(self, numbers: np.ndarray) -> "Side":
        return Side(self.vectors[numbers], self.bias[numbers])


class Scoring(NamedTuple):
    """A pair's input at each level is the product of its two vectors plus both biases. Its score
    is the mean of the levels under the softmax of those inputs, or with one level the input."""

    users: Side
    items: Side
    levels: np.ndarray = np.ones(1, np.float32)

    def scores(self, users: np.ndarray, items: np.ndarray, n_threads: int) -> np.ndarray:
        return _core.ranking.pair_scores(self, users, items, n_threads)

    def best_items(self, seen: sp.csr_array, n: int, n_threads: int) -> list[np.ndarray]:
        """For each user, the numbers of up to `n` items that are not in its row of `seen`."""
        best = _core.ranking.best_items(self, view(seen), min(n, seen.shape[1]), n_threads)
        return [row[row >= 0] for row in best]
