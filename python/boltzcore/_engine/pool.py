"""Weighted samples of a model, which follow it as it learns (sequential Monte Carlo).

Chains seldom cross between the modes of a trained model, so their shares say nothing of its
weights. A pool starts before there are modes. Whenever the model has moved, its members are
reweighted, resampled and swept, which keeps each mode's share right without any crossing.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from .. import _core
from .._data.matrix import Matrix, view
from .._data.weights import resample
from .._storage.state import State, check_array
from . import sampling
from .network import Network

LEAST_SHARE = 0.1  # weights that leave less are evened out, which costs less than losing the rest
SCOUT_SHARE, SCOUT_WEIGHT = 0.2, 0.05  # of the members; and of a scout, as against any other


@dataclass(eq=False, frozen=True)
class Pool:
    """Its networks are unlabelled: any label units count as features."""

    members: sp.csr_array  # in the data's own units; relatives are neighbours
    offsets: np.ndarray  # under any network, a member's log weight is this less its free energy

    @classmethod
    def cooled(
        cls, network: Network, size: int, n_sweeps: int, seed: int, n_threads: int
    ) -> "Pool":
        """Exact for a new model, whose weights are too small for it to have modes."""
        return cls._swept(network, size, np.ones(size), n_sweeps, seed, n_threads)

    def __len__(self) -> int:
        return len(self.offsets)

    def log_weights(self, network: Network, n_threads: int) -> np.ndarray:
        return self.offsets - _free_energies(network, self.members, n_threads)

    def moved_to(
        self,
        network: Network,
        rows: sp.csr_array,
        n_sweeps: int,
        seed: int,
        n_threads: int,
        hazards: sampling.Hazards,
    ) -> "Pool":
        """`rows` of the training data join as scouts, with next to no weight.

        A small mode can lose its last member. Its rows would then raise it with nothing to hold it
        down, but a scout's weight rises with it.
        """
        weights, n_kept = evened(self.log_weights(network, n_threads)), len(self) - rows.shape[0]
        kept = self.members[resample(weights, n_kept, np.random.default_rng(seed))]
        weights = np.where(np.arange(len(self)) < n_kept, 1, SCOUT_WEIGHT)
        start = view(sp.vstack([kept, rows], "csr"))
        return self._swept(network, start, weights, n_sweeps, seed, n_threads, hazards)

    @classmethod
    def _swept(
        cls,
        network: Network,
        start: Matrix | int,
        weights: np.ndarray,
        n_sweeps: int,
        seed: int,
        n_threads: int,
        hazards: sampling.Hazards | None = None,
    ) -> "Pool":
        samples = sampling.gibbs(network, start, n_sweeps, seed, n_threads, hazards=hazards)
        members = sampling.as_data(network, samples, like=samples)
        return cls(members, np.log(weights) + _free_energies(network, members, n_threads))

    def state(self) -> State:
        return {"members": self.members, "offsets": self.offsets}

    @classmethod
    def from_state(cls, network: Network, *, members: sp.csr_array, offsets: np.ndarray) -> "Pool":
        n_members, n_columns = members.shape
        if n_columns != network.unlabelled.n_features or not n_members:
            raise ValueError(f"a pool of shape {members.shape} does not suit the network")
        return cls(sp.csr_array(members), check_array("offsets", offsets, np.float64, n_members))


def effective_share(weights: np.ndarray) -> float:
    """The part of their number that weighted samples are worth."""
    return float(weights.mean() ** 2 / np.mean(weights**2))


def evened(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, raised to a power that leaves an effective `LEAST_SHARE`."""
    while effective_share(weights := softmax(log_weights)) < LEAST_SHARE:
        log_weights = 0.8 * log_weights
    return weights


def _free_energies(network: Network, rows: sp.csr_array, n_threads: int) -> np.ndarray:
    """As the core counts them, without the constant of the documented energy."""
    return _core.infer.energies(network, view(rows), None, n_threads)
