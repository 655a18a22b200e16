"""Equilibrium on the defaults, against exact values: how near, how soon, and how honest."""

import time
import warnings

import numpy as np
from scipy import stats
from tests import spin_oracle as oracle

import boltzcore as bc
from bench._harness import run_by_name

CRITICAL = 2 / np.log(1 + np.sqrt(2))
N_SEEDS = 200


def timed(call, *arguments, **options):
    """The result, and words for its time and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        began = time.perf_counter()
        result = call(*arguments, **options)
    return result, f"{time.perf_counter() - began:.2f} s" + ", with a warning" * bool(caught)


def averages():
    cases = {
        "32 x 32 antiferromagnet": (bc.IsingModel.lattice((32, 32), -1), 1.0),
        "64 x 64 ferromagnet": (bc.IsingModel.lattice((64, 64)), 1.5),
        "the same, critical": (bc.IsingModel.lattice((64, 64)), CRITICAL),
    }
    for side in 8, 16:
        glass = bc.IsingModel.spin_glass((side,) * 3, distribution="binary", random_state=0)
        cases[f"glass of side {side}"] = glass, 0.7
    names = "energy", "magnetization", "heat_capacity", "susceptibility", "binder_cumulant"
    for case, (model, temperature) in cases.items():
        result, cost = timed(model.simulate, temperature, random_state=0)
        found = ("{} {:.4f} ± {:.4f}".format(x, *np.ravel(getattr(result, x))) for x in names)
        yield f"{case} at {temperature:.4g}, by {result.method} in {cost}: {', '.join(found)}"


def critical():
    """The Binder cumulant of an infinite lattice is 0.6107."""
    for seed in range(10):
        result, cost = timed(bc.IsingModel.lattice((64, 64)).simulate, CRITICAL, random_state=seed)
        yield "{:.4f} ± {:.4f} in {}".format(*np.ravel(result.binder_cumulant), cost)


def log_z():
    for side in 16, 64:
        model, exact = (
            bc.IsingModel.lattice((side, side)),
            oracle.lattice_log_partition(side, CRITICAL),
        )
        (value, stderr), cost = timed(model.log_partition, CRITICAL, random_state=0)
        yield f"critical lattice of side {side}: {value:.3f} ± {stderr:.3f} in {cost}; {exact=:.3f}"


def coverage():
    """How often one and two stated errors reach the value that enumeration gives."""
    glass, widths = bc.IsingModel.spin_glass((4, 4), random_state=0), np.array([[1], [2]])
    results = [glass.simulate(0.7, random_state=seed) for seed in range(N_SEEDS)]
    yield f"expected: {1 - 2 * stats.t.sf(widths.ravel(), 15).round(3)}"
    for name, exact in oracle.averages(glass.couplings.toarray(), glass.field, 0.7).items():
        values, errors = np.array([getattr(result, name) for result in results])[..., 0].T
        yield f"{name}: {np.mean(np.abs(values - exact) <= widths * errors, axis=1)}"


if __name__ == "__main__":
    run_by_name(__doc__, averages, critical, log_z, coverage)
