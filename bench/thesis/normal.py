"""The sparse normal data: section 4.5."""

import warnings
from functools import partial

import numpy as np
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import boltzcore as bc
from bench._workloads import Split
from bench.thesis.classifiers import TEXTBOOK, with_zero_biases
from bench.thesis.lab import HEADER, accuracies, beside, percent, scores, steps

NOISE = 0.14


def draw(lab, seed, n_features=5000, sparsity=0.95):
    shape = (100, n_features // 10) if lab.quick else (2000, n_features)
    X, y = bc.datasets.make_sparse_normal(*shape, sparsity=sparsity, noise=NOISE, random_state=seed)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    return Split(X, y, X_test, y_test)


def bound(sparsity):
    """The accuracy of the best classifier. The deviation is NOISE * 5 * sqrt(columns)."""
    return norm.cdf(2.5 * np.sqrt(1 - sparsity) / (5 * NOISE))


class RowSum:
    def score(self, X, y):
        return np.mean((X.sum(axis=1) > 0) == y)


def rbm(lab, data, seed, n_hidden=30, n_iter=2, rate=(0.1, 0.005)):
    """Bernoulli units, on values far outside their range. Chosen on draws 100 to 105."""
    model = lab.rbm(n_hidden, seed, batch_size=50, learning_rate=rate, n_iter=n_iter, **TEXTBOOK)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Bernoulli units model")
        return accuracies(with_zero_biases(model, data), data)


def mirrored(method):
    """The same problem with every other column negated, so that the row sum means nothing."""

    def run(lab, data, seed):
        return method(
            lab, data.map(lambda X: X.multiply(np.resize([1, -1], X.shape[1])).tocsr()), seed
        )

    return run


def regression(lab, data, seed):
    return accuracies(LogisticRegression(), data)


def perceptron(lab, data, seed):
    model = MLPClassifier(lab.size(500), "logistic", max_iter=10, random_state=seed)
    return accuracies(model, data)


def row_sum(lab, data, seed):
    return scores(RowSum(), data)


def repeated(lab, method, n_seeds, **shape):
    return [method(lab, draw(lab, seed, **shape), seed) for seed in lab.seeds(n_seeds)]


def sparse_normal(lab):
    dense = {"n_features": 500, "sparsity": 0}
    runs = [
        ("LR, dense data", (100, 99.25), regression, 10, dense),
        ("LR", (100, 63.5), regression, 10, {}),
        ("MLP", (100, 64.12), perceptron, 3, {}),
        ("RBM", (76.18, 73.98), rbm, 10, {}),
        (
            "RBM, 500 units, 5 epochs at 0.1",
            (),
            partial(rbm, n_hidden=500, n_iter=5, rate=0.1),
            10,
            {},
        ),
        ("RBM, mirrored columns", (), mirrored(rbm), 10, {}),
        ("LR, mirrored columns", (), mirrored(regression), 10, {}),
        ("Sign of the row sum", (), row_sum, 10, {}),
    ]
    results = {name: repeated(lab, f, n, **shape) for name, _, f, n, shape in steps(runs)}
    rows = [(name, *beside(thesis, results[name])) for name, thesis, *_ in runs]
    lab.table("Table 4.7 and Figure 4.18", ("Model", *HEADER), rows)
    lab.note(f"No classifier can beat {percent(bound(0.95))} on average.")
    curves = {"LR": [np.mean(results[name], axis=0) for name in ("LR, dense data", "LR")]}
    lab.sweep("figure-4.18", "Figure 4.18", "data", ("dense", "sparse"), curves)

    widths, sparsities = (500, 2000, 5000), (0.8, 0.9, 0.95, 0.98)
    grid = {
        name: np.array(
            [
                [repeated(lab, method, 1, n_features=n, sparsity=s)[0] for s in sparsities]
                for n in steps(widths)
            ]
        )
        for name, method in {"RBM": rbm, "LR": regression, "row sum": row_sum}.items()
    }
    curves = {name: values[-1] for name, values in grid.items()}
    lab.sweep("figure-4.19", "Figure 4.19: 5,000 columns", "sparsity", sparsities, curves)
    leads = 100 * np.moveaxis(grid["RBM"] - grid["LR"], -1, 0)
    with lab.figure("figure-4.20", "Figure 4.20: RBM minus LR, in points", 2, (5, 4)) as axes:
        for ax, part, lead in zip(axes, ("train", "test"), leads, strict=True):
            ax.imshow(lead, cmap="RdBu", vmin=-60, vmax=60)
            ax.set_xticks(range(len(sparsities)), sparsities)
            ax.set_yticks(range(len(widths)), widths)
            ax.set(title=part, xlabel="sparsity", ylabel="columns")
            for (row, column), value in np.ndenumerate(lead):
                ax.text(column, row, f"{value:+.1f}", ha="center", va="center")


EXPERIMENTS = (sparse_normal,)
