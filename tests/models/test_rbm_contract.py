"""scikit-learn's contract, and code written for its BernoulliRBM."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import neural_network
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import boltzcore as bc

pytestmark = pytest.mark.filterwarnings("ignore:.*Bernoulli units model")

ESTIMATORS = [
    bc.BernoulliRBM(8, n_iter=3),
    bc.GaussianRBM(8, n_iter=3),
    bc.RBMClassifier(16, n_iter=30),
    bc.RBMClassifier(16, visible="gaussian", n_iter=30),
    bc.BernoulliRBM(8, n_iter=3, missing="marginalize"),
    bc.MixedRBM(8, n_iter=3),
    bc.RBMImputer(8, n_iter=3),
    bc.RBMClassifier(16, visible="mixed", n_iter=30),
    bc.DBN((8, 4), n_iter=3),
    bc.DBNClassifier((16, 16), n_iter=60),
]


def expected_failures(estimator):
    if not hasattr(estimator, "score_samples"):
        return {}
    checks = "check_methods_subset_invariance", "check_methods_sample_order_invariance"
    return dict.fromkeys(checks, "score_samples draws a unit for each row")


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_feature_name_checks(estimator, name):
    getattr(estimator_checks, name)(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_data_frame_output_does_not_reach_other_methods(estimator):
    X = pd.DataFrame(np.eye(4)[np.arange(20) % 4], columns=list("abcd"))
    model = estimator.__sklearn_clone__().set_output(transform="pandas").fit(X, np.arange(20) % 2)
    assert isinstance(model.transform(X), pd.DataFrame)
    assert not hasattr(model, "sample") or model.sample(2, n_sweeps=2).shape == (2, 4)
    assert (model.predict(X) if is_classifier(model) else model.transform(X)).shape[0] == 20


def test_grid_search_over_a_pipeline():
    X, y = np.eye(6)[np.arange(60) % 6], np.arange(60) % 2
    pipeline = make_pipeline(
        bc.BernoulliRBM(8, random_state=0), bc.RBMClassifier(8, random_state=0)
    )
    search = GridSearchCV(pipeline, {"rbmclassifier__n_iter": [0, 200]}, cv=2).fit(X, y)
    assert search.best_params_ == {"rbmclassifier__n_iter": 200}


def test_a_drop_in_for_scikit_learn():
    X = (np.random.default_rng(0).random((50, 9)) < 0.4).astype(float)
    theirs = neural_network.BernoulliRBM(5, random_state=0).fit(X)
    ours = bc.BernoulliRBM(**theirs.get_params()).fit(X)
    for name in dir(theirs):
        if not name.startswith("_"):
            assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name
    for name in ("components_", "intercept_visible_", "intercept_hidden_"):
        setattr(ours, name, getattr(theirs, name))
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    assert_allclose(ours.free_energy(X), theirs._free_energy(X), atol=1e-5)
    assert ours.gibbs(X[0]).shape == theirs.gibbs(X[0]).shape
    assert ours.score_samples(X).shape == (50,)
