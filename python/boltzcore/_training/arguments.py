"""An RBM estimator's arguments, checked."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .._checks import check_choice, check_flag, check_int, check_real
from .._engine.inference import PREDICTIONS
from .._runtime import resolve_threads

_check_non_negative = partial(check_real, at_least=0)


@dataclass(frozen=True)
class Ramp:
    """A value that moves linearly, one step an epoch."""

    start: float
    end: float

    def at(self, epoch: int, n_epochs: int) -> float:
        return self.start + (self.end - self.start) * epoch / max(1, n_epochs - 1)

    def __bool__(self) -> bool:
        return bool(self.start or self.end)


@dataclass(frozen=True)
class Arguments:
    """``None`` stands for "auto", which a plan settles."""

    n_hidden: int
    learning_rate: Ramp | None
    n_iter: int | None
    batch_size: int
    algorithm: str
    n_sweeps: Ramp | None
    n_chains: int | None
    n_temperatures: int  # 1 without tempering
    momentum: Ramp
    weight_decay: Ramp
    centered: bool
    precondition: bool
    sampler: str | None
    shuffle: bool
    history_rows: int | None
    n_threads: int
    verbose: bool
    stops_early: bool
    must_stop_early: bool  # else it may go without, when the rows are too few to spare any
    validation_fraction: float | None  # held out for that, if no validation rows are given
    learn_variance: bool = False
    is_lower_layer: bool = False  # of a deep net: its features matter, and its own samples do not
    # The objective is discriminative * log p(y | x) + generative * log p(x, y).
    discriminative: float = 0.0
    generative: float | None = 1.0
    is_led_by_rows: bool = (
        False  # a hybrid whose p(x) matters, so that it steps as a generative fit
    )
    units_per_class: int = 0  # 0 without labels
    prediction: str = "free_energy"
    patience: int | None = None  # the epochs without a gain in accuracy that stop a classifier

    @property
    def is_led_by_labels(self) -> bool:
        return self.discriminative > 0 and not self.is_led_by_rows


def check_arguments(given: Any) -> Arguments:
    """From the attributes that every RBM estimator has."""
    learning_rate = _or_auto("learning_rate", given.learning_rate, _ramp, _check_non_negative)
    if learning_rate is not None:
        check_real("learning_rate", max(learning_rate.start, learning_rate.end), above=0)
    algorithm = check_choice("algorithm", given.algorithm, ("cd", "pcd", "pt"))
    n_temperatures = check_int("n_temperatures", given.n_temperatures, 2)
    sampler = check_choice("sampler", given.sampler, ("auto", "gibbs", "thinned"))
    verbose, n_iter = given.verbose, _or_auto("n_iter", given.n_iter, check_int, 0)
    stops_early = _or_auto("early_stopping", given.early_stopping, check_flag, kind="True or False")
    n_chains = "auto" if given.n_chains is None else given.n_chains
    return Arguments(
        n_hidden=check_int("n_components", given.n_components, 1, 2**30),
        learning_rate=learning_rate,
        n_iter=n_iter,
        batch_size=check_int("batch_size", given.batch_size),
        algorithm=algorithm,
        n_sweeps=_or_auto("n_sweeps", given.n_sweeps, _ramp, check_int),
        n_chains=_or_auto("n_chains", n_chains, check_int),
        n_temperatures=n_temperatures if algorithm == "pt" else 1,
        momentum=_ramp("momentum", given.momentum, partial(_check_non_negative, below=1)),
        weight_decay=_ramp("weight_decay", given.weight_decay, _check_non_negative),
        centered=check_flag("centered", given.centered),
        precondition=check_flag("precondition", given.precondition),
        sampler=None if sampler == "auto" else sampler,
        shuffle=check_flag("shuffle", given.shuffle),
        history_rows=_or_auto("history_rows", given.history_rows, check_int, 0),
        n_threads=resolve_threads(given.n_threads),
        verbose=verbose if isinstance(verbose, bool) else check_int("verbose", verbose, 0) > 0,
        stops_early=n_iter is None if stops_early is None else stops_early,
        must_stop_early=bool(stops_early),
        validation_fraction=_or_auto(
            "validation_fraction", given.validation_fraction, partial(check_real, above=0, below=1)
        ),
        learn_variance=check_flag("learn_variance", getattr(given, "learn_variance", False)),
    )


def check_classifier_arguments(given: Any) -> Arguments:
    objective = check_choice(
        "objective", given.objective, ("hybrid", "discriminative", "generative")
    )
    units_per_class = check_int("units_per_class", given.units_per_class)
    if units_per_class > 1 and objective != "generative":
        raise ValueError(
            f"units_per_class={units_per_class} needs objective='generative', got {objective!r}"
        )
    weight = _or_auto("generative_weight", given.generative_weight, _check_non_negative)
    patience = check_int("n_iter_no_change", given.n_iter_no_change)
    arguments = check_arguments(given)
    generative = {"hybrid": weight, "discriminative": 0.0, "generative": 1.0}[objective]
    # Any row of a table may have holes, and only a good p(x) can sum over them.
    models_table = str(given.visible) == "mixed" and generative != 0
    return replace(
        arguments,
        discriminative=float(objective != "generative"),
        generative=generative,
        is_led_by_rows=models_table and objective == "hybrid",
        learn_variance=models_table,
        units_per_class=units_per_class,
        prediction=check_choice("prediction", given.prediction, PREDICTIONS),
        patience=patience if arguments.must_stop_early else None,
    )


def _ramp(name: str, value: Any, check: Any) -> Ramp:
    if not isinstance(value, tuple | list):
        return Ramp(check(name, value), check(name, value))
    if len(value) != 2:
        raise ValueError(f"{name} must be a number or a (start, end) pair, got {value!r}")
    return Ramp(check(name, value[0]), check(name, value[1]))


def _or_auto(name: str, value: Any, check: Any, *limits: Any, kind: str = "a number") -> Any:
    if not isinstance(value, str):
        return check(name, value, *limits)
    if value != "auto":
        raise ValueError(f"{name} must be 'auto' or {kind}, got {value!r}")
    return None
