from typing import Any

import numpy as np

from .matrix import Matrix

Network = Any  # as in _engine/network.py
Optimizer = Any  # as in _training/epoch.py
StepSettings = Any  # as in _training/epoch.py
_Csr = tuple[np.ndarray, np.ndarray, np.ndarray]

def initialize(
    network: Network,
    block: int,
    deviations: np.ndarray,
    means: np.ndarray,
    seed: int,
    n_threads: int,
    /,
) -> None: ...
def train(
    network: Network,
    optimizer: Optimizer,
    settings: StepSettings,
    X: Matrix,
    order: np.ndarray,
    classes: np.ndarray | None,
    weights: np.ndarray | None,
    probes: Matrix | None,
    members: Matrix | None,
    offsets: np.ndarray | None,
    chain_features: Matrix,
    chain_hidden: Matrix,
    n_threads: int,
    /,
) -> tuple[float, _Csr, _Csr]: ...
def train_directed(
    network: Network,
    optimizer: Optimizer,
    settings: StepSettings,
    V: Matrix,
    H: Matrix,
    upward: bool,
    n_threads: int,
    /,
) -> float: ...
