"""Commands that write and read data sets."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import polysim
from polysim.cli.common import (
    AsJson,
    BySite,
    FolderArgument,
    Force,
    RecipeArgument,
    Seed,
    WithStructure,
    analyses,
    check_output,
    count_option,
    opened,
    show,
)
from polysim.display import listed
from polysim.errors import PolysimError, located, whole_number

if TYPE_CHECKING:
    from polysim.graphs import Population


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

    origin = load(recipe)
    started = time.perf_counter()
    dataset = polysim.write(origin, out, graphs, seed, threads, client=scheduler, progress=True)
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
    dataset = polysim.open(folder)
    if verify:
        dataset.verify(progress=True)
    summary = dataset.summary(progress=True)
    data, rows = dataset.to_dict() | summary.to_dict(), dataset.facts() + summary.facts()
    if "entries" in dataset.manifest.recipe:
        data["recipes"] = dataset.counts("recipe")
        rows.append(
            ("Recipes", listed([f"{name} {n:,}" for name, n in data["recipes"].items()], 16))
        )
    for key, found in analyses(dataset, by_site, structure).items():
        data[key], rows = found.to_dict(), rows + found.facts()
    if verify:
        data["verified"] = True
        rows.append(("Checksums", "all match"))
    show(as_json, data, rows)


def export(
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="A data set's folder, a recipe or an example."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The file. Its ending chooses the format; see --formats.")
    ] = None,
    formats: Annotated[bool, typer.Option("--formats", help="List the formats.")] = False,
    first: Annotated[int | None, count_option("Only this many graphs.")] = None,
    skip: Annotated[int, count_option("Leave out this many graphs at the start.")] = 0,
    graphs: Annotated[
        int | None, count_option("From a recipe, make this many graphs, and not one reactor's.")
    ] = None,
    scale: Annotated[
        float | None, typer.Option(help="Multiply the size of a recipe's reactor by this.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Of the run, drawn by default, and of the coordinates.")
    ] = None,
    density: Annotated[
        float | None, typer.Option(help="Beads in each cubed bead diameter; 0.85 by default.")
    ] = None,
    no_angles: Annotated[bool, typer.Option("--no-angles", help="List no angles.")] = False,
    names: Annotated[
        list[str] | None,
        typer.Option(metavar="SPECIES=NAME", help="A species' name in the file. May repeat."),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write graphs as a table, as SMILES, or for LAMMPS, HOOMD-blue, polyply and other tools.

    Example: polysim export polystyrene --out table.csv
    """
    from polysim.graphs.exports import FORMATS, export_format

    if formats:
        contents = {ending: kind.contents for ending, kind in FORMATS.items()}
        return show(as_json, {"formats": contents}, list(contents.items()))
    if source is None or out is None:
        raise PolysimError("give a data set or a recipe and --out FILE; --formats lists the files")
    check_output(out, force)
    options: dict[str, Any] = {"density": density, "angles": False if no_angles else None}
    options["names"] = _new_names(names or []) or None
    kind = export_format(out, options)
    rows = slice(skip, None if first is None else skip + first)
    population, seed = _chosen_graphs(source, rows, graphs, scale, seed)
    if skip and first != 0 and not len(population):
        raise PolysimError(f"{source}: --skip {skip} leaves no graphs")
    options["seed"] = seed if "seed" in kind.options else None
    about = population.export(out, progress=True, **options)
    about = about if seed is None else about | {"seed": seed}
    facts = [("Wrote", f"{len(population):,} graphs to {out}")]
    if "box" in about:
        counts = ", ".join(f"{about[name]:,} {name}" for name in ("beads", "bonds", "angles"))
        facts.append(("Box", f"{about['box']:g} wide, with {counts}"))
        for name in ("bead", "bond", "angle"):
            types = ", ".join(f"{n} {text}" for n, text in enumerate(about[f"{name}_types"], 1))
            facts.append((f"{name.title()} types", types or "none"))
    show(as_json, about, facts + ([("Seed", str(about["seed"]))] if "seed" in about else []))


def _new_names(texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise PolysimError(f"--names: {text!r} is not a pair such as styrene=PS")
    return {old: new for old, _, new in (text.rpartition("=") for text in texts)}


def _chosen_graphs(
    source: str, rows: slice, graphs: int | None, scale: float | None, seed: int | None
) -> "tuple[Population, int | None]":
    """Those `rows` of a data set or of a recipe's graphs, and the seed, which a run may draw."""
    from polysim.recipe import Recipe, load

    if not isinstance(dataset := opened(source), str):
        if graphs is not None or scale is not None:
            raise PolysimError(f"{source}: --graphs and --scale are for a recipe; try --first")
        return (dataset if rows == slice(0, None) else dataset.select(rows)), seed
    origin = load(source)
    if scale is not None:
        if not isinstance(origin, Recipe):
            raise PolysimError(f"{source}: is a library, and --scale is for one recipe")
        with located("--scale"):
            origin = origin.scaled(scale)
    if graphs is not None:
        count = whole_number("--graphs", graphs, 1)
        stream = polysim.generate(origin, count, seed, progress=True)
        return polysim.Graphs.joined(list(stream))[rows], stream.seed
    if not isinstance(origin, Recipe):
        raise PolysimError(f"{source}: is a library; say how many graphs to make with --graphs")
    result = polysim.simulate(origin, seed, progress=True)
    return result.graphs[rows], result.seed
