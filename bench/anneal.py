"""Simulated annealing beside dwave-samplers and OpenJij."""

import argparse
import os
from functools import partial
from importlib import import_module
from pathlib import Path

import dimod
import numpy as np
import scipy.sparse as sp

import boltzcore as bc
from bench._harness import Task, compare, table

SAMPLERS = {
    "boltzcore": ("boltzcore.integrations.dimod", "SimulatedAnnealingSampler"),
    "dwave-samplers": ("dwave.samplers", "SimulatedAnnealingSampler"),
    "OpenJij": ("openjij", "SASampler"),
}
WORKLOAD = ["G1", "G22", "G55", "G81", "real", "sparse"]
RANDOM_GRAPHS = {"real": (2000, 20_000), "sparse": (3000, 12_000)}  # spins and couplings
N_SWEEPS = 1000


def load_model(graph):
    """A Gset graph; "real" or "sparse", with normal couplings; or "dense", all pairs of 500."""
    if graph == "dense":
        return bc.IsingModel.spin_glass(500, random_state=0)
    if graph in RANDOM_GRAPHS:
        rng, (n, n_couplings) = np.random.default_rng(0), RANDOM_GRAPHS[graph]
        density = 2 * n_couplings / n**2
        upper = sp.triu(sp.random(n, n, density, random_state=rng, data_rvs=rng.standard_normal), 1)
        return bc.IsingModel(upper + upper.T)
    return bc.datasets.read_gset(Path(os.environ["BOLTZCORE_DATA"]) / "gset" / graph)


def side(name, graph, n_reads):
    module, sampler = SAMPLERS[name]
    sampler = getattr(import_module(module), sampler)()
    model = load_model(graph)
    upper = sp.triu(model.couplings)
    bqm = dimod.BQM.from_numpy_vectors(-model.field, (*upper.coords, -upper.data), 0, "SPIN")
    results = []

    def run():
        results.append(sampler.sample(bqm, num_reads=n_reads, num_sweeps=N_SWEEPS))

    def mean_energy(_):
        energies = np.concatenate([bqm.energies(samples) for samples in results])
        return f"{energies.mean():.1f} ± {energies.std() / np.sqrt(max(1, len(energies) - 1)):.1f}"

    return Task(run, mean_energy)


def speed(arguments):
    rows = []
    for graph in arguments.graphs or WORKLOAD:
        sides = {name: partial(side, name, graph, arguments.reads) for name in arguments.samplers}
        timings = compare(sides, repeats=arguments.repeats, n_threads=arguments.threads)
        n_updates = load_model(graph).n_spins * arguments.reads * N_SWEEPS
        peer = timings.get("dwave-samplers")
        for name, (seconds, energy) in timings.items():
            ratio = f"{peer.seconds / seconds:.1f}" if peer else ""
            rows.append(
                (graph, name, f"{seconds:.3f}", f"{n_updates / seconds / 1e6:,.0f}", ratio, energy)
            )
    print(
        table(
            ("Graph", "Sampler", "Seconds", "Million updates a second", "Ratio", "Mean energy"),
            rows,
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=[*WORKLOAD, "dense"])
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=SAMPLERS)
    parser.add_argument("--reads", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--threads", type=int, help="default: all usable cores")
    arguments = parser.parse_args()
    if "BOLTZCORE_DATA" not in os.environ:
        parser.error("set BOLTZCORE_DATA to a folder that holds gset/G1, gset/G22 and so on")
    speed(arguments)


if __name__ == "__main__":
    main()
