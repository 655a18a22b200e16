"""What a fitted model holds beside its parameters."""

from dataclasses import dataclass, field

import numpy as np

from .._checks import check_int, check_real
from .._storage.state import State, check_array
from .sites import Sites
from .training import Training


@dataclass(eq=False)
class Learned:
    sites: Sites
    base: np.ndarray  # the fields of independent sites with the data's means
    weight_decay: float
    n_updates: int = 0
    history: dict[str, np.ndarray] = field(default_factory=dict)
    typical: np.ndarray | None = None  # the ends of chains that started from rows
    training: Training | None = None  # until the fit ends

    def record(self, **figures: float) -> None:
        """Add an epoch's figures to the history."""
        for name, value in figures.items():
            self.history[name] = np.append(self.history.get(name, []), value)

    def latest(self) -> dict[str, float]:
        return {"mismatch": self.history["mismatch"][-1]}

    def state(self) -> State:
        return {
            "base": self.base,
            "weight_decay_": self.weight_decay,
            "n_updates_": self.n_updates,
            "history_": self.history,
            "typical": self.typical,
            "training": self.training and self.training.state(),
        }

    @classmethod
    def from_state(
        cls,
        sites: Sites,
        *,
        base: np.ndarray,
        weight_decay_: float,
        n_updates_: int,
        history_: State,
        typical: np.ndarray | None,
        training: State | None,
    ) -> "Learned":
        if typical is not None:
            check_array("typical", typical, np.int16, len(typical), sites.n_sites)
        return cls(
            sites,
            check_array("base", base, np.float32, sites.n_units),
            check_real("weight_decay_", weight_decay_, at_least=0),
            check_int("n_updates_", n_updates_, 0),
            dict(history_),
            typical,
            None if training is None else Training.from_state(sites, **training),
        )
