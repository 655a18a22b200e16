"""QUBO files: Biq Mac's, OR-Library's, qbsolv's and dimod's."""

import re
from itertools import chain

import numpy as np
import scipy.sparse as sp

from .._checks import check_int
from .._pairwise.ising import IsingModel
from .._warnings import warn
from ._entries import Entry, Layout, Rows, as_matrix
from ._files import FilePath, open_lines

_FROM_0, _FROM_1 = Layout(first_index=0), Layout(first_index=1)
_VARTYPE = re.compile(r"vartype\s*[:=]\s*(\S+)", re.IGNORECASE)


def read_qubo(path: FilePath, *, problem: int | None = None) -> IsingModel:
    """Read a QUBO file, gzipped or not, as a model whose `objective` is to be minimised.

    The first line that is not a comment tells the format:

    - ``n m``: Biq Mac's ``.sparse``, one triangle of a symmetric ``Q``, so an entry off the
      diagonal counts twice. Max-cut graphs look the same, and are for `read_gset`.
    - One number: OR-Library's ``bqp``, that many problems in the same layout. They are to be
      maximised, so ``Q`` is negated: the least objective is minus the published maximum.
      `problem`, counted from 1, chooses among several.
    - ``p qubo ...``: qbsolv's. Entries count once.
    - ``i j bias``: dimod's COO text. Entries count once. ``# vartype=SPIN`` is refused.
    """
    if problem is not None:
        problem = check_int("problem", problem)
    with open_lines(path) as lines:
        rows = _BinaryRows(lines)
        first = next(rows, [])
        if len(first) == 1 and first[0].isdecimal():
            Q = _read_or_library(rows, int(first[0]), problem)
        else:
            Q = _read_single(rows, first)
    if len(first) > 1 and problem not in (None, 1):
        raise ValueError(f"{path} holds one problem, got problem={problem}")
    if len(first) == 2 and Q.nnz and not (Q.row == Q.col).any():
        warn(f"{path} has no diagonal entry. If it is a max-cut graph, read it with read_gset")
    try:
        return IsingModel.from_qubo(Q)
    except ValueError as error:
        raise ValueError(f"{path}, with variables counted from 0: {error}") from None


class _BinaryRows(Rows):
    def check_comment(self, comment: str) -> None:
        # A function of spins has a constant term as one of bits, which `objective` would drop.
        if (found := _VARTYPE.search(comment)) and found[1].upper() != "BINARY":
            raise ValueError(
                "a QUBO must have vartype=BINARY. Load this file with dimod.serialization.coo, "
                "and give it to a sampler in boltzcore.integrations.dimod"
            )


def _read_single(rows: Rows, first: list[str]) -> sp.coo_array:
    if not first:
        raise ValueError("the file holds no problem: it is empty, or all comments")
    if first[0].lower() == "p":
        return _read_qbsolv(rows, first)
    if len(first) == 2 and first[0].isdecimal():
        return _read_symmetric(rows, first)
    if len(first) == 3 and first[0].isdecimal():
        return _read_coo(rows, first)
    raise ValueError(
        "expected 'n m' (Biq Mac), the number of problems (OR-Library), 'p qubo ...' (qbsolv) or "
        "'i j bias' (dimod), with whole numbers for the indices, and spaces or tabs between the "
        "fields. Comments start with #, % or c"
    )


def _read_symmetric(rows: Rows, header: list[str], last: bool = True) -> sp.coo_array:
    n, m = _FROM_1.parse_header(header)
    entries: list[Entry] = []
    seen: dict[tuple[int, int], int] = {}
    for i, j, value in _FROM_1.read_entries(rows, n, m, last):
        earlier = seen.setdefault((i, j) if i < j else (j, i), rows.lines.place[0])
        if earlier != rows.lines.place[0]:
            raise ValueError(
                f"line {earlier} already gave this pair. Q is symmetric in this format, so each "
                "pair must come once, not in both triangles"
            )
        entries.append((i, j, value if i == j else 2 * value))
    return as_matrix(entries, n)


def _read_or_library(rows: Rows, n_problems: int, problem: int | None) -> sp.coo_array:
    if n_problems == 0:
        raise ValueError("the number of problems must be at least 1")
    if (problem is None and n_problems > 1) or (problem or 1) > n_problems:
        raise ValueError(
            f"this starts an OR-Library file of {n_problems} problem(s): "
            f"choose one with problem=, from 1 to {n_problems}"
        )
    start = rows.lines.place
    for k in range(1, n_problems + 1):  # to the end, since a wrong count shifts all that follows
        header = next(rows, None)
        if header is None:
            rows.lines.place = start
            raise ValueError(f"more problems are announced than the file's {k - 1}")
        Q = _read_symmetric(rows, header, last=k == n_problems)
        if k == (problem or 1):
            chosen = Q
    return -chosen


def _read_qbsolv(rows: Rows, header: list[str]) -> sp.coo_array:
    if len(header) != 6 or header[1].lower() != "qubo" or not all(map(str.isdecimal, header[3:])):
        raise ValueError("expected 'p qubo topology n_variables n_diagonal n_off_diagonal'")
    n, n_diagonal, n_others = map(int, header[3:])
    _FROM_0.check_sizes(n, n_diagonal + n_others)
    start = rows.lines.place
    entries: list[Entry] = []
    seen: dict[tuple[int, int], int] = {}
    for i, j, value in _FROM_0.read_entries(rows, n, n_diagonal + n_others):
        if (earlier := seen.setdefault((i, j), rows.lines.place[0])) != rows.lines.place[0]:
            raise ValueError(f"line {earlier} already gave this entry")
        entries.append((i, j, value))
    if (found := sum(i == j for i, j in seen)) != n_diagonal:
        rows.lines.place = start
        raise ValueError(
            f"the header announces {n_diagonal} diagonal entries, and the file has {found}"
        )
    return as_matrix(entries, n)


def _read_coo(rows: Rows, first: list[str]) -> sp.coo_array:
    entries: list[Entry] = []
    n, largest = 0, rows.lines.place
    for fields in chain([first], rows):
        i, j, value = _FROM_0.parse_entry(fields, 2**63)
        entries.append((i, j, value))
        if max(i, j) >= n:
            n, largest = max(i, j) + 1, rows.lines.place
    rows.lines.place = largest
    _FROM_0.check_sizes(n, len(entries))
    square = np.array(entries[:4])
    if len(square) == 3 and ((square == square.T).all() or not np.tril(square, -1).any()):
        warn(
            "three lines of three numbers were read as entries 'i j bias'. If they are the "
            "matrix Q itself, use IsingModel.from_qubo(np.loadtxt(path))"
        )
    return as_matrix(entries, n)
