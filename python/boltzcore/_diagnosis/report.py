"""A diagnosis: figures, their limits, and what it means when one is out of them."""

import math
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Figure(NamedTuple):
    value: float
    lowest: float = -math.inf
    highest: float = math.inf

    @property
    def is_sound(self) -> bool:
        return self.lowest <= self.value <= self.highest


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """How well a model matches some rows, as its ``diagnose`` found. Only that makes one.

    Attributes
    ----------
    problems : list of str
        Plain sentences, each with a remedy. Empty when all is well.
    figures : dict from names to floats
    limits : dict from the same names to (lowest, highest)
        The range of a sound model, which allows for chance at these numbers of rows and samples.
    """

    problems: list[str]
    figures: dict[str, float]
    limits: dict[str, tuple[float, float]]
    _pictures: dict[str, tuple[np.ndarray, np.ndarray]]  # of the data and of the samples

    def __repr__(self) -> str:
        n = len(self.problems)
        lines = [f"Diagnosis: {n or 'no'} problem{'s' * (n != 1)}"]
        lines += [
            textwrap.fill(x, 88, initial_indent="- ", subsequent_indent="  ") for x in self.problems
        ]
        for name, value in self.figures.items():
            limits = zip(("at least", "at most"), self.limits[name], strict=True)
            needs = " and ".join(f"{word} {x:.2f}" for word, x in limits if math.isfinite(x))
            lines.append(f"  {name:15}{value:9.2f}   {needs}".rstrip())
        return "\n".join(lines)


def report(
    figures: dict[str, Figure],
    pictures: dict[str, tuple[np.ndarray, np.ndarray]],
    remedy: str,
    remedies: dict[str, str] | None = None,
) -> Diagnosis:
    """`remedy` says how this kind of model is made to fit better. `remedies` are those of
    single verdicts, where they are not an RBM's."""
    remedies = remedies or _REMEDIES
    values = {name: float(figure.value) for name, figure in figures.items()}
    unsound = {name for name, figure in figures.items() if not figure.is_sound}
    problems = []
    if "training_gain" in unsound:
        problems.append(unstable(values["training_gain"]))
    elif "gain" in unsound and "training_gain" in values:
        problems.append(overfitted(values["gain"], values["training_gain"]))
    elif "gain" in unsound:
        problems.append(
            f"These rows score {-values['gain']:.3g} nats below independent columns: the model is "
            f"overfitted, or its steps were unstable, or it never learned to generate. {remedy}"
        )
    for verdict, signs in _SIGNS.items():
        if found := [text.format(values[name]) for name, text in signs.items() if name in unsound]:
            problems.append(f"{verdict}: {'; '.join(found)}. {remedies.get(verdict, remedy)}")
    limits = {name: (float(x.lowest), float(x.highest)) for name, x in figures.items()}
    return Diagnosis(problems, values, limits, pictures)


def unstable(training_gain: float) -> str:
    return (
        f"The steps were unstable, or far too few: the training rows score {-training_gain:.3g} "
        "nats below independent columns. Fit again with learning_rate='auto' or a lower rate, and "
        "with n_iter='auto'."
    )


def overfitted(gain: float, training_gain: float) -> str:
    return (
        f"The model is overfitted: over independent columns, its training rows gain "
        f"{training_gain:.3g} nats and held-out rows {gain:.3g}. Fit again with n_iter='auto' or "
        "early_stopping=True, or with fewer hidden units."
    )


STUCK_REMEDY = (
    "Raise n_sweeps, or fit an RBM without labels on complete rows: its defaults keep weighted "
    "samples to start from."
)
COPIES = "The model is overfitted, and copies its rows"
WEAK = "The model couples its columns more weakly than the data does"
STUCK = "The chains do not cross between modes"
_SIGNS = {
    "The model has a false mode, with more mass than the data gives it": {
        "outliers": "{:.0%} of the samples lie far from every row",
        "drift": "chains that start from the rows end with {:.2f} times their activity",
        "log_z_gap": "it has e^{:.0f} times the mass that lies around the rows",
    },
    "The modes have the wrong weights": {
        "cluster_gap": "{:.0%} of the samples would have to move to another cluster of the data",
        "cluster_share": "a cluster of the data has at most {:.0%} of its share of the samples",
    },
    "The samples do not have the data's moments": {
        "activity": "they have {:.2f} times its activity",
        "mean_error": "their means are {:.2f} deviations off",
        "covariance_r": "their covariances correlate only {:.2f} with its",
    },
    WEAK: {"strong_pairs": "the samples have only {:.0%} of its clearest covariances"},
    COPIES: {
        "novelty": "samples are only {:.2f} as far from the rows as those are from each other"
    },
    STUCK: {"memory": "their memory is {:.2f}, so samples keep the shares that they start with"},
}
_REMEDIES = {
    COPIES: "Fit again with more rows, fewer epochs or fewer hidden units.",
    STUCK: STUCK_REMEDY,
}
