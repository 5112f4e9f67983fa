"""Walks and angles along the bonds of many graphs at once."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import depth_first_order

from polysim.arrays import Integers
from polysim.errors import PolysimError
from polysim.graphs.columnar import ColumnarGraphs
from polysim.resources import memory_limit

ANGLE_TYPES = ("chain", "branch", "triangle")
"""At a unit with two neighbours, at one with more, and inside a ring of three units."""

_BYTES_FOR_EACH_ANGLE = 120


def neighbours_of(edges: Integers, nodes: int) -> csr_array:
    """Lists each node's neighbours.

    Args:
        edges: a pair of nodes for each bond.
        nodes: how many there are.

    Returns:
        The adjacency matrix, with each neighbour once and in order.
    """
    ends = np.concatenate([edges, edges[:, ::-1]]).T
    return csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(nodes, nodes))


def walk(graphs: ColumnarGraphs) -> tuple[Integers, Integers]:
    """Walks each graph depth first, from its first end if it has one.

    Args:
        graphs: the molecules.

    Returns:
        The nodes in the order of the walks, graph by graph, and for each node the one from which it
        was reached. A walk's first node is its own.
    """
    nodes = graphs.total_units
    ends_first = np.arange(nodes) + nodes * (graphs.degrees != 1)
    roots = np.minimum.reduceat(ends_first, graphs.node_offsets[:-1]) % nodes
    # Strung together, all the graphs take one search.
    edges = np.concatenate([graphs.global_edges, np.column_stack([roots[:-1], roots[1:]])])
    order, parents = depth_first_order(neighbours_of(edges, nodes), roots[0])
    parents[roots] = roots
    return order[np.argsort(graphs.node_graph[order], kind="stable")], parents


def angles_of(edges: Integers, nodes: int) -> tuple[Integers, NDArray[np.uint8]]:
    """One angle for each pair of a node's distinct neighbours, so none in a ring of two units.

    Args:
        edges: pairs of different nodes.
        nodes: how many there are.

    Returns:
        Rows of an end, the vertex and the other end, and for each an index into `ANGLE_TYPES`.

    Raises:
        PolysimError: if the angles do not fit in memory.
    """
    matrix = neighbours_of(edges, nodes)
    counts = np.diff(matrix.indptr).astype(np.int64)
    vertex = np.repeat(np.arange(nodes), counts)
    places = np.arange(matrix.nnz)
    later = matrix.indptr[1:][vertex] - places - 1
    if (total := int(later.sum())) * _BYTES_FOR_EACH_ANGLE > memory_limit():
        raise PolysimError(
            f"{total:,} angles, at units with up to {counts.max():,} bonds, do not fit in memory; "
            "leave out the angles"
        )
    if not total:
        return np.zeros((0, 3), np.int64), np.zeros(0, np.uint8)
    first = np.repeat(places, later)
    second = first + 1 + np.arange(total) - np.repeat(np.cumsum(later) - later, later)
    angles = np.column_stack([matrix.indices[first], vertex[first], matrix.indices[second]])
    types = (counts[angles[:, 1]] > 2).astype(np.uint8)
    types[matrix[angles[:, 0], angles[:, 2]]] = ANGLE_TYPES.index("triangle")
    return angles, types
