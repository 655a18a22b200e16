"""What the defaults make of missing cells and missing labels, beside scikit-learn's models."""

import time
import warnings

import numpy as np
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

import boltzcore as bc
from bench._harness import run_by_name
from bench._workloads import load

TABLES = {
    "breast cancer": datasets.load_breast_cancer,
    "wine": datasets.load_wine,
    "digits": datasets.load_digits,
}
N_MASKS, N_LABELS, N_DRAWS = 5, 500, 3


def with_holes(X, seed):
    return np.where(np.random.default_rng(seed).random(X.shape) < 0.2, np.nan, X)


def imputation():
    """Root mean squared errors: in deviations of each column, and in the table's own units."""
    warnings.filterwarnings("ignore", r"\[IterativeImputer\]", ConvergenceWarning)
    for name, loader in TABLES.items():
        X = loader().data
        deviations, errors = np.where(X.std(axis=0) > 0, X.std(axis=0), 1), {}
        for seed in range(N_MASKS):
            holed = with_holes(X, seed)
            start = time.perf_counter()
            guesses = {"RBMImputer": bc.RBMImputer(random_state=seed).fit_transform(holed)}
            seconds = time.perf_counter() - start
            guesses["KNNImputer"] = KNNImputer().fit_transform(holed)
            guesses["scaled KNNImputer"] = deviations * KNNImputer().fit_transform(
                holed / deviations
            )
            guesses["IterativeImputer"] = IterativeImputer().fit_transform(holed)
            for imputer, guess in guesses.items():
                squares = [((guess - X) / unit)[np.isnan(holed)] ** 2 for unit in (deviations, 1)]
                errors.setdefault(imputer, []).append(np.sqrt(np.mean(squares, axis=1)))
        for imputer, own in errors.items():
            scaled, raw = np.mean(own, axis=0)
            wins = np.sum(np.array(errors["RBMImputer"]) < own, axis=0)
            yield f"{name}, {imputer}: {scaled:.3f} and {raw:.2f}; ours is lower on {wins} masks"
        yield f"{name}: the last RBMImputer took {seconds:.1f} s"


def classification():
    """Five-fold accuracy, with the same share of holes in the training and the test rows."""
    folds = StratifiedKFold(shuffle=True, random_state=0)
    models = bc.RBMClassifier(visible="mixed", random_state=0), HistGradientBoostingClassifier()
    for name, loader in TABLES.items():
        X, y = loader(return_X_y=True)
        for model in models:
            accuracy = cross_val_score(model, with_holes(X, 0), y, cv=folds).mean()
            yield f"{name}, {type(model).__name__}: {accuracy:.1%}"


def few_labels():
    """Test accuracy, over random draws of the rows that keep their labels."""
    for name in ("pixels", "default codes", "text"):
        (X, y, X_test, y_test), scores = load(name), {}
        for seed in range(N_DRAWS):
            has_label = np.random.default_rng(seed).permutation(len(y)) < N_LABELS
            start = time.perf_counter()
            ours = bc.RBMClassifier(unlabeled=-1, random_state=seed)
            models = {"with the other rows": ours.fit(X, np.where(has_label, y.astype(int), -1))}
            seconds = time.perf_counter() - start
            alone = bc.RBMClassifier(random_state=seed), LogisticRegression(max_iter=1000)
            models |= {
                f"{type(x).__name__} alone": x.fit(X[has_label], y[has_label]) for x in alone
            }
            for title, model in models.items():
                scores.setdefault(title, []).append(100 * model.score(X_test, y_test))
        for title, own in scores.items():
            yield f"{name}, {title}: {np.mean(own):.1f} ({min(own):.1f} to {max(own):.1f})"
        yield f"{name}: the last fit with the other rows took {seconds:.0f} s"


if __name__ == "__main__":
    run_by_name(__doc__, imputation, classification, few_labels)
