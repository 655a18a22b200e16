"""A visible layer of several types at once, row weights and missing sites, against enumeration."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import boltzcore as bc
from boltzcore._data.matrix import view
from boltzcore._engine.rows import Rows
from boltzcore._models import rbm_fit
from boltzcore._models.fitted import give_parameters
from boltzcore._training.epoch import train_epoch
from boltzcore._training.plan import make_plan
from boltzcore._training.start import carried_on
from boltzcore._training.streams import Streams
from rbm_oracle import Bernoulli, Gaussian, finite_differences, random_oracle
from stats import assert_distribution, assert_estimate, assert_mean

RATE = 2**-6


class Mixed(Bernoulli):
    """Oracles of single types side by side, on one hidden layer."""

    def __init__(self, parts):
        self.parts, self.c = parts, sum(part.c for part in parts)
        self.W, self.b = np.hstack([p.W for p in parts]), np.concatenate([p.b for p in parts])
        self.starts = np.cumsum([0, *(len(part.b) for part in parts)])

    def model(self, **params):
        model = bc.BernoulliRBM(len(self.c), random_state=0, **params)
        units = [part.model()._rbm.network.blocks[0].units for part in self.parts]
        names = "components_", "intercept_visible_", "intercept_hidden_"
        give_parameters(model, units, dict(zip(names, (self.W, self.b, self.c), strict=True)))
        return model

    def each(self, method, V):
        columns = np.split(V, self.starts[1:-1], axis=-1)
        return [getattr(part, method)(own) for part, own in zip(self.parts, columns, strict=True)]

    def hidden_input(self, V):
        return sum(self.each("hidden_input", V))

    def own_energy(self, V):
        return sum(self.each("own_energy", V))

    def means(self, H):
        return np.hstack([part.means(H) for part in self.parts])

    def log_normalizer(self, H):
        return sum(part.log_normalizer(H) for part in self.parts)

    def draw(self, H, rng):
        return np.hstack([part.draw(H, rng) for part in self.parts])

    def cells(self, V):
        return np.ravel_multi_index(self.each("cells", V), 2 ** np.diff(self.starts))

    def cell_probabilities(self, H):
        law = np.ones((len(H), 1))
        for part in self.parts:
            law = (law[:, :, None] * part.cell_probabilities(H)[:, None]).reshape(len(H), -1)
        return law

    def sites(self):
        return [
            np.add(s, self.starts[k]) for k, part in enumerate(self.parts) for s in part.sites()
        ]

    def site_values(self, site):
        k = np.searchsorted(self.starts, site[0], "right") - 1
        return self.parts[k].site_values(site - self.starts[k])


def mixed(kinds=("bernoulli", "gaussian", "softmax"), n_hidden=3, strength=0.7):
    sizes = {"bernoulli": 3, "gaussian": 2, "softmax": 5}
    return Mixed(
        [random_oracle(x, sizes[x], n_hidden, strength, seed=k) for k, x in enumerate(kinds)]
    )


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_conditionals_energies_and_scores(container):
    oracle, rng = mixed(), np.random.default_rng(0)
    model, V, H = oracle.model(), oracle.exact_samples(300, rng), rng.random((300, 3))
    assert_allclose(model.transform(container(V)), oracle.hidden(V), atol=2e-5)
    assert_allclose(model.inverse_transform(container(H)), oracle.means(H), atol=1e-4)
    assert_allclose(model.log_likelihood(container(V)), oracle.log_likelihood(V), atol=1e-4)
    expected = oracle.pseudo_likelihood(V[0])
    assert_allclose(model.pseudo_likelihood(container(V[:1]), exact=True), expected, rtol=1e-4)
    assert_mean(model.score_samples(container(np.tile(V[0], (5000, 1)))), expected, rounding=1e-4)


def test_the_partition_function_over_the_visible_layer_and_by_annealing():
    oracle = mixed(("softmax", "bernoulli", "softmax"), n_hidden=12, strength=0.3)
    model = oracle.model()
    assert model.log_partition("exact").value == pytest.approx(oracle.log_partition(), abs=1e-4)
    value, stderr = mixed().model().log_partition("ais", n_temperatures=500)
    assert_estimate(value, stderr, mixed().log_partition(), dof=99)


def test_samples():
    oracle, rng = mixed(), np.random.default_rng(0)
    model, start, h = oracle.model(), oracle.exact_samples(30_000, rng), np.array([[1.0, 0, 1]])
    assert_distribution(oracle.cells(model.sample(10_000, n_sweeps=60)), oracle.law())
    assert_distribution(oracle.cells(model.gibbs(start, 4, sampler="thinned")), oracle.law())
    given_h = model.sample_visible(np.repeat(h, 30_000, axis=0))
    assert_distribution(oracle.cells(given_h), oracle.cell_probabilities(h)[0])


def test_imputation_across_blocks():
    oracle = mixed()
    (v,) = oracle.exact_samples(1, np.random.default_rng(0))
    rows, sites = v[None], [oracle.sites()[k] for k in (1, 3, 6)]
    for site in sites:
        rows = np.vstack([oracle.with_each_value(row, site)[0] for row in rows])
    X = np.tile(v, (2000, 1))
    X[:, np.concatenate(sites)] = np.nan
    assert_mean(oracle.model().impute(X), softmax(-oracle.free_energy(rows)) @ rows, rounding=1e-5)


def test_bad_values_are_placed_in_their_block():
    V = mixed().exact_samples(4, np.random.default_rng(0))
    V[2, 4] = np.inf
    with pytest.raises(ValueError, match=r"X\[:, 3:5\] contains infinity.* row 2, column 1"):
        mixed().model().transform(V)


def test_it_trains_and_is_saved_whatever_the_threads_and_container(monkeypatch, tmp_path):
    oracle = mixed(strength=2)
    units = oracle.model()._rbm.network.feature_units
    monkeypatch.setattr(rbm_fit, "units_of", lambda *_: copy.deepcopy(units))
    X = oracle.exact_samples(1000, np.random.default_rng(0))
    model = bc.BernoulliRBM(8, n_iter=150, momentum=0.5, weight_decay=1e-4, random_state=0)
    untrained = copy.copy(model).set_params(n_iter=0).fit(X).log_likelihood(X).mean()
    model.set_params(n_threads=1).fit(X).save(tmp_path / "model")
    assert model.log_likelihood(X).mean() > (untrained + oracle.log_likelihood(X).mean()) / 2
    model.set_params(n_threads=3).fit(sp.csr_array(X)).partial_fit(X)
    assert_array_equal(bc.load(tmp_path / "model").partial_fit(X).transform(X), model.transform(X))


def engine_oracle(network, absent=()):
    """The network in the engine's own values, less some Bernoulli and Gaussian units."""
    template, parts = mixed(), []
    for block, columns in network.by_columns():
        kept = [k for k in range(block.units.size) if columns.start + k not in absent]
        W, b = block.weights[kept, :3].T, block.bias[kept]
        part = copy.copy(template.parts[len(parts)])
        Bernoulli.__init__(part, W, b, network.hidden_bias[:3] * (not parts))
        parts.append(part)
    parts[1] = Gaussian(parts[1].W, parts[1].b, parts[1].c, np.ones(len(parts[1].b)))
    return Mixed(parts)


@pytest.mark.parametrize(
    ("algorithm", "absent"), [("pcd", ()), ("pt", ()), ("cd", ()), ("cd", (1, 4))]
)
def test_weighted_rows_with_missing_sites_follow_their_gradient(algorithm, absent):
    rng, model = np.random.default_rng(0), mixed().model(algorithm=algorithm, n_temperatures=3)
    model.set_params(
        learning_rate=RATE, batch_size=400, n_sweeps=40, centered=False, precondition=False
    )
    network = model._rbm.network
    gaussian = network.blocks[1].units
    gaussian.shift[:], gaussian.scale[:] = 0, 1
    X = engine_oracle(network).draw(rng.random((400, 3)) < 0.8, rng)
    weights = np.where(X[:, 0], 3.0, 0.5) * np.repeat([2, 1], 200)
    weights /= weights.mean()
    X[:200, absent] = np.nan
    present = np.delete(X[:200], absent, axis=1)

    def arrays(network):
        own = [x for block in network.blocks for x in (block.weights[:, :3], block.bias)]
        return [*own, network.hidden_bias[:3]]

    def objective():  # a constant of the oracle's Gaussian energy cancels in a likelihood
        partial = engine_oracle(network, absent).log_likelihood(present)
        return np.mean(weights * np.append(partial, engine_oracle(network).log_likelihood(X[200:])))

    rows = replace(Rows.of(X), weights=weights.astype(np.float32), has_missing=bool(absent))
    plan = make_plan(
        rbm_fit.arguments_of(model), network.feature_units, rows.statistics(1), chunk_rows=400
    )

    def update(seed):
        rbm = carried_on(replace(copy.deepcopy(model._rbm), streams=Streams(seed)), plan)
        train_epoch(rbm, plan, rows, 0)
        pairs = zip(arrays(rbm.network), arrays(network), strict=True)
        return np.concatenate([(new - old).ravel() for new, old in pairs]) / RATE

    expected = finite_differences(arrays(network), objective)
    assert np.abs(expected).max() > 0.2
    assert_mean([update(seed) for seed in range(30)], expected, rounding=2e-4)


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sp.csr_array])
def test_a_range_of_a_matrix_holds_just_its_values(container):
    X = np.random.default_rng(0).integers(0, 3, (9, 70)).astype(np.int16)
    part = view(container(X)).row_range(2, 8).column_range(3, 69).column_range(1, 66)
    digest = bc._core.statistics.digest
    assert digest(part.row_range(1, 5), 1) == digest(view(X[3:7, 4:69]), 1)
    for method, ends in [(part.row_range, (0, 7)), (part.column_range, (-1, 2))]:
        with pytest.raises(ValueError, match="out of range"):
            method(*ends)
