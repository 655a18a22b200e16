"""A fitted RBM: its network, and all that a later call needs to carry on bit for bit."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._checks import check_int, check_real
from .._data.statistics import ColumnStatistics
from .._engine.network import Network, padded_copy
from .._engine.network_state import ParameterArrays, network_from_state, network_state
from .._engine.pool import Pool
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
    class_counts: np.ndarray  # weighted, of all the steps so far; empty without labels
    velocity: ParameterArrays | None = None  # of momentum
    n_steps: int = 0  # the mini-batches so far
    hidden_axes: np.ndarray | None = None  # of the whitening, padded
    # The part of an automatic rate that the trust region allows, or 0 before it has measured one.
    rate_share: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    pool: Pool | None = None
    earlier_pools: tuple[Pool, ...] = ()  # of the last rounds; chains draw from the first, if any
    n_sweeps: int = 1  # what "auto" has come to
    earlier_hidden: sp.csr_array | None = None  # of the long-running chains, a round ago
    # What the last training rows gained over independent columns, and the least that is sound.
    gain: tuple[float, ...] | None = None
    visit_weight: float = 1.0  # the sample weight that one visit to a row stands for

    def state(self, network: Network) -> State:
        axes = self.hidden_axes
        return {
            "statistics": self.statistics.state(),
            "visible_offset": self.visible_offset,
            "hidden_offset": self.hidden_offset[: network.n_hidden],
            "visible_chains": self.chains.visible,
            "hidden_chains": self.chains.hidden,
            "n_temperatures": self.chains.n_temperatures,
            "class_counts": self.class_counts,
            "velocity": self.velocity and self.velocity.state(network),
            "n_steps": self.n_steps,
            "hidden_axes": None if axes is None else axes[:, : network.n_hidden],
            "rate_share": self.rate_share,
            "pool": self.pool and self.pool.state(),
            "earlier_pools": [pool.state() for pool in self.earlier_pools],
            "n_sweeps": self.n_sweeps,
            "earlier_hidden": self.earlier_hidden,
            "gain": self.gain,
            "visit_weight": self.visit_weight,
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
        class_counts: np.ndarray,
        velocity: State | None,
        n_steps: int,
        hidden_axes: np.ndarray | None,
        rate_share: np.ndarray,
        pool: State | None,
        earlier_pools: list[State],
        n_sweeps: int,
        earlier_hidden: Any,
        gain: Any,
        visit_weight: float,
    ) -> "TrainingState":
        n_features, n_hidden, n = network.n_features, network.n_hidden, hidden_chains.shape[0]
        shapes = visible_chains.shape, hidden_chains.shape
        if shapes != ((n, n_features), (n, n_hidden)) or n % check_int(
            "n_temperatures", n_temperatures
        ):
            raise ValueError(f"chains of shapes {shapes} do not suit the network")
        if hidden_axes is not None:
            shape = len(hidden_axes), n_hidden
            hidden_axes = padded_copy(check_array("hidden_axes", hidden_axes, np.float32, *shape))
        return cls(
            ColumnStatistics.from_state(statistics, n_features),
            np.array(check_array("visible_offset", visible_offset, np.float32, n_features)),
            padded_copy(check_array("hidden_offset", hidden_offset, np.float32, n_hidden)),
            Chains(sp.csr_array(visible_chains), sp.csr_array(hidden_chains), n_temperatures),
            check_array("class_counts", class_counts, np.float64, network.n_classes),
            None if velocity is None else ParameterArrays.from_state(velocity, network),
            check_int("n_steps", n_steps, 0, 2**63),
            hidden_axes,
            np.array(check_array("rate_share", rate_share, np.float32, 1)),
            None if pool is None else Pool.from_state(network, **pool),
            tuple(Pool.from_state(network, **earlier) for earlier in earlier_pools),
            check_int("n_sweeps", n_sweeps),
            None if earlier_hidden is None else sp.csr_array(earlier_hidden),
            None if gain is None else (float(gain[0]), float(gain[1])),
            check_real("visit_weight", visit_weight, above=0),
        )


@dataclass(eq=False)
class BestEpoch:
    """What early stopping will go back to."""

    epoch: int  # of the peak
    merit: tuple[float, ...]  # there; higher is better
    network: Network  # of that epoch, or of a later one that was as good
    pool: Pool | None
    settling: tuple[int, int] | None  # the first and the end of the epochs that bring the rate to 0

    def state(self) -> State:
        own = {"epoch": self.epoch, "merit": self.merit, "settling": self.settling}
        return own | {"pool": self.pool and self.pool.state()} | network_state(self.network)

    @classmethod
    def from_state(
        cls, *, epoch: int, merit: Any, pool: State | None, settling: Any, **parameters: Any
    ) -> "BestEpoch":
        network = network_from_state(**parameters)
        if settling is not None:
            first, end = (check_int("settling", x, 0) for x in settling)
            settling = first, end
        return cls(
            check_int("epoch", epoch, 0),
            tuple(map(float, merit)),
            network,
            None if pool is None else Pool.from_state(network, **pool),
            settling,
        )


@dataclass(eq=False)
class FittedRBM:
    network: Network
    streams: Streams
    training: TrainingState | None = None  # None if the parameters were given, and not learned
    n_iter: int = 0
    history: dict[str, np.ndarray] = field(default_factory=dict)
    best: BestEpoch | None = None  # during a fit that may stop early

    def record(self, **figures: float) -> None:
        """Add an epoch's figures to the history."""
        for name, value in figures.items():
            self.history[name] = np.append(self.history.get(name, []), value)

    def fingerprint(self) -> list[np.ndarray]:
        network, n_steps = self.network, self.training.n_steps if self.training else -1
        arrays = [np.array(n_steps), network.hidden_bias[: network.n_hidden]]
        for block in network.blocks:
            arrays += [block.weights, block.bias, *map(np.asarray, block.units.state().values())]
        return arrays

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
