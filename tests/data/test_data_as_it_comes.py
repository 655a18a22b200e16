"""Inputs that a model must get right or refuse by name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer

import boltzcore as bc
import every_model as every

OFFSET = 1.7e9


def blobs(n=200):
    y = np.arange(n) % 2
    return np.random.default_rng(0).normal(size=(n, 3)).round(3) + 6 * y[:, None], y


@pytest.mark.parametrize("n_iter", ["auto", 5])
def test_tf_idf_rows_are_warned_of_with_a_remedy(n_iter):
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(2000, 0.3), 5)
    counts = rng.multinomial(150, topics[rng.integers(5, size=300)])
    with pytest.warns(UserWarning, match="tf-idf rows: binarise them, as with X > 0"):
        bc.BernoulliRBM(16, n_iter=n_iter).fit(TfidfTransformer().fit_transform(counts))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "classifier", "dbn", "boltzmann"])
def test_a_column_of_strings_is_named_with_the_model_that_takes_it(name, frame):
    X = frame({"age": [1, 0, 1], "town": ["Faro", "Lyon", "Graz"]})
    with pytest.raises(ValueError, match=r"column 'town' of X holds strings.*'Faro'.*MixedRBM"):
        every.unfitted(name).fit(X, [0, 1, 1])


@pytest.mark.parametrize("sizes", [None, 1, [2, 4]])
def test_integer_codes_for_softmax_units_are_named_with_the_model_that_takes_them(sizes):
    with pytest.raises(ValueError, match=r"column 'town' of X has the value 3.*MixedRBM"):
        bc.SoftmaxRBM(group_sizes=sizes).fit(pd.DataFrame({"sex": [0, 1], "town": [3, 0]}))


@pytest.mark.parametrize("name", ["classifier", "dbn_classifier"])
def test_labels_of_another_type_cannot_be_scored(name):
    y = np.arange(30) % 2
    with pytest.raises(ValueError, match=r"labels of the fit's type, int, got the str '[01]'"):
        every.unfitted(name).fit(every.X, y).score(every.X, y.astype(str))
    with pytest.raises(ValueError, match="labels of the fit's type, str, got the int"):
        every.fitted(name).score(every.X, y)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("visible", ["gaussian", "mixed"])
def test_a_far_offset_changes_no_prediction(visible, container):
    X, y = blobs()
    model = bc.RBMClassifier(8, visible=visible, n_iter=10, random_state=0)
    expected = clone(model).fit(X, y).predict_proba(X)
    far = container(X + OFFSET * np.array([1, 0, -1]))
    assert model.fit(far, y).score(far, y) == 1
    assert_allclose(model.predict_proba(far), expected, atol=1e-3)


def test_a_far_offset_comes_back_in_all_that_a_model_returns(tmp_path):
    X = blobs()[0]
    near = bc.GaussianRBM(4, n_iter=20, n_sweeps=1, random_state=0).fit(X)
    clone(near).fit(X + OFFSET).save(tmp_path / "model")
    far = bc.load(tmp_path / "model")
    rebuilt = bc.load(tmp_path / "model")
    for name in ("components_", "intercept_visible_", "intercept_hidden_"):
        setattr(rebuilt, name, getattr(far, name))
    holed = np.where(np.eye(3), np.nan, X[:3])
    parameters = far.components_, far.intercept_visible_, far.intercept_hidden_
    copied = bc.GaussianRBM.from_parameters(*parameters, variance=far.variance_)
    for model in (far, rebuilt, copied):
        assert_allclose(model.reconstruct(X + OFFSET) - OFFSET, near.reconstruct(X), atol=0.01)
        assert_allclose(model.impute(holed + OFFSET) - OFFSET, near.impute(holed), atol=0.01)
        assert_allclose(model.log_likelihood(X + OFFSET), near.log_likelihood(X), atol=0.01)
        assert_allclose(model.gibbs(X + OFFSET).std(axis=0), X.std(axis=0), rtol=0.3)
        assert model.sample(9, n_sweeps=2).mean() == pytest.approx(OFFSET, abs=10)


@pytest.mark.parametrize("outlier", [1e20, -3e38])
@pytest.mark.parametrize("visible", ["gaussian", "mixed"])
def test_probabilities_sum_to_one_beside_an_outlier(visible, outlier):
    X, y = load_digits(return_X_y=True)
    model = bc.RBMClassifier(20, visible=visible, n_iter=1, random_state=0).fit(X / 100, y)
    rows = X[:4] / 100
    rows[:, 20], rows[2:, 21] = outlier / 4, np.nan if visible == "mixed" else 0
    assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
    assert np.all(np.abs(model.transform(rows) - 0.5) <= 0.5)


@pytest.mark.parametrize("name", ["bernoulli", "gaussian", "softmax", "mixed"])
def test_impute_follows_set_output(name):
    X = pd.DataFrame(every.X, index=np.arange(30) + 5).add_prefix("unit ")
    model, holed = every.unfitted(name), X.mask(np.tile(np.arange(16) < 4, (30, 1)))
    if name == "mixed":
        model.set_params(column_types="auto")
    expected = np.asarray(model.fit(X).impute(holed, random_state=0))
    filled = model.set_output(transform="pandas").impute(holed, random_state=0)
    pd.testing.assert_frame_equal(filled, pd.DataFrame(expected, X.index, X.columns))
    filled = model.set_output(transform="polars").impute(holed, random_state=0)
    assert filled.columns == list(X.columns)
    assert_array_equal(filled.to_numpy(), expected)


def test_a_boltzmann_machine_imputes_nan_and_a_mask_together():
    model, X = every.fitted("boltzmann"), every.X[:3].copy()
    mask = np.tile(np.arange(16) < 4, (3, 1))
    expected = model.impute(X, mask | np.eye(3, 16, 8, dtype=bool), random_state=0)
    X[np.eye(3, 16, 8, dtype=bool)] = np.nan
    assert_array_equal(model.impute(X, mask, random_state=0), expected)
