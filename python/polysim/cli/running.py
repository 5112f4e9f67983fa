"""Commands that run single reactors."""

from pathlib import Path
from typing import Annotated

import typer

from polysim.cli.common import (
    AsJson,
    Force,
    RecipeArgument,
    Seed,
    WithStructure,
    check_image_output,
    check_table_output,
    numbers,
    show,
    words,
)
from polysim.errors import PolysimError, whole_number

_SERIES_SHOWN = ["time", "conversion", "mn", "mw", "dispersity", "gel_fraction"]


def simulate(
    recipe: RecipeArgument,
    seed: Seed = None,
    times: Annotated[str | None, typer.Option(help="Record a time series at these times.")] = None,
    conversions: Annotated[str | None, typer.Option(help="Or at these, as in 0.1,0.5.")] = None,
    of: Annotated[str | None, typer.Option(help="The site types that conversion counts.")] = None,
    series: Annotated[Path | None, typer.Option(help="The table to write the series to.")] = None,
    structure: WithStructure = False,
    sequences: Annotated[int, typer.Option(min=0, help="Show this many linear chains.")] = 0,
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
    result = simulation.simulate(
        recipe,
        seed,
        times=numbers("--times", times),
        conversions=numbers("--conversions", conversions),
        of=words(of),
        progress=True,
    )
    data, rows = result.to_dict(), result.facts()
    if structure:
        analysis = result.structure(progress=True)
        data["structure"] = analysis.to_dict()
        rows += analysis.facts()
    if sequences:
        graphs = result.graphs
        linear = ((graphs.branch_points == 0) & (graphs.cycle_rank == 0)).nonzero()[0]
        data["sequences"] = [chain.sequence() for chain in graphs[linear[:sequences]]]
        rows += [("Sequence", " ".join(chain)) for chain in data["sequences"]]
    if times or conversions:
        table = result.series
        data["series"] = table.astype(object).where(table.notna(), None).to_dict("records")
        text = table[_SERIES_SHOWN].to_string(index=False, float_format="{:.6g}".format)
        rows.append(("Series", "of the sol, unreacted monomer not counted"))
        rows += [("", line) for line in (text if len(table) else "none reached").splitlines()]
    if series:
        from polysim.tables.writing import write_table

        write_table(result.series, series)
    show(as_json, data, rows)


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
    from polysim.simulation import measure_scaling

    check_image_output(plot, force)
    measured = measure_scaling(
        recipe,
        [whole_number("--sizes", size, 1) for size in numbers("--sizes", sizes)],
        [whole_number("--threads", count, 1) for count in numbers("--threads", threads)],
        repeats=repeats,
        progress=True,
    )
    show(as_json, measured.to_dict(), measured.facts())
    if plot:
        from polysim import plots

        plots.save(plots.scaling(measured), plot)
