"""The three RBMs without labels, one for each unit type."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._checks import check_flag
from .density import DensityRBM
from .network import Network
from .options import Options
from .parameters import check_parameter
from .units import BernoulliUnits, GaussianUnits, SoftmaxUnits, Units

Self = TypeVar("Self", bound="_RBM")


class _RBM(DensityRBM):
    @classmethod
    def from_parameters(
        cls: type[Self],
        components: ArrayLike,
        intercept_visible: ArrayLike,
        intercept_hidden: ArrayLike,
        **params: Any,
    ) -> Self:
        """A fitted model with a copy of these parameters, and the arguments `params`.

        The shapes are (n_components, n_features), (n_features,) and (n_components,).
        """
        weights = check_parameter("components", components, None)
        params.setdefault("n_components", len(weights))
        model = cls(**params)
        if model.n_components != len(weights):
            raise ValueError(
                f"n_components must be {len(weights)}, as in components, got {model.n_components}"
            )
        model._assemble(weights, intercept_visible, intercept_hidden)
        return model

    def _assemble(self, weights: np.ndarray, visible: ArrayLike, hidden: ArrayLike) -> None:
        n_hidden, n_features = weights.shape
        visible = check_parameter("intercept_visible", visible, (n_features,))
        hidden = check_parameter("intercept_hidden", hidden, (n_hidden,))
        self._network = Network.unconnected(
            self._new_units(n_features), visible, hidden.astype(float)
        )
        self._network.features.weights[:, :n_hidden] = weights.T
        self._state, self.history_, self.n_features_in_ = None, {}, n_features
        self._reseed()

    @property
    def h_samples_(self) -> np.ndarray:
        """The hidden states of the training chains, of shape (n_chains, n_components)."""
        if self._state is None:
            return np.zeros((0, self._network.n_hidden), np.float32)
        n_levels = self.n_temperatures if self.algorithm == "pt" else 1
        states = self._state.chain_hidden.toarray()
        return states[: len(states) // n_levels, : self._network.n_hidden]


@dataclass(eq=False, repr=False)
class BernoulliRBM(_RBM):
    """A restricted Boltzmann machine with binary units: ``E(v, h) = -h'Wv - b'v - c'h``.

    A drop-in for scikit-learn's class of this name. Values between 0 and 1 are read as
    probabilities. A schedule is a number, or a ``(start, end)`` pair that moves linearly, one step
    an epoch.

    Parameters
    ----------
    n_components : int
        Hidden units.
    learning_rate : "auto" or schedule
        Multiplies the mean gradient of a batch. "auto" starts at a rate that suits the data and
        the model, and falls towards 0.
    batch_size : int
        Rows in each update.
    n_iter : "auto" or int
        Epochs. "auto" is 10, or more if a small data set needs them to get enough updates.
    algorithm : {"pcd", "cd", "pt"}
        Persistent chains, chains that start from each batch, or parallel tempering.
    n_sweeps : int or schedule
        The k of CD-k and PCD-k.
    n_chains : int or None
        Persistent chains; `batch_size` by default.
    n_temperatures : int
        Levels of parallel tempering.
    momentum, weight_decay : schedule
        Biases do not decay.
    centered : bool
        Take the gradient about the units' means, so that flipping every bit changes nothing.
    precondition : bool
        Give rare features larger steps.
    sampler : {"auto", "gibbs", "thinned"}
        How training draws the visible units. The cost of "thinned" follows the non-zeros, and
        "auto" takes it for persistent chains on wide, sparse data.
    shuffle : bool
        Visit the rows in a new order each epoch.
    warm_start : bool
        Make `fit` train on from the current state.
    n_threads : int or None
        All usable cores by default. Results do not depend on it.
    random_state : int, RandomState, Generator or None
    verbose : int
        1 shows a progress bar.

    Attributes
    ----------
    components_ : float32 array of shape (n_components, n_features)
    intercept_visible_ : float32 array of shape (n_features,)
    intercept_hidden_ : float32 array of shape (n_components,)
    history_ : dict
        For each epoch of `fit`: ``pseudo_likelihood`` and the mean squared
        ``reconstruction_error``, both on a small fixed sample, and ``seconds``.
    n_iter_ : int
        The epochs of the last `fit`.

    Examples
    --------
    >>> rbm = BernoulliRBM(2, random_state=0).fit([[0, 0, 1], [1, 1, 0]])
    >>> rbm.transform([[0, 0, 1]]).shape
    (1, 2)
    """

    def _new_units(self, n_features: int) -> Units:
        return BernoulliUnits()

    @property
    def random_state_(self) -> np.random.RandomState:
        """Here for code written for scikit-learn. The model's own draws do not use it."""
        return np.random.RandomState(self._seed % 2**32)


@dataclass(eq=False, repr=False)
class GaussianRBM(_RBM):
    """An RBM for real values, in their own units.

    ``E(v, h) = sum (v - b)^2 / (2 var) - c'h - h'W(v / var)``. Training standardises each column
    internally, so no scaling is needed. The arguments and methods are those of `BernoulliRBM`.

    Parameters
    ----------
    learn_variance : bool
        Learn each feature's variance given the hidden units. Otherwise it stays near the
        variance of the column.

    Attributes
    ----------
    variance_ : float32 array of shape (n_features,)
    """

    _: KW_ONLY
    learn_variance: bool = True

    def _new_units(self, n_features: int) -> Units:
        return GaussianUnits()

    def _options(self) -> Options:
        options = super()._options()
        options.learn_variance = check_flag("learn_variance", self.learn_variance)
        return options

    @classmethod
    def from_parameters(
        cls,
        components: ArrayLike,
        intercept_visible: ArrayLike,
        intercept_hidden: ArrayLike,
        *,
        variance: ArrayLike = 1.0,
        **params: Any,
    ) -> "GaussianRBM":
        """A fitted model with a copy of these parameters, and the arguments `params`.

        `variance` is a number, or one for each feature.
        """
        model = super().from_parameters(components, intercept_visible, intercept_hidden, **params)
        network, layer = model._network, model._network.features
        shape = () if np.ndim(variance) == 0 else layer.bias.shape
        variance = check_parameter("variance", variance, shape)
        if not np.min(variance) > 1e-30:
            raise ValueError(f"variance must be positive, got {np.min(variance)}")
        shift, scale = layer.bias, np.full_like(layer.bias, np.sqrt(variance))
        layer.units = GaussianUnits(shift, scale, np.ones_like(scale))
        layer.bias, layer.base_bias = np.zeros_like(shift), np.zeros_like(shift)
        layer.weights /= scale[:, None]
        network.hidden_bias += np.sum(layer.weights * (shift / scale)[:, None], axis=0, dtype=float)
        return model

    @property
    def variance_(self) -> np.ndarray:
        units = self._network.features.units
        assert isinstance(units, GaussianUnits)
        return units.scale**2 / units.precision


@dataclass(eq=False, repr=False)
class SoftmaxRBM(_RBM):
    """An RBM for one-hot groups of columns, as ``OneHotEncoder`` writes them.

    A group of all zeros or all NaN is missing: it takes no part in that row's energy or gradient,
    and costs nothing. Every pattern of missing groups is a model of its own, which persistent
    chains cannot follow, so such data trains by contrastive divergence. The other arguments and
    the methods are those of `BernoulliRBM`.

    Parameters
    ----------
    group_sizes : int or sequence of int
        The size of every group, or of each. Required.
    """

    _: KW_ONLY
    group_sizes: int | Sequence[int] | None = None

    def _new_units(self, n_features: int) -> Units:
        return SoftmaxUnits.of_sizes(self.group_sizes, n_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
