"""Recall and reconstruction: section 4.2, and the lecture's twos."""

import numpy as np

import boltzcore as bc
from bench.thesis.lab import percent, steps
from boltzcore import plot

LETTERS = [
    ".###. #...# ##### #...# #...#",
    "#...# .#.#. ..#.. .#.#. #...#",
    "##### ..#.. ..#.. ..#.. ..#..",
    "#.... #.... #.... #.... #####",
]


def hopfield(lab):
    patterns = np.array([[pixel == "#" for pixel in x.replace(" ", "")] for x in LETTERS], np.int8)
    network = bc.HopfieldNetwork(random_state=0).fit(patterns)
    cues = bc.datasets.flip_bits(patterns, 3, random_state=0)
    orders = "synchronous", "random"
    recalls = {order: network.recall(cues, order=order, return_energies=True) for order in orders}
    with lab.figure("figure-4.3", "Figures 4.3 and 4.4: recall from 3 flipped bits") as ax:
        recalled = {order: states for order, (states, _) in recalls.items()}
        plot.reconstructions({"stored": patterns, "cue": cues} | recalled, ax=ax)
    with lab.figure("figure-4.5", "Figure 4.5: energy during recall", 2) as axes:
        for ax, (order, (_, energies)) in zip(axes, recalls.items(), strict=True):
            plot.energy_traces(energies, labels=list("AXTL"), ax=ax).set_title(f"{order} order")

    targets = np.tile(patterns, (250, 1))
    cues = bc.datasets.flip_bits(targets, 3, random_state=1)
    rows = []
    for rule in ("hebbian", "pseudo_inverse"):
        network = bc.HopfieldNetwork(rule, random_state=0).fit(patterns)
        whole = (np.all(network.recall(cues, order=order) == targets, axis=1) for order in orders)
        rows.append((rule, "all 4", *(percent(is_whole.mean()) for is_whole in whole)))
    lab.table("Patterns recalled whole from 1,000 cues (%)", ("Rule", "Thesis", *orders), rows)


def pseudo_likelihood(lab):
    X, _, held_out, _ = lab.data("pixels", 10_000, 1000)
    sweeps = {
        "4.6": {f"rate {x}": (500, {"learning_rate": x}) for x in (0.01, 0.05, 0.1, 0.5, "auto")},
        "4.7": {f"{n} hidden": (n, {"learning_rate": 0.05}) for n in (100, 500, 1000, 2000)},
    }
    for number, settings in sweeps.items():
        models = {
            label: lab.model(bc.BernoulliRBM, n, n_iter=10, n_sweeps=1, **own).fit(
                X, X_val=held_out
            )
            for label, (n, own) in steps(settings.items())
        }
        title = f"Figure {number}: held-out pseudo-likelihood"
        scores = [f"{model.score(held_out):.1f}" for model in models.values()]
        lab.table(f"{title} after 10 epochs on 10,000 rows", list(models), [scores])
        with lab.figure(f"figure-{number}", title) as ax:
            plot.learning_curves(models, ax=ax)


def denoising(lab):
    X, _, clean, _ = lab.data("pixels")
    noisy = bc.datasets.flip_bits(clean, 20, random_state=0)
    means = lab.model(bc.BernoulliRBM, 1000).fit(X).reconstruct(noisy)
    guesses = {"corrupted": noisy, "reconstructed": means, "rounded": means > 0.5}
    guesses["n_sweeps=1"] = lab.model(bc.BernoulliRBM, 1000, n_sweeps=1).fit(X).reconstruct(noisy)
    rows = [
        (label, thesis, percent(np.mean((guess - clean) ** 2)))
        for (label, guess), thesis in zip(guesses.items(), (2.35, 1.59, "", ""), strict=True)
    ]
    lab.table("Squared error with 20 flipped bits (%)", ("Images", "Thesis", "Ours"), rows)
    with lab.figure("figure-4.8", "Figure 4.8: denoising", size=(9, 3)) as ax:
        plot.reconstructions({"clean": clean, "corrupted": noisy, "denoised": means}, ax=ax)


def twos(lab):
    X, y, X_test, y_test = lab.data("pixels")
    rbm = lab.model(bc.BernoulliRBM, 50, algorithm="cd").fit(X[y == 2])
    with lab.figure("lecture-features", "The 50 features of the digit 2", size=(9, 5)) as ax:
        plot.filters(rbm, n_columns=10, ax=ax)
    digits = X_test[np.unique(y_test, return_index=True)[1]]
    with lab.figure("lecture-digits", "Digits seen by an RBM of twos", size=(9, 2.3)) as ax:
        plot.reconstructions({"digit": digits, "seen as": rbm.reconstruct(digits)}, ax=ax)
    errors = np.mean((rbm.reconstruct(X_test) - X_test) ** 2, axis=1)
    row = [percent(errors[rows].mean()) for rows in (y_test == 2, y_test != 2)]
    lab.table("Squared reconstruction error (%)", ("Twos", "Other digits"), [row])


EXPERIMENTS = hopfield, pseudo_likelihood, denoising, twos
