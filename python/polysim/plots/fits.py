"""A fitted recipe over its measurements."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from polysim.plots.figure import PLAIN, colour, legend_below, new_figure
from polysim.progress import ProgressOption

if TYPE_CHECKING:
    from polysim.fitting import Fit

_LABELS = {"mn": "Mn (g/mol)", "mw": "Mw (g/mol)"}
_SHARES = {"F_": "Share of {} in the polymer", "f_": "Share of {} in the monomer"}
_MOST_IN_LEGEND = 12


def fit(found: "Fit", *, progress: ProgressOption = None) -> Figure:
    """A panel for each measured quantity, with points for the data and a line for each experiment.

    Args:
        found: what `polysim.fit` returned.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The figure.
    """
    curves = {(c["experiment"][0], c["against"][0]): c for c in found.curves(progress=progress)}
    labels = list(dict.fromkeys(label for label, _ in curves))
    panels = list(found.table.groupby(["against", "quantity"], sort=False))
    figure, all_axes = new_figure(len(panels), columns=3)
    lines = {}
    for axes, ((against, quantity), rows) in zip(all_axes, panels, strict=True):
        for label, points in rows.groupby("experiment"):
            curve, shade = curves[label, against], colour(labels.index(label))
            (lines[label],) = axes.plot(curve[against], curve[quantity], color=shade)
            axes.plot(points["at"], points["measured"], "o", color=shade, markerfacecolor="white")
        seconds = " (s)" * found.recipe.spec.has_concentrations
        axes.set_xlabel(f"Time{seconds}" if against == "time" else "Conversion")
        axes.set_ylabel(_label(str(quantity)), **PLAIN)
    if 1 < len(lines) <= _MOST_IN_LEGEND:
        legend_below(figure, list(lines.values()), map(str, lines))
    figure.suptitle(f"{found.recipe.name}: measured and fitted", fontsize="medium", **PLAIN)
    return figure


def _label(quantity: str) -> str:
    if quantity[:2] in _SHARES:
        return _SHARES[quantity[:2]].format(quantity[2:])
    return _LABELS.get(quantity, quantity.replace("_", " ").capitalize())
