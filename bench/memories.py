"""Recall of sparse patterns, random and What-Where, by the Hopfield and Willshaw memories."""

import warnings

import numpy as np

import boltzcore as bc
from bench._harness import run_by_name, table


def cues_of(X):
    """Half the active bits; and 80% of them, with as many false ones as were lost."""
    draws = np.random.default_rng(1).random(X.shape)
    return X & (draws < 0.5), np.where(X, draws > 0.2, draws < 0.2 * X.mean() / (1 - X.mean()))


def score(states, X):
    """The share recalled whole, and the mean F1 of the active bits."""
    f1 = 2 * np.sum((states > 0) & X, axis=1) / (np.sum(states > 0, axis=1) + X.sum(axis=1))
    return f"{np.mean(f1 == 1):.0%} ({f1.mean():.2f})"


def hopfield_row(rule, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        network = bc.HopfieldNetwork(rule, random_state=0).fit(X)
    scores = [score(network.recall(cues), X[:100]) for cues in cues_of(X[:100])]
    return len(X), f'`"{rule}"`', *scores, "yes" if caught else "no"


def what_where_codes():
    """The rule's constants were chosen on the first 200 training images, so these come later."""
    images = bc.datasets.load_mnist()[0].images
    encoder = bc.WhatWhereEncoder(random_state=0).fit(images[:2000])
    return encoder.transform(images[2000:3000]).toarray() > 0


def random():
    rng, rows = np.random.default_rng(0), []
    for n, share, counts in (
        (784, 0.13, (5, 150, 300)),
        (784, 0.05, (150, 300)),
        (2000, 0.02, (600, 1500)),
    ):
        for count in counts:
            X = rng.random((count, n)) < share
            rows.append((n, f"{share:.0%}", *hopfield_row("covariance", X)))
    yield table(["Units", "On", "Stored", "Rule", "Half", "Noisy", "Warns"], rows)


def hopfield():
    X = what_where_codes()
    cases = [("hebbian", 20), *(("covariance", n) for n in (20, 50, 100))]
    cases += [("pseudo_inverse", n) for n in (20, 100)]
    rows = [hopfield_row(rule, X[:count]) for rule, count in cases]
    yield table(["Stored", "Rule", "Half", "Noisy", "Warns"], rows)


def willshaw():
    X, rows = what_where_codes(), []
    for count in 20, 100, 1000:
        memory, targets = bc.WillshawMemory().fit(X[:count]), X[: min(count, 100)]
        for firing in {}, {"n_winners": 225}, {"threshold": 0.7}:
            scores = [
                score(memory.recall(c, **firing).toarray(), targets) for c in cues_of(targets)
            ]
            name = "".join(f"`{key}={value}`" for key, value in firing.items()) or "Default"
            rows.append((count, f"{memory.load_:.3f}", name, *scores))
    yield table(["Stored", "`load_`", "Firing", "Half", "Noisy"], rows)


if __name__ == "__main__":
    run_by_name(__doc__, random, hopfield, willshaw)
