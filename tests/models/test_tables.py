"""Tables of mixed types with holes, from pandas, polars and NumPy."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import boltzcore as bc


def pets(n=300, seed=0):
    """Every column but the last follows the species."""
    rng = np.random.default_rng(seed)
    species = rng.integers(3, size=n)
    columns = {
        "weight": np.array([4, 25, 0.1])[species] * rng.normal(1, 0.1, n),
        "species": np.array(["cat", "dog", "finch"])[species],
        "legs": pd.array(np.where(species == 2, 2, 4), "Int8"),
        "flies": pd.array(species == 2, "boolean"),
        "size": pd.Categorical.from_codes((species + 1) % 3, ["S", "M", "L", "XL"], ordered=True),
        "seen": 1.7e9 + 10 * species + rng.normal(size=n),
        "noise": rng.normal(size=n).astype(np.float32),
    }
    return pd.DataFrame(columns, index=np.arange(n)[::-1] * 2)


def with_holes(table, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < 0.2)


def as_polars(table):
    columns = {name: x.astype(object).where(x.notna(), None).tolist() for name, x in table.items()}
    types = {"legs": pl.Int8, "size": pl.Enum(["S", "M", "L", "XL"]), "noise": pl.Float32}
    return pl.DataFrame(columns, schema_overrides=types)


def as_array(table):
    return table.astype(object).to_numpy()


WHOLE, HOLED = pets(), with_holes(pets())


@pytest.fixture(scope="module")
def model():
    return bc.MixedRBM(32, n_iter=300, random_state=0).fit(HOLED)


def test_imputation_keeps_the_frame_and_finds_the_values(model):
    before = HOLED.copy()
    filled = model.impute(HOLED)
    pd.testing.assert_frame_equal(HOLED, before)
    pd.testing.assert_frame_equal(filled.mask(HOLED.isna()), HOLED)
    assert filled.notna().all(axis=None)
    for name in ("species", "legs", "flies", "size"):
        assert (filled[name] == WHOLE[name])[HOLED[name].isna()].mean() > 0.9
    assert (filled.seen - WHOLE.seen)[HOLED.seen.isna()].abs().median() < 1.5
    masked = model.impute(WHOLE, HOLED.isna(), random_state=0)
    pd.testing.assert_frame_equal(masked, model.impute(HOLED, random_state=0))


def test_samples_are_rows_like_the_tables(model):
    rows = model.sample(300, n_sweeps=50)
    pd.testing.assert_series_equal(rows.dtypes, WHOLE.dtypes)
    assert_allclose(rows.species.value_counts(normalize=True), 1 / 3, atol=0.15)
    assert ((rows.species == "finch") == rows.flies).mean() > 0.9
    assert rows.weight.min() > 0
    assert rows.seen[rows.species == "dog"].mean() == pytest.approx(1.7e9 + 10, abs=1)
    for result in (
        model.reconstruct(HOLED),
        model.gibbs(HOLED),
        model.sample(2, initial=HOLED[:1]),
    ):
        pd.testing.assert_series_equal(result.dtypes, WHOLE.dtypes)


def test_an_odd_row_has_a_high_free_energy(model):
    odd = WHOLE.assign(species=WHOLE.species.map({"cat": "dog", "dog": "finch", "finch": "cat"}))
    assert np.mean(model.free_energy(odd) > model.free_energy(WHOLE)) > 0.95
    assert model.diagnose(with_holes(pets(seed=1)), n_sweeps=50).problems == []


def test_an_unseen_category_counts_as_missing(model):
    rows = WHOLE[:20]
    unseen, missing = rows.assign(species="newt", size="XL"), rows.assign(species=None, size=np.nan)
    assert_array_equal(model.transform(unseen), model.transform(missing))
    pd.testing.assert_frame_equal(model.impute(unseen), rows)
    with pytest.warns(UserWarning, match="column 'species' of X has the value 'newt'"):
        clone(model).set_params(n_iter=1).fit(WHOLE).partial_fit(rows.assign(species="newt"))


@pytest.mark.parametrize("convert", [pd.DataFrame, as_polars, as_array])
def test_every_container_gives_the_same_model_and_comes_back(convert, tmp_path):
    expected = bc.MixedRBM(4, n_iter=2, n_threads=1, random_state=0).fit(HOLED)
    X = convert(HOLED)
    clone(expected).set_params(n_threads=3).fit(X).save(tmp_path / "model")
    model = bc.load(tmp_path / "model")
    assert_array_equal(model.transform(X[:20]), expected.transform(HOLED[:20]))
    assert list(model.column_types_.values()) == list(expected.column_types_.values())
    for result in (model.sample(3, n_sweeps=2), model.impute(X[:3])):
        assert (type(result), result.shape) == (type(X), (3, 7))
        assert list(getattr(result, "dtypes", [])) == list(getattr(X, "dtypes", []))
        assert np.asarray(result)[0, 1] in ("cat", "dog", "finch")


def test_types_are_guessed_or_given():
    table = pd.DataFrame({"a": [0, 1, 1], "b": [3, 5, 9], "c": list("yny"), 4: [1.5, 2, 2]})
    table = table.rename(columns=str).assign(e=pd.cut([1, 2, 3], 2))
    model = bc.MixedRBM(2, n_iter=1)
    guessed = ["boolean", "real", "categorical", "real", "categorical"]
    assert list(model.fit(table).column_types_.values()) == guessed
    model.set_params(column_types={"b": "categorical", "c": "boolean"}).fit(table)
    rows = model.sample(50, n_sweeps=2)
    assert (set(rows.b), set(rows.c)) == ({3, 5, 9}, {"y", "n"})


def test_known_values_stay_even_if_the_fits_type_cannot_hold_them():
    imputer = bc.RBMImputer(2, n_iter=1).fit(pd.DataFrame({"a": [0, 1, 0], "b": [2**60, 5, 7]}))
    filled = imputer.transform(pd.DataFrame({"a": [3.0, np.nan], "b": [np.nan, 2.5]}))
    assert (filled.a[0], filled.b[1]) == (3, 2.5)
    big = pd.DataFrame({"a": [0, 1], "b": pd.array([2**60 + 1, None], "Int64")})
    assert imputer.transform(big).b[0] == 2**60 + 1


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"user {k}" for k in range(300)], "looks like ids or free text: 300 of its 300"),
        (np.arange(300) + 1000, "looks like ids: its 300 integers"),
        (pd.date_range("2020", periods=300), "has the type datetime64"),
        (np.nan, "has no values"),
        (np.inf, "has the value inf"),
        (["a", 1] * 150, "must hold values of one type"),
    ],
)
def test_a_column_that_cannot_be_modelled_is_named(column, message):
    with pytest.raises(ValueError, match=f"column 'odd' of X {message}"):
        bc.MixedRBM(2).fit(WHOLE.assign(odd=column))


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ({"wieght": "real"}, "column_types names 'wieght'"),
        ({"weight": "float"}, "column_types must be one of .* got 'float'"),
        (["real"], "a list of 7 types"),
        ({"species": "real"}, "column 'species' of X is real, and must hold numbers"),
        ({"species": "boolean"}, "column 'species' of X must have two values"),
    ],
)
def test_bad_column_types(types, message):
    with pytest.raises(ValueError, match=message):
        bc.MixedRBM(2, column_types=types).fit(WHOLE)


def test_a_column_that_has_changed_its_type_is_named(model):
    with pytest.raises(ValueError, match="column 'species' of X has the value 3, but was categ"):
        model.transform(WHOLE.assign(species=3))
    with pytest.raises(ValueError, match="feature names"):
        model.transform(WHOLE.iloc[:, ::-1])


def test_the_classifier_takes_the_same_tables():
    X, test = HOLED.drop(columns="species"), pets(seed=1)
    model = bc.RBMClassifier(32, visible="mixed", n_iter=60, random_state=0).fit(X, WHOLE.species)
    assert model.score(with_holes(test[X.columns]), test.species) > 0.95
    nothing = X[:1].mask(np.ones((1, 6), bool))
    assert_allclose(model.predict_proba(nothing).sum(), 1)
    assert list(model.sample(2, "dog", n_sweeps=5).columns) == list(X.columns)
    with pytest.raises(ValueError, match=r"missing values.*objective='hybrid'"):
        model.set_params(objective="discriminative").fit(X, WHOLE.species)


def test_the_imputer_beats_nearest_neighbours_and_feeds_a_pipeline():
    X, y = load_wine(return_X_y=True)
    X = StandardScaler().fit_transform(X)
    gains = []
    for seed in range(5):  # a single mask can reverse the margin
        holed = with_holes(pd.DataFrame(X), seed).to_numpy()
        pipeline = make_pipeline(bc.RBMImputer(random_state=0), LogisticRegression()).fit(holed, y)
        ours, theirs = pipeline[0].transform(holed), KNNImputer().fit_transform(holed)
        gains.append(np.mean((theirs - X) ** 2 - (ours - X) ** 2))
        assert pipeline.score(holed, y) > 0.95
        assert_array_equal(ours[~np.isnan(holed)], X[~np.isnan(holed)])
    assert np.mean(gains) > 0


@pytest.mark.parametrize(
    ("model", "hole"),
    [
        (bc.BernoulliRBM(missing="marginalize"), 0),
        (bc.GaussianRBM(missing="marginalize"), 0),
        (bc.SoftmaxRBM(group_sizes=4), slice(4)),
        (bc.MixedRBM(), 0),
    ],
    ids=repr,
)
def test_one_hole_does_not_change_how_the_other_rows_are_trained(model, hole):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((400, 4)) < 0.8, rng.integers(4, size=(400, 1)), 0)
    X = np.eye(4)[codes].reshape(400, 16)
    holed = X.copy()
    holed[0, hole] = np.nan
    model = clone(model).set_params(n_components=6, n_iter=100, random_state=0)
    whole, with_hole = clone(model).fit(X), model.fit(holed)
    for name in ("pool", "hidden_axes"):
        assert getattr(with_hole._rbm.training, name) is not None
    assert with_hole.log_likelihood(X).mean() == pytest.approx(whole.log_likelihood(X).mean(), 0.05)


def test_an_offset_is_found_in_a_column_that_starts_late():
    x = np.random.default_rng(0).normal(0, 9, 3000)
    X = np.column_stack(
        [np.tile(x, (99, 1)).T, np.where(np.arange(3000) < 2700, np.nan, 1.7e9 + x)]
    )
    for model in (bc.MixedRBM(2), bc.GaussianRBM(2, missing="marginalize")):
        samples = model.set_params(n_iter=0).fit(X).sample(100, n_sweeps=2)
        assert np.std(samples[:, -1]) == pytest.approx(9, rel=0.4)


def test_set_output_keeps_numbers_apart_from_strings():
    X = pl.DataFrame({"x": [1.0, None, 3], "s": ["a", "b", "a"]})
    filled = bc.RBMImputer(2, n_iter=1).set_output(transform="pandas").fit_transform(X)
    assert (filled.x.dtype, filled.s.tolist()) == (float, ["a", "b", "a"])


def test_what_real_units_cannot_model_is_warned_of():
    rng, model = np.random.default_rng(0), bc.MixedRBM(2, n_iter=1)
    table = pd.DataFrame({"age": rng.integers(18, 80, 200) * 1.0, "sex": rng.choice([1.0, 2], 200)})
    rows = model.fit(table).sample(50, n_sweeps=2)
    assert (set(rows.age % 1), set(rows.sex)) == ({0}, {1, 2})
    with pytest.warns(UserWarning, match="column 'sex' of X has the value 9.0, which the model"):
        model.free_energy(table.assign(sex=9.0))
    with pytest.warns(UserWarning, match="column 'age' of X has the value 9999, though"):
        model.fit(table.assign(age=table.age.mask(table.index == 7, 9999)))
    model.fit(table.assign(tips=np.where(table.index < 160, 0, table.age)))
    with pytest.warns(UserWarning, match="80% of column 'tips' is one value"):
        model.sample(2, n_sweeps=2)


def test_columns_and_masks_are_matched_by_name():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 2)))
    model = bc.MixedRBM(2, n_iter=1).fit(X)
    with pytest.raises(ValueError, match=r"X must have the columns \[0, 1\], in that order"):
        model.impute(X[[1, 0]])
    with pytest.raises(ValueError, match=r"missing must have the columns \[0, 1\]"):
        model.impute(X, X[[1, 0]] > 0)


def test_a_masked_array_and_a_sparse_column():
    X = np.ma.masked_equal([[1.0, 2], [-999, 3], [2, 5]], -999)
    assert 1 <= bc.RBMImputer(2, n_iter=1).fit_transform(X)[1, 0] <= 2
    table = pd.DataFrame({"a": pd.arrays.SparseArray([0.0, 2, 5], fill_value=0), "b": [1, 2, None]})
    assert bc.RBMImputer(2, n_iter=1).fit_transform(table).a.tolist() == [0, 2, 5]


def test_replacing_an_unseen_category_gives_a_warning(model):
    with pytest.warns(UserWarning, match="'species' of X has 3 values .* such as 'cat '"):
        model.impute(WHOLE[:3].assign(species="cat "))


def test_numbers_that_a_mark_for_holes_turned_into_text_give_a_warning():
    ages = pd.DataFrame({"age": ["?", "21", "34.5", "-4", "1e2"] * 10})
    with pytest.warns(UserWarning, match=r"'age' of X holds numbers as text, beside \['\?'\]"):
        bc.MixedRBM(2, n_iter=1).fit(ages)
