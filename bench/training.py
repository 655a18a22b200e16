"""Training speed beside scikit-learn and PyTorch, with each side's held-out pseudo-likelihood.

The peers are slow, so they are timed on fewer rows. The pseudo-likelihoods come from runs of their
own, in which every side makes the same epochs over the same rows.
"""

import argparse
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn import neural_network
from sklearn.utils import shuffle

import boltzcore as bc
from bench._harness import Task, compare, table
from bench._workloads import load

N_EPOCHS = 3
N_HELD_OUT = 200


class Workload(NamedTuple):
    data: str
    n_hidden: int
    batch_size: int
    n_peer_rows: int
    n_quality_rows: int


WORKLOADS = {
    "codes": Workload("sparse 2", 500, 100, 1500, 5000),
    "codes-10": Workload("sparse 2", 500, 10, 400, 3000),
    "text": Workload("text", 256, 100, 400, 1500),
    "pixels": Workload("pixels", 500, 100, 10_000, 20_000),
    "grey": Workload("grey", 500, 100, 10_000, 20_000),
}


def dense(X):
    return X.toarray() if sp.issparse(X) else X


def parameters(rbm):
    return rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_


def fit_boltzcore(X, n_hidden, batch_size):
    rbm = bc.BernoulliRBM(n_hidden, batch_size=batch_size, n_iter=N_EPOCHS, random_state=0)
    return parameters(rbm.set_params(n_sweeps=1).fit(X))  # PCD-1, as the peers run


def fit_sklearn(X, n_hidden, batch_size):
    rbm = neural_network.BernoulliRBM(n_hidden, batch_size=batch_size, n_iter=N_EPOCHS)
    return parameters(rbm.set_params(random_state=0).fit(X))


def fit_torch(X, n_hidden, batch_size, device="cpu"):
    from bench import _torch_rbm  # in its own process alone

    return _torch_rbm.fit(X, n_hidden, batch_size, N_EPOCHS, device=device)


SIDES = {  # the fit, and the form of input that it gets
    "boltzcore": (fit_boltzcore, lambda X: X),
    "PyTorch": (fit_torch, dense),
    "scikit-learn": (fit_sklearn, dense),
    "scikit-learn, CSR": (fit_sklearn, sp.csr_array),
}


GPU = {"GPU": (partial(fit_torch, device="cuda"), dense)}


def task(side, X, workload):
    fit, convert = (SIDES | GPU)[side]
    return Task(partial(fit, convert(X), workload.n_hidden, workload.batch_size))


def speeds(name, n_rows, repeats):
    workload = WORKLOADS[name]
    X = load(workload.data).X[:n_rows]
    rows = {side: X if side == "boltzcore" else X[: workload.n_peer_rows] for side in SIDES}
    timings = compare({s: partial(task, s, rows[s], workload) for s in SIDES}, repeats=repeats)
    ours, torch, *sklearn = (N_EPOCHS * rows[s].shape[0] / timings[s].seconds for s in SIDES)
    rates = max(sklearn), torch, ours
    return name, *(f"{rate:,.0f}" for rate in rates), *(f"{ours / rate:.1f}" for rate in rates[:2])


def beside_gpu(name, n_rows, repeats):
    """Both sides get the same rows. The GPU's time includes their copy."""
    workload = WORKLOADS[name]
    X = load(workload.data).X[:n_rows]
    sides = {side: partial(task, side, X, workload) for side in ("boltzcore", *GPU)}
    ours, gpu = (
        N_EPOCHS * X.shape[0] / x.seconds for x in compare(sides, repeats=repeats).values()
    )
    return name, f"{ours:,.0f}", f"{gpu:,.0f}", f"{gpu / ours:.1f}"


def qualities(name, n_rows):
    workload = WORKLOADS[name]
    data = load(workload.data)
    if name == "text":  # its rows are sorted by topic
        data = data.map(partial(shuffle, random_state=0))
    X, _, held_out, _ = data.first(n_rows or workload.n_quality_rows, N_HELD_OUT)
    if name == "grey":  # a pseudo-likelihood is one of binary rows
        held_out = np.random.default_rng(0).random(held_out.shape) < held_out
    fits = (task(side, X, workload).run() for side in ("scikit-learn", "PyTorch", "boltzcore"))
    models = (bc.BernoulliRBM.from_parameters(*fit) for fit in fits)
    scores = (model.pseudo_likelihood(held_out, exact=True).mean() for model in models)
    return name, f"{X.shape[0]:,}", *(f"{score:.1f}" for score in scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS, help=", ".join(WORKLOADS))
    parser.add_argument("--rows", type=int, help="training rows, in place of the workload's own")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=["speed", "quality", "gpu"])
    arguments = parser.parse_args()
    names, sides = arguments.workloads, ("scikit-learn", "PyTorch", "boltzcore")
    if arguments.only == "gpu":
        rows = (beside_gpu(name, arguments.rows, arguments.repeats) for name in names)
        print(table(("Rows a second", "boltzcore", "PyTorch on a GPU", "GPU's lead"), rows))
    if arguments.only in (None, "speed"):
        rows = (speeds(name, arguments.rows, arguments.repeats) for name in names)
        print(table(("Rows a second", *sides, "To scikit-learn", "To PyTorch"), rows), end="\n\n")
    if arguments.only in (None, "quality"):
        rows = (qualities(name, arguments.rows) for name in names)
        print(table(("Pseudo-likelihood", "Rows", *sides), rows))


if __name__ == "__main__":
    main()
