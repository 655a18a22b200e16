"""The training arguments that the estimators share: their defaults, and their checked form."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from .._checks import check_choice, check_flag, check_int, check_real
from .._runtime import Seed, resolve_threads

Schedule = float | tuple[float, float]


@dataclass(eq=False, repr=False, kw_only=True)
class TrainingArguments:
    """A dataclass, so that every estimator gets the explicit signature that scikit-learn needs."""

    learning_rate: Schedule | str = "auto"
    batch_size: int = 100
    n_iter: int | str = "auto"
    algorithm: str = "pcd"
    n_sweeps: int | tuple[int, int] = 1
    n_chains: int | None = None
    n_temperatures: int = 10
    momentum: Schedule = 0.0
    weight_decay: Schedule = 0.0
    centered: bool = True
    precondition: bool = True
    sampler: str = "auto"
    shuffle: bool = True
    warm_start: bool = False
    n_threads: int | None = None
    random_state: Seed = None
    verbose: int = 0


@dataclass(frozen=True)
class Ramp:
    start: float
    end: float

    def at(self, epoch: int, n_epochs: int) -> float:
        return self.start + (self.end - self.start) * epoch / max(1, n_epochs - 1)

    def __bool__(self) -> bool:
        return bool(self.start or self.end)


def _ramp(name: str, value: Any, check: Any) -> Ramp:
    if not isinstance(value, tuple | list):
        return Ramp(check(name, value), check(name, value))
    if len(value) != 2:
        raise ValueError(f"{name} must be a number or a (start, end) pair, got {value!r}")
    return Ramp(check(name, value[0]), check(name, value[1]))


def is_auto(name: str, value: Any) -> bool:
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{name} must be 'auto' or a number, got {value!r}")
    return isinstance(value, str)


class Options:
    """Checked training arguments. ``None`` stands for "auto"."""

    def __init__(self, given: TrainingArguments) -> None:
        non_negative = partial(check_real, at_least=0)
        self.learning_rate = None
        if not is_auto("learning_rate", given.learning_rate):
            self.learning_rate = _ramp("learning_rate", given.learning_rate, non_negative)
            check_real(
                "learning_rate", max(self.learning_rate.start, self.learning_rate.end), above=0
            )
        self.n_iter = (
            None if is_auto("n_iter", given.n_iter) else check_int("n_iter", given.n_iter, 0)
        )
        self.batch_size = check_int("batch_size", given.batch_size)
        self.algorithm = check_choice("algorithm", given.algorithm, ("cd", "pcd", "pt"))
        self.n_sweeps = _ramp("n_sweeps", given.n_sweeps, check_int)
        self.n_chains = None if given.n_chains is None else check_int("n_chains", given.n_chains)
        self.n_temperatures = check_int("n_temperatures", given.n_temperatures, 2)
        self.momentum = _ramp("momentum", given.momentum, partial(non_negative, below=1))
        self.weight_decay = _ramp("weight_decay", given.weight_decay, non_negative)
        self.centered = check_flag("centered", given.centered)
        self.precondition = check_flag("precondition", given.precondition)
        self.sampler = check_choice("sampler", given.sampler, ("auto", "gibbs", "thinned"))
        self.shuffle = check_flag("shuffle", given.shuffle)
        self.warm_start = check_flag("warm_start", given.warm_start)
        self.n_threads = resolve_threads(given.n_threads)
        self.verbose = given.verbose is True or (
            given.verbose is not False and check_int("verbose", given.verbose, 0) > 0
        )
        # The objective is discriminative * log p(y | x) + generative * log p(x, y).
        self.discriminative = 0.0
        self.generative: float | None = 1.0
        self.learn_variance = False

    def chains_for(self, n_rows: int) -> int:
        return self.n_chains or min(self.batch_size, max(n_rows, 100))
