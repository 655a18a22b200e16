"""Encodes images as sparse codes, and classifies them with an RBM and by logistic regression."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from . import RBMClassifier, WhatWhereEncoder, __version__
from ._checks import check_int
from ._runtime import resolve_threads
from .datasets._mnist import Split, load_fashion_mnist, load_idx_folder, load_mnist

__all__: list[str] = []

_FEW_IMAGES = 5000


def _load_digits() -> tuple[Split, Split]:
    digits = load_digits()
    parts = train_test_split(digits.images, digits.target, stratify=digits.target, random_state=0)
    return Split(*parts[::2]), Split(*parts[1::2])


_LOADERS = {"digits": _load_digits, "mnist": load_mnist, "fashion-mnist": load_fashion_mnist}


def _compare(train: Split, test: Split, seed: int, n_threads: int) -> None:
    common = {"random_state": seed, "n_threads": n_threads, "verbose": 1}
    start = time.perf_counter()
    encoder = WhatWhereEncoder().set_params(**common)
    encoder.grid = min(encoder.grid, max(train.images.shape[1:]))  # no finer than the pixels
    codes, test_codes = encoder.fit_transform(train.images), encoder.transform(test.images)
    print(
        f"Encoded {len(train.images):,} training and {len(test.images):,} test images in "
        f"{time.perf_counter() - start:.1f} s: {codes.nnz / codes.shape[0]:.0f} of "
        f"{codes.shape[1]:,} bits are on in a code",
        flush=True,
    )
    # A model of the codes themselves overfits less, and one of the labels learns more from many.
    objective = "generative" if len(train.images) < _FEW_IMAGES else "hybrid"
    classifier = RBMClassifier(objective=objective).set_params(**common)
    print(f"The RBM has the {objective} objective")
    lines = [f"{'Model':20}{'Train':>9}{'Test':>9}{'Fit':>10}{'Predict':>10}"]
    for model in (classifier, LogisticRegression(max_iter=1000)):
        name = type(model).__name__
        print(f"Fitting {name}", file=sys.stderr)
        start = time.perf_counter()
        model.fit(codes, train.labels)
        fitted = time.perf_counter()
        accuracy = model.score(test_codes, test.labels)
        predicted = time.perf_counter()
        lines.append(
            f"{name:20}{model.score(codes, train.labels):9.2%}{accuracy:9.2%}"
            f"{fitted - start:8.2f} s{predicted - fitted:8.2f} s"
        )
    print("", *lines, sep="\n")


def _main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m boltzcore", description=__doc__)
    parser.add_argument(
        "--data",
        default="digits",
        help="digits (the default, bundled with scikit-learn), mnist or fashion-mnist (downloaded "
        "once), or a folder of four idx files that are named as MNIST's are",
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--threads", type=int, help="default: all usable cores")
    parser.add_argument("--version", action="version", version=f"boltzcore {__version__}")
    arguments = parser.parse_args(argv)
    try:
        seed = check_int("--seed", arguments.seed, 0, 2**63)
        if arguments.threads is not None:
            check_int("--threads", arguments.threads, 1, 1024)
        loader = _LOADERS.get(arguments.data)
        if not loader and not Path(arguments.data).expanduser().is_dir():
            raise ValueError(
                f"--data must be {', '.join(_LOADERS)} or a folder, got {arguments.data!r}"
            )
        train, test = loader() if loader else load_idx_folder(arguments.data)
        with threadpool_limits(arguments.threads):
            _compare(train, test, seed, resolve_threads(arguments.threads))
    except (OSError, ValueError, MemoryError) as error:
        parser.exit(1, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "\ninterrupted\n")


if __name__ == "__main__":
    _main()
