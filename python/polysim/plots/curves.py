"""Mass distribution, kinetics and composition drift."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from polysim.errors import PolysimError
from polysim.files import PathLike
from polysim.graphs import Population
from polysim.plots.figure import add_legend, colour, new_figure
from polysim.progress import ProgressOption
from polysim.recipe import Recipe
from polysim.recipe.reach import monomer_species
from polysim.simulation import Result, simulate

if TYPE_CHECKING:
    import pandas


def mass_distribution(
    polymer: Population,
    bins: int | None = None,
    *,
    unreacted: bool = False,
    by_site: str | None = None,
) -> Figure:
    """The sol as SEC shows it, dw/dlogM, with Mn and Mw marked.

    Args:
        polymer: a result, graphs or a data set.
        bins: by default, as many as so many graphs can fill.
        unreacted: whether unreacted monomer counts.
        by_site: a site type. The graphs that have one free, and the others, each get a curve.
    """
    if unreacted and by_site:
        raise PolysimError("a split by site is of the graphs, so it cannot count unreacted monomer")
    bins = bins or int(np.clip(2 * len(polymer) ** (1 / 3), 10, 40))
    table = polymer.mass_distribution(bins, unreacted=unreacted)
    heights, edges = table["dw_dlogm"], np.append(table["low"], table["high"].iloc[-1])
    summary = polymer.summary()
    averages = (unreacted and summary.with_unreacted) or summary.polymer

    figure, (axes,) = new_figure()
    axes.stairs(heights, edges, fill=True, color=colour(0), alpha=0.55)
    marks: list[Artist] = [
        axes.axvline(averages.mn, color="black", linestyle=":"),
        axes.axvline(averages.mw, color="black", linestyle="--"),
    ]
    labels = [f"Mn {averages.text('mn')}", f"Mw {averages.text('mw')}"]
    for number, part in enumerate(polymer.split_by(by_site) if by_site else ()):
        if weight := _sol_mass(part):
            own = part.mass_distribution(bins)
            share = weight / _sol_mass(polymer)
            own_edges = np.append(own["low"], own["high"].iloc[-1])
            marks.append(
                axes.stairs(share * own["dw_dlogm"], own_edges, color=colour(number + 1), lw=1.5)
            )
            labels.append(f"{('with', 'without')[number]} {by_site}, {share:.1%} by mass")
    add_legend(axes, marks, labels)
    axes.set(xscale="log", xlabel="Molar mass (g/mol)", ylabel="dw / dlog M")
    # A narrow distribution would otherwise fill the frame and look broad.
    middle, span = np.sqrt(edges[0] * edges[-1]), max(np.sqrt(edges[-1] / edges[0]) * 1.1, 3.3)
    axes.set_xlim(middle / span, middle * span)
    if span < 5:
        axes.xaxis.set_minor_formatter(lambda x, _: f"{x:,.0f}" if f"{x:e}"[0] in "25" else "")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    counted = "counted" if unreacted else "not counted"
    gel = f"Sol only (gel fraction {summary.gel_fraction:.2f}). " if summary.gel_fraction else ""
    axes.set_title(
        f"{gel}Dispersity {averages.text('dispersity')}, unreacted monomer {counted}",
        fontsize="medium",
    )
    return figure


def _sol_mass(polymer: Population) -> float:
    if polymer.by_weight or not len(polymer):
        return len(polymer)
    whole = sum(block.mass.sum() for block in polymer.blocks())
    return float(whole * (1 - polymer.summary().polymer.gel_fraction))


def kinetics(
    run: Result | Recipe | PathLike, seed: int | None = None, *, progress: ProgressOption = None
) -> Figure:
    """Conversion against time, and the sol's averages against conversion.

    Where bonds break, and in a tank, the averages go on changing at a steady conversion, so they
    are drawn against time. A result's own series is used if it has one. Otherwise the run is
    repeated to record one.
    """
    result, series = _with_series(run, seed, 100, progress, follows_time=True)
    figure, (speed, size, breadth) = new_figure(3, height=3.6)
    percent = 100 * series["conversion"]
    seconds = " (s)" if result.recipe.spec.has_concentrations else ""
    speed.plot(series["time"], percent, color=colour(0))
    speed.set(xlabel=f"Time{seconds}", ylabel="Conversion (%)")
    speed.ticklabel_format(axis="x", scilimits=(-2, 4))

    x, label = percent, "Conversion (%)"
    if _outlasts_conversion(result):
        x, label = series["time"], speed.get_xlabel()
    lines = [size.plot(x, series[name], color=colour(i))[0] for i, name in enumerate(["mn", "mw"])]
    add_legend(size, lines, ["Mn", "Mw"])
    size.set(xlabel=label, ylabel="Molar mass (g/mol)")
    breadth.plot(x, series["dispersity"], color=colour(2))
    breadth.set(xlabel=label, ylabel="Dispersity")
    has_gel = series["gel_fraction"].any()
    if series["dispersity"].max() > 5:
        size.set_yscale("log")
    if has_gel:
        gel = breadth.twinx()
        gel.plot(x, series["gel_fraction"], color=colour(3))
        gel.set_ylabel("Gel fraction", color=colour(3))
        breadth.yaxis.label.set_color(colour(2))
    averages = "averages of the sol" if has_gel else "averages"
    figure.suptitle(
        f"{result.recipe.name}: {averages}, unreacted monomer not counted",
        parse_math=False,
        fontsize="medium",
    )
    return figure


def composition_drift(
    run: Result | Recipe | PathLike, seed: int | None = None, *, progress: ProgressOption = None
) -> Figure:
    """Each monomer's share of the polymer, overall and in what was added last."""
    result, series = _with_series(run, seed, 25, progress)
    monomers = monomer_species(result.recipe.spec, result.of)
    units = series[[f"bonded_{name}" for name in monomers]]
    added = units.diff().iloc[1:]
    overall, latest = (part.div(part.sum(axis=1), axis=0) for part in (units, added))
    percent = 100 * series["conversion"]

    figure, (axes,) = new_figure()
    lines = []
    for number, column in enumerate(units):
        lines += axes.plot(percent, overall[column], color=colour(number))
        axes.plot(percent.rolling(2).mean()[1:], latest[column], ".--", color=colour(number))
    lines += axes.plot([], [], "-", [], [], ".--", color="grey")
    labels = [*monomers, "cumulative", "instantaneous"]
    add_legend(axes, lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(xlabel="Conversion (%)", ylabel="Mole fraction in the polymer", ylim=(-0.02, 1.02))
    axes.set_title(result.recipe.name, parse_math=False, fontsize="medium")
    return figure


def _outlasts_conversion(result: Result) -> bool:
    spec = result.recipe.spec
    return result.stop_reason != "conversion" and bool(
        spec.breaks_bonds or spec.reactor.residence_time
    )


def _with_series(
    run: Result | Recipe | PathLike,
    seed: int | None,
    points: int,
    progress: ProgressOption,
    follows_time: bool = False,
) -> tuple[Result, "pandas.DataFrame"]:
    result = run if isinstance(run, Result) else simulate(run, seed, progress=progress)
    if len(result.series) < 2:
        steps = np.linspace(0, 1, points + 1)
        times = steps * result.time if follows_time and _outlasts_conversion(result) else steps[:0]
        if result.conversion <= 0 and not len(times):
            raise PolysimError(f"{result.recipe.name}: nothing was converted, so there is no curve")
        result = simulate(
            result.recipe,
            result.seed,
            times=times,
            conversions=steps * result.conversion if result.conversion > 0 else (),
            of=result.of,
            progress=progress,
        )
    return result, result.series
