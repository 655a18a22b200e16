"""A network as part of a model's state: unpadded, and named as the estimators name it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._checks import check_int
from .._storage.state import State, check_array, check_keys
from .network import NEVER, Block, Network, joined, padded_copy
from .parameters import PARAMETER_NAMES
from .units import units_from_state

_LABEL_NAMES = "label_components", "label_intercept"


@dataclass(eq=False)
class ParameterArrays:
    """A padded array for each of a network's: its parameters themselves, or their velocities."""

    weights: list[np.ndarray]  # by block
    biases: list[np.ndarray]
    hidden_bias: np.ndarray

    @classmethod
    def of(cls, network: Network) -> "ParameterArrays":
        blocks = network.blocks
        return cls([b.weights for b in blocks], [b.bias for b in blocks], network.hidden_bias)

    def state(self, network: Network) -> State:
        n, n_hidden = len(network.features), network.n_hidden
        weights = [array[:, :n_hidden] for array in self.weights]
        arrays = [joined(weights[:n]).T, joined(self.biases[:n]), self.hidden_bias[:n_hidden]]
        if network.n_classes:
            arrays += weights[-1].T, self.biases[-1]
        return dict(zip(_keys(network), arrays, strict=True))

    @classmethod
    def from_state(cls, state: State, network: Network, padding: float = 0) -> "ParameterArrays":
        """Copies of the arrays. `padding` fills out the hidden bias."""
        n_hidden, n_features, keys = network.n_hidden, network.n_features, _keys(network)
        check_keys(state, keys)
        n_labels = network.labels.units.size
        shapes = (
            (n_hidden, n_features),
            (n_features,),
            (n_hidden,),
            (n_hidden, n_labels),
            (n_labels,),
        )
        weights, bias, hidden_bias, *labels = (
            check_array(key, state[key], np.float32, *shape)
            for key, shape in zip(keys, shapes, strict=False)
        )
        pairs = [(weights[:, columns], bias[columns]) for _, columns in network.by_columns()]
        pairs += [(labels[0], labels[1])] if labels else []
        return cls(
            [padded_copy(weights.T) for weights, _ in pairs],
            [np.array(bias) for _, bias in pairs],
            padded_copy(hidden_bias, padding),
        )


def _keys(network: Network) -> list[str]:
    """An array has an attribute's name only if it holds that attribute's values."""
    keys = list(PARAMETER_NAMES)
    if network.is_standardized:
        keys = [f"standardized_{name.removesuffix('_')}" for name in keys]
    return [*keys, *_LABEL_NAMES] if network.n_classes else keys


def network_state(network: Network) -> State:
    return ParameterArrays.of(network).state(network) | {
        "n_hidden": network.n_hidden,
        "n_classes": network.n_classes,
        "blocks": [
            block.units.state() | {"base_bias": block.base_bias} for block in network.blocks
        ],
    }


def network_from_state(
    *, n_hidden: int, n_classes: int, blocks: list[State], **named: Any
) -> Network:
    n_hidden, n_classes = check_int("n_hidden", n_hidden), check_int("n_classes", n_classes, 0)
    network = Network(n_hidden, np.empty(0), [_bare_block(**block) for block in blocks], n_classes)
    arrays = ParameterArrays.from_state(named, network, NEVER)
    network.hidden_bias = arrays.hidden_bias
    for block, weights, bias in zip(network.blocks, arrays.weights, arrays.biases, strict=True):
        block.weights, block.bias = weights, bias
    return network


def _bare_block(*, base_bias: np.ndarray, **state: Any) -> Block:
    units = units_from_state(**state)
    base_bias = np.array(check_array("base_bias", base_bias, np.float32, units.size))
    return Block(units, np.empty(0), np.empty(0), base_bias)
