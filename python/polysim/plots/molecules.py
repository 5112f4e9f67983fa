"""A drawing of one molecule."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from polysim.errors import PolysimError
from polysim.graphs import Graph
from polysim.plots.figure import colour, legend_beside, new_figure
from polysim.plots.layouts import layout

MAX_UNITS = 50_000


def molecule(graph: Graph) -> Figure:
    """Units coloured by species. The picture shows what is bonded, not a conformation.

    Args:
        graph: one molecule, such as `result.graphs[0]`.

    Returns:
        A figure of one panel. A comb has a line along its backbone.

    Raises:
        PolysimError: if it has over 50,000 units.
    """
    if len(graph) > MAX_UNITS:
        raise PolysimError(f"a drawing can have {MAX_UNITS:,} units, and this has {len(graph):,}")
    figure, (axes,) = new_figure(height=5)
    legend_beside(axes, *draw_molecule(axes, graph))
    axes.set_title(f"{len(graph):,} units, {graph.mass:,.0f} g/mol", fontsize="medium")
    return figure


def draw_molecule(axes: Axes, graph: Graph) -> tuple[list[Any], list[str]]:
    """Draws a molecule into a panel.

    Args:
        axes: the panel.
        graph: the molecule.

    Returns:
        The handles and the labels for a legend.
    """
    points, backbone = layout(graph)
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
    if backbone is not None:
        handles += axes.plot(*points[backbone].T, color="0.15", linewidth=1.5, zorder=4)
        labels.append(f"backbone, {(graph.degrees[backbone] - 2).clip(0).sum():,} grafts")
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    return handles, labels
