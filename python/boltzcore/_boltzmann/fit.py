"""The fit of a fully connected model, as one stage of the common loop."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import _core
from .._data.matrix import MatrixLike, view
from .._engine.mixing import N_CHAINS
from .._pairwise.inputs import check_features
from .._runtime import resolve_seed
from .._training import streams
from .._training.stage import Stage, Watcher
from .._training.watchers import ProgressBar
from . import examination, sampling, schedule
from .decay import choose_decay
from .epoch import some_rows, train_epoch
from .fitted import Learned
from .graph import Graph
from .plan import Plan
from .training import Training, first_parameters, new_training


@dataclass
class _Trained:
    """What the loop needs to know of a model."""

    learned: Learned
    model: Any = field(compare=False)

    def fingerprint(self) -> list[np.ndarray]:
        return [np.array(self.learned.n_updates), *self.model._parameters()]


@dataclass(frozen=True)
class FullFit:
    model: Any
    plan: Plan
    X: MatrixLike  # as it was given, for its column names
    off: int = 0  # the value that the data gives a unit that is off

    is_warm = False

    def begin(self) -> None:
        model, plan = self.model, self.plan
        model._streams = streams.Streams(resolve_seed(model.random_state))
        check_features(model, self.X, "X", plan.sites.n_visible, reset=True)
        rng = self._rng(streams.WEIGHTS)
        base, decay = plan.sites.fields_for(plan.means).astype(np.float32), choose_decay(plan, rng)
        model._set_parameters(plan.sites, first_parameters(plan, rng), self.off)
        model._learned = Learned(plan.sites, base, decay, training=new_training(plan, rng))

    def stages(self) -> Iterator[Stage]:
        plan, learned = self.plan, self.model._learned
        n_epochs, watchers = schedule.most_epochs(plan), list[Watcher]([_Ending(learned)])
        if plan.arguments.verbose:
            name, n_rows = type(self.model).__name__, plan.epoch_updates * plan.arguments.batch_size
            watchers.append(ProgressBar(name, learned.training, n_epochs, n_rows, learned.latest))
        yield Stage(learned.training, n_epochs, self._train, watchers)

    def digest(self) -> str:
        plan = self.plan
        rows = _core.statistics.digest(view(plan.rows), plan.arguments.n_threads)
        names = list(getattr(self.X, "columns", []))
        total = hashlib.sha256(repr((rows, plan.sites, names)).encode())
        total.update(plan.weights.tobytes())
        return total.hexdigest()

    def trained(self, model: Any) -> list[_Trained]:
        return [_Trained(model._learned, model)]

    def parts(self) -> list[Any]:
        return []

    def _rng(self, *use: int) -> np.random.Generator:
        return np.random.default_rng(self.model._streams.fixed(*use))

    def _train(self, epoch: int) -> None:
        """The model takes the parameters at the epoch's end, so Ctrl-C leaves the last ones."""
        model, learned, began = self.model, self.model._learned, time.perf_counter()
        plan, training = replace(self.plan, decay=learned.weight_decay), learned.training
        graph = Graph(plan.sites, model._parameters(), learned.base, plan.arguments.n_threads)
        rng = self._rng(streams.STEPS, epoch)
        found = train_epoch(plan, training, graph, rng)
        model._set_parameters(plan.sites, graph.parameters(), self.off)
        learned.n_updates = training.n_updates
        if training.has_settled:
            found = _conclude(plan, learned, training, graph, found, rng)
        norm, history = graph.core.coupling_norm(), learned.history
        learned.record(mismatch=found, coupling_norm=norm, seconds=time.perf_counter() - began)
        if not training.settling:
            schedule.follow(plan, training, history["mismatch"], history["coupling_norm"])


def _conclude(
    plan: Plan,
    learned: Learned,
    training: Training,
    graph: Graph,
    found: float,
    rng: np.random.Generator,
) -> float:
    """Check a model that has settled, and refine it or end the fit. Returns its mismatch."""
    has_chains = not plan.arguments.is_by_site
    verdict = schedule.check(plan, training, graph, rng) if has_chains else schedule.Verdict(found)
    schedule.refine(plan, training, verdict)
    if training.has_settled:
        rows = plan.rows[some_rows(plan, N_CHAINS, rng)]
        learned.typical = sampling.swept(graph, rows, sampling.N_SETTLING_SWEEPS, rng)
        schedule.warn_of(plan, verdict)
        if has_chains and plan.arguments.weight_decay is None and verdict.has_matched:
            examination.warn_of_shrinkage(plan, training.chains, rng)
    return verdict.mismatch


class _Ending(Watcher):
    """Stops a fit that has settled for good, and frees what only training needs."""

    def __init__(self, learned: Learned) -> None:
        self.learned = learned

    def has_seen_enough(self) -> bool:
        return self.learned.training is None or self.learned.training.has_settled

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is None:
            self.learned.training = None
