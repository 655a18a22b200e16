"""Quadratic functions of bits as Ising models, and back.

With ``x = (s + 1) / 2``, ``x'Qx`` is the energy of ``s`` less that of all spins down, where
``J = -(Q + Q') / 4`` off the diagonal and ``h = J1 - diag(Q) / 2``.
"""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._data.matrix import MatrixLike, view
from .._memory import check_memory
from .engine import energies_of
from .inputs import check_finite, check_rows

MAX_UNUSED = 1_000_000  # variables beyond those that a list of entries could name
_LABEL_ADVICE = "For other labels, use sample_qubo of a sampler in boltzcore.integrations.dimod"


def ising_terms(Q: MatrixLike) -> tuple[sp.csr_array, np.ndarray]:
    """The couplings and field of a matrix or a dict."""
    Q = _from_dict(Q) if isinstance(Q, Mapping) else _from_matrix(Q)
    check_finite(Q.data, "Q")
    with np.errstate(over="ignore"):
        if np.abs(Q.data).sum() > 1e300:
            raise ValueError("the sizes of Q's entries must add up to at most 1e300: rescale Q")
    linear = Q.diagonal()
    links = Q - sp.diags_array(linear)
    couplings = sp.csr_array((links + links.T) / -4)
    couplings.sort_indices()  # as the model stores them, which fixes how their sums round
    field = _row_sums(couplings) - linear / 2
    if problem := lost_term(linear, couplings, field):
        raise ValueError(problem)
    return couplings, field


def objectives_of(couplings: sp.csr_array, field: np.ndarray, spins: np.ndarray) -> np.ndarray:
    """``x'Qx`` for each row, as a sum over the bits that are on: other terms cost no precision."""
    view(couplings, "couplings")  # SciPy would trust indices that were edited or loaded
    values = energies_of(4 * couplings, -_linear_terms(couplings, field), spins > 0)
    return values + 0.0  # no -0.0


def _row_sums(couplings: sp.csr_array) -> np.ndarray:
    return couplings @ np.ones(couplings.shape[0])


def _linear_terms(couplings: sp.csr_array, field: np.ndarray) -> np.ndarray:
    """``diag(Q)``. The row sums round as they did on the way in, so their errors cancel."""
    return 2 * (_row_sums(couplings) - field)


def lost_term(linear: np.ndarray, couplings: sp.csr_array, field: np.ndarray) -> str:
    """A sentence about a linear term that the field does not carry. Empty if it carries all."""
    carried = _linear_terms(couplings, field)
    sizes, errors = np.abs(linear), np.abs(carried - linear)
    # Real-valued problems have terms that are all but 0, such as 0.1 + 0.2 - 0.3. Those may go.
    negligible = 1e-6 * np.clip(sizes.max(), 1e-8, 1)
    lost = errors > np.maximum(1e-3 * sizes, negligible)
    if sizes.max() < 2**53 and (linear == np.round(linear)).all():
        lost |= errors >= 0.5
    if not lost.any():
        return ""
    i = lost.argmax()
    return (
        f"float64 cannot carry the linear term Q[{i}, {i}] = {linear[i]} beside couplings that "
        f"add up to {-4 * field[i] - 2 * linear[i]:.3g}: it would become {carried[i]}. "
        "Use smaller penalties, or set the term to 0 if it does not matter"
    )


def _from_matrix(Q: MatrixLike) -> sp.csr_array:
    shape = np.shape(Q)
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        got = f"shape {shape}" if shape else type(Q).__name__
        raise ValueError(f"Q must be a non-empty square matrix or a dict, got {got}")
    check_memory(100 * shape[0], f"a QUBO of {shape[0]} variables")
    return sp.csr_array(check_rows(Q, "Q").astype(np.float64))


def _from_dict(Q: Mapping[Any, Any]) -> sp.csr_array:
    if not Q:
        raise ValueError("Q must have at least one entry, got an empty dict")
    for key, value in Q.items():
        if not (isinstance(key, tuple) and len(key) == 2 and all(map(_is_index, key))):
            raise ValueError(
                f"the keys of Q must be pairs of non-negative integers, got {key!r:.80}. "
                + _LABEL_ADVICE
            )
        if not isinstance(value, Real):
            raise ValueError(f"Q must hold real numbers, got {value!r:.80} at {key}")
    last, limit = int(max(map(max, Q))), 2 * len(Q) + MAX_UNUSED
    if last >= limit:
        raise ValueError(
            f"the indices of Q must be below {limit}, as each one up to the largest gets a spin, "
            f"got {last}. Number the variables from 0. " + _LABEL_ADVICE
        )
    try:
        values = np.array(list(Q.values()), np.float64)
    except OverflowError:
        raise ValueError("Q must be finite, got a number too large for float64") from None
    i, j = np.array(list(Q), np.int64).T
    return sp.csr_array((values, (i, j)), shape=(last + 1, last + 1))


def _is_index(label: Any) -> bool:
    return isinstance(label, Integral) and int(label) >= 0
