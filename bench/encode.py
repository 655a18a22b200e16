"""The default encoder on MNIST's training images, beside the same transform in NumPy."""

import argparse
from functools import partial

import scipy.sparse as sp
from sklearn.utils import gen_batches
from tests import encoder_oracle

import boltzcore as bc
from bench._harness import Task, compare, table

NUMPY_BATCH = 100  # images; their patches then stay in cache


def load_images(n_images):
    return bc.datasets.load_mnist()[0].images[:n_images]


def count_bits(codes):
    return codes.nnz / codes.shape[0]


def boltzcore_side(encoder, n_images):
    return Task(partial(encoder.transform, load_images(n_images)), count_bits)


def numpy_side(encoder, n_images):
    images = load_images(n_images)

    def run():
        batches = gen_batches(len(images), NUMPY_BATCH)
        return sp.vstack([encoder_oracle.encode(images[b], encoder.filters_) for b in batches])

    return Task(run, count_bits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=60_000)
    parser.add_argument("--threads", type=int, help="default: all usable cores")
    arguments = parser.parse_args()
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
