"""Errors and warnings name the user's class, and warnings point at the user's line."""

import inspect

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import boltzcore as bc
import every_model as every

X, LABELS = every.X, every.LABELS
FLAT = 0.5 + 0.04 * np.random.default_rng(0).normal(size=(1000, 20))


class Mine(bc.BernoulliRBM):
    pass


@pytest.mark.parametrize(
    "model", [*map(every.unfitted, every.NAMES[:-1]), Mine()], ids=lambda m: type(m).__name__
)
def test_wrong_arguments_name_the_class(model):
    name = type(model).__name__
    with pytest.raises(TypeError, match=rf"^{name}\.fit\(\) got an unexpected keyword .*'epochs'"):
        model.fit(*every.data(model), epochs=3)
    with pytest.raises(TypeError, match=rf"^{name}\.fit\(\) missing"):
        model.fit()


@pytest.mark.parametrize(
    ("model", "call", "message"),
    [
        (Mine(2, n_iter=0), lambda m: m.fit(2 * X), "values from 0 to 2"),
        (bc.BernoulliRBM(2), lambda m: m.partial_fit(2 * X), "values from 0 to 2"),
        (bc.BernoulliRBM(2, n_iter=1), lambda m: m.fit(X, X_val=2 * X), "X_val has values"),
        (bc.BernoulliRBM(2, n_iter=1), lambda m: m.fit(X).score(2 * X), "values from 0 to 2"),
        (bc.BernoulliRBM(2, n_iter=1), lambda m: m.fit_transform(2 * X), "values from 0 to 2"),
        (bc.RBMClassifier(2, n_iter=1), lambda m: make_pipeline(m).fit(2 * X, LABELS), "values"),
        (bc.RBMClassifier(2, n_iter=1), lambda m: m.fit(X, LABELS[:, None]), "column-vector"),
        (bc.DBNClassifier((2, 2), n_iter=1), lambda m: m.fit(2 * X, LABELS), "values from 0 to 2"),
        (bc.DBN((20, 5), random_state=0), lambda m: m.fit(FLAT), "the same for every row"),
        (
            bc.RBMRecommender(2, n_iter=1),
            lambda m: m.fit(every.PAIRS, every.RATINGS[:, None]),
            "column-vector",
        ),
        (bc.HopfieldNetwork(), lambda m: m.fit(X), "exceed the capacity"),
        (bc.WillshawMemory(), lambda m: m.partial_fit(X), "past its capacity"),
    ],
)
def test_a_warning_names_the_class_and_the_line(model, call, message):
    with pytest.warns(UserWarning, match=rf"{message}.*\(in {type(model).__name__}\)") as caught:
        call(model)
    assert {(w.filename, w.lineno) for w in caught} == {(__file__, inspect.getsourcelines(call)[1])}


def test_a_warning_inside_a_callback_names_the_model_that_gave_it():
    other = every.fitted("bernoulli")
    with pytest.warns(UserWarning, match=r"\(in BernoulliRBM\)"):
        bc.GaussianRBM(2, n_iter=1).fit(X, callback=lambda *_: other.transform(2 * X) is None)
