"""Bad input gets an error that names its cause, and costs the model nothing."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError

import boltzcore as bc

X, Y = np.eye(6)[np.arange(12) % 6], np.arange(12) % 2
MODELS = [bc.BernoulliRBM, bc.GaussianRBM, bc.RBMClassifier, bc.DBN, bc.DBNClassifier]


def with_value(value):
    changed = X.copy()
    changed[3, 4] = value
    return changed


def with_column_index(index, container=sp.csr_array):
    matrix = container(X)
    matrix.indices[2] = index
    return matrix


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (with_value(np.nan), "NaN at row 3, column 4"),
        (sp.csr_array(with_value(np.inf)), "infinity.* at row 3, column 4"),
        (with_value(1e300), "too large for float32"),
        (X[0], "Expected 2D array"),
        (X[None], "dim 3"),
        (X[:0], "0 sample"),
        (with_column_index(6), "column index 6 is out of range"),
        (with_column_index(-1), "column index -1 is out of range"),
        (with_column_index(99, sp.csc_array), "X is not a valid matrix"),
    ],
)
def test_bad_data_leaves_the_model_as_it_was(model, bad, message):
    fitted = model(n_iter=1).fit(X, Y)
    before = fitted.transform(X)
    for call in (lambda: fitted.fit(bad, Y), lambda: fitted.transform(bad)):
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(ValueError, match=r"has 5 features.*expecting 6"):
        fitted.transform(X[:, :5])
    assert np.array_equal(fitted.transform(X), before)


@pytest.mark.parametrize("model", [bc.BernoulliRBM, bc.DBNClassifier])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("learning_rate", -1),
        ("learning_rate", "fast"),
        ("learning_rate", (0.1, 0.01, 0.001)),
        ("learning_rate", float("nan")),
        ("batch_size", 0),
        ("batch_size", 2.5),
        ("n_iter", -1),
        ("algorithm", "sgd"),
        ("n_sweeps", 0),
        ("n_chains", 0),
        ("n_temperatures", 1),
        ("momentum", 1),
        ("weight_decay", -0.5),
        ("centered", "yes"),
        ("sampler", None),
        ("n_threads", 0),
        ("random_state", "seed"),
    ],
)
def test_bad_parameters_are_named(model, name, value):
    unfitted = model(**{name: value})
    with pytest.raises(ValueError, match=f"{name} must") as error:
        unfitted.fit(X, Y)
    assert repr(value) in str(error.value)
    with pytest.raises(NotFittedError):
        unfitted.transform(X)


@pytest.mark.parametrize(
    "model", [bc.BernoulliRBM(10**9), bc.DBN((10, 10**9)), bc.BernoulliRBM(n_chains=2 * 10**9)]
)
def test_a_model_too_large_for_memory(model):
    with pytest.raises(MemoryError, match=r"needs .* GB"):
        model.fit(sp.csr_array((1000, 100_000)))


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (bc.SoftmaxRBM(), X, "group_sizes must be a positive integer"),
        (bc.SoftmaxRBM(group_sizes=4), X, "must divide the 6 columns"),
        (bc.SoftmaxRBM(group_sizes=[2, 3]), X, "add up.* 6 columns"),
        (bc.SoftmaxRBM(group_sizes=3), with_value(1), "group 1.* not one-hot in row 3"),
        (bc.SoftmaxRBM(group_sizes=3), X / 2, "not one-hot"),
        (bc.SoftmaxRBM(group_sizes=3, algorithm="pt"), X, "missing groups"),
        (bc.GaussianRBM(sampler="thinned"), X, "needs Bernoulli units"),
        (bc.RBMClassifier(units_per_class=2), X, "needs objective='generative'"),
        (bc.RBMClassifier(group_sizes=3), X, "needs visible='softmax'"),
        (bc.RBMClassifier(), X[:5], "one label for each of the 5 rows"),
        (bc.DBN(()), X, "hidden_layer_sizes"),
        (bc.DBN((3, 3), layer_params=[{}]), X, "list of 2 dicts"),
        (bc.DBN((3,), layer_params=[{"rate": 1}]), X, "'rate'"),
    ],
)
def test_settings_that_do_not_suit_the_data(model, data, message):
    with pytest.raises(ValueError, match=message):
        model.fit(data, Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.inverse_transform(X), "H must have 3 columns"),
        (lambda m: m.sample_visible([[0, np.nan, 1]]), "H contains NaN"),
        (lambda m: m.energy(X, np.ones((2, 3))), "H must have the 12 rows"),
        (lambda m: m.gibbs(X, 0), "n_sweeps"),
        (lambda m: m.sample(0), "n_samples"),
        (lambda m: m.sample(5, initial=X), "initial must have 1 or 5 rows"),
        (lambda m: m.impute(X, X[:3]), "mask of X's shape"),
        (lambda m: m.log_partition("guess"), "method"),
        (lambda m: m.fit(X, callback=3), "callback"),
        (lambda m: m.fit(X, X_val=X[:, :2]), "6 features"),
        (lambda m: m.set_params(n_components=4).partial_fit(X), "n_components must stay 3"),
        (lambda m: m.from_parameters(X, X[0], X[0]), r"intercept_hidden must .*\(12,\)"),
        (lambda m: m.from_parameters(with_value(np.inf), X[0], Y), "components must be finite"),
    ],
)
def test_bad_arguments_of_methods(call, message):
    with pytest.raises(ValueError, match=message):
        call(bc.BernoulliRBM(3, n_iter=1).fit(X))


@pytest.mark.parametrize(
    ("pairs", "ratings", "message"),
    [
        ([[1, 2], [1, 3]], [4, np.nan], "rating nan in row 1.*Leave out"),
        ([[1, 2], [1, 3]], [4], "one rating for each of the 2 rows"),
        ([[1, 2, 5]], [4], r"shape \(n_ratings, 2\)"),
        ([[1, 2], [np.nan, 3]], [4, 5], "user id in row 1"),
        ([["a", 2], [None, 3]], [4, 5], "all strings or all numbers"),
        (sp.csr_array(X), Y, "sparse matrix"),
    ],
)
def test_bad_ratings(pairs, ratings, message):
    with pytest.raises(ValueError, match=message):
        bc.RBMRecommender().fit(pairs, ratings)
