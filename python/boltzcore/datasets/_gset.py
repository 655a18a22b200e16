"""Max-cut graphs in the format of the Gset collection."""

from .._pairwise.ising import IsingModel
from ._entries import Layout, Rows, as_matrix
from ._files import FilePath, open_lines

_GRAPH = Layout(index="vertex", indices="vertices", entries="edges", value="weight")


def read_gset(path: FilePath) -> IsingModel:
    """Read a max-cut graph as an Ising model whose ground state is the maximum cut.

    The file has a line ``n_vertices n_edges``, then a line ``i j weight`` for each edge, with
    vertices counted from 1. The couplings are minus the weights, and repeated edges add up.
    A state of energy ``E`` cuts edges of total weight ``-model.couplings.sum() / 4 - E / 2``.
    """
    edges = []
    with open_lines(path) as lines:
        rows = Rows(lines)
        n_vertices, n_edges = _GRAPH.parse_header(next(rows, []))
        for i, j, weight in _GRAPH.read_entries(rows, n_vertices, n_edges):
            if i == j:
                raise ValueError(
                    "an edge must join two different vertices. If this is a QUBO, use read_qubo"
                )
            edges.append((i, j, -weight))
    links = as_matrix(edges, n_vertices)
    return IsingModel(links + links.T)
