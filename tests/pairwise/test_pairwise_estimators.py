"""What the three pairwise estimators have in common."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

import boltzcore as bc

X = (np.random.default_rng(0).random((9, 100)) < 0.1).astype(np.int64)
FRAME = pd.DataFrame(X).add_prefix("unit")

pytestmark = pytest.mark.filterwarnings("ignore:rule=.hebbian. does not hold")


@pytest.fixture(
    params=[
        bc.HopfieldNetwork(random_state=0),
        bc.HopfieldNetwork("pseudo_inverse", random_state=0),
        bc.HopfieldNetwork("covariance", random_state=0),
        bc.WillshawMemory(),
        bc.BoltzmannMachine(3, n_updates=3, batch_size=40, random_state=0),
        bc.BoltzmannMachine(3, algorithm="mean_field", n_updates=3, random_state=0),
    ],
    ids=repr,
)
def model(request):
    return clone(request.param)


def answer(model, data=X):
    if isinstance(model, bc.WillshawMemory):
        return model.recall(data).toarray().tobytes()
    if isinstance(model, bc.HopfieldNetwork):
        return model.recall(data, temperature=0.5, n_sweeps=5).tobytes()
    imputed = model.impute(data, np.eye(*data.shape, dtype=bool), n_sweeps=2)
    return imputed.tobytes() + model.sample(20, n_sweeps=5).tobytes()


def test_the_seed_promise(model):
    cases = [(X, 1), (sp.csr_matrix(X), 2), (sp.coo_array(X > 0), 5), (X.astype("f4", "F"), 2)]
    answers = {answer(model.set_params(n_threads=n).fit(data), data) for data, n in cases}
    assert len(answers) == 1


def test_copies_carry_on_alike(model, tmp_path):
    model.fit(FRAME).save(tmp_path / "model")
    copies = [bc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), model]
    assert len({answer(copy, FRAME) for copy in copies}) == 1


def test_samples_are_fresh_unless_seeded():
    network = bc.HopfieldNetwork(random_state=0).fit(X)
    machine = bc.BoltzmannMachine(n_updates=1, random_state=0).fit(X)
    for draw in (
        lambda **k: network.recall(X, temperature=9, **k),
        lambda **k: machine.sample(5, **k),
    ):
        assert np.any(draw() != draw())
        assert np.all(draw(random_state=1) == draw(random_state=1))


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ],
)
def test_scikit_learns_checks_that_need_no_real_valued_data(model, check):
    check(type(model).__name__, model)


def test_a_grid_search_ranks_machines_by_likelihood():
    search = GridSearchCV(bc.BoltzmannMachine(random_state=0), {"n_updates": [1, 50]}, cv=2)
    assert search.fit([[0, 0], [1, 1]] * 4).best_params_ == {"n_updates": 50}


def test_columns_are_checked(model):
    with pytest.raises(NotFittedError):
        answer(model)
    model.fit(FRAME)
    with pytest.raises(ValueError, match="feature names"):
        answer(model, FRAME.iloc[:, ::-1])
    with pytest.raises(ValueError, match="100 columns, got 99"):
        answer(model, X[:, 1:])


@pytest.mark.parametrize("value", [2, 0.5, np.nan])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_values_that_are_not_binary_leave_the_model_as_it_was(model, value, container):
    before = pickle.dumps(model.fit(X))
    with pytest.raises(ValueError, match=f"must be binary.* got {value}"):
        model.fit(container(np.array([[0, 1, value]])))
    assert pickle.dumps(model) == before


def test_verbose_shows_progress(model, capsys):
    answer(model.fit(X))
    assert not capsys.readouterr().err
    answer(model.set_params(verbose=1).fit(X))
    assert "100%" in capsys.readouterr().err
