"""Commands that make and explain recipes."""

import dataclasses
import inspect
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import polysim
from polysim.cli.common import AsJson, Force, RecipeArgument, check_output, numbers, show, words
from polysim.errors import PolysimError, unknown

if TYPE_CHECKING:
    from polysim.recipe import Recipe

Out = Annotated[Path, typer.Option(help="The recipe to write: .toml or .json.")]
_STEP_KINDS = {kind.lower(): kind for kind in ("AB", "A2+B2", "AB2", "Af+B2")}


def examples(as_json: AsJson = False) -> None:
    """List the built-in examples.

    Example: polysim examples
    """
    from polysim.recipe.reading import example_names, find

    first_lines = {name: find(name).read_text("utf-8").splitlines()[0] for name in example_names()}
    about = {name: line.removeprefix("# ") for name, line in first_lines.items()}
    show(as_json, about, list(about.items()))


def practice(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables.")],
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write made-up tables on which to try train and gp.

    Example: polysim practice --out .
    """
    from polysim.practice import FILES, write

    out.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        check_output(out / name, force)
    write(out)
    show(as_json, {"out": str(out), "files": FILES}, [("Wrote", ", ".join(FILES))])


def new(
    monomers: Annotated[
        str, typer.Option(help="Repeat-unit SMILES, or names such as styrene, with commas.")
    ],
    out: Out,
    chemistry: Annotated[
        str,
        typer.Option(
            help="living, free-radical, atrp, raft, backbiting, ring-opening, degradation, "
            "AB, A2+B2, AB2 or Af+B2."
        ),
    ] = "living",
    architecture: Annotated[
        str | None,
        typer.Option(help="linear, star, branched, crosslinked, cyclic, comb or dendrimer."),
    ] = None,
    sequence: Annotated[
        str | None, typer.Option(help="homopolymer, random, block, gradient or alternating.")
    ] = None,
    length: Annotated[float | None, typer.Option(help="Units for each chain, on average.")] = None,
    composition: Annotated[str | None, typer.Option(help="Mole fractions, as in 0.3,0.7.")] = None,
    reactivity_ratios: Annotated[str | None, typer.Option(help="As in 2,0.5.")] = None,
    arms: Annotated[int | None, typer.Option(help="Of a star, or of a dendrimer's core.")] = None,
    branching: Annotated[float | None, typer.Option(help="Mole fraction of branchers.")] = None,
    crosslinker: Annotated[float | None, typer.Option(help="Mole fraction.")] = None,
    grafting: Annotated[float | None, typer.Option(help="Of a comb; 1 for a bottlebrush.")] = None,
    generations: Annotated[int | None, typer.Option(help="Of a dendrimer.")] = None,
    conversion: Annotated[float | None, typer.Option(help="Where to stop, up to 1.")] = None,
    names: Annotated[str | None, typer.Option(help="For the monomers, with commas.")] = None,
    temperature: Annotated[
        str | None, typer.Option(help="As in 60C. A radical recipe then has published rates.")
    ] = None,
    initiator: Annotated[
        str | None, typer.Option(help="A SMILES, or with --temperature a name such as AIBN.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(help="The RAFT agent, likewise, such as DDMAT.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Any other argument of the template, or a constant."
        ),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a recipe from a template, with comments, to edit.

    Example: polysim new --architecture star --monomers '*CC(*)c1ccccc1' --out star.toml
    """
    from polysim.recipe.templates import TEMPLATES

    check_output(out, force)
    arguments: dict[str, Any] = {
        "architecture": architecture and architecture.lower().replace("-", ""),
        "sequence": sequence and sequence.lower(),
        "length": length,
        "composition": numbers("--composition", composition) or None,
        "reactivity_ratios": numbers("--reactivity-ratios", reactivity_ratios) or None,
        "arms": arms,
        "branching": branching,
        "crosslinker": crosslinker,
        "grafting": grafting,
        "generations": generations,
        "conversion": conversion,
        "names": words(names) or None,
        "temperature": temperature,
        "initiator": initiator,
        "agent": agent,
        **dict(map(_setting, settings or ())),
    }
    key = chemistry.lower().replace("-", "_").replace(" ", "")
    if key in _STEP_KINDS:
        key, arguments["kind"] = "step_growth", _STEP_KINDS[key]
    if key not in TEMPLATES:
        raise PolysimError(unknown("chemistry", chemistry, [*TEMPLATES, *_STEP_KINDS.values()]))
    if key != "living" and (architecture or sequence):
        raise PolysimError(f"--architecture and --sequence go with living, not with {chemistry}")
    arguments = {name: x for name, x in arguments.items() if x is not None}
    recipe = _from_template(key, words(monomers), arguments)
    recipe.save(out)
    show(
        as_json, {"out": str(out), "recipe": recipe.to_dict()}, [("Wrote", f"{out}: {recipe.name}")]
    )


def _from_template(key: str, monomers: list[str], arguments: dict[str, Any]) -> "Recipe":
    """A name or a temperature asks for published rates, where the chemistry has any."""
    from polysim.recipe.templates import TEMPLATES, laboratory
    from polysim.recipe.templates.constants import MONOMERS, monomer_named

    known = [monomer_named(text) for text in monomers]
    if key not in ("free_radical", "atrp", "raft", "laboratory"):
        if all(known):
            arguments.setdefault("names", known)
        monomers = [MONOMERS[n].smiles if n else s for n, s in zip(known, monomers, strict=True)]
    elif any(known) or "temperature" in arguments:
        if "temperature" not in arguments:
            raise PolysimError("published rates need a temperature; add --temperature, as in 60C")
        own = inspect.signature(laboratory).parameters
        constants = {name: arguments.pop(name) for name in list(arguments) if name not in own}
        chemistry = {} if key == "laboratory" else {"chemistry": key}
        return laboratory(monomers, **{"constants": constants} | chemistry | arguments)
    return TEMPLATES[key](monomers, **arguments)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise PolysimError(f"--set: {text!r} should be NAME=VALUE")
    try:
        return name.strip().replace("-", "_"), json.loads(value)
    except ValueError:
        return name.strip().replace("-", "_"), value


def check(recipe: RecipeArgument, as_json: AsJson = False) -> None:
    """Explain a recipe, and point out sites that can never react.

    Example: polysim check atrp
    """
    from polysim.recipe import Library, load

    loaded = load(recipe)
    if isinstance(loaded, Library):
        names, entries = [row[0] for row in loaded.species], len(loaded.spec.entries)
        rows = [("Library", f"{entries} entries, all valid"), ("Species", ", ".join(names))]
        show(as_json, {"entries": entries, "species": names}, rows)
        return
    explanation = loaded.explain()
    print(json.dumps(dataclasses.asdict(explanation), indent=1) if as_json else explanation)
    if refusal := loaded.program.refusal:
        raise PolysimError(f"{recipe}: {refusal}")


def convert(
    recipe: RecipeArgument, out: Out, force: Force = False, as_json: AsJson = False
) -> None:
    """Write a recipe, a built-in example or polymcsim's JSON as a recipe file.

    Example: polysim convert diblock --out mine.toml
    """
    check_output(out, force)
    polysim.Recipe.load(recipe).save(out)
    show(as_json, {"out": str(out)}, [("Wrote", str(out))])
