"""Where to draw each unit of a molecule, so that bonds have about unit length."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components, depth_first_order, dijkstra, shortest_path
from scipy.sparse.linalg import spsolve_triangular
from scipy.spatial.distance import cdist

from polysim.arrays import Floats
from polysim.graphs import Graph

Units = NDArray[np.intp]

_MAX_REFINED_UNITS = 1500
_PIVOTS = 60
_LEAST_GRAFTS = 4
_MOST_SLENDER = 14
"""A comb that is longer than this many times its width is wound up."""


class Layout(NamedTuple):
    """A point in the plane for each unit."""

    points: Floats
    backbone: Units | None = None
    """Of a comb, in order."""


def layout(graph: Graph) -> Layout:
    """Places a molecule's units, in the way that suits its shape.

    Args:
        graph: the molecule.

    Returns:
        The points, and for a comb its backbone.
    """
    bonds, degrees = graph.to_scipy(), graph.degrees
    if graph.cycle_rank == 0:
        if degrees.max() <= 2:
            # A straight chain would be too thin to read.
            along = shortest_path(bonds, unweighted=True, indices=degrees.argmin())
            return Layout(_plane(_spiral(along, 2.5, 8)[0]))
        if (backbone := _backbone(graph, bonds)) is not None:
            return Layout(_comb(bonds, backbone), backbone)
        if len(graph) > _MAX_REFINED_UNITS:
            return Layout(_tree(bonds))
    points = _overall_shape(graph, bonds)
    return Layout(points if len(graph) > _MAX_REFINED_UNITS else _refined(bonds, points))


def _plane(points: NDArray[Any]) -> Floats:
    return np.column_stack([points.real, points.imag])


def _spiral(along: Floats, gap: float, start: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Complex points on turns that lie `gap` apart, and the direction of the curve at each."""
    pitch = gap / (2 * np.pi)
    angle = np.sqrt(2 * (along + start) / pitch)
    return pitch * angle * np.exp(1j * angle), np.exp(1j * (angle + np.arctan(angle)))


def _backbone(graph: Graph, bonds: csr_array) -> Units | None:
    """The path from end to end through all branch points of a tree, if there is one."""
    degrees = graph.degrees
    forks = np.flatnonzero(degrees > 2)
    if len(forks) < _LEAST_GRAFTS or degrees.max() > 4:
        return None

    def steps(unit: int) -> Floats:
        found: Floats = shortest_path(bonds, unweighted=True, indices=unit)
        return found

    first = forks[steps(forks[0])[forks].argmax()]
    last = forks[(from_first := steps(first))[forks].argmax()]
    from_last, length = steps(last), from_first[last]
    is_between = from_first + from_last == length
    if not is_between[forks].all():
        return None
    # Past the last branch point it takes the arm with the rarer end, as an initiator is, or else
    # the longer arm.
    ends = np.flatnonzero(degrees == 1)
    kinds = graph.node_species[ends]
    abundance = np.bincount(kinds)[kinds]
    head, tail = (
        steps(ends[np.lexsort((-near[ends], abundance, (far - near)[ends] != length))[0]])
        for near, far in ((from_first, from_last), (from_last, from_first))
    )
    path = np.flatnonzero(head + tail == (head + tail).min())
    return path[np.argsort(head[path])]


def _comb(bonds: csr_array, backbone: Units) -> Floats:
    """Grafts stand on the backbone, on its two sides in turn."""
    out, _, foot = dijkstra(
        bonds, unweighted=True, indices=backbone, min_only=True, return_predecessors=True
    )
    along, side = np.zeros((2, len(out)))
    along[backbone] = np.arange(len(backbone))
    along = along[foot]
    grafted = np.flatnonzero(out)
    count, graft = connected_components(bonds[grafted][:, grafted])
    places = np.zeros(count)
    places[graft] = along[grafted]
    side[grafted] = 1 - 2 * (places.argsort().argsort()[graft] % 2)

    reach = np.quantile(np.bincount(graft), 0.9)
    if len(backbone) > _MOST_SLENDER * 2 * max(reach, 4):
        gap = 2 * out.max() + 3
        base, direction = _spiral(along, gap, np.pi * gap)
        return _plane(base + 1j * direction * side * out)
    # Grafts fan out towards the ends, as they do in a brush.
    tilt = np.exp((along - places.max()) / reach) - np.exp((places.min() - along) / reach)
    return _plane(along + out * np.exp(1j * side * (np.pi / 2 - 0.8 * np.clip(tilt, -1, 1))))


def _tree(bonds: csr_array) -> Floats:
    """Each branch takes a wedge as wide as its share of the ends, so that no bonds cross."""
    units = bonds.shape[0]
    order, parents = depth_first_order(bonds, 0)
    # Numbered in that order, a sum over ancestors or descendants is a triangular system.
    links = np.ones(units - 1), (np.arange(1, units), order.argsort()[parents[order[1:]]])
    descent = csr_array(eye_array(units) - csr_array(links, shape=(units, units)))
    is_end = (np.diff(bonds.indptr)[order] == 1).astype(np.float64)
    ends = spsolve_triangular(csr_array(descent.T), is_end, lower=False)
    angle = 2 * np.pi * (np.cumsum(is_end) - is_end + ends / 2) / is_end.sum()
    points: Floats = spsolve_triangular(descent, _plane(np.exp(1j * angle)))
    points[order] = points.copy()
    return points


def _overall_shape(graph: Graph, bonds: csr_array) -> Floats:
    """Pivot MDS (Brandes and Pich), which takes linear time."""
    random = np.random.default_rng(0)
    pivots = random.permutation(len(graph))[:_PIVOTS]
    squares = shortest_path(bonds, unweighted=True, indices=pivots) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    _, scales, directions = np.linalg.svd(centred, full_matrices=False)
    points: Floats = directions[:2].T * np.sqrt(scales[:2])
    points /= np.linalg.norm(np.subtract(*points[graph.edges.T]), axis=1).mean()
    return points + random.normal(0, 0.3, points.shape)


def _refined(bonds: csr_array, points: Floats) -> Floats:
    """Kamada and Kawai's stress spreads the branches that lie on top of each other."""
    units = len(points)
    ideal = shortest_path(bonds, unweighted=True) + np.eye(units)

    def stress(flat: Floats) -> tuple[float, Floats]:
        at = flat.reshape(-1, 2)
        apart = cdist(at, at) + np.eye(units) + 1e-9
        strain = apart / ideal - 1
        pull = strain / (ideal * apart)
        return (strain**2).sum() / 4, (pull.sum(axis=1)[:, None] * at - pull @ at).ravel()

    best = minimize(stress, points.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 150})
    return np.reshape(best.x, (-1, 2))
