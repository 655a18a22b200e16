"""A network's parameters as users see them: unpadded, and in the data's own units."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .network import Network
from .units import GaussianUnits


def check_parameter(name: str, value: ArrayLike, shape: tuple[int, ...] | None) -> np.ndarray:
    """Finite numbers of this shape, or any non-empty matrix if that is None."""
    array = np.asarray(value)
    fits = array.ndim == 2 and array.size if shape is None else array.shape == shape
    if not fits or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be numbers of shape {shape or '(n_components, n_features)'}, "
            f"got {array.dtype} of shape {array.shape}"
        )
    if not (largest := float(np.max(np.abs(array)))) < 1e30:
        raise ValueError(f"{name} must be finite and under 1e30 in size, got {largest}")
    return array


def public_parameters(network: Network) -> dict[str, np.ndarray]:
    """Views of the network's arrays. Gaussian units convert them, and give read-only copies."""
    layer, units = network.features, network.features.units
    weights = layer.weights[:, : network.n_hidden].T
    visible, hidden = layer.bias, network.hidden_bias[: network.n_hidden]
    if isinstance(units, GaussianUnits):
        stretch = units.scale / units.precision
        hidden = hidden - np.sum(weights * (units.shift / units.scale), axis=1)
        weights, visible = weights * stretch, units.shift + visible * stretch
        for array in (weights, visible, hidden):
            array.flags.writeable = False
    return {"components_": weights, "intercept_visible_": visible, "intercept_hidden_": hidden}


class Parameter:
    """An estimator's attribute that reads its network. Assigning to it copies into the network."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if not hasattr(model, "_network"):
            raise AttributeError(f"{self.name} exists once the model is fitted")
        return public_parameters(model._network)[self.name]

    def __set__(self, model: Any, value: ArrayLike) -> None:
        if self.name == "components_" and not hasattr(model, "_network"):
            weights = check_parameter(self.name, value, None)
            model._assemble(weights, np.zeros(weights.shape[1]), np.zeros(len(weights)))
        target = self.__get__(model)
        if not target.flags.writeable:
            raise AttributeError(f"{self.name} is read-only here: use from_parameters")
        target[...] = check_parameter(self.name, value, target.shape)
