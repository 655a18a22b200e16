"""What the models score on their defaults, on public test sets."""

import numpy as np
from sklearn import neural_network
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import boltzcore as bc
from bench._harness import run_by_name
from bench._workloads import data_home, load, load_density, mnist_images
from bench.training import parameters


def estimate(log_z):
    return f"{log_z.value:.2f} ± {log_z.stderr:.2f}"


def both_directions(rbm, X, X_test):
    for method in ("ais", "reverse_ais"):
        log_z = rbm.log_partition(method, X=X)
        likelihood = rbm.log_likelihood(X_test, log_z).mean()
        yield f"{method}: log Z {estimate(log_z)}, log-likelihood {likelihood:.2f}"


def small_mnist():
    pixels = load("pixels")
    for name, data in {"original": pixels, "flipped": pixels.map(lambda X: 1 - X)}.items():
        rbm = bc.BernoulliRBM(16, n_iter=50, random_state=0).fit(data.X)
        yield f"{name}: log-likelihood {rbm.log_likelihood(data.X_test).mean():.2f}"
        exact, annealed = rbm.log_partition("exact"), rbm.log_partition("ais")
        yield f"{name}: log Z {exact.value:.2f}, by AIS {estimate(annealed)}"


def large_mnist():
    X, _, X_test, _ = load("pixels")
    for algorithm in ("pcd", "pt"):
        rbm = bc.BernoulliRBM(500, algorithm=algorithm, n_iter=10, random_state=0).fit(X)
        yield from (f"{algorithm}, {line}" for line in both_directions(rbm, X, X_test))


def recipe():
    train, test = (load_density("binarized-mnist", part) for part in ("train", "test"))
    settings = {"learning_rate": (0.2, 0.0005), "weight_decay": 1e-4, "precondition": False}
    rbm = bc.BernoulliRBM(500, n_iter=100, n_sweeps=8, random_state=0, **settings).fit(train)
    yield "fitted"
    yield from both_directions(rbm, train, test)


def density():
    for name in ("nltcs", "mushrooms", "dna"):
        train, test = (load_density(name, part) for part in ("train", "test"))
        rbm = bc.BernoulliRBM(16, random_state=0).fit(train)
        peer = neural_network.BernoulliRBM(16, random_state=0).fit(train)
        theirs = bc.BernoulliRBM.from_parameters(*parameters(peer))
        ours, theirs = (model.log_likelihood(test).mean() for model in (rbm, theirs))
        yield f"{name}: log-likelihood {ours:.2f}; scikit-learn's {theirs:.2f}"


def accuracies(name, *models):
    X, y, X_test, y_test = load(name)
    for model in models:
        yield f"{model}: {model.fit(X, y).score(X_test, y_test):.2%}"


def pipeline():
    X, y, X_test, y_test = mnist_images()
    for seed in range(3):
        steps = bc.WhatWhereEncoder(random_state=seed), bc.RBMClassifier(random_state=seed)
        yield f"seed {seed}: {make_pipeline(*steps).fit(X, y).score(X_test, y_test):.2%}"


def text():
    return accuracies("text", bc.RBMClassifier(256, random_state=0), LogisticRegression())


def fine_tuning():
    X, y, X_test, y_test = load("default codes")
    model, scores = bc.DBNClassifier(fine_tune=True, random_state=0), []

    def score_before_fine_tuning(model, epoch):
        if len(model.layers_[-1].history_.get("seconds", [])) > len(scores):
            scores.append(model.score(X_test, y_test))

    model.fit(X, y, callback=score_before_fine_tuning)
    yield f"DBNClassifier: {scores[-1]:.2%} greedy, {model.score(X_test, y_test):.2%} fine-tuned"


def ratings():
    X, y = bc.datasets.load_movielens(data_home() / "ml-latest-small")
    is_test = np.arange(len(y)) % 10 == 9
    for axis in ("item", "user"):
        model = bc.RBMRecommender(axis=axis, random_state=0).fit(X[~is_test], y[~is_test])
        error = root_mean_squared_error(y[is_test], model.predict(X[is_test]))
        yield f"by {axis}: RMSE {error:.4f}"
    biases = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge(alpha=3))
    guesses = biases.fit(X[~is_test], y[~is_test]).predict(X[is_test])
    yield f"user and item biases: RMSE {root_mean_squared_error(y[is_test], guesses):.4f}"


def samplers():
    for name, n_hidden in [("sparse 2", 500), ("text", 256)]:
        X, _, X_test, _ = load(name).first(30_000, 300)
        for sampler, n_iter in [("gibbs", 3), ("thinned", 3), ("thinned", 5)]:
            rbm = bc.BernoulliRBM(
                n_hidden, sampler=sampler, n_iter=n_iter, n_sweeps=1, random_state=0
            ).fit(X)
            seconds = rbm.history_["seconds"].sum()
            yield f"{name}, {sampler}, {n_iter} epochs in {seconds:.1f} s: {rbm.score(X_test):.1f}"


def imputation():
    X, _, X_test, _ = load("raw")
    hidden = np.random.default_rng(0).random(X_test.shape) < 0.3
    guesses = bc.GaussianRBM(random_state=0).fit(X).impute(X_test, hidden), X.mean(axis=0)
    ours, means = (np.mean((guess - X_test)[hidden] ** 2) for guess in guesses)
    yield f"GaussianRBM: {ours / means:.3f} of the squared error of the column means"


if __name__ == "__main__":
    likelihoods = density, small_mnist, large_mnist, recipe
    run_by_name(__doc__, *likelihoods, pipeline, text, fine_tuning, ratings, imputation, samplers)
