"""A small example of every model: how to fit it, use it and train it on."""

import contextlib
import json
import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone, is_classifier

import boltzcore as bc
from boltzcore._storage.saving import CLASSES
from boltzcore._storage.values import ValueWriter

# The saved fixtures depend on this data, and RandomState's streams never change.
_rng = np.random.RandomState(0)
X = np.eye(4)[_rng.randint(4, size=(30, 4))].reshape(30, 16)  # one-hot groups, or 4 x 4 images
LABELS = np.array(["ant", "bee", "cat"])[X[:, :4].argmax(axis=1) % 3]
PAIRS = np.array([[f"user{k % 7}", 10 * (k % 5)] for k in range(30)], object)
RATINGS = _rng.randint(1, 6, 30) / 2

_TRAINING = {"n_iter": 4, "batch_size": 8, "momentum": (0.5, 0.9), "weight_decay": 1e-3}
_TYPES = {0: "real", 1: "categorical", 3: "real"}
_ESTIMATORS = {
    "encoder": bc.WhatWhereEncoder(3, window=3, grid=3),
    "bernoulli": bc.BernoulliRBM(5, **_TRAINING),
    "bernoulli_thinned": bc.BernoulliRBM(5, sampler="thinned", n_iter=4, batch_size=8),
    "bernoulli_tempered": bc.BernoulliRBM(5, algorithm="pt", n_temperatures=3, **_TRAINING),
    "gaussian": bc.GaussianRBM(5, **_TRAINING),
    "softmax": bc.SoftmaxRBM(5, group_sizes=[4, 4, 4, 4], **_TRAINING),
    "classifier": bc.RBMClassifier(5, early_stopping=True, validation_fraction=0.3, **_TRAINING),
    "classifier_generative": bc.RBMClassifier(
        5, objective="generative", visible="gaussian", units_per_class=2, **_TRAINING
    ),
    "mixed": bc.MixedRBM(5, column_types=_TYPES, **_TRAINING),
    "imputer": bc.RBMImputer(5, column_types=_TYPES, **_TRAINING),
    "classifier_mixed": bc.RBMClassifier(
        5,
        visible="mixed",
        column_types=_TYPES,
        class_weight={"ant": 2},
        unlabeled="cat",
        **_TRAINING,
    ),
    "dbn": bc.DBN((6, 3), layer_params=[{}, {"algorithm": "cd"}], **_TRAINING),
    "dbn_classifier": bc.DBNClassifier((6, 5), fine_tune=True, n_fine_tune_iter=3, **_TRAINING),
    "recommender": bc.RBMRecommender(4, n_iter=4, batch_size=2),
    "hopfield": bc.HopfieldNetwork(),
    "willshaw": bc.WillshawMemory(),
    "boltzmann": bc.BoltzmannMachine(2, n_updates=3),
    "potts": bc.PottsModel(3, n_updates=3, batch_size=16, weight_decay=0.01),
}
NAMES = [*_ESTIMATORS, "ising"]
RBM_FAMILY = [name for name, e in _ESTIMATORS.items() if "._models." in type(e).__module__]


def unfitted(name):
    model = clone(_ESTIMATORS[name])
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def data(model, rows=X):
    """The arguments of the model's `fit`."""
    if isinstance(model, bc.RBMRecommender):
        return PAIRS, RATINGS
    if isinstance(model, bc.HopfieldNetwork | bc.WillshawMemory):
        return (rows[:2],)
    return (rows, np.resize(LABELS, rows.shape[0])) if is_classifier(model) else (rows,)


def fitted(name):
    if name == "ising":
        return bc.IsingModel.lattice((4, 4), -0.5, np.linspace(-1, 1, 16))
    model = unfitted(name)
    return model.fit(*data(model))


def answers(model, rows=X):
    """What the model computes without randomness."""
    if isinstance(model, bc.IsingModel):
        return {"energy": model.energy(2 * X - 1)}
    if isinstance(model, bc.RBMRecommender):
        return {"predict": model.predict(PAIRS), "recommend": model.recommend("user0")}
    if isinstance(model, bc.HopfieldNetwork):
        return {"energy": model.energy(rows)}
    if isinstance(model, bc.BoltzmannMachine):
        return {"log_likelihood": model.log_likelihood(rows[:3])}
    if isinstance(model, bc.PottsModel):
        return {"energy": model.energy(rows), "contact_scores": model.contact_scores()}
    methods = ("transform", "predict", "predict_proba", "free_energy", "reconstruct", "recall")
    found = {name: getattr(model, name)(rows) for name in methods if hasattr(model, name)}
    if hasattr(model, "inverse_transform"):
        found["inverse_transform"] = model.inverse_transform(found["transform"])
    return {name: x.toarray() if sp.issparse(x) else x for name, x in found.items()}


def draws(model):
    """What the model samples from its own random stream, which moves on."""
    if isinstance(model, bc.IsingModel):
        return {"sample": model.sample(3, n_sweeps=2, random_state=0)}
    if isinstance(model, bc.HopfieldNetwork):
        return {"recall": model.recall(X, temperature=1.0, n_sweeps=2)}
    found = {"sample": model.sample(3, n_sweeps=2)} if hasattr(model, "sample") else {}
    if hasattr(model, "impute"):
        missing = np.tile(np.arange(16) < 4, (3, 1))
        found["impute"] = model.impute(X[:3], missing, n_sweeps=2)
    methods = [name for name in ("score_samples", "pseudo_likelihood") if hasattr(model, name)]
    found |= {name: getattr(model, name)(X) for name in methods}
    return found


def train_on(model):
    """Train in each way that keeps what the model has learned. False if it has none."""
    can_warm, can_stream = hasattr(model, "warm_start"), hasattr(model, "partial_fit")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*capacity")
        if can_stream:
            model.partial_fit(*data(model, X[::-1]))
        if can_warm:
            model.set_params(warm_start=True).fit(*data(model))
    return can_warm or can_stream


def try_everything(model):
    """Use a model that may be broken, and count the calls that raise."""
    n_raised = 3
    for use in (answers, draws, train_on):
        with contextlib.suppress(Exception):
            use(model)
            n_raised -= 1
    return n_raised


def state(model):
    """All that `save` would store, but for times, in a form that compares bit for bit."""
    writer = ValueWriter(CLASSES)
    tree = json.dumps(writer.write(model, ""))
    arrays = {k: a for k, a in writer.tensors.items() if not k.endswith(".seconds")}
    return {"tree": tree} | {k: (a.dtype, a.shape, a.tobytes()) for k, a in arrays.items()}


def assert_identical(found, expected):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert found[name].dtype == array.dtype, name
        np.testing.assert_array_equal(found[name], array, err_msg=name)


def public_models():
    """By name: the public classes, but for those that only hold a result."""
    results = {"Annealed", "Average", "Diagnosis", "LogPartition", "Simulation", "ThermalAverages"}
    return {
        name: x for name in set(bc.__all__) - results if isinstance(x := getattr(bc, name), type)
    }
