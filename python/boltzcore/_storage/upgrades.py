"""Opens files of earlier formats. No other module knows the names that they use.

Format 1 held each object's attributes under their private names, with hidden units padded to a
multiple of 8. The table at the end turns each of its classes into its part of a format 2 state.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .state import State, argument_names, fitted_state
from .values import UnknownClassError, ValueReader

Attributes = dict[str, Any]  # an upgrade takes out those that it uses


class Format1Reader(ValueReader):
    """A tensor of order "F" is its array's transpose, and a model's node lists its attributes."""

    def read_array(self, name: str, order: str = "C") -> np.ndarray:
        return _ordered(super().read_array(name), order)

    def read_strings(self, name: str, order: str = "C") -> np.ndarray:
        return _ordered(super().read_strings(name), order)

    def read_objects(self, name: str, *rest: Any) -> np.ndarray:
        order, kind, shape = rest
        return _ordered(super().read_objects(name, kind, shape), order)

    def read_model(self, name: str, nodes: dict[str, Any]) -> Any:
        if name not in UPGRADES:
            raise UnknownClassError(name)
        attributes = {key: self.read(node) for key, node in nodes.items()}
        if name not in self.classes:
            return UPGRADES[name](**attributes)
        fitted = UPGRADES[name](attributes)
        if fitted is not None and "feature_names_in_" in attributes:
            fitted["feature_names_in_"] = attributes.pop("feature_names_in_")
        known = argument_names(self.classes[name])
        arguments = {key: attributes.pop(key) for key in known if key in attributes}
        return self.build(name, arguments=arguments, fitted=fitted, attributes=attributes)


def _ordered(array: np.ndarray, order: str) -> np.ndarray:
    return array.T if order == "F" else array


def _take(old: Attributes, *names: str, **renamed: str) -> State:
    return {key: old.pop(name) for key, name in ({x: x for x in names} | renamed).items()}


def _plain(*names: str, **renamed: str) -> Callable[[Attributes], State | None]:
    """For a model whose state is these attributes. With some of its public ones alone, it was
    made or pruned by hand, and keeps what it has as a user's attributes."""

    def upgrade(old: Attributes) -> State | None:
        is_by_hand = renamed and not old.keys() & renamed.values()
        is_fitted = old.keys() >= set(names) and not is_by_hand
        return _take(old, *names, **renamed) if is_fitted else None

    return upgrade


def _hopfield_network(old: Attributes) -> State | None:
    """Its rules had no thresholds."""
    if "weights_" in old and old.keys() & {"_off", "_rng"}:
        old["biases_"] = np.zeros(len(old["weights_"]))
    names = "weights_", "biases_", "patterns_", "n_features_in_"
    return _plain(*names, off_value="_off", generator="_rng")(old)


def _boltzmann_machine(old: Attributes) -> State | None:
    """Its generator gives the seed of its random streams."""
    state = _plain("weights_", "biases_", "n_features_in_", generator="_rng")(old)
    if state is None:
        return None
    seed = int(state.pop("generator").integers(2**63))
    return state | {"off": 0, "seed": seed, "n_draws": 0, "fit": None, "unfinished": None}


def _layer(*, units: State, weights: np.ndarray, bias: np.ndarray, base_bias: np.ndarray) -> State:
    block = units | {"size": len(bias), "base_bias": base_bias}
    return {"block": block, "weights": weights, "bias": bias}


def _gaussian_units(**arrays: np.ndarray) -> State:
    return arrays | {"type": "gaussian", "origin": np.zeros(len(arrays["shift"]))}


def _columns(*, has_missing: bool, **rest: Any) -> State:
    counts = np.full(len(rest["sums"]), float(rest["n_rows"]))
    return rest | {"counts": counts, "lacking_share": float(has_missing), "unlabelled_share": 0.0}


def _parameters(
    blocks: list[State],
    n_hidden: int,
    *,
    weights: np.ndarray,
    bias: np.ndarray,
    hidden_bias: np.ndarray,
    label_weights: np.ndarray | None = None,
    label_bias: np.ndarray | None = None,
) -> State:
    names = ["components_", "intercept_visible_", "intercept_hidden_"]
    if blocks[0]["type"] == "gaussian":
        names = [f"standardized_{name[:-1]}" for name in names]
    arrays = weights[:, :n_hidden].T, bias, hidden_bias[:n_hidden]
    state: State = dict(zip(names, arrays, strict=True))
    if len(blocks) > 1 and label_weights is not None:
        state |= {"label_components": label_weights[:, :n_hidden].T, "label_intercept": label_bias}
    return state


def _network(
    *, n_hidden: int, hidden_bias: Any, features: State, labels: State | None, units_per_class: int
) -> State:
    blocks, n_classes = [features["block"]], 0
    arrays = {"weights": features["weights"], "bias": features["bias"], "hidden_bias": hidden_bias}
    if labels is not None:
        blocks, n_classes = [*blocks, labels["block"]], len(labels["bias"]) // units_per_class
        arrays |= {"label_weights": labels["weights"], "label_bias": labels["bias"]}
    sizes = {"n_hidden": n_hidden, "n_classes": n_classes, "blocks": blocks}
    return sizes | _parameters(blocks, n_hidden, **arrays)


def _training(old: Attributes, network: State, arguments: Attributes) -> State:
    n_hidden = network["n_hidden"]
    state = _take(
        old, "visible_offset", "n_steps", statistics="columns", visible_chains="chain_features"
    )
    chains, velocity = old.pop("chain_hidden"), old.pop("velocity")
    state["hidden_offset"] = old.pop("hidden_offset")[:n_hidden]
    state["hidden_chains"] = chains[:, :n_hidden]
    state["n_temperatures"] = 1
    if arguments["algorithm"] == "pt":  # which may have been set after the chains last ran
        usual = min(arguments["batch_size"], max(state["statistics"]["n_rows"], 100))
        if chains.shape[0] == (arguments["n_chains"] or usual) * arguments["n_temperatures"]:
            state["n_temperatures"] = int(arguments["n_temperatures"])
    state["velocity"] = velocity and _parameters(network["blocks"], n_hidden, **velocity)
    state |= dict.fromkeys(["hidden_axes", "pool", "earlier_hidden", "gain"])
    state |= {"rate_share": np.zeros(1, np.float32), "n_sweeps": 1, "earlier_pools": []}
    state["visit_weight"] = 1.0
    state["class_counts"] = np.zeros(network["n_classes"])
    return state | old  # anything else is refused with the state


def _seeds_and_checkpoint(old: Attributes, *, at_epoch_end: bool) -> State:
    state = _take(old, "n_features_in_", seed="_seed", n_draws="_n_draws")
    digest = old.pop("_unfinished")
    start = "unknown" if old.get("warm_start") else None  # the weights that it began from
    unfinished = {
        "data": digest,
        "start": start,
        "seed": state["seed"],
        "weights": "unknown",
        "at_epoch_end": at_epoch_end,
    }
    return state | {"unfinished": digest and unfinished}


def _ended_its_epochs(rbm: State | None, batch_size: Any) -> bool:
    """Whether a fit from scratch took just the steps of its whole epochs."""
    if not rbm or not rbm["training"]:
        return True
    n_batches = math.ceil(rbm["training"]["statistics"]["n_rows"] / batch_size)
    return bool(rbm["training"]["n_steps"] == rbm["n_iter_"] * n_batches)


def _rbm(old: Attributes) -> State | None:
    if not old.keys() & {"_seed", "_network"}:
        return None
    network, training, best = old.pop("_network"), old.pop("_state"), old.pop("_best", None)
    old.pop("_n_epochs", None)  # it follows from the arguments and the data
    state = network | {"history_": old.pop("history_", {}), "n_iter_": old.pop("n_iter_", 0)}
    state |= {"training": training and _training(training, network, old), "best": None}
    state["table"] = None
    if best is not None:
        epoch, merit, parameters = best
        state["best"] = parameters | dict(epoch=epoch, merit=merit, pool=None, settling=None)
    if network["n_classes"]:
        state |= _take(old, "classes_")
    is_checked = old["_unfinished"] and not old["warm_start"]
    at_epoch_end = not is_checked or _ended_its_epochs(state, old["batch_size"])
    return state | _seeds_and_checkpoint(old, at_epoch_end=at_epoch_end)


def _deep_net(old: Attributes) -> State | None:
    if not old.keys() & {"_seed", "_warm"}:
        return None
    state = _take(
        old,
        "layers_",
        "n_iter_",
        is_warm="_warm",
        n_layers_begun="_n_begun",
        n_layers_trained="_n_trained",
    )
    generative, n_tuned = old.pop("_generative"), old.pop("_n_tuned", 0)
    state["fine_tuning"] = (
        None if generative is None else {"generative": generative, "n_iter": n_tuned}
    )
    if "classes_" in old:
        state |= _take(old, "classes_")
    at_epoch_end = True
    if old["_unfinished"] and not state["is_warm"] and generative is None:
        layers = state["layers_"]
        at_epoch_end = all(_ended_its_epochs(fitted_state(x), x.batch_size) for x in layers)
    return state | _seeds_and_checkpoint(old, at_epoch_end=at_epoch_end)


def _recommender(old: Attributes) -> State | None:
    if not old.keys() & {"_seed", "_ratings"}:
        return None
    state = _take(
        old, "rbm_", "user_ids_", "item_ids_", "levels_", ratings="_ratings", by_item="_by_item"
    )
    rbm, state["click_rbm"] = state["rbm_"], None
    at_epoch_end = not old["_unfinished"] or _ended_its_epochs(fitted_state(rbm), rbm.batch_size)
    return state | _seeds_and_checkpoint(old, at_epoch_end=at_epoch_end)


def _encoder(old: Attributes) -> State | None:
    """It took the pixels as they were, and must keep its codes."""
    state = _plain("filters_", "image_shape_", "n_features_in_")(old)
    return state and state | {"background_": "zero", "min_contrast_": 0.0}


# A public class's upgrade takes the dict of its attributes. A part's takes them as keywords.
UPGRADES: dict[str, Callable[..., State | None]] = {
    "BernoulliRBM": _rbm,
    "GaussianRBM": _rbm,
    "SoftmaxRBM": _rbm,
    "RBMClassifier": _rbm,
    "DBN": _deep_net,
    "DBNClassifier": _deep_net,
    "RBMRecommender": _recommender,
    "WhatWhereEncoder": _encoder,
    "HopfieldNetwork": _hopfield_network,
    "WillshawMemory": _plain("bits_", "n_outputs_", "load_", "n_features_in_"),
    "BoltzmannMachine": _boltzmann_machine,
    "IsingModel": lambda old: _take(old, "couplings", "field"),
    "Network": _network,
    "Layer": _layer,
    "BernoulliUnits": partial(dict, type="bernoulli"),
    "GaussianUnits": _gaussian_units,
    "SoftmaxUnits": partial(dict, type="softmax"),
    "Columns": _columns,
    "TrainingState": dict,
    "Velocity": dict,
}
