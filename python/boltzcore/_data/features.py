"""The number and the names of a model's features, as scikit-learn records and checks them."""

from typing import Any

from sklearn.utils.validation import validate_data

from .matrix import MatrixLike, check_matrix


class Features:
    """Those of a fit to come. They are kept on a stand-in for the model, until the fit begins."""

    def __init__(self, model: Any, X: Any, *, is_warm: bool) -> None:
        """`X` has been checked to be a table."""
        self.stand_in = object.__new__(type(model))
        vars(self.stand_in).update(vars(model))
        validate_data(self.stand_in, X, reset=not is_warm, skip_check_array=True)

    @property
    def columns(self) -> list[str]:
        """Empty if they have no names."""
        return list(getattr(self.stand_in, "feature_names_in_", []))

    def names(self) -> str:
        return repr(self.columns)

    def give_to(self, model: Any) -> None:
        model.n_features_in_ = self.stand_in.n_features_in_
        vars(model).pop("feature_names_in_", None)
        if hasattr(self.stand_in, "feature_names_in_"):
            model.feature_names_in_ = self.stand_in.feature_names_in_


def check_training_matrix(model: Any, X: MatrixLike, *, is_warm: bool) -> tuple[Any, Features]:
    checked = check_matrix(X)
    return checked, Features(model, X if hasattr(X, "columns") else checked, is_warm=is_warm)


def check_same_features(model: Any, X: MatrixLike, name: str = "X") -> Any:
    """`check_matrix`, for a matrix with the features that the model has seen."""
    checked = check_matrix(X, name)
    if name != "X" and checked.shape[1] != model.n_features_in_:
        raise ValueError(
            f"{name} must have {model.n_features_in_} features, got {checked.shape[1]}"
        )
    validate_data(
        model, X if hasattr(X, "columns") else checked, reset=False, skip_check_array=True
    )
    return checked
