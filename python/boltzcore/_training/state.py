"""A fitted RBM: its network, and all that a later call needs to carry on bit for bit."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_int
from .._data.statistics import ColumnStatistics
from .._engine.network import Network, padded_copy
from .._engine.network_state import ParameterArrays, network_from_state, network_state
from .._storage.state import State, check_array
from .streams import Streams


@dataclass(eq=False, frozen=True)
class Chains:
    """Level after level of temperature. After contrastive divergence, those of the last batch."""

    visible: sp.csr_array  # the features, in the engine's values
    hidden: sp.csr_array
    n_temperatures: int = 1

    @classmethod
    def all_off(cls, network: Network, n_chains: int = 0, n_temperatures: int = 1) -> "Chains":
        n = n_chains * n_temperatures
        visible, hidden = (
            sp.csr_array((n, size), dtype=np.float32)
            for size in (network.n_features, network.n_hidden)
        )
        return cls(visible, hidden, n_temperatures)

    @property
    def n_chains(self) -> int:
        """At each temperature."""
        return self.hidden.shape[0] // self.n_temperatures

    def resized(self, n_chains: int, n_temperatures: int) -> "Chains":
        """Those that are here carry on, and any more start as copies of them."""
        if (n_chains, n_temperatures) == (self.n_chains, self.n_temperatures):
            return self
        levels = np.arange(n_temperatures) * self.n_temperatures // n_temperatures
        rows = (levels[:, None] * self.n_chains + np.arange(n_chains) % self.n_chains).ravel()
        return Chains(self.visible[rows], self.hidden[rows], n_temperatures)


@dataclass(eq=False)
class TrainingState:
    statistics: ColumnStatistics  # of the last fit's rows, and of every chunk since
    visible_offset: np.ndarray  # the means that the gradient is centred on
    hidden_offset: np.ndarray  # padded
    chains: Chains
    velocity: ParameterArrays | None = None  # of momentum
    n_steps: int = 0  # the mini-batches so far

    def state(self, network: Network) -> State:
        return {
            "statistics": self.statistics.state(),
            "visible_offset": self.visible_offset,
            "hidden_offset": self.hidden_offset[: network.n_hidden],
            "visible_chains": self.chains.visible,
            "hidden_chains": self.chains.hidden,
            "n_temperatures": self.chains.n_temperatures,
            "velocity": self.velocity and self.velocity.state(network),
            "n_steps": self.n_steps,
        }

    @classmethod
    def from_state(
        cls,
        network: Network,
        *,
        statistics: State,
        visible_offset: np.ndarray,
        hidden_offset: np.ndarray,
        visible_chains: Any,
        hidden_chains: Any,
        n_temperatures: int,
        velocity: State | None,
        n_steps: int,
    ) -> "TrainingState":
        n_features, n_hidden, n = network.n_features, network.n_hidden, hidden_chains.shape[0]
        shapes = visible_chains.shape, hidden_chains.shape
        if shapes != ((n, n_features), (n, n_hidden)) or n % check_int(
            "n_temperatures", n_temperatures
        ):
            raise ValueError(f"chains of shapes {shapes} do not suit the network")
        return cls(
            ColumnStatistics.from_state(statistics, n_features),
            np.array(check_array("visible_offset", visible_offset, np.float32, n_features)),
            padded_copy(check_array("hidden_offset", hidden_offset, np.float32, n_hidden)),
            Chains(sp.csr_array(visible_chains), sp.csr_array(hidden_chains), n_temperatures),
            None if velocity is None else ParameterArrays.from_state(velocity, network),
            check_int("n_steps", n_steps, 0, 2**63),
        )


@dataclass(eq=False)
class BestEpoch:
    """What early stopping will go back to."""

    epoch: int
    merit: tuple[float, ...]  # higher is better
    network: Network

    def state(self) -> State:
        return {"epoch": self.epoch, "merit": self.merit} | network_state(self.network)

    @classmethod
    def from_state(cls, *, epoch: int, merit: Any, **network: Any) -> "BestEpoch":
        return cls(
            check_int("epoch", epoch, 0), tuple(map(float, merit)), network_from_state(**network)
        )


@dataclass(eq=False)
class FittedRBM:
    network: Network
    streams: Streams
    training: TrainingState | None = None  # None if the parameters were given, and not learned
    n_iter: int = 0
    history: dict[str, np.ndarray] = field(default_factory=dict)
    best: BestEpoch | None = None  # during a fit that may stop early

    def state(self) -> State:
        return (
            network_state(self.network)
            | self.streams.state()
            | {
                "n_iter_": self.n_iter,
                "history_": self.history,
                "training": self.training and self.training.state(self.network),
                "best": self.best and self.best.state(),
            }
        )

    @classmethod
    def from_state(
        cls,
        *,
        seed: int,
        n_draws: int,
        n_iter_: int,
        history_: State,
        training: State | None,
        best: State | None,
        **parameters: Any,
    ) -> "FittedRBM":
        """It shares with the state no array that training changes."""
        network = network_from_state(**parameters)
        return cls(
            network,
            Streams.from_state(seed, n_draws),
            None if training is None else TrainingState.from_state(network, **training),
            n_iter_,
            copy.copy(history_),
            None if best is None else BestEpoch.from_state(**best),
        )
