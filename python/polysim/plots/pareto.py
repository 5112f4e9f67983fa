"""The trade-off between outcomes, and where the suggested polymers are expected to land."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polysim.errors import PolysimError
from polysim.plots.figure import PLAIN, colour, legend_below, new_figure
from polysim.plots.labels import short

if TYPE_CHECKING:
    from polysim.gp import Front

_MOST_AXES = 4
_MOST_NUMBERED = 30


def pareto_front(front: "Front", suggestions: pd.DataFrame | None = None) -> Figure:
    """Draws the measured polymers and their Pareto front.

    Args:
        front: as `gp.pareto_front` gives it.
        suggestions: as `gp.suggest` gives them for the same wish. They are numbered in their order,
            with bars of one standard deviation and their chance of meeting the limits.

    Returns:
        A figure with a panel for each pair of outcomes.

    Raises:
        PolysimError: if the wish has fewer than two outcomes that are numbers.
    """
    table, wish = front.table, front.wish
    pairs = list(itertools.combinations(wish.axes[:_MOST_AXES], 2))
    if not pairs:
        raise PolysimError("a Pareto front needs two targets that are numbers")
    figure, panels = new_figure(len(pairs), height=4.6, columns=3)
    kinds: dict[str, tuple[Any, dict[str, Any]]] = {
        "misses a limit": (~table["meets_limits"], {"marker": "x", "color": "0.7"}),
        "measured": (table["meets_limits"] & ~table["on_front"], {"marker": ".", "color": "0.45"}),
        "best measured": (table["on_front"], {"marker": "o", "color": colour(0), "zorder": 3}),
    }
    labels = {aim.target: str(aim).replace(aim.target, "", 1).strip() for aim in wish.aims}
    handles = {}
    for axes, (x, y) in zip(panels, pairs, strict=True):
        axes.set_xscale("log" if x in front.in_logs else "linear")
        axes.set_yscale("log" if y in front.in_logs else "linear")
        for label, (is_own, style) in kinds.items():
            if len(rows := table[is_own].dropna(subset=[x, y])):
                (handles[label],) = axes.plot(rows[x], rows[y], linestyle="", markersize=5, **style)
        if len(wish.aims) == 2 == len(wish.axes) and all(aim.value is None for aim in wish.aims):
            best = table[table["on_front"]].sort_values(x, ascending=wish.aims[0].sign > 0)
            axes.step(best[x], best[y], where="pre", color=colour(0), linewidth=1)
        if suggestions is not None:
            label = "suggested, ± 1 SD" + " (chance within the limits)" * bool(wish.limits)
            handles[label] = _suggested(axes, suggestions, x, y)
        for name, line, axis in ((x, axes.axvline, axes.xaxis), (y, axes.axhline, axes.yaxis)):
            ends = [end for own in wish.limits if own.target == name for end in (own.low, own.high)]
            for end in filter(np.isfinite, ends):
                handles["limit"] = line(end, color="0.3", linestyle="--", linewidth=0.8)
            wanted = f" (wanted: {labels[name]})" if name in labels else ""
            axis.set_label_text(short(name, 40 if len(pairs) == 1 else 24) + wanted, **PLAIN)
    legend_below(figure, list(handles.values()), handles)
    return figure


def _suggested(axes: Axes, rows: pd.DataFrame, x: str, y: str) -> Any:
    places = rows[f"{x}_pred"], rows[f"{y}_pred"]
    axes.errorbar(
        *places,
        yerr=rows[f"{y}_std"],
        xerr=rows[f"{x}_std"],
        fmt="none",
        elinewidth=1,
        ecolor=colour(3),
        alpha=0.3,
    )
    chances = rows.get("limits_chance", [None] * len(rows))
    for number, (*place, chance) in enumerate(
        list(zip(*places, chances, strict=True))[:_MOST_NUMBERED], 1
    ):
        label = f"{number}" if chance is None else f"{number} ({chance:.0%})"
        axes.annotate(
            label, (place[0], place[1]), (4, 3), textcoords="offset points", size=8, color=colour(3)
        )
    return axes.plot(*places, "D", color=colour(3), markersize=4, zorder=4)[0]
