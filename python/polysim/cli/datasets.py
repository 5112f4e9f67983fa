"""Commands that write and read data sets."""

import time
from pathlib import Path
from typing import Annotated

import typer

from polysim.cli.common import (
    AsJson,
    BySite,
    FolderArgument,
    Force,
    RecipeArgument,
    Seed,
    WithStructure,
    check_output,
    count_option,
    show,
)


def generate(
    recipe: RecipeArgument,
    graphs: Annotated[int, count_option("How many graphs to make.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The data set's folder.")],
    seed: Seed = None,
    threads: Annotated[int | None, typer.Option(help="By default, all cores.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write graphs from a recipe or a library. Run it again to resume or to repair.

    Example: polysim generate living --graphs 100000 --out polystyrene
    """
    from polysim.recipe import load
    from polysim.store import write

    origin = load(recipe)
    started = time.perf_counter()
    dataset = write(origin, out, graphs, seed, threads, client=scheduler, progress=True)
    seconds = time.perf_counter() - started
    summary = dataset.summary(progress=True)
    rate = dataset.newly_written / seconds
    speed = (
        f"{dataset.newly_written:,} new graphs in {seconds:.2f} s: {rate:,.0f} graphs per second"
    )
    show(
        as_json,
        dataset.to_dict() | summary.to_dict() | {"seconds": seconds, "graphs_per_second": rate},
        [*dataset.facts(), *summary.facts(), ("Speed", speed)],
    )


def inspect(
    folder: FolderArgument,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check every checksum first, and name all faults.")
    ] = False,
    structure: WithStructure = False,
    by_site: BySite = None,
    as_json: AsJson = False,
) -> None:
    """Summarize a data set.

    Example: polysim inspect polystyrene --verify
    """
    from polysim.display import listed
    from polysim.store import Dataset

    dataset = Dataset(folder)
    if verify:
        dataset.verify(progress=True)
    summary = dataset.summary(progress=True)
    data, rows = dataset.to_dict() | summary.to_dict(), dataset.facts() + summary.facts()
    if "entries" in dataset.manifest.recipe:
        data["recipes"] = dataset.counts("recipe")
        rows.append(
            ("Recipes", listed([f"{name} {n:,}" for name, n in data["recipes"].items()], 16))
        )
    if by_site:
        split = dataset.summary_by(by_site)
        data["by_site"] = split.to_dict()
        rows += split.facts()
    if structure:
        analysis = dataset.structure(progress=True)
        data["structure"] = analysis.to_dict()
        rows += analysis.facts()
    if verify:
        data["verified"] = True
        rows.append(("Checksums", "all match"))
    show(as_json, data, rows)


def export(
    folder: FolderArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .parquet, .graphml or SciPy .npz file.")],
    first: Annotated[int | None, count_option("Only this many graphs.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a data set's graphs, or a table with a row for each, for other tools.

    Example: polysim export polystyrene --out table.csv
    """
    from polysim.graphs.exports import check_export_name
    from polysim.store import Dataset

    check_output(out, force)
    check_export_name(out)
    dataset = Dataset(folder)
    dataset = dataset if first is None else dataset.select(slice(first))
    dataset.export(out, progress=True)
    wrote = f"{len(dataset):,} graphs to {out}"
    show(as_json, {"out": str(out), "graphs": len(dataset)}, [("Wrote", wrote)])
