"""Row and class weights: 2 stands for a repeated row, and 0 for an absent one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import AdaBoostClassifier

import boltzcore as bc
import every_model as every
from stats import binary_states

WEIGHED = [name for name in every.RBM_FAMILY if name != "recommender"]
COUNTS = np.random.default_rng(0).integers(0, 4, 30)


def noisy_classes(n, share, seed=0):
    """Each of 8 bits is on 35% of the time in class 0, and 65% in class 1."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < share).astype(int)
    return rng.random((n, 8)) < 0.35 + 0.3 * y[:, None], y


@pytest.mark.parametrize("name", WEIGHED)
def test_counts_give_the_fit_of_repeated_rows_bit_for_bit(name):
    weighted, repeated = every.unfitted(name), every.unfitted(name)
    data = every.data(weighted)
    copies = [np.repeat(array, COUNTS, axis=0) for array in data]
    weighted.fit(*data, sample_weight=COUNTS)
    repeated.fit(*copies)
    if hasattr(weighted, "partial_fit") and not getattr(weighted, "class_weight", None):
        weighted.partial_fit(*data, sample_weight=COUNTS)
        repeated.partial_fit(*copies)
    assert every.state(weighted) == every.state(repeated)


@pytest.mark.parametrize("scale", [1e-60, 7.0, 1e60])
def test_the_scale_of_the_weights_is_nothing(scale):
    weights, model = np.linspace(0.1, 3, 30), every.unfitted("gaussian")
    expected = clone(model).fit(every.X, sample_weight=weights).components_
    assert_allclose(
        model.fit(every.X, sample_weight=scale * weights).components_, expected, atol=1e-5
    )
    expected = clone(model).fit(every.X).components_
    assert_allclose(model.fit(every.X, sample_weight=scale).components_, expected, atol=1e-5)


def test_a_row_without_weight_leaves_no_trace():
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    model = bc.RBMClassifier(4, visible="gaussian", n_iter=5, random_state=0)
    expected = clone(model).fit(X, y).predict_proba(X)
    model.fit(np.vstack([[1e12] * 3, X]), [7, *y], sample_weight=[0] + [1] * 60)
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("total", [1, 10**4, 10**12])
@pytest.mark.parametrize(
    "model", [bc.BernoulliRBM(8), bc.BoltzmannMachine(n_updates=300)], ids=repr
)
def test_a_table_of_patterns_and_their_frequencies_is_learned(model, total):
    X = binary_states(4)
    p = np.exp(2 * (X[:, 0] == X[:, 1]) - 1.5 * X[:, 2] + X[:, 2] * X[:, 3])
    p /= p.sum()
    weights = p if total == 1 else np.rint(total * p)
    model = clone(model).set_params(random_state=0)
    if hasattr(model, "n_iter"):  # epochs of 1, 100 and 1,000 steps
        model.set_params(n_iter={1: 3000, 10**4: "auto", 10**12: 3}[total])
    divergence = p @ (np.log(p) - model.fit(X, sample_weight=weights).log_likelihood(X))
    assert divergence < 0.03  # it is 0.47 without the weights


def test_the_statistics_and_the_held_out_rows_are_weighted():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, 1, (200, 2)), rng.normal(1000, 50, (200, 2))])
    model = bc.GaussianRBM(4, n_iter=3, early_stopping=True, random_state=0)
    model.fit(X, sample_weight=np.repeat([1.5, 1e-12], 200))
    assert_allclose(model._rbm.training.statistics.means, 0, atol=0.3)
    light, _ = np.sort([model.score(X[200:]), model.score(X[:200])])
    assert model.history_["pseudo_likelihood"][-1] == pytest.approx(model.score(X[:200]), abs=0.1)
    assert light < model.score(X[:200]) - 10


def test_a_stream_weighs_its_chunks_against_each_other():
    model = bc.BernoulliRBM(2, learning_rate=0.02, random_state=0)
    for _ in range(30):
        model.partial_fit(np.zeros((20, 2)), sample_weight=0.5)
        model.partial_fit(np.ones((20, 2)), sample_weight=0.05)
    assert_allclose(model._rbm.training.statistics.means, 1 / 11)


@pytest.mark.parametrize("model", [bc.RBMClassifier(16), bc.DBNClassifier((16, 16))], ids=repr)
def test_balanced_classes_find_the_rare_one(model):
    (X, y), (X_test, y_test) = noisy_classes(2000, 0.05), noisy_classes(2000, 0.5, seed=1)
    model = clone(model).set_params(n_iter=20, random_state=0)
    assert model.fit(X, y).score(X_test, y_test) < 0.65
    assert model.set_params(class_weight="balanced").fit(X, y).score(X_test, y_test) > 0.75


def test_a_class_weight_is_the_sample_weight_of_its_rows():
    X, y = noisy_classes(200, 0.3)
    model = bc.RBMClassifier(4, n_iter=3, random_state=0)
    expected = clone(model).fit(X, y, np.where(y, 2.5, 1)).predict_proba(X)
    assert_array_equal(model.set_params(class_weight={1: 2.5}).fit(X, y).predict_proba(X), expected)


def test_other_weights_make_another_fit_of_a_checkpoint(tmp_path):
    def fit(weights, **options):
        model = every.unfitted("bernoulli")
        return model.fit(every.X, None, weights, checkpoint=tmp_path / "model", **options)

    def interrupt(model, epoch):
        if epoch == 1:
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fit(COUNTS + 0.5, callback=interrupt)
        if not _:
            with pytest.warns(UserWarning, match="another model or other data"):
                fit(COUNTS + 1.5)
    epochs = []
    resumed = fit(COUNTS + 0.5, callback=lambda _, epoch: epochs.append(epoch))
    assert epochs == [2, 3]
    assert every.state(resumed) == every.state(fit(COUNTS + 0.5))


@pytest.mark.parametrize(
    ("arguments", "weights", "message"),
    [
        ({}, [1] * 29, r"one weight for each of the 30 rows, got shape \(29,\)"),
        ({}, [1] * 29 + [-2], "finite and 0 or more, got -2.0 in row 29"),
        ({}, [np.nan] * 30, "finite and 0 or more, got nan in row 0"),
        ({}, [0] * 30, "zero for every row"),
        ({}, ["a"] * 30, "sample_weight must hold numbers"),
        ({"class_weight": "even"}, None, "'balanced' or a dict.* got 'even'"),
        ({"class_weight": {"dog": 2}}, None, "'dog', which is not among the classes"),
        ({"class_weight": {"ant": -1}}, None, r"class_weight\['ant'\] must be .* >= 0, got -1"),
        ({"class_weight": dict.fromkeys(every.LABELS, 0)}, None, "above 0 for some row"),
    ],
)
def test_bad_weights(arguments, weights, message):
    with pytest.raises(ValueError, match=message):
        bc.RBMClassifier(2, **arguments).fit(every.X, every.LABELS, weights)


@pytest.mark.parametrize(
    "weak",
    [
        bc.RBMClassifier(4, n_iter=2),
        bc.RBMClassifier(4, n_iter=2, visible="mixed"),
        bc.DBNClassifier((16, 4), n_iter=20),
    ],
    ids=repr,
)
def test_boosting_and_calibration(weak):
    X, y = load_digits(n_class=5, return_X_y=True)
    X, weak = X > 7, clone(weak).set_params(random_state=0)
    boosted = AdaBoostClassifier(weak, n_estimators=10, random_state=0).fit(X, y)
    alone, *_, together = boosted.staged_score(X, y)
    assert together > alone
    calibrated = CalibratedClassifierCV(weak, cv=2).fit(X, y, sample_weight=1 + y % 2)
    assert calibrated.score(X, y) > 0.8 * alone


def test_a_surveys_weights_are_not_counts():
    X, y = noisy_classes(300, 0.5)
    weights, model = np.arange(1000, 1300), bc.RBMClassifier(4, random_state=0)
    expected = clone(model).fit(X, y, weights / weights.mean()).predict_proba(X)
    assert_allclose(model.fit(X, y, weights).predict_proba(X), expected, atol=1e-3)
