"""A drawing of one molecule."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from polysim.errors import PolysimError
from polysim.graphs import Graph
from polysim.plots.figure import add_legend, colour, new_figure

MAX_UNITS = 50_000
_MAX_REFINED_UNITS = 1500
_PIVOTS = 60


def molecule(graph: Graph) -> Figure:
    """Units coloured by species. The picture shows what is bonded, not a conformation."""
    if len(graph) > MAX_UNITS:
        raise PolysimError(f"a drawing can have {MAX_UNITS:,} units, and this has {len(graph):,}")
    figure, (axes,) = new_figure(height=5)
    add_legend(axes, *draw_molecule(axes, graph), loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_title(f"{len(graph):,} units, {graph.mass:,.0f} g/mol", fontsize="medium")
    return figure


def draw_molecule(axes: Axes, graph: Graph) -> tuple[list[Any], list[str]]:
    """Returns the handles and labels for a legend."""
    points = _layout(graph)
    axes.add_collection(LineCollection(list(points[graph.edges]), colors="0.5", linewidths=0.8))

    # A dot is about as wide as a bond is long. Rare species are drawn last, and larger.
    dot = float(np.clip(270 / np.ptp(points, axis=0).max(), 1.5, 14)) ** 2
    present, counts = np.unique(graph.node_species, return_counts=True)
    handles, labels = [], []
    for rank, i in enumerate(np.argsort(-counts, kind="stable")):
        area = max(dot, 30) if counts[i] < 0.03 * len(graph) else dot
        x, y = points[graph.node_species == present[i]].T
        axes.scatter(x, y, area, color=colour(rank), linewidths=0, zorder=3)
        handles += axes.plot([], [], "o", color=colour(rank))
        labels.append(f"{graph.species[present[i]]} ({counts[i]:,})")
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    return handles, labels


def _layout(graph: Graph) -> NDArray[np.float64]:
    """Positions at which bonds have about unit length."""
    bonds, units, degrees = graph.to_scipy(), len(graph), graph.degrees
    if graph.cycle_rank == 0 and degrees.max() <= 2:
        # A straight chain would be too thin to read, so it is wound into a spiral.
        along = shortest_path(bonds, unweighted=True, indices=degrees.argmin())
        pitch = 2.5 / (2 * np.pi)
        angle = np.sqrt(2 * (along + 8) / pitch)
        return np.column_stack([pitch * angle * np.cos(angle), pitch * angle * np.sin(angle)])

    # Pivot MDS (Brandes and Pich) gives the overall shape in linear time.
    random = np.random.default_rng(0)
    pivots = random.permutation(units)[:_PIVOTS]
    squares = shortest_path(bonds, unweighted=True, indices=pivots) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    _, scales, directions = np.linalg.svd(centred, full_matrices=False)
    points: NDArray[np.float64] = directions[:2].T * np.sqrt(scales[:2])
    points /= np.linalg.norm(np.subtract(*points[graph.edges.T]), axis=1).mean()
    points += random.normal(0, 0.3, points.shape)
    if units > _MAX_REFINED_UNITS:
        return points

    # Kamada and Kawai's stress then spreads the branches that lie on top of each other.
    ideal = shortest_path(bonds, unweighted=True) + np.eye(units)

    def stress(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        at = flat.reshape(-1, 2)
        apart = cdist(at, at) + np.eye(units) + 1e-9
        strain = apart / ideal - 1
        pull = strain / (ideal * apart)
        return (strain**2).sum() / 4, (pull.sum(axis=1)[:, None] * at - pull @ at).ravel()

    best = minimize(stress, points.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 150})
    return np.reshape(best.x, (-1, 2))
