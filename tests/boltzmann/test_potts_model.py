import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import boltzcore as bc
import potts_oracle as oracle
from boltzcore import _memory
from boltzcore._boltzmann.sites import Sites
from stats import assert_distribution, assert_estimate

pytestmark = pytest.mark.filterwarnings("error")

SITES = Sites(4, 3)
PARAMETERS, CODES = oracle.random_parameters(SITES), oracle.all_codes(SITES)
LAW = oracle.law(SITES, PARAMETERS)
ROWS = np.random.default_rng(0).choice(CODES, 5000, p=LAW)
each_algorithm = pytest.mark.parametrize("algorithm", ["pcd", "pseudo_likelihood"])


def given(sites=SITES, parameters=PARAMETERS):
    model, shape = bc.PottsModel(), (sites.n_sites, sites.n_states)
    model.couplings_ = parameters.couplings.reshape(shape * 2).copy()
    model.fields_ = parameters.fields.reshape(shape).copy()
    return model


def family(n_rows, seed=0):
    """16 sites with 5 states, of which 8 and 9 follow 0 and 1."""
    rng = np.random.default_rng(seed)
    rows = rng.choice(5, (n_rows, 16), p=[0.1, 0.4, 0.2, 0.2, 0.1])
    rows[:, 8:10] = np.where(rng.random((n_rows, 2)) < 0.7, (rows[:, :2] + 1) % 5, rows[:, 8:10])
    return rows


def test_scores_match_enumeration():
    model, log_z = given(), oracle.log_partition(SITES, PARAMETERS)
    assert_allclose(model.energy(CODES), -oracle.log_weights(SITES, PARAMETERS, CODES))
    assert model.log_partition() == pytest.approx((log_z, 0))
    assert_allclose(model.log_likelihood(CODES), np.log(LAW))
    assert_allclose(model.log_likelihood(CODES, log_z=0), -model.energy(CODES))
    assert model.score(CODES, sample_weight=LAW) == pytest.approx(LAW @ np.log(LAW))
    expected = oracle.pseudo_likelihood(SITES, PARAMETERS, CODES)
    assert_allclose(model.pseudo_likelihood(CODES), expected, atol=1e-5)
    for method in ("ais", "reverse_ais"):
        assert_estimate(*model.log_partition(method, X=ROWS, n_temperatures=300), log_z)


def test_a_model_too_large_to_enumerate_has_the_log_z_of_its_parts():
    model = given(Sites(40, 3), oracle.random_parameters(Sites(40, 3)))
    model.couplings_ = np.kron(np.eye(10), PARAMETERS.couplings).reshape(40, 3, 40, 3)
    model.fields_ = np.tile(PARAMETERS.fields, 10).reshape(40, 3)
    found = model.log_partition(X=ROWS.reshape(-1, 40), n_temperatures=1000)
    assert_estimate(*found, 10 * oracle.log_partition(SITES, PARAMETERS))
    assert model.log_partition(n_temperatures=50) == model.log_partition(n_temperatures=50)
    with pytest.raises(ValueError, match=r"2\*\*63 states.*method='ais'"):
        model.log_partition("exact")


def test_samples_follow_the_model():
    samples = given().sample(30_000, n_sweeps=40, random_state=0)
    assert samples.dtype == np.int64
    assert_distribution(oracle.index_of(SITES, samples), LAW)


def test_imputation_gives_each_sites_likeliest_state():
    joint, X = LAW.reshape((3,) * 4), np.array([[0, np.nan, 2, 1], [1, 1, 0, 0], [2, 9, -1, 0]])
    pair = joint[2, :, :, 0]
    expected = [
        [0, joint[0, :, 2, 1].argmax(), 2, 1],
        [1, 1, 0, 0],
        [2, pair.sum(axis=1).argmax(), pair.sum(axis=0).argmax(), 0],
    ]
    assert_array_equal(given().impute(X, (X < 0) | (X > 2), random_state=0), expected)
    assert_array_equal(given().impute(CODES), CODES)


@each_algorithm
def test_a_table_of_frequencies_gives_back_its_model(algorithm):
    model = bc.PottsModel(algorithm=algorithm, weight_decay=0, random_state=0)
    model.fit(CODES, sample_weight=np.rint(1e5 * LAW))
    assert LAW @ (np.log(LAW) - model.log_likelihood(CODES)) < 0.005  # independent sites: over 0.3


@each_algorithm
@pytest.mark.parametrize("n_rows", [60, 1000])
def test_the_default_fit_finds_contacts_and_does_not_overfit(algorithm, n_rows):
    X, held = family(n_rows), family(2000, seed=1)
    model = bc.PottsModel(algorithm=algorithm, random_state=0).fit(X)
    scores = model.contact_scores()
    assert_array_equal(scores, scores.T)
    assert set(np.argsort(-np.triu(scores).ravel())[:2]) == {0 * 16 + 8, 1 * 16 + 9}
    log_z = model.log_partition(n_temperatures=300)
    frequencies = (np.eye(5)[X].sum(axis=0) + 0.5) / (n_rows + 2.5)
    independent = np.log(frequencies[np.arange(16), held]).sum(axis=1).mean()
    assert model.log_likelihood(held, log_z).mean() > independent - 0.1 + (n_rows > 100)


def test_noise_gets_a_higher_decay_than_structure():
    X = family(500)
    noise = np.random.default_rng(0).permuted(X, axis=0)
    model = bc.PottsModel(algorithm="pseudo_likelihood", random_state=0)
    assert model.fit(noise).weight_decay_ > 5 * model.fit(X).weight_decay_


def test_a_state_that_was_never_seen_is_rare_and_possible():
    model = bc.PottsModel(4, random_state=0).fit(ROWS)
    unseen = model.log_likelihood(oracle.all_codes(Sites(4, 4))[-64:])  # state 3 at the first site
    assert 0.1 / len(ROWS) < np.exp(unseen).sum() < 2 / len(ROWS)


def test_a_diagnosis_tells_a_sound_model_from_one_of_other_rows():
    model = bc.PottsModel(random_state=0).fit(family(2000))
    options = {"n_sweeps": 50, "random_state": 0}
    assert not model.diagnose(family(500, seed=1), **options).problems
    others = family(500, seed=1)[:, ::-1]
    assert "covariances" in " ".join(model.diagnose(others, **options).problems)
    both, weights = np.vstack([family(500, seed=1), (others + 1) % 5]), np.repeat([1, 0], 500)
    assert not model.diagnose(both, sample_weight=weights, **options).problems


def test_contact_scores_follow_their_definition_in_any_gauge():
    sites, rng = Sites(5, 4), np.random.default_rng(0)
    model = given(sites, oracle.random_parameters(sites))
    centring = np.eye(4) - 1 / 4
    blocks = centring @ model.couplings_.transpose(0, 2, 1, 3) @ centring
    for gap, kept in (0, slice(1, 4)), (3, slice(3)), (None, slice(4)):
        norms = np.linalg.norm(blocks[:, :, kept, kept], axis=(2, 3))
        means = norms.sum(axis=0) / 4
        expected = (norms - np.outer(means, means) / means.mean()) * (1 - np.eye(5))
        assert_allclose(model.contact_scores(gap), expected, atol=1e-12)
    shifts = rng.normal(size=(5, 4, 5, 1)) * (1 - np.eye(5))[:, None, :, None]
    model.couplings_ += shifts + shifts.transpose(2, 3, 0, 1)
    assert_allclose(model.contact_scores(None), expected, atol=1e-12)
    with pytest.raises(ValueError, match="gap must be an integer from 0 to 3, got 4"):
        model.contact_scores(4)


@pytest.mark.parametrize("code", [3, -1, 1.5, np.nan, np.inf])
def test_a_bad_code_is_named_with_its_row_and_site(code):
    X = ROWS[:9].astype(type(code))
    X[7, 2] = code
    for call in (bc.PottsModel(3).fit, given().energy, given().score, given().diagnose):
        with pytest.raises(ValueError, match=f"from 0 to 2, got {code} in row 7 at site 2"):
            call(X)


def test_a_model_too_large_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(_memory, "memory_limit", lambda: 16 * 10**9)
    with pytest.raises(MemoryError, match=r"3000 sites with 21 states.* needs 99\.\d GB"):
        bc.PottsModel(21).fit(np.zeros((2, 3000), int))
    with pytest.raises(MemoryError, match="2 sites with 1000001 states"):
        bc.PottsModel().fit([[0, 10**6]])


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [((0, 0, 1, 0), 9, "symmetric"), ((1, 1, 1, 1), 1, "itself"), ((0, 0, 1, 0), np.nan, "finite")],
)
def test_assigned_couplings_are_checked(place, value, message):
    model = given()
    model.couplings_[place] = value
    with pytest.raises(ValueError, match=f"couplings_ and fields_ are not valid.*{message}"):
        model.sample(1)
    model.couplings_ = model.couplings_[1:]
    with pytest.raises(ValueError, match=r"must have shapes.*got \(3, 3, 4, 3\)"):
        model.energy(CODES)


def test_columns_are_checked():
    frame, model = pd.DataFrame(ROWS).add_prefix("site"), bc.PottsModel(random_state=0)
    with pytest.raises(NotFittedError):
        model.contact_scores()
    model.fit(frame)
    with pytest.raises(ValueError, match="feature names"):
        model.energy(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="4 columns, got 3"):
        model.impute(ROWS[:, 1:])


@each_algorithm
@pytest.mark.parametrize("X", [[[0]], [[1, 2, 0]], [[0, 0]] * 50, [[0], [1], [2]] * 20], ids=len)
def test_degenerate_rows_give_a_usable_model(algorithm, X):
    model = bc.PottsModel(algorithm=algorithm, batch_size=64, random_state=0).fit(X)
    assert np.isfinite(model.contact_scores()).all() and model.score(X) > -1.2


def test_too_few_updates_are_reported():
    with pytest.warns(ConvergenceWarning, match="standard errors off. Raise n_updates"):
        bc.PottsModel(n_updates=2, random_state=0).fit(ROWS)


def test_the_kunitz_family_gives_its_contacts(data_home):
    codes = bc.datasets.read_alignment(data_home / "protein/PF00014.fasta.gz").codes
    model = bc.PottsModel(algorithm="pseudo_likelihood", random_state=0)
    scores = model.fit(codes, sample_weight=bc.datasets.sequence_weights(codes)).contact_scores()
    i, j, angstroms = np.loadtxt(data_home / "protein/PF00014.distances.txt").T
    order = np.argsort(-scores[i.astype(int) - 1, j.astype(int) - 1])
    assert np.mean(angstroms[order[np.abs(i - j)[order] >= 5][:53]] < 8) >= 0.92


def test_counts_stand_for_repeated_rows_and_probabilities_are_questioned():
    rows, model = np.array([[0, 0], [1, 1], [2, 2]]), bc.PottsModel(random_state=0)
    assert model.fit(rows, sample_weight=[500] * 3).score(rows) > np.log(0.98 / 3)
    with pytest.warns(UserWarning, match="stands for only 3 of them.*pass counts"):
        model.fit(rows, sample_weight=[1 / 3] * 3)


def test_a_mode_that_annealing_misses_is_reported_by_each_method():
    model = bc.PottsModel()
    model.couplings_, model.fields_ = np.zeros((40, 21, 40, 21)), np.zeros((40, 21))
    model.couplings_[:, 0, :, 0], model.fields_[:, 0] = 0.3 * (1 - np.eye(40)), -2
    with pytest.warns(ConvergenceWarning, match="one state alone"):
        assert model.log_partition(n_temperatures=100).value == pytest.approx(154, abs=0.1)
    with pytest.warns(ConvergenceWarning, match="a mode that its samples miss"):
        model.sample(1, n_sweeps=100)
    with pytest.warns(ConvergenceWarning, match="imputations of 1 rows are doubtful"):
        model.impute([[0] + [np.nan] * 39])


def test_parameters_of_another_shape_replace_a_fit(tmp_path):
    model, other = bc.PottsModel(random_state=0).fit(ROWS), Sites(3, 4)
    vars(model).update(vars(given(other, oracle.random_parameters(other))))
    model.save(tmp_path / "model")
    assert bc.load(tmp_path / "model").sample(2).shape == (2, 3)


def test_a_decay_that_takes_a_strong_coupling_from_the_samples_is_reported():
    rng = np.random.default_rng(0)
    X = rng.integers(10, size=(400, 12))
    X[:200, 1] = X[:200, 0]
    with pytest.warns(UserWarning, match="% of the data's clearest covariances"):
        model = bc.PottsModel(random_state=0).fit(X)
    assert np.equal(*model.sample(500, n_sweeps=50)[:, :2].T).mean() < 0.3  # the data has 0.55
    assert "more weakly" in model.diagnose(X, n_sweeps=50).problems[0]
    model.set_params(weight_decay=1e-3).fit(X)
    assert model.diagnose(X, n_sweeps=50).figures["strong_pairs"] > 0.6


def test_sequences_as_text_are_refused():
    with pytest.raises(ValueError, match="X must be rows of numbers, got text such as 'ACDE'"):
        given().energy(["ACDE"])
