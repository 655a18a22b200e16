"""Valid but awkward ways to feed the models: tiny chunks, odd labels and changed arguments."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine, make_classification
from sklearn.preprocessing import minmax_scale

import boltzcore as bc

BITS, LABELS = np.eye(4)[[0, 1, 2, 3] * 5], np.arange(20) % 2


def test_a_classifier_learns_from_one_row_at_a_time():
    X, y = load_digits(return_X_y=True)
    model = bc.RBMClassifier(100, random_state=0)
    for k in range(600):
        model.partial_fit(X[k : k + 1] / 16, y[k : k + 1], classes=set(range(10)))
    assert model.score(X[600:] / 16, y[600:]) > 0.6


def test_gaussian_units_follow_the_scale_of_a_stream():
    X, model = load_wine().data, bc.GaussianRBM(8, random_state=0)
    for row in X:
        model.partial_fit(row[None])
    assert np.all(abs(np.log10(model.variance_ / X.var(axis=0))) < 1)


def test_features_that_ignore_the_input_warn():
    X = minmax_scale(make_classification(1000, random_state=0)[0])
    with pytest.warns(UserWarning, match="the same for every row"):
        bc.DBN((100, 10), random_state=0).fit(X)


def test_early_stopping_sees_progress_while_accuracy_is_flat():
    X, y = make_classification(3000, weights=[0.95], random_state=0)
    model = bc.RBMClassifier(50, early_stopping=True, random_state=0).fit(minmax_scale(X), y)
    assert model.predict_proba(minmax_scale(X))[y == 1, 1].mean() > 2 * y.mean()


@pytest.mark.parametrize("model", [bc.RBMClassifier(8), bc.DBNClassifier((8, 8), n_iter=20)])
@pytest.mark.parametrize("y", [LABELS + 0.5, LABELS.astype(object)])
def test_any_label_that_fits_can_be_scored(model, y):
    assert model.fit(BITS, y).score(BITS, y) == np.mean(model.predict(BITS) == y)


def test_missing_labels_are_named():
    pd = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match="y contains NaN or NA"):
        bc.RBMClassifier(2).fit(BITS[:2], pd.Series(["a", pd.NA], dtype="string"))
    with pytest.raises(ValueError, match="classes contains NaN"):
        bc.RBMClassifier(2).partial_fit(BITS, LABELS, classes=[0, 1, np.nan])


@pytest.mark.parametrize(
    "change", [{"visible": "gaussian"}, {"group_sizes": 2}, {"units_per_class": 2}]
)
def test_training_on_keeps_the_structure(change):
    model = bc.RBMClassifier(4, objective="generative", visible="softmax", group_sizes=4, n_iter=1)
    model.fit(BITS, LABELS).set_params(warm_start=True, **change)
    with pytest.raises(ValueError, match=f"{next(iter(change))} must stay"):
        model.fit(BITS, LABELS)


def test_narrow_validation_rows_are_named():
    with pytest.raises(ValueError, match="X_val must have 4 features, got 3"):
        bc.BernoulliRBM(2).fit(BITS, X_val=BITS[:, :3])


def test_a_level_that_is_only_overwritten_is_dropped():
    model = bc.RBMRecommender(n_iter=1).fit([["a", 1], ["a", 1], ["b", 2]], [1, 5, 4])
    assert model.levels_.tolist() == [4, 5]


def test_hashed_ids_stay_apart_and_columns_stay_in_order(tmp_path):
    pd = pytest.importorskip("pandas")
    users = np.array([2**63 + 1, 2**63 + 2, 5], np.uint64)
    pairs = pd.DataFrame({"user": users, "item": [1, 2, 3]})
    bc.RBMRecommender(n_iter=1).fit(pairs, [1, 2, 3]).save(tmp_path / "model")
    model = bc.load(tmp_path / "model")
    assert model.user_ids_.tolist() == sorted(users.tolist())
    with pytest.raises(ValueError, match="same order"):
        model.predict(pairs[["item", "user"]])
