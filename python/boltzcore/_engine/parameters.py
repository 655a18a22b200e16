"""A network's parameters as users see them: unpadded, and in the data's own units."""

import numpy as np
from numpy.typing import ArrayLike

from .network import NEVER, Block, Network, joined, padded_copy
from .units import Units

PARAMETER_NAMES = WEIGHTS, VISIBLE_BIAS, HIDDEN_BIAS = (
    "components_",
    "intercept_visible_",
    "intercept_hidden_",
)


def check_parameter(name: str, value: ArrayLike, *shape: int | str) -> np.ndarray:
    """Finite numbers of this shape, in which a name stands for any size above 0."""
    array = np.asarray(value)
    fits = (
        array.ndim == len(shape)
        and array.size
        and all(
            isinstance(wanted, str) or wanted == size
            for wanted, size in zip(shape, array.shape, strict=True)
        )
    )
    if not fits or array.dtype.kind not in "biuf":
        wanted = str(shape).replace("'", "")
        raise ValueError(
            f"{name} must be numbers of shape {wanted}, got {array.dtype} of shape {array.shape}"
        )
    if not (largest := float(np.max(np.abs(array)))) < 1e30:
        raise ValueError(f"{name} must be finite and under 1e30 in size, got {largest}")
    return array


def check_parameters(
    weights: ArrayLike, visible: ArrayLike, hidden: ArrayLike
) -> dict[str, np.ndarray]:
    """The arguments of ``from_parameters``, under the names of their attributes."""
    weights = check_parameter("components", weights, "n_components", "n_features")
    n_hidden, n_features = weights.shape
    return {
        WEIGHTS: weights,
        VISIBLE_BIAS: check_parameter("intercept_visible", visible, n_features),
        HIDDEN_BIAS: check_parameter("intercept_hidden", hidden, n_hidden),
    }


def public_parameters(network: Network) -> dict[str, np.ndarray]:
    """Views of the network's arrays, or read-only copies where those must be converted."""
    n_hidden = network.n_hidden
    parts = [b.units.to_public(b.weights[:, :n_hidden].T, b.bias) for b in network.features]
    weights, biases, hidden_terms = zip(*parts, strict=True)
    arrays = [joined([w.T for w in weights]).T, joined(biases), network.hidden_bias[:n_hidden]]
    if network.is_standardized or len(parts) > 1:
        arrays[2] = arrays[2] + sum(hidden_terms)
        for array in arrays:
            array.flags.writeable = False
    return dict(zip(PARAMETER_NAMES, arrays, strict=True))


def set_parameters(network: Network, given: dict[str, np.ndarray]) -> None:
    """Gives the network new arrays for these parameters, so views of the old keep their values."""
    public = given if len(given) == len(PARAMETER_NAMES) else public_parameters(network) | given
    hidden_bias = public[HIDDEN_BIAS]
    for block, columns in network.by_columns():
        weights, bias, hidden_term = block.units.from_public(
            public[WEIGHTS][:, columns], public[VISIBLE_BIAS][columns]
        )
        hidden_bias = hidden_bias.astype(float) + hidden_term
        if WEIGHTS in given:
            block.weights = padded_copy(weights.T)
        if VISIBLE_BIAS in given:
            block.bias = bias.astype(np.float32)
    if HIDDEN_BIAS in given or network.is_standardized:
        network.hidden_bias = padded_copy(hidden_bias, NEVER)


def network_of(units: list[Units], parameters: dict[str, np.ndarray]) -> Network:
    """A network without labels, from all its public parameters."""
    n_hidden = len(parameters[HIDDEN_BIAS])
    blocks = [Block.unconnected(block, np.zeros(block.size), n_hidden) for block in units]
    network = Network(n_hidden, np.empty(0), blocks)
    set_parameters(network, parameters)
    for block in blocks:
        block.base_bias = block.bias.copy()
    return network
