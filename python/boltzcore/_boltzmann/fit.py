"""The fit of a fully connected model, as one stage of the common loop."""

import hashlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .. import _core
from .._data.matrix import MatrixLike, view
from .._diagnosis.likeness import FEWEST_ROWS
from .._diagnosis.report import report
from .._pairwise.inputs import check_features
from .._runtime import resolve_seed
from .._training import streams
from .._training.stage import Stage, Watcher
from .._training.watchers import ProgressBar
from .._warnings import warn
from . import evidence, examination, sampling
from .epoch import E_, batches, run_updates
from .fitted import Learned
from .graph import Graph
from .plan import Plan
from .training import first_parameters, new_training

MATCHED = E_("MATCH",0.25)  # a mismatch that is small beside the data's own error
N_CALM_EPOCHS = 2
MOST_UPDATES, FEWEST_EPOCHS = 10_000, 30  # before the rate falls
SETTLING_SHARE, LEAST_SETTLING_EPOCHS = E_("SS",0.5), 4
N_TYPICAL, N_TYPICAL_SWEEPS, N_CHECKED_SAMPLES = 100, 20, 500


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
        model._set_parameters(plan.sites, first_parameters(plan, rng), self.off)
        base = plan.sites.fields_for(plan.means).astype(np.float32)
        model._learned = Learned(base, evidence.first_decay(plan), training=new_training(plan, rng))

    def stages(self) -> Iterator[Stage]:
        plan, learned = self.plan, self.model._learned
        n_updates = plan.arguments.n_updates or _settling(plan, _most_updates(plan))[1]
        n_epochs, watchers = math.ceil(n_updates / plan.epoch_updates), [_Ending(self), ]
        if plan.arguments.verbose:
            name, n_rows = type(self.model).__name__, plan.epoch_updates * plan.arguments.batch_size
            figures = lambda: {"mismatch": learned.history["mismatch"][-1]}  # noqa: E731
            watchers.append(ProgressBar(name, learned.training, n_epochs, n_rows, figures))
        yield Stage(learned.training, n_epochs, self._train, watchers)

    def digest(self) -> str:
        plan = self.plan
        rows = _core.statistics.digest(view(plan.rows), plan.arguments.n_threads)
        names = list(getattr(self.X, "columns", []))
        total = hashlib.sha256(repr((rows, plan.sites, plan.n_effective, names)).encode())
        total.update(b"" if plan.weights is None else plan.weights.tobytes())
        return total.hexdigest()

    def trained(self, model: Any) -> list[_Trained]:
        return [_Trained(model._learned, model)]

    def parts(self) -> list[Any]:
        return []

    def graph(self) -> Graph:
        model, plan = self.model, self.plan
        return Graph(plan.sites, model._parameters(), model._learned.base, plan.arguments.n_threads)

    def _rng(self, *use: int) -> np.random.Generator:
        return np.random.default_rng(self.model._streams.fixed(*use))

    def _train(self, epoch: int) -> None:
        plan, learned, began = self.plan, self.model._learned, time.perf_counter()
        training, decay, graph = learned.training, learned.weight_decay, self.graph()
        end = learned.n_updates + plan.epoch_updates
        updates = range(learned.n_updates, min(end, plan.arguments.n_updates or end))
        gradient = run_updates(plan, training, graph, updates, decay, self._rng(streams.STEPS, epoch))
        earlier = training.last_gradient if epoch else gradient
        mismatch, training.last_gradient = evidence.mismatch(plan, earlier, gradient, decay), gradient
        parameters = graph.parameters()
        self.model._set_parameters(plan.sites, parameters, self.off)
        learned.n_updates = updates.stop
        training.n_calm_epochs = training.n_calm_epochs + 1 if mismatch < MATCHED else 0
        if not training.settling and (
            training.n_calm_epochs >= N_CALM_EPOCHS or updates.stop >= _most_updates(plan)
        ):
            training.settling = _settling(plan, updates.stop)
        if not _has_ended(learned):
            learned.weight_decay = evidence.next_decay(plan, parameters.couplings, decay)
        learned.record(mismatch=mismatch, weight_decay=decay, seconds=time.perf_counter() - began, share=training.rate_share)


def _most_updates(plan: Plan) -> int:
    return max(FEWEST_EPOCHS, MOST_UPDATES // plan.epoch_updates) * plan.epoch_updates


def _settling(plan: Plan, n_updates: int) -> tuple[int, int]:
    n_epochs = math.ceil(SETTLING_SHARE * n_updates / plan.epoch_updates)
    return n_updates, n_updates + max(n_epochs, LEAST_SETTLING_EPOCHS) * plan.epoch_updates


def _has_ended(learned: Learned) -> bool:
    assert learned.training
    return bool(learned.training.settling and learned.n_updates >= learned.training.settling[1])


class _Ending(Watcher):
    """Stops the fit when the rate has fallen to 0, and then checks the model by new samples."""

    def __init__(self, fit: FullFit) -> None:
        self.fit, self.learned = fit, fit.model._learned

    def has_seen_enough(self) -> bool:
        return _has_ended(self.learned)

    def __exit__(self, error_type: type | None, *details: Any) -> None:
        if error_type is not None:
            return
        plan, learned = self.fit.plan, self.learned
        if self.fit.model._learned is learned and _has_ended(learned):
            graph, rng = self.fit.graph(), self.fit._rng(streams.SCORES)
            rows = plan.rows[np.resize(rng.permutation(next(batches(plan, rng))), N_TYPICAL)]
            learned.typical = sampling.from_rows(graph, rows, N_TYPICAL_SWEEPS, rng)
            if not plan.arguments.n_updates and learned.training.settling[0] >= _most_updates(plan):
                warn("did not match", ConvergenceWarning)
            if plan.arguments.algorithm != "pseudo_likelihood":
                self._check_samples(graph, rng)
        learned.training = None

    def _check_samples(self, graph: Graph, rng: np.random.Generator) -> None:
        plan = self.fit.plan
        rows, weights = plan.rows, plan.weights
        if plan.are_patterns or rows.shape[0] < FEWEST_ROWS:
            return
        codes = sampling.draw(graph, N_CHECKED_SAMPLES, sampling.N_SWEEPS, rng)
        comparison = examination.Comparison(graph, examination.chosen_rows(rows, weights, rng), codes, rng)
        problems = report(comparison.likeness.moments(), {}, examination.REMEDY).problems
        if problems:
            warn(" ".join(problems), ConvergenceWarning)
        else:
            self.learned.checked_sweeps = sampling.N_SWEEPS
