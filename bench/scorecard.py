"""Whether a default BernoulliRBM matches each of ten public data sets."""

import argparse
import time
import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

import boltzcore as bc
from bench._harness import table
from bench._workloads import load_density

LIKELIHOODS = {  # the least that passes on the test rows
    "nltcs": -6.05,
    "plants": -13.4,
    "mushrooms": -16,
    "dna": -94,
    "nips": -276,
    "bbc": -247,
    "ad-small": -45,
    "zebrafish": -6.5,
    "genome": -415,
    "binarized-mnist": -95,
}
HEADER = (
    "Set",
    "Seed",
    "Fit, s",
    "Likelihood",
    "Gap",
    "Activity",
    "r",
    "Clusters",
    "Nearest",
    "Short",
)


def resemblance(rows, train, clusters):
    """The correlation of covariances, the gap between cluster shares and the bits from a row."""
    columns = np.argsort(-train.var(axis=0))[:800]
    pairs = np.triu_indices(len(columns), 1)
    covariances = [np.cov(X[:, columns].T)[pairs] for X in (rows, train)]
    ours, theirs = (np.bincount(clusters.predict(X), minlength=6) / len(X) for X in (rows, train))
    distances = pairwise_distances_argmin_min(rows[:300], train)[1]
    return np.corrcoef(covariances)[0, 1], np.abs(ours - theirs).sum() / 2, np.mean(distances**2)


def line(name, part, seed):
    train, held_out = load_density(name, "train"), load_density(name, part)
    start = time.perf_counter()
    model = bc.BernoulliRBM(random_state=seed).fit(train)
    seconds = time.perf_counter() - start
    samples = model.sample(min(1000, len(held_out)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "log Z is doubtful")  # the gap is the test of that
        low, high = sorted(
            model.log_partition(method, X=train, n_runs=32, n_temperatures=10_000).value
            for method in ("ais", "reverse_ais")
        )
    high = max(high, -model.free_energy(train).min())  # one row alone bounds log Z
    likelihood = model.log_likelihood(held_out, high).mean()
    activity = samples.mean() / train.mean()
    clusters = KMeans(6, n_init=2, random_state=0).fit(train[:5000])
    real_rows = np.random.default_rng(0).permutation(held_out)[:1000]
    ours, real = (resemblance(rows, train, clusters) for rows in (samples, real_rows))
    passes = {
        "likelihood": part == "valid" or likelihood >= LIKELIHOODS[name],
        "gap": high - low <= 3,
        "activity": 0.8 <= activity <= 1.25,
        "r": ours[0] >= real[0] - 0.2,
        "clusters": ours[1] <= real[1] + 0.1,
        "nearest": ours[2] >= 0.8 * real[2] - 0.1,
    }
    figures = f"{seconds:.0f}", f"{likelihood:.2f}", f"{high - low:.1f}", f"{activity:.2f}"
    pairs = (f"{a:.2f} ({b:.2f})" for a, b in zip(ours, real, strict=True))
    return name, str(seed), *figures, *pairs, ", ".join(x for x in passes if not passes[x])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=LIKELIHOODS, help=", ".join(LIKELIHOODS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--valid", action="store_true", help="score the validation rows, to tune")
    given = parser.parse_args()
    part = "valid" if given.valid else "test"
    print(table(HEADER, [line(name, part, seed) for name in given.sets for seed in given.seeds]))


if __name__ == "__main__":
    main()
