"""The diagnosis of a model made of RBMs: its samples, and what they cannot show."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .._checks import check_int
from .._diagnosis.likeness import FEWEST_ROWS, Likeness, rows_to_compare
from .._diagnosis.report import Diagnosis, Figure, report
from .._engine import holes, inference, likelihood, mixing, sampling
from .._engine.rows import Rows
from .._training import scores
from .._training.state import FittedRBM
from . import drawing

REMEDY = (
    "Fit a generative model on the default settings; if this is one, raise n_sweeps to 5 or more, "
    "n_iter or n_components."
)
LEAST_GAIN_SHARE = 0.1  # of what the training rows gain, which other rows must gain too
N_RUNS, MOST_GAP = 32, 3  # of annealing in each direction


def diagnose(
    layers: Sequence[FittedRBM],
    rows: Rows,
    n_samples: int,
    n_sweeps: int,
    seed: int,
    n_threads: int,
    descend: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Diagnosis:
    """`layers` come bottom first, and `descend` takes the top one's samples down through them."""
    top, rng = layers[-1], np.random.default_rng(seed)
    n_samples = check_int("n_samples", n_samples, FEWEST_ROWS)
    sampling.check_n_samples(n_samples, rows.matrix.n_columns)
    n_sweeps = check_int("n_sweeps", n_sweeps)
    rows = rows.subset(rows_to_compare(rows.X, rng))
    gains = _gains(layers[0], rows.subset(slice(200)), n_threads)
    rows = holes.completed(top.network, rows, seed, n_threads)
    samples = descend(drawing.draw(top, n_samples, n_sweeps, seed, n_threads, warns=False))
    likeness = Likeness(rows.as_csr(), samples, rng)
    figures = gains | likeness.figures()

    below = tuple(rbm.network for rbm in layers[:-1])
    starts = replace(rows, below=below).subset(slice(mixing.N_CHAINS)).gathered(n_threads).X
    ends = drawing.sweep(top.network, starts, n_sweeps // 2 + 1, seed ^ 1, n_threads)
    settled = sampling.as_data(top.network, ends)
    # Samples can take the training rows' classes, so chains need only cross within a class.
    has_shares = top.training and top.training.class_counts.any()
    classes = (
        inference.known_or_likeliest(top.network, Rows.of(settled), n_threads)
        if has_shares
        else None
    )
    memory = drawing.memory(top.network, settled, n_sweeps // 4 + 1, seed ^ 2, n_threads, classes)
    is_weighted = drawing.is_weighted(top, n_threads)  # then the chains need not cross
    figures["memory"] = Figure(
        memory, highest=np.inf if is_weighted else mixing.limit(len(settled))
    )
    if not below:
        figures["drift"] = likeness.activity_ratio(likeness.activity(settled))
    if not below and not top.network.n_classes:
        forward, reverse = (
            likelihood.anneal(top.network, start, N_RUNS, 3 * n_sweeps, seed, n_threads).value
            for start in (None, rows)
        )
        forward = max(forward, likelihood.heaviest_state(top.network, rows, seed, n_threads))
        figures["log_z_gap"] = Figure(forward - reverse, highest=MOST_GAP)
    return report(figures, likeness.pictures(), REMEDY)


def _gains(rbm: FittedRBM, rows: Rows, n_threads: int) -> dict[str, Figure]:
    """In pseudo-likelihood over independent columns: of these rows, and of the training rows."""
    gain = scores.gain(rbm.network, rows, n_threads)
    if not rbm.training or not rbm.training.gain:
        return {"gain": gain}
    own = Figure(*rbm.training.gain)
    lowest = gain.lowest + LEAST_GAIN_SHARE * max(0, own.value)
    return {"training_gain": own, "gain": Figure(gain.value, lowest)}
