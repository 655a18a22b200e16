"""Ground states: against the best known, and beside dwave-samplers at equal CPU time."""

import os
import time
from pathlib import Path

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

import boltzcore as bc
from bench import _qubos
from bench._harness import run_by_name
from boltzcore.integrations.dimod import GroundStateSampler

BEST_CUTS = {
    "qubo/t2g20_5555": 24_838_942,
    "qubo/ising2.5-300_5555": 8_579_363,
    "gset/G1": 11_624,
    "gset/G11": 564,
    "gset/G14": 3064,
    "gset/G22": 13_359,
    "gset/G55": 10_299,
    "gset/G70": 9595,
    "gset/G81": 14_060,
}
N_RUNS, N_INSTANCES = 3, 8


def known():
    """Ten seconds a run, on all cores."""
    data = Path(os.environ["BOLTZCORE_DATA"])

    def lowest(model):
        return np.array([model.minimize(10, random_state=k).states[0] for k in range(N_RUNS)])

    model = bc.datasets.read_qubo(data / "qubo/bqp250-1.sparse")
    yield f"bqp250-1, optimum -45607: {model.objective(lowest(model))}"
    for name, best in BEST_CUTS.items():
        model = bc.datasets.read_gset(data / name)
        cuts = -model.couplings.sum() / 4 - model.energy(lowest(model)) / 2
        yield f"{name}, best known {best}: {cuts}, at worst {1 - cuts.min() / best:.3%} below"


def ground_state(bqm, seed):
    return GroundStateSampler().sample(bqm, time_limit=1, n_threads=1, seed=seed)


def tabu(bqm, seed):
    return TabuSampler().sample(bqm, timeout=1000, seed=seed)


def tabu_reads(bqm, seed):
    """On its default of 20 ms a read."""
    return repeated(lambda k: TabuSampler().sample(bqm, seed=1000 * seed + k))


def annealer(bqm, seed):
    """On its default of 1,000 sweeps a read."""
    end = time.perf_counter() + 1
    return SimulatedAnnealingSampler().sample(
        bqm, num_reads=3000, seed=seed, interrupt_function=lambda: time.perf_counter() > end
    )


def repeated(read):
    end, reads = time.perf_counter() + 1, []
    while time.perf_counter() < end:
        reads.append(read(len(reads)))
    return dimod.concatenate(reads)


def peers():
    """One second on one core, for each of several instances. Each side's lowest energy counts."""
    for write in _qubos.tour, _qubos.colouring, _qubos.knapsack, _qubos.partitioning:
        samplers = ground_state, tabu, tabu_reads, annealer
        scores, seconds = np.zeros((2, len(samplers), N_INSTANCES))
        for seed in range(N_INSTANCES):
            qubo = write(seed)
            bqm = dimod.BQM(qubo.matrix, "BINARY")
            for k, sampler in enumerate(samplers):
                began = time.process_time()
                best = sampler(bqm, seed).first.sample
                seconds[k, seed] = time.process_time() - began
                scores[k, seed] = qubo.score(np.array([best[i] for i in range(len(best))], int))
        for k, sampler in enumerate(samplers):
            yield (
                f"{write.__name__}, {sampler.__name__}: mean {scores[k].mean():.3f} in "
                f"{seconds[k].mean():.2f} CPU seconds, better than boltzcore on "
                f"{np.sum(scores[k] < scores[0] - 1e-9)} of {N_INSTANCES}: {scores[k].round(3)}"
            )


if __name__ == "__main__":
    run_by_name(__doc__, known, peers)
