"""Single chains in float32, on dense or sparse couplings."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from .. import _core
from .._data.matrix import view
from .._memory import check_memory
from .._runtime import resolve_threads

MAX_SWEEPS = 2**62
MOST_ENUMERATED = 16  # spins
ORDERS = ("sequential", "random", "synchronous")
OUT_OF_SWEEPS, FIXED_POINT, TWO_CYCLE = range(3)


class Records(NamedTuple):
    energies: np.ndarray  # (n_chains, n_records)
    endings: np.ndarray  # (n_chains,): why each chain stopped


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def random_spins(rng: np.random.Generator, n_chains: int, n_spins: int, name: str) -> np.ndarray:
    """`name` is the user's argument that gave the number of chains."""
    check_memory(2 * n_chains * n_spins, f"{name}={n_chains}, with {n_spins} spins,")
    spins = rng.integers(0, 2, (n_chains, n_spins), dtype=np.int8)
    spins += spins - 1
    return spins


def all_states(n_spins: int) -> np.ndarray:
    return (np.arange(2**n_spins)[:, None] >> np.arange(n_spins) & 1).astype(np.int8) * 2 - 1


def energies_of(couplings: Any, field: np.ndarray, states: np.ndarray) -> np.ndarray:
    """``-s'Js/2 - h's`` for each row, in float64, and in batches that let Ctrl-C through."""
    energies = np.empty(len(states))
    for batch in gen_batches(len(states), 8 + 2**24 // (couplings.size + 256 * len(field) + 1)):
        s = states[batch].T.astype(np.float64, order="C")
        energies[batch] = -np.einsum("ir,ir->r", s, couplings @ s / 2 + field[:, None])
    return energies


def advance(
    couplings: Any,
    field: np.ndarray,
    spins: np.ndarray,
    temperatures: Any,
    n_sweeps: int,
    *,
    rng: np.random.Generator,
    n_threads: int | None,
    scale: float = 1.0,
    dynamics: str = "gibbs",
    order: str = "sequential",
    seconds: float = 0.0,
    n_records: int = 0,
) -> Records:
    """Advance each row of `spins` in place.

    The couplings count `scale` times, and a dense array of them is read in place.
    The temperatures share the sweeps equally, or `seconds` if that is positive and there is
    to be a sweep at all.
    """
    check_memory(8 * len(spins) * n_records, f"a record of n_sweeps={n_sweeps} for each chain")
    # A power of two brings any problem into float32's range, and rounds nothing.
    largest = max(scale * couplings.max(), -scale * couplings.min(), np.abs(field).max(), 1e-300)
    unit = math.ldexp(0.5, math.frexp(largest)[1])
    with np.errstate(over="ignore"):
        temperatures = np.atleast_1d(temperatures) / unit
    if sp.issparse(couplings):
        couplings, scale = couplings / (unit / scale), 1.0
    else:
        couplings, scale = np.require(couplings, np.float64, ("C", "A")), scale / unit
    schedule = _core.pairwise.Schedule(
        np.ascontiguousarray(temperatures, dtype=np.float64),
        dynamics=dynamics,
        order=order,
        n_sweeps=n_sweeps,
        seconds=seconds if n_sweeps else 0.0,
    )
    energies, endings = _core.pairwise.advance(
        view(couplings, "couplings"),
        scale,
        np.ascontiguousarray(field / unit, dtype=np.float32),
        spins,
        schedule,
        n_records=n_records,
        seed=draw_seed(rng),
        n_threads=resolve_threads(n_threads),
    )
    return Records(energies * unit, endings)
