"""The default encoder on MNIST's training images, beside the same transform in NumPy.

With --backgrounds, the default pipeline's accuracy on test images with noise or an offset.
"""

import argparse
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline
from sklearn.utils import gen_batches
from tests import encoder_oracle

import boltzcore as bc
from bench._harness import Task, compare, table
from bench._workloads import mnist_images

NUMPY_BATCH = 100  # images; their patches then stay in cache


def load_images(n_images):
    return bc.datasets.load_mnist()[0].images[:n_images]


def count_bits(codes):
    return codes.nnz / codes.shape[0]


def boltzcore_side(encoder, n_images):
    return Task(partial(encoder.transform, load_images(n_images)), count_bits)


def numpy_side(encoder, n_images):
    images = load_images(n_images)
    settings = {"background": encoder.background_, "min_contrast": encoder.min_contrast_}
    encode = partial(encoder_oracle.encode, filters=encoder.filters_, **settings)

    def run():
        return sp.vstack([encode(images[b]) for b in gen_batches(len(images), NUMPY_BATCH)])

    return Task(run, count_bits)


def spoiled(images):
    """The images under each kind of background, by name."""
    rng = np.random.default_rng(0)
    X = images.astype(np.float32)
    normal = rng.standard_normal(X.shape, np.float32)
    yield "Clean", X
    yield "Noise in {0, 1}", X + rng.integers(0, 2, X.shape, np.int8)
    yield "Noise in {-1, 0, 1}", X + rng.integers(-1, 2, X.shape, np.int8)
    yield "Normal noise of deviation 1", X + normal
    yield "The same, clipped to 0..255", np.clip(X + normal, 0, 255)
    yield "Normal noise of deviation 10", X + 10 * normal
    yield "Plus 10", X + 10
    yield "Normalised to mean 0", (X - X.mean()) / X.std()


def backgrounds(n_images, n_threads, n_seeds=3):
    """Fitted on clean images; the mean accuracy over the seeds."""
    X, y, X_test, y_test = mnist_images().first(n_images)
    encoders = {"Defaults": {}, "Pixels as they are": {"background": "zero", "min_contrast": 0}}
    columns = []
    for settings in encoders.values():
        scores = []
        for seed in range(n_seeds):
            common = {"random_state": seed, "n_threads": n_threads}
            steps = bc.WhatWhereEncoder(**settings, **common), bc.RBMClassifier(**common)
            model = make_pipeline(*steps).fit(X, y)
            scores.append({name: model.score(images, y_test) for name, images in spoiled(X_test)})
        columns.append([f"{np.mean([s[name] for s in scores]):.2%}" for name in scores[0]])
    print(table(("Test images", *encoders), zip(scores[0], *columns, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=60_000)
    parser.add_argument("--threads", type=int, help="default: all usable cores")
    parser.add_argument("--backgrounds", action="store_true", help="measure accuracy, not speed")
    arguments = parser.parse_args()
    if arguments.backgrounds:
        return backgrounds(arguments.images, arguments.threads)
    images = load_images(arguments.images)
    encoder = bc.WhatWhereEncoder(random_state=0).fit(images)
    sides = {"NumPy": numpy_side, "boltzcore": boltzcore_side}
    sides = {name: partial(side, encoder, len(images)) for name, side in sides.items()}
    timings = compare(sides, n_threads=arguments.threads)
    peer = timings["NumPy"].seconds
    rows = [
        (name, f"{s:.2f}", f"{len(images) / s:,.0f}", f"{peer / s:.1f}", f"{bits:.2f}")
        for name, (s, bits) in timings.items()
    ]
    print(table(("Side", "Seconds", "Images a second", "Ratio", "Bits a code"), rows))


if __name__ == "__main__":
    main()
