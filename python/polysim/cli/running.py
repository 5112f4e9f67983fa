"""Commands that run single reactors."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import polysim
from polysim.cli.common import (
    AsJson,
    BySite,
    Force,
    RecipeArgument,
    Seed,
    WithStructure,
    all_words,
    analyses,
    check_image_output,
    check_output,
    check_table_output,
    count_option,
    numbers,
    show,
    with_site,
    words,
)
from polysim.display import Rows, rounded_to, with_error
from polysim.errors import PolysimError, whole_number

if TYPE_CHECKING:
    import pandas

    from polysim.simulation import Result

_SERIES_SHOWN = ["time", "conversion", "mn", "mw", "dispersity", "gel_fraction"]


def simulate(
    recipe: RecipeArgument,
    seed: Seed = None,
    times: Annotated[str | None, typer.Option(help="Record a time series at these times.")] = None,
    conversions: Annotated[str | None, typer.Option(help="Or at these, as in 0.1,0.5.")] = None,
    of: Annotated[str | None, typer.Option(help="The site types that conversion counts.")] = None,
    series: Annotated[Path | None, typer.Option(help="The table to write the series to.")] = None,
    structure: WithStructure = False,
    by_site: BySite = None,
    sequences: Annotated[int, typer.Option(min=0, help="Show this many linear chains.")] = 0,
    replicates: Annotated[
        int, count_option("Run this many reactors, and give means with standard errors.")
    ] = 1,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run one reactor and summarize what it made.

    Example: polysim simulate polyester --seed 1 --conversions 0.5,0.8,0.9
    """
    from polysim import simulation

    if series:
        check_table_output(series, force)
        if not (times or conversions):
            raise PolysimError("--series needs --times or --conversions")
    asked: dict[str, Any] = {
        "times": numbers("--times", times),
        "conversions": numbers("--conversions", conversions),
        "of": words(of),
    }
    run: simulation.Result | simulation.Replicates
    if replicates == 1:
        run = simulation.simulate(with_site(recipe, by_site), seed, progress=True, **asked)
        data, rows = _described(run, structure, by_site, sequences)
    elif sequences:
        raise PolysimError("--sequences shows chains of one reactor; leave out --replicates")
    else:
        run = simulation.replicate(
            recipe, replicates, seed, structure=structure, by_site=by_site, progress=True, **asked
        )
        data, rows = run.to_dict(), run.facts()
    if times or conversions:
        table = run.series
        data["series"] = table.astype(object).where(table.notna(), None).to_dict("records")
        rows.append(("Series", "of the sol, unreacted monomer not counted"))
        rows += [("", line) for line in _series_text(table, asked["times"]).splitlines()]
    if series:
        from polysim.tables.writing import write_table

        write_table(run.series, series)
    show(as_json, data, rows)


def _described(
    result: "Result", structure: bool, by_site: str | None, sequences: int
) -> tuple[dict[str, Any], Rows]:
    data, rows = result.to_dict(), result.facts()
    for key, found in analyses(result, by_site, structure).items():
        data[key], rows = found.to_dict(), rows + found.facts()
    if sequences:
        graphs = result.graphs
        linear = ((graphs.branch_points == 0) & (graphs.cycle_rank == 0)).nonzero()[0]
        data["sequences"] = [chain.sequence() for chain in graphs[linear[:sequences]]]
        rows += [("Sequence", " ".join(chain)) for chain in data["sequences"]]
    return data, rows


def _series_text(table: "pandas.DataFrame", times: list[float]) -> str:
    """In the digits that the replicates support, or else that so many molecules do."""

    def cell(row: dict[Any, float], name: str) -> str:
        value = row[name]
        if math.isnan(value) or (name == "time" and value in times):
            return f"{value:g}"
        if f"{name}_se" in row:
            return with_error(value, row[f"{name}_se"])
        if name not in ("mn", "mw", "dispersity"):
            return f"{float(f'{value:.3g}'):g}"
        scatter = math.sqrt(abs(row["dispersity"] - 1) / row["molecules"])
        return rounded_to(value, value * scatter, 3 if name == "dispersity" else 1)

    if not len(table):
        return "none reached"
    rows = table.to_dict("records")
    texts = {name: [cell(row, name) for row in rows] for name in _SERIES_SHOWN}
    return table.assign(**texts)[_SERIES_SHOWN].to_string(index=False)


def fit(
    recipe: RecipeArgument,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="The measurements.")],
    vary: Annotated[
        list[str], typer.Option(metavar="PATH[,PATH]", help="The dotted paths to adjust.")
    ],
    out: Annotated[Path, typer.Option(help="The fitted recipe: .toml or .json.")],
    against: Annotated[
        str | None,
        typer.Option(help="time or conversion, for rows that have both; time by default."),
    ] = None,
    of: Annotated[str | None, typer.Option(help="The site types that conversion counts.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Write a plot: .png, .svg or .pdf.")] = None,
    seed: Seed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Adjust a recipe's numbers to measured conversions, masses or compositions.

    Example: polysim fit mine.toml measured.csv --vary parameters.kp,parameters.kt --out fitted.toml
    """
    check_output(out, force)
    check_image_output(plot, force)
    found = polysim.fit(
        recipe, table, all_words(vary), seed, against=against, of=words(of), progress=True
    )
    found.save(out)
    if plot:
        polysim.plots.save(polysim.plots.fit(found, progress=True), plot)
    show(as_json, {"out": str(out)} | found.to_dict(), [*found.facts(), ("Wrote", str(out))])


def bench(
    recipe: RecipeArgument,
    sizes: Annotated[str | None, typer.Option(help="Molecules, as in 1e4,1e5,1e6.")] = None,
    threads: Annotated[str | None, typer.Option(help="As in 1,2,4.")] = None,
    repeats: Annotated[int, typer.Option(help="Each time is the best of this many.")] = 3,
    plot: Annotated[Path | None, typer.Option(help="Write a plot: .png, .svg or .pdf.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure how time and memory scale for your own chemistry.

    Example: polysim bench living --sizes 1e4,1e5,1e6 --plot scaling.png
    """
    check_image_output(plot, force)
    measured = polysim.measure_scaling(
        recipe,
        [whole_number("--sizes", size, 1) for size in numbers("--sizes", sizes)],
        [whole_number("--threads", count, 1) for count in numbers("--threads", threads)],
        repeats=repeats,
        progress=True,
    )
    show(as_json, measured.to_dict(), measured.facts())
    if plot:
        polysim.plots.save(polysim.plots.scaling(measured), plot)
