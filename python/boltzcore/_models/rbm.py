"""The three RBMs without labels, one for each unit type."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._engine.parameters import VISIBLE_BIAS, WEIGHTS, check_parameter, check_parameters
from .._engine.units import GaussianUnits
from .._storage.saving import loadable
from .fitted import give_parameters
from .rbm_base import RBM


@loadable
@dataclass(eq=False, repr=False)
class BernoulliRBM(RBM):
    """A restricted Boltzmann machine with binary units: ``E(v, h) = -h'Wv - b'v - c'h``.

    A drop-in for scikit-learn's class of this name. Values between 0 and 1 are read as
    probabilities. A schedule is a number, or a ``(start, end)`` pair that moves linearly, one step
    an epoch.

    Parameters
    ----------
    n_components : int
        Hidden units.
    missing : {"error", "marginalize"}
        With "marginalize", NaN means unknown: training and every method sum over it.
    learning_rate : "auto" or schedule
        Multiplies the mean gradient of a batch. "auto" measures how far each step moves the model,
        holds that to a bound, and falls towards 0. A given rate stays as given.
    batch_size : int
        Rows in each update.
    n_iter : "auto" or int
        Epochs. "auto" trains for as long as held-out rows gain, within a budget of work.
    early_stopping : "auto" or bool
        Stop when the score of `X_val`, or else of held-out rows, no longer rises, and keep the best
        model. "auto" does so if `n_iter` is "auto" and five rows or more can be held out.
    validation_fraction : "auto" or float
        The share of the rows to hold out. "auto" is a tenth, and at most 1,000 rows unless
        `early_stopping` is True.
    algorithm : {"pcd", "cd", "pt"}
        Persistent chains, chains that start from each batch, or parallel tempering.
    n_sweeps : "auto", int or schedule
        The k of CD-k and PCD-k. "auto" takes up to 3 while chains are slow to move. 1 is the
        quickest, plain rule: it turns off the pool of weighted samples that chains run beside.
    n_chains : "auto", int or None
        Persistent chains. "auto" and None are `batch_size`, but at most ``max(n_rows, 100)``.
    n_temperatures : int
        Levels of parallel tempering.
    momentum : schedule
        The share of each step that carries over to the next.
    weight_decay : schedule
        Biases do not decay.
    centered : bool
        Take the gradient about the units' means, so that flipping every bit changes nothing.
    precondition : bool
        Give rare features larger steps. With an automatic rate, also whiten the hidden signals.
    sampler : {"auto", "gibbs", "thinned"}
        How training draws the visible units. The cost of "thinned" follows the non-zeros, and
        "auto" takes it for persistent chains on wide, sparse data.
    shuffle : bool
        Visit the rows in a new order each epoch.
    warm_start : bool
        Make `fit` train on from the current state.
    history_rows : "auto" or int
        The rows that ``history_`` scores after each epoch; 0 turns its scores off. "auto" is 100
        of `X_val`, or else as few of X as keep the scores a small part of the fit. A
        generative fit that stops early scores up to 1,000 of its validation rows instead.
    n_threads : int or None
        All usable cores by default. Results do not depend on it.
    random_state : int, RandomState, Generator or None
    verbose : int
        1 shows progress bars.

    Attributes
    ----------
    components_ : float32 array of shape (n_components, n_features)
    intercept_visible_ : float32 array of shape (n_features,)
    intercept_hidden_ : float32 array of shape (n_components,)
    history_ : dict
        For each epoch of `fit`: ``pseudo_likelihood`` and the mean squared
        ``reconstruction_error``, both on `history_rows` fixed rows, and ``seconds``.
    n_iter_ : int
        The epochs of the last `fit`, and one for each `partial_fit` since.

    Examples
    --------
    >>> rbm = BernoulliRBM(2, random_state=0).fit([[0, 0, 1], [1, 1, 0]])
    >>> rbm.transform([[0, 0, 1]]).shape
    (1, 2)
    """

    _: KW_ONLY
    missing: str = "error"

    _unit_type = "bernoulli"

    @property
    def random_state_(self) -> np.random.RandomState:
        """Here for code written for scikit-learn. The model's own draws do not use it."""
        return np.random.RandomState(self._streams.seed % 2**32)


@loadable
@dataclass(eq=False, repr=False)
class GaussianRBM(RBM):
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

    Examples
    --------
    >>> heights = np.random.default_rng(0).normal([170, 1.7], [10, 0.1], (200, 2))
    >>> rbm = GaussianRBM(4, n_iter=20, random_state=0).fit(heights)
    >>> bool(160 < rbm.sample(20)[:, 0].mean() < 180)
    True
    """

    _: KW_ONLY
    learn_variance: bool = True
    missing: str = "error"

    _unit_type = "gaussian"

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
        parameters = check_parameters(components, intercept_visible, intercept_hidden)
        means = parameters[VISIBLE_BIAS]
        variance = check_parameter(
            "variance", variance, *(means.shape if np.ndim(variance) else ())
        )
        if not np.min(variance) > 1e-30:
            raise ValueError(f"variance must be positive, got {np.min(variance)}")
        model = cls._with_components(len(parameters[WEIGHTS]), params)
        units = GaussianUnits.around(means, variance)
        if units.far_origin() is not None:  # there, a rounded variance would move the hidden input
            parameters[WEIGHTS] = parameters[WEIGHTS] * (units.variance / variance)
        give_parameters(model, [units], parameters)
        return model

    @property
    def variance_(self) -> np.ndarray:
        return cast(GaussianUnits, self._network.blocks[0].units).variance


@loadable
@dataclass(eq=False, repr=False)
class SoftmaxRBM(RBM):
    """An RBM for one-hot groups of columns, as ``OneHotEncoder`` writes them.

    A group of all zeros or all NaN is missing: it takes no part in that row's energy or gradient,
    and costs nothing. Every pattern of missing groups is a model of its own, which persistent
    chains cannot follow, so such a row trains by contrastive divergence. `MixedRBM` sums over a
    missing category instead. The methods and the other arguments, but for `missing`, are those of
    `BernoulliRBM`.

    Parameters
    ----------
    group_sizes : int or sequence of int
        The size of every group, or of each. Required.

    Examples
    --------
    >>> answers = [[1, 0, 0, 1, 0], [0, 0, 1, 0, 1], [0, 1, 0, 0, 0]]  # the last lacks a group
    >>> rbm = SoftmaxRBM(2, group_sizes=[3, 2], n_iter=5, random_state=0).fit(answers)
    >>> rbm.sample(2).sum(axis=1).tolist()
    [2.0, 2.0]
    """

    _: KW_ONLY
    group_sizes: int | Sequence[int] | None = None

    _unit_type = "softmax"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
