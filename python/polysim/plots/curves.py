"""Kinetics and composition drift."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from polysim.arrays import Floats
from polysim.errors import PolysimError
from polysim.plots.figure import PLAIN, add_legend, colour, legend_below, legend_beside, new_figure
from polysim.plots.labels import log_axis
from polysim.plots.measured import Points
from polysim.plots.runs import (
    Run,
    Several,
    as_result,
    legend_names,
    named,
    outlasts_conversion,
    seconds,
    with_series,
)
from polysim.progress import ProgressOption
from polysim.recipe.reach import monomer_species

if TYPE_CHECKING:
    from polysim.tables.records import TableLike

_CONVERSION = "Conversion (%)"
_LAST_CONVERSION = 0.999
"""Beyond it so little monomer is left that its logarithm is mostly noise."""


def kinetics(
    run: Several[Run],
    seed: int | None = None,
    *,
    measured: "TableLike | None" = None,
    progress: ProgressOption = None,
) -> Figure:
    """Conversion and ln([M]0/[M]) against time, and the sol's averages against conversion.

    Where bonds break, and in a tank, the averages go on changing at a steady conversion, so they
    are drawn against time. A result's own series is used if it has one. Otherwise the run is
    repeated to record one.

    Args:
        run: a result, a recipe or its file; or several, in a list or in a dict by label.
        seed: for the recipes.
        measured: a table as `polysim.fit` takes it, whose values are drawn as points.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        A figure with the panels conversion, first order, Mn and Mw, and dispersity. A gel fraction
        has a second axis in the last.

    Raises:
        PolysimError: if the runs' times are in different units, or the table is wrong.

    Examples:
        >>> kinetics("living", seed=1).axes[0].get_ylabel()
        'Conversion (%)'
    """
    given: list[tuple[str, Run]] = named(run)
    runs = [(name, as_result(one, seed, progress)) for name, one in given]
    names, first = legend_names(runs), runs[0][1]
    if len({seconds(result, "s") for _, result in runs}) > 1:
        raise PolysimError(
            "these runs cannot share an axis of time: those with concentrations are in seconds, "
            "and those with counts are not"
        )
    points = Points(measured, first, ("conversion", "mn", "mw", "dispersity", "gel_fraction"))
    results = [with_series(result, 100, progress, follows_time=True) for _, result in runs]
    choices = ["conversion", "time"][:: -1 if any(map(outlasts_conversion, results)) else 1]
    against = next(filter(points.fit_on, choices), choices[0])
    has_gel = points.has("gel_fraction") or any(r.series["gel_fraction"].any() for r in results)

    figure, (speed, order, size, breadth) = new_figure(4, height=3.2, columns=2)
    gel = breadth.twinx() if has_gel else breadth
    # For each curve: its panel, quantity, x, the form of y, its colour in a lone run, and its line.
    curves: list[tuple[Any, str, str, Any, int, str]] = [
        (speed, "conversion", "time", lambda conversion: 100 * conversion, 0, "-"),
        (order, "conversion", "time", _first_order, 0, "-"),
        (size, "mn", against, None, 0, "-"),
        (size, "mw", against, None, 1, "--"),
        (breadth, "dispersity", against, None, 2, "-"),
        *[(gel, "gel_fraction", against, None, 3, ":")] * has_gel,
    ]
    is_lone = len(results) == 1
    for axes, quantity, along, form, own, style in curves:
        for number, result in enumerate(results):
            x, y = result.series[along] * (1 if along == "time" else 100), result.series[quantity]
            axes.plot(x, form(y) if form else y, style, color=colour(own if is_lone else number))
        points.draw(axes, quantity, along, colour(own) if is_lone else f"{0.5 * (own % 2)}", form)
        axes.set_xlabel(f"Time{seconds(first, ' (s)')}" if along == "time" else _CONVERSION)
        axes.ticklabel_format(scilimits=(-3, 6), useOffset=False)

    order.set_xlim(speed.get_xlim())
    speed.set_ylabel(_CONVERSION)
    order.set_ylabel("ln([M]₀ / [M])")
    size.set_ylabel("Molar mass (g/mol)")
    breadth.set_ylabel("Dispersity")
    # From 1, or the noise of a steady dispersity would fill the panel.
    breadth.update_datalim([(0, 1)], updatex=False)
    breadth.autoscale_view()
    shades = [colour(0), colour(1)] if is_lone else ["0", "0.5"]
    keys = [Line2D([], [], color=shades[0]), Line2D([], [], color=shades[1], linestyle="--")]
    add_legend(size, keys, ["Mn", "Mw"])
    if any(result.series["dispersity"].max() > 5 for result in results):
        log_axis(size.yaxis)
    if has_gel:
        gel.spines["top"].set_visible(False)
        gel.set_ylabel("Gel fraction (dotted)", color=colour(3) if is_lone else "black")
        breadth.yaxis.label.set_color(colour(2) if is_lone else "black")
    entries = [] if is_lone else list(zip(speed.lines, names, strict=False))
    if entries := entries + points.legend():
        legend_below(figure, *zip(*entries, strict=True))
    averages = f"{names[0]}: averages" if is_lone else "Averages"
    title = f"{averages}{' of the sol' * has_gel}, unreacted monomer not counted"
    figure.suptitle(title, fontsize="medium", **PLAIN)
    return figure


def _first_order(conversion: ArrayLike) -> Floats:
    values = np.asarray(conversion, dtype=np.float64)
    return -np.log1p(-np.where(values <= _LAST_CONVERSION, values, np.nan))


def composition_drift(
    run: Run,
    seed: int | None = None,
    *,
    measured: "TableLike | None" = None,
    progress: ProgressOption = None,
) -> Figure:
    """Each monomer's share of the polymer, overall and in what was added last.

    Args:
        run: a result, a recipe or its file.
        seed: for a recipe.
        measured: a table as `polysim.fit` takes it. Its cumulative compositions become points.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        A figure of one panel, against conversion.
    """
    result = as_result(run, seed, progress)
    monomers = monomer_species(result.recipe.spec, result.of)
    points = Points(measured, result, [f"F_{name}" for name in monomers])
    series = with_series(result, 25, progress).series
    units = series[[f"bonded_{name}" for name in monomers]]
    added = units.diff().iloc[1:]
    overall, latest = (part.div(part.sum(axis=1), axis=0) for part in (units, added))
    percent = 100 * series["conversion"]

    figure, (axes,) = new_figure()
    lines = []
    for number, column in enumerate(units):
        lines += axes.plot(percent, overall[column], color=colour(number))
        axes.plot(percent.rolling(2).mean()[1:], latest[column], ".--", color=colour(number))
        points.draw(axes, f"F_{monomers[number]}", "conversion", colour(number))
    lines += axes.plot([], [], "-", [], [], ".--", color="grey")
    entries = [*zip(lines, [*monomers, "cumulative", "instantaneous"], strict=True)]
    legend_beside(axes, *zip(*entries, *points.legend(), strict=True))
    axes.set(xlabel=_CONVERSION, ylabel="Mole fraction in the polymer", ylim=(-0.02, 1.02))
    axes.set_title(result.recipe.name, fontsize="medium", **PLAIN)
    return figure
