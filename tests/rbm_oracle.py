"""Plain float64 RBMs, small enough to enumerate.

Samples of any unit type are compared through cells: a discrete state is a cell, and a Gaussian one
falls on either side of a cut in each feature.
"""

import copy
import itertools

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax
from scipy.stats import norm

import boltzcore as bc
from boltzcore._models.fitted import give_parameters
from boltzcore._models.rbm_fit import arguments_of
from boltzcore._training.epoch import train_steps
from boltzcore._training.plan import make_plan
from stats import binary_states, state_index


class Bernoulli:
    def __init__(self, W, b, c):
        self.W, self.b, self.c = (np.array(x, float) for x in (W, b, c))

    def model(self, **params):
        return bc.BernoulliRBM.from_parameters(self.W, self.b, self.c, **params)

    def hidden_input(self, V):
        return V @ self.W.T + self.c

    def own_energy(self, V):
        return -V @ self.b

    def means(self, H):
        return expit(H @ self.W + self.b)

    def log_normalizer(self, H):
        return np.logaddexp(0, H @ self.W + self.b).sum(axis=1)

    def draw(self, H, rng):
        means = self.means(H)
        return (rng.random(means.shape) < means).astype(float)

    def cells(self, V):
        return state_index(V)

    def above_cut(self, H):
        return self.means(H)

    def cell_probabilities(self, H):
        p, states = self.above_cut(H)[:, None], binary_states(len(self.b))
        return np.where(states, p, 1 - p).prod(axis=2)

    def sites(self):
        return [[i] for i in range(len(self.b))]

    def site_values(self, site):
        """The values that a site can take, and the logarithm of the volume of each."""
        return np.array([[0.0], [1.0]]), 0.0

    # What follows holds for every unit type.

    def hidden(self, V):
        return expit(self.hidden_input(V))

    def energy(self, V, H):
        return self.own_energy(V) - np.sum(self.hidden_input(V) * H, axis=1)

    def free_energy(self, V):
        return self.own_energy(V) - np.logaddexp(0, self.hidden_input(V)).sum(axis=1)

    def all_hidden(self):
        return binary_states(len(self.c))

    def log_hidden_weights(self):
        return self.all_hidden() @ self.c + self.log_normalizer(self.all_hidden())

    def log_partition(self):
        return logsumexp(self.log_hidden_weights())

    def log_likelihood(self, V):
        return -self.free_energy(V) - self.log_partition()

    def law(self):
        return softmax(self.log_hidden_weights()) @ self.cell_probabilities(self.all_hidden())

    def law_after_sweep(self, v):
        H = self.all_hidden()
        return softmax(H @ self.hidden_input(v)) @ self.cell_probabilities(H)

    def exact_samples(self, n, rng):
        states = rng.choice(self.all_hidden(), n, p=softmax(self.log_hidden_weights()))
        return self.draw(states, rng)

    def with_each_value(self, v, site):
        values, log_volume = self.site_values(site)
        rows = np.tile(v, (len(values), 1))
        rows[:, site] = values
        return rows, log_volume

    def completions(self, v):
        """Every way to fill the NaNs of a row, and the logarithm of the weight of each."""
        rows, log_volume = v[None], 0
        for site in (site for site in self.sites() if np.isnan(v[site[0]])):
            rows = np.vstack([self.with_each_value(row, site)[0] for row in rows])
            log_volume += self.site_values(site)[1]
        return rows, log_volume - self.free_energy(rows)

    def pseudo_likelihood(self, v):
        total = 0
        for site in self.sites():
            rows, log_volume = self.with_each_value(v, site)
            total -= self.free_energy(v[None])[0] + logsumexp(-self.free_energy(rows)) + log_volume
        return total


class Gaussian(Bernoulli):
    def __init__(self, W, b, c, variance):
        super().__init__(W, b, c)
        self.variance = np.array(variance, float)

    def model(self, **params):
        params |= {"variance": self.variance}
        return bc.GaussianRBM.from_parameters(self.W, self.b, self.c, **params)

    def hidden_input(self, V):
        return (V / self.variance) @ self.W.T + self.c

    def own_energy(self, V):
        return np.sum((V - self.b) ** 2 / (2 * self.variance), axis=1)

    def means(self, H):
        return H @ self.W + self.b

    def log_normalizer(self, H):
        squares = (self.means(H) ** 2 - self.b**2) / self.variance
        return np.sum(squares + np.log(2 * np.pi * self.variance), axis=1) / 2

    def draw(self, H, rng):
        return rng.normal(self.means(H), np.sqrt(self.variance))

    def cells(self, V):
        return state_index(V - self.b - np.sqrt(self.variance))

    def above_cut(self, H):
        return norm.sf(self.b + np.sqrt(self.variance), self.means(H), np.sqrt(self.variance))

    def site_values(self, site):
        step = np.sqrt(self.variance[site[0]]) / 4
        return self.b[site] + step * np.arange(-200, 201)[:, None], np.log(step)


class Softmax(Bernoulli):
    """The groups listed as `missing` are no part of the model."""

    def __init__(self, W, b, c, sizes, missing=()):
        super().__init__(W, b, c)
        self.sizes = sizes
        groups = np.split(np.arange(len(self.b)), np.cumsum(sizes)[:-1])
        self.groups = [group for k, group in enumerate(groups) if k not in missing]

    def model(self, **params):
        params |= {"group_sizes": self.sizes}
        return bc.SoftmaxRBM.from_parameters(self.W, self.b, self.c, **params)

    def means(self, H):
        means = np.zeros((len(H), len(self.b)))
        for group in self.groups:
            means[:, group] = softmax((H @ self.W + self.b)[:, group], axis=1)
        return means

    def log_normalizer(self, H):
        return sum(logsumexp((H @ self.W + self.b)[:, group], axis=1) for group in self.groups)

    def draw(self, H, rng):
        scores = H @ self.W + self.b + rng.gumbel(size=(len(H), len(self.b)))
        V = np.zeros_like(scores)
        for group in self.groups:
            V[np.arange(len(V)), group[scores[:, group].argmax(axis=1)]] = 1
        return V

    def cell_probabilities(self, H):
        probabilities = np.zeros((len(H), 2 ** len(self.b)))
        for units in itertools.product(*self.groups):
            state = np.isin(np.arange(len(self.b)), units)[None]
            probabilities[:, state_index(state)[0]] = self.means(H)[:, units].prod(axis=1)
        return probabilities

    def sites(self):
        return self.groups

    def site_values(self, site):
        return np.eye(len(site)), 0.0


def random_oracle(kind, n_visible=7, n_hidden=3, strength=1.0, seed=0):
    """A model of the given kind whose parameters are exact in float32."""
    rng = np.random.default_rng(seed)
    shapes = (n_hidden, n_visible), n_visible, n_hidden
    W, b, c = (rng.normal(size=shape).astype(np.float32) for shape in shapes)
    W *= strength
    if kind == "bernoulli":
        return Bernoulli(W, b, c)
    if kind == "gaussian":
        deviation = 2.0 ** rng.integers(-2, 4, n_visible)
        W, b = W * deviation / 2, b * deviation
        return Gaussian(W, b, c - (W / deviation**2) @ (b + W.sum(axis=0) / 2), deviation**2)
    sizes = [2, 3] * (n_visible // 5) + [n_visible % 5] * (n_visible % 5 > 0)
    return Softmax(W, b, c, sizes, missing={"softmax": (), "missing": (1,)}[kind])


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


def like(oracle, model):
    """An oracle of the same kind, with the model's current parameters."""
    if isinstance(oracle, Mixed):
        parts = []
        for part, first, end in zip(oracle.parts, oracle.starts, oracle.starts[1:], strict=False):
            parts.append(copy.copy(part))
            W, b = model.components_[:, first:end], model.intercept_visible_[first:end]
            Bernoulli.__init__(parts[-1], W, b, model.intercept_hidden_ * (first == 0))
        return Mixed(parts)
    twin = object.__new__(type(oracle))
    vars(twin).update(vars(oracle))
    Bernoulli.__init__(twin, model.components_, model.intercept_visible_, model.intercept_hidden_)
    if isinstance(twin, Gaussian):
        twin.variance = model.variance_.astype(float)
    return twin


def joint_oracle(classifier):
    """A classifier of Bernoulli features as one RBM, and the label units of each class."""
    labels, n = classifier._rbm.network.labels, classifier.n_components
    W = np.hstack([classifier.components_, labels.weights[:, :n].T])
    b = np.concatenate([classifier.intercept_visible_, labels.bias])
    patterns = np.repeat(np.eye(len(classifier.classes_)), classifier.units_per_class, axis=1)
    return Bernoulli(W, b, classifier.intercept_hidden_), patterns


def class_scores(classifier, X):
    """log p(x, y) + log Z for each row and class."""
    joint, patterns = joint_oracle(classifier)
    rows = [np.hstack([X, np.tile(pattern, (len(X), 1))]) for pattern in patterns]
    return -np.stack([joint.free_energy(V) for V in rows], axis=1)


def parameters(model):
    """Views of all that training moves, in the engine's own coordinates."""
    network = model._rbm.network
    arrays = [x for b in network.blocks for x in (b.weights[:, : network.n_hidden], b.bias)]
    return [*arrays, network.hidden_bias[: network.n_hidden]]


def flat(model):
    return np.concatenate([array.ravel() for array in parameters(model)], dtype=float)


def plan_of(model):
    """The plan of one more pass over as many rows as the model has seen."""
    network, statistics = model._rbm.network, model._rbm.training.statistics
    units, n_rows = network.feature_units, statistics.n_rows
    return make_plan(arguments_of(model), units, statistics, network.n_classes, chunk_rows=n_rows)


def finite_differences(arrays, objective, step=2**-7):
    """The slope of `objective()` along each entry of the arrays that it reads."""
    slopes = []
    for array in arrays:
        for index in np.ndindex(array.shape):
            value, ends = array[index], []
            for sign in (1, -1):
                array[index] = value + sign * step
                ends.append(objective())
            array[index] = value
            slopes.append((ends[0] - ends[1]) / (2 * step))
    return np.array(slopes)


def growing_calls(model, rows):
    """For each k: the rows of batch k, and a copy of the model after one call on the first k.

    Calls repeat each other's steps, so the copies show the chains of each step of the last call.
    """
    plan = plan_of(model)
    settings, size = plan.step_settings(0), model.batch_size
    for first in range(0, len(rows), size):
        twin = copy.deepcopy(model)
        train_steps(twin._rbm, plan, rows.subset(slice(first + size)), settings, 0)
        yield np.arange(first, min(len(rows), first + size)), twin


def single_calls(model, rows):
    """The same with a call for each batch."""
    plan, twin = plan_of(model), copy.deepcopy(model)
    for first in range(0, len(rows), model.batch_size):
        batch = np.arange(first, min(len(rows), first + model.batch_size))
        train_steps(twin._rbm, plan, rows.subset(batch), plan.step_settings(0), 0)
        yield batch, twin


each_schedule = pytest.mark.parametrize("calls", [single_calls, growing_calls])

# A step in fixed point is good to about this share of its length: its signals have 1,000 levels,
# and its hidden means come from weights that are rounded to 2**-9.
STEP_ERROR = 2**-9
