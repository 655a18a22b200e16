"""What `history_` costs, counted in the rows that it scores."""

import numpy as np
import pytest

import boltzcore as bc
import every_model as every
from boltzcore import _core


@pytest.fixture
def rows_scored(monkeypatch):
    counts, score = [], _core.infer.pseudo_likelihood

    def spy(network, X, *arguments, **keywords):
        if keywords["with_error"]:  # and not the check at the end of a fit
            counts.append(X.n_rows)
        return score(network, X, *arguments, **keywords)

    monkeypatch.setattr(_core.infer, "pseudo_likelihood", spy)
    return counts


@pytest.mark.parametrize("n_rows", [100, 1000, 30_000])
@pytest.mark.parametrize("model", [bc.BernoulliRBM, bc.GaussianRBM, bc.RBMClassifier])
def test_the_scores_take_a_small_share_of_the_rows(model, n_rows, rows_scored):
    fitted = model(4, n_iter=3).fit(np.resize(every.X, (n_rows, 16)), np.arange(n_rows) % 2)
    assert len(rows_scored) == 3 and 0 < max(rows_scored) <= min(100, n_rows / 50)
    assert np.isfinite(fitted.history_["pseudo_likelihood"]).all()


@pytest.mark.parametrize("name", every.RBM_FAMILY)
def test_they_can_be_turned_off_without_changing_the_model(name, rows_scored):
    model = every.unfitted(name).set_params(history_rows=0, verbose=1)
    model.fit(*every.data(model))
    assert not rows_scored
    inner = getattr(model, "layers_", [getattr(model, "rbm_", model)])[0]
    assert inner.history_.keys() - {"validation_accuracy"} == {"seconds"}
    every.assert_identical(every.answers(model), every.answers(every.fitted(name)))


def test_they_can_cover_every_row():
    model = every.unfitted("bernoulli").set_params(history_rows=1000).fit(every.X)
    assert model.history_["pseudo_likelihood"][-1] == pytest.approx(model.score(every.X))
    with pytest.raises(ValueError, match=r"history_rows must be .*got -1"):
        model.set_params(history_rows=-1).fit(every.X)
