"""What a Gaussian process says about polymers and a panel of proteins."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polysim.errors import PolysimError
from polysim.plots.figure import PLAIN, colour, legend_below, name_columns, new_figure
from polysim.plots.labels import short

if TYPE_CHECKING:
    from polysim.gp import CategoricalGP, Ranking

_MOST_LABELS = 100
_MOST_MAPS = 12
_NOTE: dict[str, Any] = {
    "textcoords": "offset points",
    "size": 7,
    "va": "center",
    "arrowprops": {"arrowstyle": "-", "color": "0.7", "linewidth": 0.5, "shrinkA": 0},
}


def heat_map(ranking: "Ranking") -> Figure:
    """Draws every prediction of a ranking.

    Args:
        ranking: as `gp.rank` gives it.

    Returns:
        A figure with the polymers in their order, and the levels sorted by their mean.
    """
    table = ranking.predictions
    table = table.iloc[:, np.argsort(-table.mean().to_numpy())]
    figure, axes = _tall(list(table.index))
    figure.colorbar(axes.imshow(table, aspect="auto", interpolation="nearest"), aspect=40)
    name_columns(axes, list(table.columns))
    return figure


def intervals(ranking: "Ranking") -> Figure:
    """Draws a ranking.

    Args:
        ranking: as `gp.rank` gives it.

    Returns:
        A figure with the 95% interval of each polymer.
    """
    table = ranking.table
    figure, axes = _tall(list(ranking.predictions.index))
    kinds = np.select([~table["differs_from_best"], ~table["differs_from_worst"]], [0, 1], 2)
    handles = []
    for kind, shade in enumerate((colour(0), colour(3), "0.55")):
        places, rows = np.flatnonzero(kinds == kind), table[kinds == kind]
        axes.hlines(places, rows["low"], rows["high"], shade, linewidth=1)
        handles += axes.plot(rows["score"], places, "o", color=shade, markersize=3)
    legend_below(figure, handles, ["like the best", "like the worst", "between"])
    axes.set_xlabel(ranking.measure, **PLAIN)
    axes.set_ylim(len(table) - 0.5, -0.5)
    return figure


def latent_maps(model: "CategoricalGP") -> Figure:
    """Draws which levels act alike.

    Args:
        model: a fitted process.

    Returns:
        A panel for each of the first twelve factors, coloured by the mean prediction.

    Raises:
        PolysimError: if the model has no factor.
    """
    from polysim import gp

    maps = list(gp.latent_maps(model).items())[:_MOST_MAPS]
    if not maps:
        raise PolysimError("the model has no input of levels, or of up to 100 molecules, to map")
    figure, panels = new_figure(len(maps), columns=4)
    for axes, (name, levels) in zip(panels, maps, strict=True):
        dots = axes.scatter(levels["x"], levels["y"], 60, levels["mean"])
        for label, x, y in levels[["x", "y"]].iloc[:30].itertuples():
            axes.annotate(short(label, 16), (x, y), (7, 0), **_NOTE, **PLAIN).set_in_layout(False)
        axes.set_title(name, **PLAIN)
        axes.set_aspect("equal", "datalim")
        axes.margins(0.15)
        figure.colorbar(dots).set_label(f"mean {model.training.target}", **PLAIN)
    return figure


def _tall(names: list[str]) -> tuple[Figure, Axes]:
    figure, (axes,) = new_figure(height=max(3.5, 1.8 + 0.14 * min(len(names), _MOST_LABELS)))
    places = range(0, len(names), (len(names) - 1) // _MOST_LABELS + 1)
    axes.set_yticks(places, [short(names[i], 40) for i in places], fontsize=7, **PLAIN)
    return figure, axes
