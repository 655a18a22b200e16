"""The data of the benchmarks, from the folder that BOLTZCORE_DATA names."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_file

import boltzcore as bc

THESIS = {"threshold_mode": "quantile", "min_contrast": 0}
ENCODERS = {
    "default codes": {},
    "sparse 1": {"n_filters": 7, "grid": 12, "threshold": 0.85, **THESIS},
    "sparse 2": THESIS,
}


class Split(NamedTuple):
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray

    def first(self, n_train, n_test=None):
        return Split(self.X[:n_train], self.y[:n_train], self.X_test[:n_test], self.y_test[:n_test])

    def map(self, function):
        return Split(function(self.X), self.y, function(self.X_test), self.y_test)


def data_home():
    return Path(os.environ["BOLTZCORE_DATA"])


def load_density(name, part):
    return np.loadtxt(data_home() / "density" / f"{name}.{part}.csv.gz", delimiter=",", dtype="f")


def load_family():
    """The codes of the Kunitz family: 53 sites."""
    return bc.datasets.read_alignment(data_home() / "protein" / "PF00014.fasta.gz").codes


def mnist_images():
    train, test = bc.datasets.load_mnist()
    return Split(train.images, train.labels, test.images, test.labels)


def as_form(images, form, **encoding):
    """Images from 0 to 255 as "raw", "grey" or thresholded "pixels", or as a kind of code."""
    if form in ENCODERS:
        encoder, settings = bc.WhatWhereEncoder(random_state=0), ENCODERS[form] | encoding
        if not hasattr(encoder, "min_contrast"):  # release 1.0.0, in bench.versions, acts as 0
            settings.pop("min_contrast", None)
        encoder.set_params(**settings)
        return images.map(encoder.fit(images.X).transform)
    convert = {
        "raw": lambda X: X,
        "grey": lambda X: X / np.float32(255),
        "pixels": lambda X: X > 127,
    }
    return images.map(lambda X: convert[form](X.reshape(len(X), -1)).astype(np.float32))


@cache
def load(name):
    """A form of MNIST, or "text": 20 Newsgroups."""
    if name != "text":
        return as_form(mnist_images(), name)
    files = (data_home() / "20news" / f"{part}.svmlight.gz" for part in ("train", "test"))
    options = {"n_features": 59_050, "zero_based": True, "dtype": np.float32}
    return Split(*(array for file in files for array in load_svmlight_file(file, **options)))
