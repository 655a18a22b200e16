"""Whether the samples of default models resemble their data."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine

import boltzcore as bc
from bench._harness import run_by_name
from bench._workloads import load


def digits():
    X, y, _, _ = load("pixels")
    reader = bc.RBMClassifier(200, objective="discriminative", random_state=0).fit(X, y)
    for model in bc.BernoulliRBM(), bc.RBMClassifier(objective="generative"):
        samples = model.set_params(random_state=0).fit(X, y).sample(1000)
        shares = np.bincount(reader.predict(samples), minlength=10) / 10
        yield f"{model}: each digit's percentage {shares}"


def posts():
    X = load("text").X
    rbm, starts = bc.BernoulliRBM(random_state=0).fit(X), X[:: X.shape[0] // 200]
    before, after = (rows.sum() / rows.shape[0] for rows in (starts, rbm.gibbs(starts, 300)))
    yield f"{before:.0f} words a post, and {after:.0f} after 300 sweeps"


def tables():
    for loader in load_breast_cancer, load_wine:
        X = loader().data
        pairs = np.triu_indices(X.shape[1], 1)
        for seed in range(3):
            samples = bc.GaussianRBM(random_state=seed).fit(X).sample(5000)
            means = np.abs(samples.mean(axis=0) - X.mean(axis=0)) / X.std(axis=0)
            correlations = np.abs(np.corrcoef(samples.T) - np.corrcoef(X.T))[pairs]
            yield (
                f"{loader.__name__}: means within {means.max():.3f} deviations, correlations "
                f"within {correlations.mean():.3f} on average"
            )


if __name__ == "__main__":
    run_by_name(__doc__, digits, posts, tables)
