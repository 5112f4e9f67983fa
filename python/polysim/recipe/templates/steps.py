"""Step growth between A and B groups of equal reactivity."""

import math
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from polysim.errors import RecipeError
from polysim.recipe.draft import OutOfReachError
from polysim.recipe.masses import read_molecule
from polysim.recipe.recipe import Recipe
from polysim.recipe.templates.arguments import (
    Length,
    Monomers,
    Names,
    check_attachment_points,
    rounded,
    species_names,
    template,
)
from polysim.recipe.templates.bonded import DONOR, condensed
from polysim.schemas import Count, Fraction, NonNegative, PositiveCount

_WATER = 18.015
_LEAVING = {"[CX3](=O)[OX2H]": _WATER, "[CX3](=O)Cl": 36.461, "N=C=[O,S]": 0.0, "C1OC1": 0.0}
"""What each group gives off, in g/mol, when it bonds with an alcohol, a thiol or an amine."""


@template
def step_growth(
    monomers: Monomers,
    *,
    kind: Literal["AB", "A2+B2", "AB2", "Af+B2"] | None = None,
    conversion: Fraction | None = None,
    length: Length | None = None,
    functionality: Annotated[Count, Field(ge=3, le=100)] | None = None,
    ratio: Annotated[Fraction, Field(ge=0.01)] = 1.0,
    mass_loss: NonNegative | None = None,
    molecules: Annotated[PositiveCount, Field(ge=100)] = 10_000,
    names: Names | None = None,
) -> Recipe:
    """Step-growth polymerization.

    Args:
        monomers: one SMILES for AB and AB2. Otherwise two, the one with the A groups first. Give
            repeat units, with a * for each group, or whole monomers.
        kind: by default AB for one monomer and A2+B2 for two.
        conversion: of the A groups; 0.9, or for Af+B2 nine tenths of the gel point.
        length: DPn with unreacted monomer counted, in place of `conversion`.
        functionality: f in Af+B2; 3 by default.
        ratio: A groups over B groups, for two monomers.
        mass_loss: g/mol that leave with each bond. For whole monomers, it follows by default from
            their groups: water from an acid, nothing from an isocyanate, and so on.
        molecules: in the reactor.
        names: for the monomers' species; A and B by default.

    Returns:
        The recipe, in counts.

    Raises:
        RecipeError: if an argument is out of range, or does not go with the others.
        OutOfReachError: a `RecipeError`, if `mass_loss` is needed and does not follow from the
            monomers.

    Examples:
        >>> step_growth("*OCCCCCC(=O)*", length=20).to_dict()["stop"]
        {'conversion': 0.95, 'of': ['a']}
    """
    kind = kind or ("AB" if len(monomers) == 1 else "A2+B2")
    if functionality and kind != "Af+B2":
        raise RecipeError(f'functionality: goes with the kind "Af+B2", not "{kind}"')
    groups = (functionality or 3) if kind == "Af+B2" else 2
    sites = {"AB": ["ab"], "AB2": ["abb"]}.get(kind, ["a" * groups, "bb"])
    if len(monomers) != len(sites):
        raise RecipeError(f"monomers: {kind} takes {len(sites)}, not {len(monomers)}")
    if ratio != 1 and len(sites) == 1:
        raise RecipeError(f"ratio: in {kind} the monomer itself fixes it")
    if conversion and length:
        raise RecipeError("length: it sets the conversion, so give only one of the two")
    check_attachment_points(monomers, [len(unit) for unit in sites])
    if mass_loss and all("*" in smiles for smiles in monomers):
        raise RecipeError("mass_loss: a repeat unit with * has already lost the leaving group")
    if mass_loss is None and (mass_loss := _leaving_mass(monomers)) is None:
        raise OutOfReachError(
            "mass_loss: say how many g/mol leave with each bond, such as 18.015 for water or 0; "
            "or write the monomers as repeat units, with a * for each bond"
        ).near(partial(step_growth, monomers, kind=kind, mass_loss=0, names=names))
    names = species_names(monomers, names or ["A", "B"][: len(monomers)])
    if len(set(names)) < len(names):
        raise RecipeError("names: the two monomers need different names")

    counts = [molecules]
    if len(sites) == 2:
        with_a = max(1, round(molecules / (1 + groups / (2 * ratio))))
        counts = [with_a, math.ceil(with_a * groups / (2 * ratio) - 1e-9)]
    a_groups = counts[0] * sites[0].count("a")
    gel_point = min(1, 1 / math.sqrt(ratio * (groups - 1)))
    if length:
        conversion = (1 - 1 / length) * sum(counts) / a_groups
        if conversion > gel_point:
            longest = 1 / (1 - gel_point * a_groups / sum(counts))
            cause = "the gel point" if gel_point < 1 else "full conversion"
            raise RecipeError(f"length: {cause} comes at {longest:.3g}")
    conversion = conversion or 0.9 * gel_point

    is_linear = kind in ("AB", "A2+B2")
    highest = max(conversion, 0.999 if gel_point == 1 else 0.98 * gel_point)
    return Recipe.from_dict(
        {
            "info": {
                # The others give linear molecules, trees and networks side by side.
                "architecture": "linear" if is_linear else None,
                "sequence": "homopolymer" if len(sites) == 1 else None,
            },
            "species": {
                name: {"count": count, "smiles": smiles, "sites": list(unit)}
                | (condensed(smiles, unit) if _leaving_mass(monomers) == _WATER else {})
                for name, count, smiles, unit in zip(names, counts, monomers, sites, strict=True)
            },
            "reactions": [{"name": "step", "sites": ["a", "b"], "rate": 1, "mass_loss": mass_loss}],
            "stop": {"conversion": conversion, "of": ["a"]},
            "search": {"stop.conversion": [rounded(min(0.1, conversion / 2)), highest]},
        },
        kind,
    )


def _leaving_mass(monomers: list[str]) -> float | None:
    """None unless the monomers' groups leave no doubt."""
    if any("*" in smiles for smiles in monomers):
        return 0.0 if all("*" in smiles for smiles in monomers) else None
    from rdkit import Chem

    def has(pattern: str) -> bool:
        group = Chem.MolFromSmarts(pattern)
        return any(read_molecule(smiles).HasSubstructMatch(group) for smiles in monomers)

    losses = {loss for pattern, loss in _LEAVING.items() if has(pattern)}
    return losses.pop() if len(losses) == 1 and has(DONOR) else None
