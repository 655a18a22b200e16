"""Max-cut graphs in the format of the Gset collection."""

import math
import os
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from .._pairwise.ising import IsingModel

_MAX_ISOLATED = 1_000_000  # vertices beyond those that the edges could touch


def read_gset(path: str | os.PathLike[str]) -> IsingModel:
    """Read a max-cut graph as an Ising model whose ground state is the maximum cut.

    The file has a line ``n_vertices n_edges``, then a line ``i j weight`` for each edge, with
    vertices counted from 1. The couplings are minus the weights, and repeated edges add up.
    A state of energy ``E`` cuts edges of total weight ``-model.couplings.sum() / 4 - E / 2``.
    """
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    lines = ((k, line) for k, line in enumerate(text.split("\n"), 1) if line.strip())
    number, line = next(lines, (1, ""))
    header = number, line
    edges: list[tuple[int, int, float]] = []
    try:
        n_vertices, n_edges = _parse_header(line)
        for number, line in lines:  # noqa: B007
            if len(edges) == n_edges:
                raise ValueError(f"the header announces {n_edges} edges, and this is one more")
            edges.append(_parse_edge(line, n_vertices))
        number, line = header
        if len(edges) < n_edges:
            raise ValueError(f"the header announces more edges than the file's {len(edges)}")
    except ValueError as error:
        raise ValueError(f"{path}, line {number} ({line.strip()[:60]!r}): {error}") from None
    i, j, weights = np.reshape(edges, (-1, 3)).T
    links = sp.coo_array((-weights, (i.astype(int), j.astype(int))), shape=(n_vertices,) * 2)
    return IsingModel(links + links.T)


def _parse_header(line: str) -> tuple[int, int]:
    try:
        n_vertices, n_edges = map(int, line.split())
    except ValueError:
        raise ValueError("expected two integers, the numbers of vertices and edges") from None
    if n_edges < 0:
        raise ValueError("the number of edges must not be negative")
    if not 1 <= n_vertices <= 2 * n_edges + _MAX_ISOLATED:
        raise ValueError(f"the number of vertices must be from 1 to {2 * n_edges + _MAX_ISOLATED}")
    return n_vertices, n_edges


def _parse_edge(line: str, n_vertices: int) -> tuple[int, int, float]:
    try:
        first, second, third = line.split()
        i, j, weight = int(first), int(second), float(third)
    except ValueError:
        raise ValueError("expected two vertex numbers and a weight, such as '1 2 -0.5'") from None
    if not (1 <= i <= n_vertices and 1 <= j <= n_vertices):
        raise ValueError(f"vertices must be from 1 to {n_vertices}")
    if i == j:
        raise ValueError("an edge must join two different vertices")
    if math.isnan(weight) or abs(weight) > 1e200:  # so that no sum of weights overflows
        raise ValueError("the weight must be a finite number of size at most 1e200")
    return i - 1, j - 1, weight
