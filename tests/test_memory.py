"""What a call costs in memory, and the guard that refuses what cannot fit."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import boltzcore as bc
import every_model as every
from boltzcore import _memory
from memory_use import needs_linux, numbers_printed


@needs_linux
def test_the_guard_counts_a_fit_within_a_factor_of_one_and_a_half():
    ratios = numbers_printed("""
        from boltzcore._models import dbn_fit
        from boltzcore._training import footprint

        counted = []
        footprint.check_memory = dbn_fit.check_memory = lambda n_bytes, _: counted.append(n_bytes)
        bc.BernoulliRBM(2, n_iter=1).fit(np.eye(3))
        for model, n_columns in [
            (bc.BernoulliRBM(8), 1_000_000),
            (bc.GaussianRBM(16), 20_000),
            (bc.GaussianRBM(16, n_chains=10), 50_000),
            (bc.RBMClassifier(64, momentum=0.5, early_stopping=True), 100_000),
            (bc.DBNClassifier((64, 8), fine_tune=True, n_fine_tune_iter=1), 200_000),
        ]:
            places = np.arange(4000) % 200, rng.integers(n_columns, size=4000)
            X = sp.csr_array((np.ones(4000, bool), places), shape=(200, n_columns))
            counted.clear()
            used = added_bytes(lambda: model.set_params(n_iter=2).fit(X, np.arange(200) % 2))
            print(used / max(counted))
        for density in 0.4, 0.5, 0.6:  # sparse batches, either kind, and dense ones
            X = rng.random((200, 50_000)) < density
            for n_threads in 1, 2:
                counted.clear()
                model = bc.BernoulliRBM(8, n_iter=2, n_threads=n_threads, random_state=0)
                print(added_bytes(lambda: model.fit(X)) / max(counted))
    """)
    assert len(ratios) == 11 and all(1 / 1.5 < ratio < 1.5 for ratio in ratios), ratios


@pytest.fixture
def system_root(tmp_path, monkeypatch):
    monkeypatch.setattr(_memory, "SYSTEM_ROOT", tmp_path)
    _memory.memory_limit.cache_clear()
    yield tmp_path
    _memory.memory_limit.cache_clear()


@pytest.mark.parametrize(
    ("listing", "limits"),
    [
        ("0::/", {"memory.max": 10**8}),
        ("0::/jobs/7", {"jobs/memory.max": 10**8, "jobs/7/memory.max": "max"}),
        ("3:cpu:/\n2:memory:/docker/abc", {"memory/memory.limit_in_bytes": 10**8}),
        (
            "2:memory:/job",
            {"memory/job/memory.limit_in_bytes": 10**8, "memory/memory.limit_in_bytes": 2**63},
        ),
    ],
)
def test_the_guard_heeds_a_containers_limit(listing, limits, system_root):
    files = {"proc/self/cgroup": listing} | {f"sys/fs/cgroup/{k}": x for k, x in limits.items()}
    for name, text in files.items():
        (system_root / name).parent.mkdir(parents=True, exist_ok=True)
        (system_root / name).write_text(f"{text}\n")
    with pytest.raises(MemoryError, match=r"n_components=8.* needs 0\.[2-4] GB.* may use 0.1 GB"):
        bc.BernoulliRBM(8).fit(sp.csr_array((10, 10**6)))
    assert bc.BernoulliRBM(8, n_iter=1).fit(every.X).n_iter_ == 1


def test_without_control_groups_the_limit_is_the_machines(system_root):
    assert 10**8 < _memory.memory_limit() < 2**60


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda m: m.log_partition("ais", n_runs=10**9), "n_runs=1000000000"),
        (lambda m: m.log_partition("reverse_ais", X=every.X, n_runs=2 * 10**8), "n_runs=200000000"),
        (lambda m: m.sample(10**9), "n_samples=1000000000"),
        (lambda _: every.fitted("dbn").sample(10**9), "n_samples=1000000000"),
        (lambda _: every.fitted("boltzmann").sample(10**9), "n_samples=1000000000"),
        (lambda _: every.fitted("ising").anneal(10**9), "n_reads=1000000000"),
        (lambda _: every.fitted("ising").thermal_averages(1, n_chains=10**9), "n_chains=10000"),
        (lambda m: m.set_params(n_chains=10**9).partial_fit(every.X), "n_chains=1000000000"),
    ],
)
def test_a_refusal_names_the_argument(call, argument, monkeypatch):
    monkeypatch.setattr(_memory, "memory_limit", lambda: 16 * 10**9)
    with pytest.raises(MemoryError, match=f"{argument}.* needs .* GB"):
        call(every.fitted("bernoulli"))


@needs_linux
def test_predictions_are_made_in_slices():
    all_probabilities = 8 * 10_000 * 1000
    *labels, probabilities = numbers_printed("""
        X, y = rng.random((10_000, 9)) < 0.5, np.arange(10_000) % 1000
        flat = bc.RBMClassifier(2, n_iter=0).fit(X, y)
        deep = bc.DBNClassifier((4, 2), n_iter=0).fit(X, y)
        print(added_bytes(lambda: flat.predict(X)), added_bytes(lambda: flat.score(X, y)))
        print(added_bytes(lambda: deep.predict(X)))
        flat.set_params(prediction="mean_field")
        print(added_bytes(lambda: flat.predict(X)), added_bytes(lambda: flat.predict_proba(X)))
    """)
    assert max(labels) < all_probabilities / 3
    assert all_probabilities <= probabilities < 1.4 * all_probabilities


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_slices_give_the_probabilities_of_their_own_rows(container):
    X = np.random.default_rng(0).random((2000, 9)) < 0.5
    model = bc.RBMClassifier(2, n_iter=1).fit(X, np.arange(2000) % 1000)
    probabilities = model.predict_proba(container(X))
    np.testing.assert_allclose(probabilities[::-97], model.predict_proba(X[::-97]), rtol=1e-5)
    assert np.array_equal(model.predict(container(X)), probabilities.argmax(axis=1))


@needs_linux
def test_the_memories_copy_no_weights():
    shares = numbers_printed("""
        rows = sp.csr_array(rng.random((2, 20_000)) < 0.001)
        memory = bc.WillshawMemory().fit(rows[[0]])
        memory.bits_ |= np.uint64(0)  # touches every page
        print(added_bytes(lambda: memory.partial_fit(rows[[1]])) / memory.bits_.nbytes)
        patterns = rng.choice([-1, 1], (5, 2500))
        network = bc.HopfieldNetwork().fit(patterns)
        for options in {}, {"temperature": 0.5, "n_sweeps": 2}:
            used = added_bytes(lambda: network.recall(patterns[0], **options))
            print(used / network.weights_.nbytes)
    """)
    assert len(shares) == 3 and max(shares) < 0.2  # a float32 copy would be 0.5


@needs_linux
def test_the_core_copies_no_memory_map(tmp_path):
    """Under a limit on private memory, which a map of a file does not count towards."""
    refusals = numbers_printed(f"""
        import every_model as every

        def mapped(array, name):
            np.save("{tmp_path}/" + name, array)
            return np.load("{tmp_path}/" + name, mmap_mode="r")

        dense = np.tile(every.X.astype(np.uint8), (400, 100))
        X = sp.csr_array(dense)
        parts = (mapped(getattr(X, name), name + ".npy") for name in ("data", "indices", "indptr"))
        inputs = mapped(dense, "dense.npy"), sp.csr_array(tuple(parts))
        del dense, X
        y = np.arange(12_000) % 2
        models = [
            bc.BernoulliRBM(2),
            bc.GaussianRBM(2, batch_size=20),
            bc.SoftmaxRBM(2, group_sizes=4, n_chains=2),
            bc.RBMClassifier(2, early_stopping=True, validation_fraction=0.01),
        ]
        for model in models:  # starts the threads, whose stacks count
            model.set_params(n_iter=1, n_sweeps=1, n_threads=2).fit(inputs[1][:200], y[:200])
        resource.setrlimit(resource.RLIMIT_DATA, (status("VmData") + 16 * 2**20, -1))

        def is_refused(function):
            try:
                function()
            except MemoryError:
                return 1
            return 0

        for X in inputs:
            print(is_refused(X.copy))
            for model in models:
                print(is_refused(lambda: model.fit(X, y).transform(X)))
    """)
    assert refusals == [1, 0, 0, 0, 0] * 2


def test_a_call_on_one_wide_row_costs_what_the_manual_says():
    """A few numbers for each column, and nothing the size of the weights."""
    X = sp.csr_array(np.random.default_rng(0).random((20, 50_000)) < 0.001)
    model = bc.BernoulliRBM(256, n_iter=1).fit(X)
    for call in (lambda: model.partial_fit(X[[0]]), lambda: model.gibbs(X[[0]], sampler="thinned")):
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 200 * X.shape[1] < model.components_.nbytes / 5
    manual = (Path(__file__).parents[1] / "docs/large-data.md").read_text()
    section = manual.partition("## What does not follow the non-zeros")[2].partition("\n## ")[0]
    assert "`partial_fit`" in section and '`gibbs(..., sampler="thinned")`' in section
