"""Classifiers that learn from rows without a label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import boltzcore as bc
import every_model as every

NUMBERS = np.arange(30) % 3
HAS_LABEL = np.arange(30) < 18


def clusters(n, seed):
    """Four noisy prototypes, which one example of each tells apart only poorly."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 4
    prototypes = np.random.default_rng(0).random((4, 100)) < 0.5
    return prototypes[y] ^ (rng.random((n, 100)) < 0.3), y


@pytest.mark.parametrize(
    "model",
    [bc.RBMClassifier(32), bc.RBMClassifier(32, visible="mixed"), bc.DBNClassifier((32, 32))],
    ids=repr,
)
def test_unlabelled_rows_raise_the_accuracy(model):
    (X, y), (X_test, y_test) = clusters(1500, 1), clusters(1000, 2)
    model = clone(model).set_params(unlabeled=-1, random_state=0)
    errors_alone = 1 - model.fit(X[:8], y[:8]).score(X_test, y_test)
    model.fit(X, np.where(np.arange(len(y)) < 8, y, -1))
    assert 1 - model.score(X_test, y_test) < errors_alone / 2


def test_minus_one_is_a_class_unless_it_is_named():
    model, y = bc.RBMClassifier(2, n_iter=1), NUMBERS - 1
    assert model.fit(every.X, y).classes_.tolist() == [-1, 0, 1]
    assert model.set_params(unlabeled=-1).fit(every.X, y).classes_.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("y", "mark"),
    [
        (np.where(HAS_LABEL, NUMBERS, np.nan), np.nan),
        (pd.Series(NUMBERS, dtype="Int64").where(HAS_LABEL), np.nan),
        (pd.Series(NUMBERS).map("abc".__getitem__).where(HAS_LABEL), np.nan),
        ([x if has else -1 for x, has in zip("abc" * 10, HAS_LABEL, strict=True)], -1),
        (np.where(HAS_LABEL, list("abc" * 10), "?"), "?"),
    ],
)
def test_any_value_may_mark_them(y, mark, tmp_path):
    model = bc.RBMClassifier(4, n_iter=3, unlabeled=-1, random_state=0)
    expected = clone(model).fit(every.X, np.where(HAS_LABEL, NUMBERS, -1))
    model.set_params(unlabeled=mark).fit(every.X, y).save(tmp_path / "model")
    assert_array_equal(model.predict_proba(every.X), expected.predict_proba(every.X))
    accuracy = expected.score(every.X[HAS_LABEL], NUMBERS[HAS_LABEL])
    assert bc.load(tmp_path / "model").score(every.X, y) == accuracy


def test_a_stream_takes_a_chunk_without_any_label():
    model = bc.RBMClassifier(4, unlabeled=-1, random_state=0)
    before = model.partial_fit(every.X, [-1] * 30, classes=[-1, 0, 1]).components_.copy()
    assert model.classes_.tolist() == [0, 1]
    assert np.any(model.partial_fit(every.X, [-1] * 30).components_ != before)


def test_a_discriminative_fit_leaves_them_out():
    model = bc.RBMClassifier(4, objective="discriminative", unlabeled=-1, random_state=0)
    expected = clone(model).fit(every.X[HAS_LABEL], NUMBERS[HAS_LABEL]).components_
    assert_array_equal(model.fit(every.X, np.where(HAS_LABEL, NUMBERS, -1)).components_, expected)


def test_fits_that_cannot_use_the_labels_say_so():
    model = bc.RBMClassifier(4, objective="generative", n_iter=1, unlabeled=-1)
    with pytest.warns(UserWarning, match="Only 10.0% of the rows have a label.*'hybrid'"):
        model.fit(every.X, [0, 1, 2] + [-1] * 27)
    with pytest.raises(ValueError, match="label for some row"):
        model.fit(every.X, [-1] * 30)
    with pytest.raises(ValueError, match=r"unlabeled must be one value.* got \[-1\]"):
        model.set_params(unlabeled=[-1]).fit(every.X, NUMBERS)


@pytest.mark.parametrize("name", ["classifier", "dbn_classifier"])
def test_log_probabilities_and_decisions(name):
    model = every.fitted(name)
    assert_allclose(np.exp(model.predict_log_proba(every.X)), model.predict_proba(every.X))
    assert_array_equal(model.decision_function(every.X), model.predict_log_proba(every.X))
    p = model.fit(every.X, NUMBERS > 0).predict_proba(every.X)
    assert_allclose(model.decision_function(every.X), np.log(p[:, 1] / p[:, 0]), atol=1e-12)
