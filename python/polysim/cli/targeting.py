"""Commands that search a recipe's ranges for target masses."""

from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import polysim
from polysim.cli.common import (
    AsJson,
    Force,
    RecipeArgument,
    Seed,
    check_image_output,
    check_output,
    count_option,
    numbers,
    show,
    words,
)
from polysim.errors import PolysimError

if TYPE_CHECKING:
    from polysim.distributions import Distribution
    from polysim.recipe import Recipe

Text = str | None


def ensemble(
    graphs: Annotated[int, count_option("How many graphs to make.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The data set's folder.")],
    recipe: Annotated[
        Text, typer.Argument(help="A recipe with [search] ranges. Or give --monomers.")
    ] = None,
    mn: Annotated[Text, typer.Option(help="In g/mol. For a blend, one for each part.")] = None,
    mw: Annotated[Text, typer.Option(help="In g/mol.")] = None,
    dispersity: Annotated[Text, typer.Option(help="In place of --mw.")] = None,
    blend: Annotated[Text, typer.Option(help="The parts' weight fractions, as in 0.3,0.7.")] = None,
    distribution: Annotated[
        Text, typer.Option(help="log-normal (the default), schulz-zimm, flory or poisson.")
    ] = None,
    sec: Annotated[Path | None, typer.Option(help="An SEC file, in place of --mn.")] = None,
    method: Annotated[Path | None, typer.Option(help="As polysim sec saved it.")] = None,
    monomers: Annotated[Text, typer.Option(help="Repeat-unit SMILES, with commas.")] = None,
    architecture: Annotated[
        Text, typer.Option(help="linear, star, branched or crosslinked.")
    ] = None,
    sequence: Annotated[Text, typer.Option(help="homopolymer, random, block or gradient.")] = None,
    composition: Annotated[Text, typer.Option(help="Mole fractions, as in 0.3,0.7.")] = None,
    by: Annotated[str, typer.Option(help="Sample by number or by weight.")] = "number",
    tolerance: Annotated[
        float | None, typer.Option(help="A fraction; by default 1% or one unit.")
    ] = None,
    search: Annotated[
        str, typer.Option(help="botorch, or sobol, which needs no torch.")
    ] = "botorch",
    seed: Seed = None,
    plot: Annotated[Path | None, typer.Option(help="Draw it over the distribution.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Make graphs whose masses follow a measured or a stated distribution.

    Example: polysim ensemble --monomers '*CC(*)C' --mn 3e4 --mw 5e4 --graphs 50 --out pp
    """
    from polysim.ensemble.building import unit_mass

    check_image_output(plot, force)
    if (mn is None) == (sec is None) or (sec and (mw or dispersity or distribution or blend)):
        raise PolysimError("give either --mn with --mw, or --sec")
    if (mw and dispersity) or (method and not sec):
        raise PolysimError("give only one of --mw and --dispersity, and --method only with --sec")
    template = {
        "architecture": architecture and architecture.lower().replace("-", ""),
        "sequence": sequence and sequence.lower(),
        "composition": numbers("--composition", composition) or None,
    }
    template = {name: value for name, value in template.items() if value}
    if (recipe is None) == (monomers is None) or (recipe and template):
        raise PolysimError("give either a recipe, or --monomers with the template's options")

    chosen = _recipe(recipe, words(monomers), template)
    if mn is None:
        wanted: Distribution = polysim.sec.read(str(sec), method).distribution
    else:
        wanted = _stated(distribution or "log-normal", mn, mw, dispersity, blend, unit_mass(chosen))
    if recipe is None:
        # The template's ranges reach from a few units to far above its length.
        length = min(max(wanted.mw / unit_mass(chosen), 100), 1e5)
        chosen = _recipe(None, words(monomers), template | {"length": round(length)})

    options: dict[str, Any] = {"by": by.lower(), "search": search.lower(), "tolerance": tolerance}
    made = polysim.make_ensemble(chosen, wanted, graphs, seed, **options, out=out, progress=True)
    show(as_json, {"path": str(out)} | made.report, made.facts())
    if plot:
        polysim.plots.save(polysim.plots.overlay(made), plot)


def _stated(
    family: str, mn: str, mw: Text, dispersity: Text, blend: Text, unit: float
) -> "Distribution":
    from polysim.distributions import Mixture, from_averages

    mns, shares = numbers("--mn", mn), numbers("--blend", blend) or [1]
    widths: list[Any] = numbers("--mw", mw) or numbers("--dispersity", dispersity)
    if len(mns) != len(shares) or len(widths) not in (0, len(mns)):
        raise PolysimError(
            "give one number each, with no thousands separator, or one for each part of --blend"
        )
    mws = [a * b for a, b in zip(mns, widths, strict=True)] if dispersity else widths
    parts = [from_averages(family, *pair, unit) for pair in zip_longest(mns, mws)]
    return Mixture(parts, shares) if blend else parts[0]


def _recipe(source: Text, monomers: list[str], arguments: dict[str, Any]) -> "Recipe":
    from polysim.recipe import Recipe, templates

    return templates.living(monomers, **arguments) if source is None else Recipe.load(source)


def optimize(
    recipe: RecipeArgument,
    mn: Annotated[float, typer.Option(help="The target, in g/mol.")],
    out: Annotated[Path, typer.Option(help="The recipe to write: .toml or .json.")],
    dispersity: Annotated[float | None, typer.Option(help="A second target.")] = None,
    tolerance: Annotated[float, typer.Option(help="A fraction of each target.")] = 0.02,
    seed: Seed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Find the values in a recipe's [search] ranges that give a target Mn, and write that recipe.

    Example: polysim optimize star.toml --mn 50000 --out star-50k.toml
    """
    check_output(out, force)
    best = polysim.optimize(recipe, mn, dispersity, seed, tolerance=tolerance, progress=True)
    best.recipe.save(out)
    show(as_json, {"out": str(out)} | best.to_dict(), [*best.facts(), ("Wrote", str(out))])
