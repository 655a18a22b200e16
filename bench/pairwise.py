"""The Potts model and the Boltzmann machine at real sizes: python -m bench.pairwise [NAME ...]"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

import boltzcore as bc
from bench._harness import Task, compare, run_by_name
from bench._workloads import data_home, load_density, load_family

ALGORITHMS = "pcd", "pseudo_likelihood"


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def connected_frequencies(codes, weights=None):
    """Of the states of two different sites."""
    covariances = np.cov(np.eye(21, dtype="f")[codes].reshape(len(codes), -1).T, aweights=weights)
    sites = np.arange(len(covariances)) // 21
    return covariances[sites[:, None] < sites]


def precision(scores, is_contact, n):
    i, j = np.triu_indices(len(scores), 5)
    return is_contact[i, j][np.argsort(-scores[i, j])[:n]].mean()


def distance_to_nearest(rows, others):
    others = others.astype(np.int8)
    return np.array([(row != others).sum(axis=1).min() for row in rows.astype(np.int8)])


def protein():
    """The Kunitz family, of which a tenth is held out."""
    codes = load_family()
    i, j, angstroms = np.loadtxt(data_home() / "protein" / "PF00014.distances.txt").T
    is_contact = np.zeros((53, 53), bool)
    is_contact[i.astype(int) - 1, j.astype(int) - 1] = angstroms < 8
    is_contact |= is_contact.T
    is_held = np.random.default_rng(0).random(len(codes)) < 0.1
    train, held = codes[~is_held], codes[is_held]
    weights, held_weights = bc.datasets.sequence_weights(train), bc.datasets.sequence_weights(codes)
    held_weights, wanted = held_weights[is_held], connected_frequencies(train, weights)
    own = distance_to_nearest(held, train)
    yield (
        f"held-out rows are {own.mean():.1f} sites from the nearest training row, or "
        f"{np.average(own, weights=held_weights):.1f} by their weights"
    )
    for algorithm in ALGORITHMS:
        for seed in range(3):
            model = bc.PottsModel(algorithm=algorithm, random_state=seed)
            _, seconds = timed(model.fit, train, sample_weight=weights)
            samples = model.sample(10_000)
            r = np.corrcoef(connected_frequencies(samples), wanted)[0, 1]
            yield (
                f"{algorithm}, seed {seed}: fit {seconds:.1f} s, "
                f"precision {precision(model.contact_scores(), is_contact, 53):.3f}, r {r:.3f}, "
                f"nearest {distance_to_nearest(samples[:2000], train).mean():.1f}, "
                f"held-out likelihood {model.score(held, sample_weight=held_weights):.1f}"
            )


N_CHAINS, N_SWEEPS = 10_000, 10  # those of a default step of adabmDCA


def family_model():
    codes = load_family()
    model = bc.PottsModel(algorithm="pseudo_likelihood", random_state=0)
    return model.fit(codes, sample_weight=bc.datasets.sequence_weights(codes)), codes[:N_CHAINS]


def our_sweeps():
    model, codes = family_model()
    graph = model._graph()  # each side holds the model in its own form

    def run():
        chains = graph.sites.states(codes)
        graph.sweep(chains, np.ones(N_SWEEPS), seed=0)
        return chains.codes()

    return Task(run)


def adabmdca_sweeps(method):
    import torch
    from adabmDCA.sampling import prepare_sampler

    model, codes = family_model()
    arrays = {"bias": model.fields_, "coupling_matrix": model.couplings_}
    parameters = {name: torch.from_numpy(array) for name, array in arrays.items()}
    chains = torch.from_numpy(np.eye(21, dtype="f")[codes])
    sampler = prepare_sampler(method, torch.device("cpu"))
    sampler(chains, parameters, 1)  # compiles it
    return Task(lambda: sampler(chains, parameters, N_SWEEPS))


def updates():
    """Site updates of the same model, from the same rows."""
    peers = {f"adabmDCA, {x}": partial(adabmdca_sweeps, x) for x in ("metropolis", "gibbs")}
    timings = compare({"boltzcore": our_sweeps} | peers, n_threads=2)
    for name, (seconds, _) in timings.items():
        rate, ratio = N_CHAINS * N_SWEEPS * 53 / seconds, seconds / timings["boltzcore"].seconds
        yield f"{name}: {rate / 1e6:.2f} million a second, {ratio:.1f} times as long"


def regress_each_spin(spins):
    couplings = np.zeros((spins.shape[1],) * 2)
    for i, others in enumerate(~np.eye(len(couplings), dtype=bool)):
        couplings[i, others] = LogisticRegression().fit(spins[:, others], spins[:, i]).coef_[0] / 2
    return (couplings + couplings.T) / 2


def fit_machine(spins):
    return bc.BoltzmannMachine(algorithm="pseudo_likelihood", random_state=0).fit(spins).weights_


def recovery(infer, n_samples, temperature):
    upper = np.triu(np.random.default_rng(0).normal(0, 50**-0.5, (50, 50)), 1)
    couplings = (upper + upper.T) / temperature
    spins = bc.IsingModel(couplings).sample(n_samples, temperature=1.0, random_state=0)
    infer(spins)
    return Task(
        partial(infer, spins), lambda x: np.linalg.norm(x - couplings) / np.linalg.norm(couplings)
    )


def glass():
    """The couplings of 50 spins, from their samples. Regressions are faster on one thread."""
    for size in (5000, 1.0), (20_000, 1.0), (20_000, 0.6):
        sides = {x.__name__: partial(recovery, x, *size) for x in (fit_machine, regress_each_spin)}
        ours, theirs = compare(sides, n_threads=1).values()
        yield (
            f"{size[0]} rows at T = {size[1]}: error {ours.quality:.4f} in {ours.seconds:.3f} s; "
            f"regressions {theirs.quality:.4f} in {theirs.seconds:.3f} s, "
            f"{theirs.seconds / ours.seconds:.1f} times as long"
        )


def neurons():
    """Means and covariances against the training rows', in sets of the size of the test rows."""
    train, test = (load_density("zebrafish", part) for part in ("train", "test"))
    pairs, bins = np.triu_indices(train.shape[1], 1), [0, 1, 2, 4, 8, 16, 32, 122]

    def moments(rows):
        return rows.mean(axis=0), np.cov(rows.T)[pairs]

    def figures(rows):
        sets = rows[: len(rows) // len(test) * len(test)].reshape(-1, *test.shape)
        r = [[np.corrcoef(*x)[0, 1] for x in zip(moments(s), wanted, strict=True)] for s in sets]
        shares = np.histogram(rows.sum(axis=1), bins)[0] / len(rows) * 100
        return (
            f"r of means and covariances {np.mean(r, axis=0).round(3)}, activity "
            f"{rows.sum(axis=1).mean():.2f}, mean covariance "
            f"{moments(rows)[1].mean() / wanted[1].mean():.2f} of the training rows', "
            f"% with {bins[:-1]} active units or more {shares.round(2).tolist()}"
        )

    wanted = moments(train)
    yield f"test rows: {figures(test)}"
    yield f"validation rows: {figures(load_density('zebrafish', 'valid'))}"
    for kind in bc.BoltzmannMachine, bc.BernoulliRBM:
        for seed in range(3):
            model, seconds = timed(kind(random_state=seed).fit, train)
            yield (
                f"{kind.__name__}, seed {seed}: fit {seconds:.1f} s, likelihood "
                f"{model.log_likelihood(test).mean():.3f}, {figures(model.sample(10 * len(test)))}"
            )


def thousand():
    """1,000 units that fire in 100 assemblies, 2% at a time, in 50,000 sparse rows."""
    rng = np.random.default_rng(0)
    chances = np.where(rng.random((52_000, 100), "f") < 0.02, 0.4, 0.012).astype("f")
    rows = sp.csr_array(rng.random((52_000, 1000), "f") < chances.repeat(10, axis=1))
    for algorithm in "gibbs", "pseudo_likelihood":
        model = bc.BoltzmannMachine(algorithm=algorithm, random_state=0)
        _, seconds = timed(model.fit, rows[2000:])
        score, scoring = timed(model.score, rows[:2000])
        problems = model.diagnose(rows[:2000]).problems
        yield f"{algorithm}: fit {seconds:.0f} s, score {score:.2f} in {scoring:.0f} s, {problems}"


def synthetic_family(n_sequences, n_sites, rng):
    """Each site of the second half follows one of the first. Half of the rows are near copies."""
    n, half = n_sequences // 2, n_sites // 2
    profiles = rng.dirichlet(np.full(21, 0.4), n_sites)
    codes = np.transpose([rng.choice(21, n, p=p).astype(np.int8) for p in profiles])
    is_contact = np.zeros((n_sites, n_sites), bool)
    for site in range(half):
        follows = rng.random(n) < 0.3
        codes[follows, half + site] = rng.permutation(21)[codes[follows, site]]
        is_contact[site, half + site] = True
    parents, others = (codes[rng.integers(n, size=n)] for _ in range(2))
    return np.vstack(
        [codes, np.where(rng.random(codes.shape, "f") < 0.1, others, parents)]
    ), is_contact


def fit_large_family():
    codes, is_contact = synthetic_family(50_000, 300, np.random.default_rng(0))
    weights, weighing = timed(bc.datasets.sequence_weights, codes)
    model = bc.PottsModel(algorithm="pseudo_likelihood", random_state=0)
    _, fitting = timed(model.fit, codes, sample_weight=weights)
    return (
        f"weights {weighing:.1f} s, fit {fitting:.0f} s, precision "
        f"{precision(model.contact_scores(), is_contact, 150):.3f}, peak memory "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB"
    )


def large():
    """300 sites and 50,000 sequences, in a process of their own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield pool.submit(fit_large_family).result()


if __name__ == "__main__":
    run_by_name(__doc__, protein, updates, glass, neurons, thousand, large)
