"""The command that goes from a wish to recipes."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from polysim.cli.common import AsJson, FixedSeed, Force, ModelArgument, all_words, pairs, show
from polysim.cli.learning import Columns, Device, Values


def design(
    model: ModelArgument,
    want: Annotated[
        list[str],
        typer.Option(
            metavar="TARGET=VALUE",
            help="Such as tg_K=330, tg_K=320..340, 'tg_K>350' or phase=lamellar. May repeat.",
        ),
    ],
    monomers: Annotated[
        list[str], typer.Option(metavar="SMILES,SMILES", help="The repeat units on the shelf.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the table and recipes.")],
    values: Values = None,
    architecture: Annotated[
        Columns, typer.Option(metavar="A,B", help="By default those of the training rows.")
    ] = None,
    sequence: Annotated[
        Columns, typer.Option(metavar="A,B", help="By default those, homopolymer and random.")
    ] = None,
    mn: Annotated[
        str | None, typer.Option(metavar="LOW..HIGH", help="By default that of the training rows.")
    ] = None,
    most_monomers: Annotated[int, typer.Option(min=1, max=10, help="In one polymer.")] = 3,
    candidates: Annotated[int, typer.Option(min=1, max=100, help="How many to give.")] = 5,
    device: Device = "cpu",
    seed: FixedSeed = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Find polymers that are likely to have wanted properties, and write their recipes.

    Example: polysim design model --want tg_K=330 --monomers '*CC(*)c1ccccc1,*CC(*)C(=O)OC' --out d
    """
    from polysim.gcn.search.designs import check_design_folder, wanted_targets
    from polysim.learning.model_files import stored_names

    check_design_folder(out, force)
    wishes = pairs("--want", [re.sub(r"^([^=<>≥≤]*)(?=[<>≥≤])", r"\1=", text) for text in want])
    context = pairs("--set", values)
    if targets := stored_names(model, "targets"):
        wanted_targets(wishes, targets)
    from polysim import gcn

    found = gcn.design(
        model,
        wishes,
        all_words(monomers),
        context=context,
        architectures=all_words(architecture),
        sequences=all_words(sequence),
        mn=mn,
        most_monomers=most_monomers,
        candidates=candidates,
        seed=seed or 0,
        device=device,
        progress=True,
    )
    found.save(out, force)
    data: dict[str, Any] = found.to_dict() | {"out": str(out)}
    for candidate in data["candidates"]:
        candidate["recipe"] = str(out / candidate["recipe"])
    show(as_json, data, [*found.facts(), ("Wrote", str(out))])
