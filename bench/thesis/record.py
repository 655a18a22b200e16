"""The most accurate MNIST pipeline made of boltzcore's parts, without back-propagation."""

import time

import numpy as np
from scipy import ndimage
from sklearn.pipeline import make_pipeline, make_union

import boltzcore as bc
from bench.thesis.lab import percent, steps

SCALES = [(100, 5, 8), (200, 9, 5)]  # filters, window, grid


def distorted(images, rng):
    """Each image turned, sheared and stretched a little. The encoder ignores shifts and sizes."""
    centre = (np.array(images.shape[1:]) - 1) / 2
    maps = np.eye(2) + rng.normal(0, 0.12, (len(images), 2, 2))
    moved = zip(images, maps, centre - maps @ centre, strict=True)
    return np.array([ndimage.affine_transform(x, m, offset, order=1) for x, m, offset in moved])


def fit_recipe(lab, images, labels, seed):
    encoders = [
        bc.WhatWhereEncoder(lab.size(n), window=window, grid=grid, threshold=0.5, random_state=seed)
        for n, window, grid in SCALES
    ]
    classifier = lab.model(bc.RBMClassifier, 200, seed, objective="discriminative")
    doubled = np.concatenate([images, distorted(images, np.random.default_rng(seed))])
    return make_pipeline(make_union(*encoders), classifier).fit(doubled, np.tile(labels, 2))


def record(lab):
    X, y, X_test, y_test = lab.images()
    accuracies, rows = [], []
    for seed in steps(lab.seeds(3)):
        start = time.perf_counter()
        accuracies.append(fit_recipe(lab, X, y, seed).score(X_test, y_test))
        rows.append((seed, percent(accuracies[-1]), f"{time.perf_counter() - start:.0f}"))
    rows.append(("mean", percent(accuracies), ""))
    lab.table("The record recipe", ("Seed", "Test", "Seconds"), rows)


EXPERIMENTS = (record,)
