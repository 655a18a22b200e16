"""Resident memory while sparse rows stream through `partial_fit`."""

import argparse

import numpy as np
import psutil
import scipy.sparse as sp

import boltzcore as bc
from bench._harness import table

CHUNK_ROWS, N_FEATURES, N_ON, N_HIDDEN = 10_000, 1000, 10, 16


def chunk(rng):
    width = N_FEATURES // N_ON
    columns = rng.integers(width, size=(CHUNK_ROWS, N_ON)) + np.arange(N_ON) * width
    parts = np.ones(columns.size, bool), columns.ravel(), np.arange(CHUNK_ROWS + 1) * N_ON
    return sp.csr_array(parts, shape=(CHUNK_ROWS, N_FEATURES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=10, help="of rows")
    model, rng, rows = bc.BernoulliRBM(N_HIDDEN, random_state=0), np.random.default_rng(0), []
    for million in range(1, parser.parse_args().millions + 1):
        for _ in range(10**6 // CHUNK_ROWS):
            model.partial_fit(chunk(rng))
        rows.append((million, f"{psutil.Process().memory_info().rss / 1e6:.1f}"))
    print(table(("Million rows", "Resident MB"), rows))


if __name__ == "__main__":
    main()
