import numpy as np

from .._rbm.network import Network
from .._rbm.trainer import Learning, Settings
from .matrix import Matrix

_Csr = tuple[np.ndarray, np.ndarray, np.ndarray]

def initialize(
    network: Network, deviations: np.ndarray, means: np.ndarray, seed: int, n_threads: int, /
) -> None: ...
def train(
    network: Network,
    learning: Learning,
    settings: Settings,
    X: Matrix,
    order: np.ndarray,
    classes: np.ndarray | None,
    chain_features: Matrix,
    chain_hidden: Matrix,
    n_threads: int,
    /,
) -> tuple[bool, _Csr, _Csr]: ...
def train_directed(
    network: Network,
    learning: Learning,
    settings: Settings,
    V: Matrix,
    H: Matrix,
    upward: bool,
    n_threads: int,
    /,
) -> bool: ...
