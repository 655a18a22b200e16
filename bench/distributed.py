"""The default classifier on MNIST codes: one process, Dask workers, and one of them killed."""

import argparse
import os
import signal
import threading
import time

import dask.array as da
import numpy as np
import scipy.sparse as sp
from distributed import Client, LocalCluster

import boltzcore as bc
from bench._harness import table
from boltzcore.integrations import dask as bc_dask

BLOCK_ROWS = 5000
RUNS = ["process", "workers", "killed"]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def kill_a_worker_midway(client, model, done):
    pid = min(client.run(os.getpid).values())
    while not done.wait(0.1):
        if getattr(model, "n_iter_", 0) >= 3:
            return os.kill(pid, signal.SIGKILL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2, help="of one thread each")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    arguments = parser.parse_args()
    train, test = bc.datasets.load_mnist()
    encoder = bc.WhatWhereEncoder(random_state=0).fit(train.images)
    test_codes = encoder.transform(test.images)
    images = da.from_array(train.images.reshape(len(train.images), -1), (BLOCK_ROWS, -1))
    codes = images.map_blocks(
        encoder.transform,
        chunks=(images.chunks[0], test_codes.shape[1]),
        meta=sp.csr_array((0, 0), dtype=np.float32),
    )
    rows = []
    with (
        LocalCluster(n_workers=arguments.workers, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        for run in arguments.runs:
            model, done = bc.RBMClassifier(random_state=0, verbose=1), threading.Event()
            before, start = set(client.nthreads()), time.perf_counter()
            if run == "killed":
                threading.Thread(target=kill_a_worker_midway, args=(client, model, done)).start()
            try:
                if run == "process":
                    model.fit(encoder.transform(train.images), train.labels)
                else:
                    bc_dask.fit(model, codes, train.labels)
            finally:
                done.set()
            seconds, n_lost = time.perf_counter() - start, len(before - set(client.nthreads()))
            rows.append(
                (run, n_lost, f"{model.score(test_codes, test.labels):.2%}", f"{seconds:.0f}")
            )
    print(table(("Run", "Workers lost", "Test accuracy", "Seconds"), rows))


if __name__ == "__main__":
    main()
