from typing import Any

import numpy as np

from .matrix import Matrix

Network = Any  # as in _engine/network.py
Effort = Any  # as in _engine/holes.py; None for rows without unknown values
_Csr = tuple[np.ndarray, np.ndarray, np.ndarray]

def hidden_probabilities(
    network: Network, X: Matrix, holes: Effort, n_threads: int, /
) -> np.ndarray: ...
def visible_means(network: Network, H: Matrix, n_threads: int, /) -> np.ndarray: ...
def energies(network: Network, X: Matrix, H: Matrix | None, n_threads: int, /) -> np.ndarray: ...
def marginal_energies(
    network: Network, X: Matrix, holes: Effort, n_threads: int, /
) -> np.ndarray: ...
def marginal_joint_energies(
    network: Network, X: Matrix, H: Matrix, n_threads: int, /
) -> np.ndarray: ...
def pseudo_likelihood(
    network: Network,
    X: Matrix,
    weights: Matrix,
    *,
    classes: np.ndarray | None,
    holes: Effort,
    with_error: bool,
    n_threads: int,
) -> np.ndarray: ...
def score_one_site(
    network: Network, X: Matrix, holes: Effort, seed: int, n_threads: int, /
) -> np.ndarray: ...
def predict_exact(network: Network, X: Matrix, holes: Effort, n_threads: int, /) -> np.ndarray: ...
def predict_votes(
    network: Network, X: Matrix, n_sweeps: int, first_row: int, seed: int, n_threads: int, /
) -> np.ndarray: ...
def gibbs(
    network: Network,
    n_chains: int,
    *,
    initial: Matrix | None,
    classes: np.ndarray | None,
    keep_labels: bool,
    n_sweeps: int,
    hazards: list[np.ndarray | None],
    seed: int,
    n_threads: int,
) -> _Csr: ...
def sample_visible(network: Network, H: Matrix, seed: int, n_threads: int, /) -> _Csr: ...
def fill_holes(
    network: Network,
    X: Matrix,
    holes: Effort,
    *,
    classes: np.ndarray | None,
    with_means: bool,
    n_threads: int,
) -> np.ndarray: ...
def exact_log_partition(network: Network, over_hidden: bool, n_threads: int, /) -> float: ...
def anneal(
    network: Network,
    n_runs: int,
    initial: Matrix | None,
    n_temperatures: int,
    seed: int,
    n_threads: int,
    /,
) -> np.ndarray: ...
