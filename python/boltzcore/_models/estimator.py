"""What the RBMs and the deep nets share: their training arguments, and scikit-learn's contract."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from .._runtime import Seed, resolve_threads
from .._storage import saving
from .._storage.state import is_fitted
from .visible import is_mixed

Schedule = float | tuple[float, float]


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A dataclass, so that every estimator gets the explicit signature that scikit-learn needs."""

    _fitted_attributes: ClassVar[tuple[str, ...]]

    learning_rate: Schedule | str = "auto"
    batch_size: int = 100
    n_iter: int | str = "auto"
    early_stopping: bool | str = "auto"
    validation_fraction: float | str = "auto"
    algorithm: str = "pcd"
    n_sweeps: int | tuple[int, int] | str = "auto"
    n_chains: int | str | None = "auto"
    n_temperatures: int = 10
    momentum: Schedule = 0.0
    weight_decay: Schedule = 0.0
    centered: bool = True
    precondition: bool = True
    sampler: str = "auto"
    shuffle: bool = True
    warm_start: bool = False
    history_rows: int | str = "auto"
    n_threads: int | None = None
    random_state: Seed = None
    verbose: int = 0

    save = saving.save
    __getstate__ = saving.get_pickled
    __setstate__ = saving.set_pickled
    __reduce__ = saving.reduce

    def __sklearn_is_fitted__(self) -> bool:
        return is_fitted(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.string = tags.input_tags.categorical = is_mixed(self)
        tags.input_tags.allow_nan = (
            is_mixed(self) or getattr(self, "missing", None) == "marginalize"
        )
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def _threads(self) -> int:
        return resolve_threads(self.n_threads)
