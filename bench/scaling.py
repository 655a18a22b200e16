"""How time and memory scale: with momentum, columns, rows and threads, and the whole pipeline."""

import argparse
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import joblib
import numpy as np
import psutil
import scipy.sparse as sp
from sklearn import neural_network
from sklearn.pipeline import make_pipeline

import boltzcore as bc
from bench._harness import Task, compare, table
from bench._workloads import load, mnist_images
from bench.training import WORKLOADS


def fit_task(X, n_hidden, **settings):
    return Task(
        partial(bc.BernoulliRBM(n_hidden, n_iter=3, n_sweeps=1, random_state=0, **settings).fit, X)
    )


def time_ratio(first, second, repeats=5):
    """The time of the second task over that of the first."""
    one, two = compare({"first": first, "second": second}, repeats=repeats).values()
    return two.seconds / one.seconds


def spread(X, factor):
    """Moves each non-zero of column j to a random one of `factor` columns."""
    columns = X.indices * factor + np.random.default_rng(0).integers(factor, size=X.nnz)
    return sp.csr_array((X.data, columns, X.indptr), shape=(X.shape[0], X.shape[1] * factor))


def momentum():
    plain = partial(fit_task, load("sparse 2").X[:10_000], 500)
    ratio = time_ratio(partial(plain, momentum=0.9, weight_decay=1e-4), plain)
    return f"codes with momentum and weight decay keeps {ratio:.2f} of its speed"


def defaults():
    """What the automatic parts of a step cost, and what a default fit spends on its samples."""
    lines, textbook = [""], {"learning_rate": 0.05, "centered": False, "precondition": False}
    for name in ("codes", "pixels"):
        X, n_hidden = load(WORKLOADS[name].data).X[:5000], WORKLOADS[name].n_hidden
        task = partial(fit_task, X, n_hidden)
        step = time_ratio(partial(task, **textbook), task)
        fits = (bc.BernoulliRBM(n_hidden, n_sweeps=n, random_state=0).fit(X) for n in (1, "auto"))
        one, auto = (rbm.history_["seconds"].mean() for rbm in fits)
        lines.append(f"{name}: a step takes {step:.2f} times the textbook's time, and a default ")
        lines[-1] += f"epoch {auto / one:.1f} times that of one sweep a step"
    return "\n  ".join(lines)


def columns():
    X = load("text").X
    ratio = time_ratio(partial(fit_task, X, 256), partial(fit_task, spread(X, 10), 256))
    return f"text over ten times the columns takes {ratio:.2f} times as long"


def rows():
    X = load("sparse 2").X
    ratio = time_ratio(partial(fit_task, X[:3000], 500), partial(fit_task, X[:30_000], 500))
    return f"ten times the rows of codes take {ratio:.2f} times as long"


def threads():
    """Rows a second by the thread count, which doubles up to the machine's cores."""
    n_cores, lines = joblib.cpu_count(), []
    counts = sorted({min(2**k, n_cores) for k in range(n_cores.bit_length() + 1)})
    for name, batch_size in [("codes", 100), ("codes", 1000), ("text", 100), ("pixels", 100)]:
        workload = WORKLOADS[name]
        X = load(workload.data).X[:20_000]
        task = partial(fit_task, X, workload.n_hidden, batch_size=batch_size)
        timings = compare({n: partial(task, n_threads=n) for n in counts}).values()
        lines.append((name, batch_size, *(f"{3 * X.shape[0] / x.seconds:,.0f}" for x in timings)))
    return "\n" + table(("Workload", "Batch", *counts), lines)


def default_fit(X):
    bc.BernoulliRBM(random_state=0).fit(X)


def sharing():
    """Each fit has a process of its own, and takes all the cores."""
    X, seconds = load("pixels").X[:2000], {False: [], True: []}
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(default_fit, [X[:100]] * 2))
        for at_once in [False, True] * 3:
            start = time.perf_counter()
            fits = (pool.submit(default_fit, X) for _ in range(2))
            for fit in list(fits) if at_once else fits:
                fit.result()
            seconds[at_once].append(time.perf_counter() - start)
    ratio = np.median(seconds[True]) / np.median(seconds[False])
    return f"two default fits at once take {ratio:.2f} times as long as one after the other"


def pipeline_task():
    X, y, X_test, y_test = mnist_images()
    model = make_pipeline(bc.WhatWhereEncoder(random_state=0), bc.RBMClassifier(random_state=0))
    return Task(lambda: model.fit(X, y).score(X_test, y_test), float)


def sklearn_task(X):
    return Task(partial(neural_network.BernoulliRBM(500, batch_size=100, n_iter=1).fit, X))


def pipeline():
    codes, share = load("default codes").X, 20  # an epoch's time is linear in its rows
    part = codes[: codes.shape[0] // share]
    sides = {"CSR": partial(sklearn_task, part), "dense": partial(sklearn_task, part.toarray())}
    ours, *peers = compare({"boltzcore": pipeline_task} | sides, repeats=3).values()
    epoch = share * min(peer.seconds for peer in peers)
    return f"{ours.seconds:.1f} s to {ours.quality:.2%}; one epoch of scikit-learn, {epoch:.1f} s"


def resident_mb():
    return psutil.Process().memory_info().rss / 1e6


def watch_fit(model, *data):
    """Resident megabytes before a fit, and at its peak."""
    before = peak = resident_mb()
    fit = threading.Thread(target=model.fit, args=data)
    fit.start()
    while fit.is_alive():
        peak = max(peak, resident_mb())
        fit.join(0.002)
    return before, peak, model.components_.nbytes / 1e6


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def memory():
    codes, text = load("default codes"), load("text").X
    fits = {
        "classifier on codes": (bc.RBMClassifier(n_iter=1), codes.X, codes.y),
        "raw pixels, Gaussian": (bc.GaussianRBM(n_iter=1), load("raw").X.astype(np.uint8)),
        "text with momentum": (bc.BernoulliRBM(n_iter=1, momentum=0.5), text),
        "a million columns": (bc.BernoulliRBM(n_iter=1), spread(text, 17)),
    }
    lines = [""]
    for name, arguments in fits.items():
        before, peak, weights = in_new_process(watch_fit, *arguments)
        lines.append(f"{name}: weights {weights:.0f} MB, added {peak - before:.0f}, all {peak:.0f}")
    return "\n  ".join(lines)


def main():
    measures = {
        f.__name__: f
        for f in (momentum, defaults, columns, rows, threads, sharing, pipeline, memory)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=measures, help=", ".join(measures))
    for name in parser.parse_args().names:
        print(f"{name}: {measures[name]()}", flush=True)


if __name__ == "__main__":
    main()
