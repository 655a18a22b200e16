"""Bit-identical results at any thread count, from dense or sparse input."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone, is_classifier

import boltzcore as bc

MOMENTUM = {"momentum": (0.5, 0.9), "weight_decay": 1e-3}
CASES = [
    *[
        (data, model)
        for data in ("binary", "grey", "full")
        for model in (
            bc.BernoulliRBM(70, sampler="gibbs"),
            bc.BernoulliRBM(70, sampler="thinned", **MOMENTUM),
            bc.RBMClassifier(70),
        )
    ],
    ("wide", bc.BernoulliRBM(70)),
    ("wide", bc.BernoulliRBM(70, sampler="gibbs", n_chains=150, **MOMENTUM)),
    ("binary", bc.BernoulliRBM(70, algorithm="cd", n_sweeps=2, batch_size=7)),
    ("binary", bc.BernoulliRBM(70, algorithm="pt", n_temperatures=3, sampler="thinned")),
    ("binary", bc.RBMClassifier(70, objective="generative", units_per_class=2, prediction="gibbs")),
    ("binary", bc.DBN((70, 40))),
    ("binary", bc.DBNClassifier((70, 40), fine_tune=True, n_fine_tune_iter=1)),
    ("grey", bc.GaussianRBM(70, **MOMENTUM)),
    ("grey", bc.RBMClassifier(70, visible="gaussian")),
    ("groups", bc.SoftmaxRBM(70, group_sizes=5, algorithm="pt", n_temperatures=2)),
    ("missing", bc.SoftmaxRBM(70, group_sizes=5, **MOMENTUM)),
    ("missing", bc.RBMClassifier(70, visible="softmax", group_sizes=5)),
]


def make_data(kind):
    rng = np.random.default_rng(0)
    if kind in ("groups", "missing"):
        choices = rng.integers(0, 5 if kind == "groups" else 9, (330, 40))
        return np.eye(9, 5)[choices].reshape(330, -1)
    density = {"binary": 0.1, "grey": 0.2, "full": 0.9, "wide": 0.01}[kind]
    X = rng.random((330, 2500 if kind == "wide" else 200)) < density
    return X * rng.random(X.shape) if kind in ("grey", "full") else X


def results(model, X, has_missing):
    found = [model.transform(X), model.sample(20, n_sweeps=3)]
    if is_classifier(model):
        found.append(model.predict_proba(X))
    if hasattr(model, "gibbs"):
        found += [model.components_, model.gibbs(X, 2), model.pseudo_likelihood(X[:20])]
        found.append(model.impute(X[:50], np.eye(50, X.shape[1]), n_sweeps=3))
        if not has_missing:
            found.append(model.log_partition("ais", X=X, n_temperatures=4))
    return [x.toarray() if sp.issparse(x) else x for x in found]


@pytest.mark.parametrize(("kind", "model"), CASES, ids=lambda x: " ".join(str(x).split()))
def test_threads_and_containers_change_nothing(kind, model):
    dense, y = make_data(kind), np.arange(330) % 3

    def run(X, n_threads, seed=0):
        fitted = clone(model).set_params(n_iter=2, n_threads=n_threads, random_state=seed).fit(X, y)
        return results(fitted, X, kind == "missing")

    expected = run(dense, 1)
    for X, n_threads in [(sp.csr_array(dense), 2), (np.asfortranarray(dense), 5)]:
        for found, wanted in zip(run(X, n_threads), expected, strict=True):
            assert np.array_equal(found, wanted)
    assert not np.array_equal(run(dense, 1, seed=1)[0], expected[0])


def test_the_recommender_ignores_the_thread_count():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 200, (5000, 2)), rng.integers(1, 6, 5000)
    models = (bc.RBMRecommender(n_iter=2, n_threads=n, random_state=0) for n in (1, 2, 5))
    first, *others = (model.fit(X, y).predict(X) for model in models)
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_generators_as_seeds(make):
    first, second = (
        bc.BernoulliRBM(3, n_iter=2, random_state=make(7)).fit(np.eye(5)) for _ in "ab"
    )
    assert np.array_equal(first.components_, second.components_)
    assert np.array_equal(
        first.sample(9, random_state=make(1)), first.sample(9, random_state=make(1))
    )
