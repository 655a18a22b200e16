"""Weighted samples of a model, which follow it as it learns (sequential Monte Carlo).

Chains seldom cross between the modes of a trained model, so their shares say nothing of its
weights. A pool starts before there are modes. Whenever the model has moved, its members are
reweighted, resampled and swept, which keeps each mode's share right without any crossing.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp, softmax

from .. import _core
from .._data.matrix import Matrix, view
from .._storage.state import State, check_array
from . import sampling
from .network import Network

RESAMPLE_BELOW = 0.5  # an effective share of the members
LEAST_SHARE = 0.1  # weights that leave less are evened out, which costs less than losing the rest
EXCESS = 4  # a row that is this many times more probable than frequent lies in a lost mode
MOST_ADOPTED = 0.1  # the weight that such rows may take at one move
CHECK_RUNS, CHECK_TEMPERATURES = 8, 200


@dataclass(eq=False, frozen=True)
class Pool:
    """Its networks are unlabelled: any label units count as features."""

    members: sp.csr_array  # in the data's own units; relatives are neighbours
    # Under any network, a member's log weight is this less its free energy. The weights' mean is
    # an estimate of Z, too low rather than too high.
    offsets: np.ndarray

    @classmethod
    def cooled(
        cls, network: Network, size: int, n_sweeps: int, seed: int, n_threads: int
    ) -> "Pool":
        """Exact for a new model, whose weights are too small for it to have modes."""
        log_z = -_free_energies(network, view(sp.csr_array((1, network.n_features))), n_threads)
        return cls._swept(network, size, np.full(size, log_z[0]), n_sweeps, seed, n_threads)

    def __len__(self) -> int:
        return len(self.offsets)

    def log_weights(self, network: Network, n_threads: int) -> np.ndarray:
        return self.offsets - _free_energies(network, view(self.members), n_threads)

    def moved_to(
        self, network: Network, rows: sp.csr_array | None, n_sweeps: int, seed: int, n_threads: int
    ) -> "Pool":
        """`rows` are some of the training data, if they are states that the network can take."""
        members, log_weights = self.members, self.log_weights(network, n_threads)
        log_z, weights = logsumexp(log_weights) - np.log(len(self)), evened(log_weights)
        if rows is not None:
            log_z, lost, masses = _lost_rows(network, rows, log_z, seed, n_threads)
            members, weights = sp.vstack([members, lost], "csr"), np.r_[weights, masses]
        if len(weights) > len(self) or effective_share(weights) < RESAMPLE_BELOW:
            members = members[resample(weights, len(self), np.random.default_rng(seed))]
            weights = np.ones(len(self))
        log_weights = log_z + np.log(weights / weights.mean() + 1e-300)
        return self._swept(network, view(members), log_weights, n_sweeps, seed, n_threads)

    @classmethod
    def _swept(
        cls,
        network: Network,
        start: Matrix | int,
        log_weights: np.ndarray,
        n_sweeps: int,
        seed: int,
        n_threads: int,
    ) -> "Pool":
        samples = sampling.gibbs(network, start, n_sweeps, seed, n_threads)
        members = sampling.as_data(network, samples, like=samples)
        return cls(members, log_weights + _free_energies(network, view(members), n_threads))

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


def resample(weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """`n` positions in order. Any run of neighbours gets its share of them, to within one."""
    points = (rng.random() + np.arange(n)) / n * weights.sum()
    return np.searchsorted(np.cumsum(weights)[:-1], points, side="right")


def _lost_rows(
    network: Network, rows: sp.csr_array, log_z: float, seed: int, n_threads: int
) -> tuple[float, sp.csr_array, np.ndarray]:
    """A corrected log Z, the rows that the pool should adopt, and their probabilities.

    A small mode can lose its last member. Its rows then raise it with no sample to hold it down,
    until they are more probable than they are frequent, which shows without any sampling.
    """
    fingerprints = rows @ np.random.default_rng(0).random(rows.shape[1])
    _, distinct, counts = np.unique(fingerprints, return_index=True, return_counts=True)
    log_masses = -_free_energies(network, view(rows), n_threads)[distinct]
    limits = np.log(EXCESS * counts / rows.shape[0])
    if np.any(log_masses - log_z > limits):  # or else the pool's log Z has drifted down
        runs = _core.infer.anneal(network, CHECK_RUNS, None, CHECK_TEMPERATURES, seed, n_threads)
        log_z = float(np.median(runs))  # of the modes that are easy to find, as the pool's are
    is_lost = log_masses - log_z > limits
    masses = np.exp(np.minimum(0, log_masses[is_lost] - log_z))
    return log_z, rows[distinct[is_lost]], masses / max(1, masses.sum() / MOST_ADOPTED)


def _free_energies(network: Network, rows: Matrix, n_threads: int) -> np.ndarray:
    """As the core counts them, without the constant of the documented energy."""
    return _core.infer.energies(network, rows, None, n_threads)
