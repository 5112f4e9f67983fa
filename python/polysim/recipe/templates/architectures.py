"""Living chain growth: four architectures, each with four kinds of sequence."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from polysim.errors import RecipeError
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import Architecture, SequenceKind, Smiles
from polysim.recipe.templates.arguments import (
    Composition,
    Length,
    Monomers,
    Names,
    Ratios,
    merged,
    rounded,
    template,
)
from polysim.recipe.templates.copolymer import Copolymer, whole_molecules
from polysim.schemas import Count, Positive, PositiveCount

JunctionShare = Annotated[Positive, Field(le=0.3)]

# A "start" site adds a monomer at once. So every arm grows, and no junction stays at a chain end.
_START_RATE = 1e6
_SEC_BUTYL = "[*]C(C)CC"
_JUNCTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "branched": (
        "brancher",
        {"smiles": "[*]CC([*])c1ccc(C[*])cc1", "dormant": ["vinyl", "stub", "side"]},
    ),
    "crosslinked": (
        "crosslinker",
        {"smiles": "[*]CC([*])c1ccc(C([*])C[*])cc1", "dormant": ["vinyl", "stub"] * 2},
    ),
}
_MIN_DEGREE = {"linear": 0, "star": 3, "branched": 3, "crosslinked": 4}


@template
def living(
    monomers: Monomers,
    *,
    architecture: Architecture = "linear",
    sequence: SequenceKind | None = None,
    length: Length = 100,
    composition: Composition | None = None,
    reactivity_ratios: Ratios | None = None,
    arms: Annotated[Count, Field(ge=3, le=1000)] | None = None,
    branching: JunctionShare | None = None,
    crosslinker: JunctionShare | None = None,
    chains: PositiveCount | None = None,
    initiator: Smiles | None = None,
    names: Names | None = None,
) -> Recipe:
    """Living polymerization to full conversion.

    Args:
        monomers: repeat-unit SMILES, in the order of the blocks or of the gradient.
        sequence: by default a homopolymer for one monomer, and random for several.
        length: monomer units for each initiator molecule; for a star, in all arms together.
        composition: mole fractions, or the first monomer's alone. Equal by default.
        reactivity_ratios: r_i for each monomer, a matrix of k_ii / k_ij, or one number by which
            each monomer is more reactive than the next. A gradient's default is 5.
        arms: of a star; 4 by default.
        branching: mole fraction of branching units; 0.05 by default.
        crosslinker: mole fraction of cross-linker. The gel point is at 1 / (2 length + 1), and
            the default is half of that.
        chains: initiator molecules in the reactor; 100, or 400 if cross-linked.
        initiator: SMILES of the initiator or the core.
        names: for the monomers' species; A, B, C by default.
    """
    sequence = sequence or ("homopolymer" if len(monomers) == 1 else "random")
    for name, value, owner in (
        ("arms", arms, "star"),
        ("branching", branching, "branched"),
        ("crosslinker", crosslinker, "crosslinked"),
    ):
        if value is not None and architecture != owner:
            raise RecipeError(f'{name}: goes with the architecture "{owner}", not "{architecture}"')
    arms = (arms or 4) if architecture == "star" else 1
    if length < 2 * arms:
        raise RecipeError(f"length: {arms} arms need at least {2 * arms} units in all")
    chains = chains or (400 if architecture == "crosslinked" else 100)
    mix = _copolymer(monomers, names, composition, reactivity_ratios, sequence)

    # Each charge goes in when the one before is used up.
    counts = list(zip(mix.order, mix.counts(chains * length), strict=True))
    charges: list[dict[str, float]] = (
        [{name: count} for name, count in counts] if sequence == "block" else [dict(counts)]
    )
    first = "core" if architecture == "star" else "initiator"
    smiles = initiator or (None if architecture == "star" else _SEC_BUTYL)
    identity = {"smiles": smiles} if smiles else {"mass": 100.0}
    species: dict[str, Any] = {first: {"count": chains, **identity, "sites": ["start"] * arms}}
    start_rates = mix.reactivities() * _START_RATE * mix.rates.max() / mix.reactivities().max()
    reactions = mix.additions("start", "end", start_rates) + mix.propagation("end")

    fewest_chains = chains / 100
    if architecture in _JUNCTIONS:
        share = branching or crosslinker
        share = share or (0.05 if architecture == "branched" else 0.5 / (2 * length + 1))
        name, junction = _JUNCTIONS[architecture]
        argument = "branching" if architecture == "branched" else "crosslinker"
        total = whole_molecules(argument, chains * length * share / (1 - share))
        shares = mix.fractions if sequence == "block" else np.ones(1)
        amounts = np.diff(np.round(total * np.cumsum([0, *shares])))
        for charge, amount in zip(charges, amounts, strict=True):
            charge[name] = int(amount)
        species[name] = {"count": charges[0][name], **junction}
        reactions += _junction_reactions(mix, name, junction)
        if architecture == "crosslinked" and 2 * total < chains:
            fewest_chains = min(chains, 2.5 * total)  # stays short of the gel point

    most_chains = chains * length / (2 * arms + len(mix.order))
    return Recipe.from_dict(
        {
            "info": {"architecture": architecture, "sequence": sequence},
            "species": merged(mix.species("count", charges[0]), species),
            "reactions": reactions,
            "feeds": [{"conversion": 1, "of": mix.heads, "add": charge} for charge in charges[1:]],
            "stop": {"conversion": 1, "of": mix.heads},
            "generate": {"min_degree": _MIN_DEGREE[architecture]},
            "search": {
                f"species.{first}.count": [
                    math.ceil(fewest_chains),
                    max(math.floor(most_chains), chains + 1),
                ]
            },
        },
        f"{architecture} {sequence}",
    )


def _copolymer(
    monomers: list[str],
    names: list[str] | None,
    composition: list[float] | None,
    ratios: list[list[float]] | None,
    sequence: SequenceKind,
) -> Copolymer:
    if sequence == "homopolymer" and len(monomers) > 1:
        raise RecipeError(f"monomers: a homopolymer has one, not {len(monomers)}")
    if sequence != "homopolymer" and len(set(monomers)) < 2:
        raise RecipeError(f"monomers: a {sequence} copolymer needs at least two different ones")
    if sequence == "block" and ratios:
        raise RecipeError("reactivity_ratios: the monomers of a block copolymer never compete")
    if sequence == "gradient":
        # Many monomers share a bounded span of rates.
        ratios = ratios or [[min(5.0, 1e4 ** (1 / (len(monomers) - 1)))]]
    mix = Copolymer(monomers, names, composition, ratios, may_repeat=sequence == "block")
    if sequence == "random" and len(mix.rates) == 1:
        mix.rates = np.ones_like(mix.rates)
    elif sequence == "random":
        mix.remove_drift()
    elif sequence == "gradient" and not (np.diff(np.log(mix.reactivities())) < -1e-6).all():
        raise RecipeError(
            "reactivity_ratios: for a gradient each monomer must be used up faster than the next, "
            "as with 5 and 0.2"
        )
    return mix


def _junction_reactions(
    mix: Copolymer, name: str, junction: dict[str, Any]
) -> list[dict[str, Any]]:
    """A junction is as reactive as the average monomer, so it is spread along the chains."""
    return [
        {
            "name": f"{end} adds {name}",
            "sites": [end, "vinyl"],
            "rate": rounded(np.exp(np.log(row).mean())),
            "activation_map": {site: "start" for site in junction["dormant"] if site != "vinyl"},
        }
        for end, row in zip(mix.ends("end"), mix.rates, strict=True)
    ]
