"""Living chain growth: seven architectures, each with five kinds of sequence."""

import functools
import itertools
import math
from typing import Annotated, Any

from pydantic import Field

from polysim.errors import RecipeError, located
from polysim.recipe.draft import Draft, Identity
from polysim.recipe.masses import read_smiles
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import Architecture, SequenceKind, Smiles
from polysim.recipe.templates import shapes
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
from polysim.recipe.templates.bonded import MOST_ARMS, core
from polysim.recipe.templates.copolymer import Copolymer, whole_molecules
from polysim.schemas import Count, Fraction, Positive, PositiveCount

JunctionShare = Annotated[Positive, Field(le=0.3)]

_SEC_BUTYL = "[*]C(C)CC"
_LINKER = "[*]CC[*]"
# The name, the SMILES and the dormant sites.
_JUNCTIONS = {
    "branched": ("brancher", shapes.BRANCHER, ["vinyl", "stub", "side"]),
    "crosslinked": ("crosslinker", "[*]CC([*])c1ccc(C(C[*])[*])cc1", ["vinyl", "stub"] * 2),
}
_MIN_DEGREE = {"linear": 0, "star": 3, "branched": 3, "crosslinked": 4}
OWNERS = {
    "arms": ("star", "dendrimer"),
    "branching": ("branched",),
    "crosslinker": ("crosslinked",),
    "grafting": ("comb",),
    "backbone": ("comb",),
    "generations": ("dendrimer",),
}
"""The architectures that each argument goes with."""
USUAL_GRAFTING, USUAL_BACKBONE, USUAL_GENERATIONS, DENDRIMER_ARMS = 0.25, 0.2, 3, 3


@template
def living(
    monomers: Monomers,
    *,
    architecture: Architecture = "linear",
    sequence: SequenceKind | None = None,
    length: Length = 100,
    composition: Composition | None = None,
    reactivity_ratios: Ratios | None = None,
    arms: Annotated[Count, Field(ge=3, le=MOST_ARMS)] | None = None,
    branching: JunctionShare | None = None,
    crosslinker: JunctionShare | None = None,
    grafting: Fraction | None = None,
    backbone: Annotated[Positive, Field(lt=1)] | None = None,
    generations: Annotated[Count, Field(ge=1, le=20)] | None = None,
    chains: PositiveCount | None = None,
    initiator: Smiles | None = None,
    names: Names | None = None,
) -> Draft | Recipe:
    """Living polymerization to full conversion.

    Args:
        monomers: repeat-unit SMILES, in the order of the blocks or of the gradient.
        architecture: linear, star, branched, crosslinked, cyclic, comb or dendrimer.
        sequence: by default a homopolymer for one monomer, and random for several.
        length: monomer units for each initiator molecule; for a star, in all arms together.
        composition: mole fractions, or the first monomer's alone. Equal by default.
        reactivity_ratios: r_i for each monomer, a matrix of k_ii / k_ij, or one number by which
            each monomer is more reactive than the next. A gradient's default is 5.
        arms: of a star, 4 by default, or of a dendrimer's core, 3.
        branching: mole fraction of branching units; 0.05 by default.
        crosslinker: mole fraction of cross-linker. The gel point is at 1 / (2 length + 1), and the
            default is half of that.
        grafting: the share of a comb's backbone units that carry a graft; 0.25 by default, and 1
            for a bottlebrush.
        backbone: the share of a comb's units that are its backbone; 0.2 by default. In a block
            copolymer the first block is the backbone.
        generations: how often each arm of a dendrimer splits in two; 3 by default.
        chains: initiator molecules in the reactor; 100, or 400 if cross-linked.
        initiator: SMILES of the initiator or the core.
        names: for the monomers' species; A, B, C by default.

    Returns:
        The recipe.

    Raises:
        RecipeError: if an argument is out of range, or does not go with the others.

    Examples:
        >>> star = living("*CC(*)c1ccccc1", architecture="star", arms=5, names="styrene")
        >>> star.species
        ('core', 'styrene')
    """
    sequence = sequence or ("homopolymer" if len(monomers) == 1 else "random")
    given = arms, branching, crosslinker, grafting, backbone, generations
    for (name, owners), value in zip(OWNERS.items(), given, strict=True):
        if value is not None and architecture not in owners:
            raise RecipeError(
                f'{name}: goes with the architecture "{owners[0]}", not "{architecture}"'
            )
    chains = chains or (400 if architecture == "crosslinked" else 100)
    # A dendrimer's monomers may be its branch units themselves.
    bonds = 3 if architecture == "dendrimer" and all(m.count("*") == 3 for m in monomers) else 2
    mix = _copolymer(monomers, names, composition, reactivity_ratios, sequence, bonds)
    if architecture == "dendrimer":
        arms, generations = arms or DENDRIMER_ARMS, generations or USUAL_GENERATIONS
        spacer = max(round(length / shapes.segments(arms, generations)), 1) * (bonds == 2)
        data = shapes.dendrimer(mix, sequence, chains, arms, generations, spacer)
        return _staged(data, mix, architecture, sequence, initiator or core(arms))
    arms = (arms or 4) if architecture == "star" else 1
    if length < 2 * arms:
        raise RecipeError(f"length: {arms} arms need at least {2 * arms} units in all")

    charges = _charges(mix, chains * length, sequence)
    if architecture == "cyclic":
        data = shapes.cyclic(mix, charges, chains, length)
        return _staged(data, mix, architecture, sequence, initiator or _LINKER)
    if architecture == "comb":
        if sequence == "block" and backbone:
            raise RecipeError("backbone: is the first block, whose share the composition gives")
        if sequence != "block":
            parts = backbone or USUAL_BACKBONE, 1 - (backbone or USUAL_BACKBONE)
            charges = [_charges(mix, chains * length * part, sequence)[0] for part in parts]
        data = shapes.comb(mix, charges, chains, grafting or USUAL_GRAFTING)
        return _staged(data, mix, architecture, sequence, initiator or _SEC_BUTYL)
    first = "core" if architecture == "star" else "initiator"
    smiles = initiator or (core(arms) if architecture == "star" else _SEC_BUTYL)
    others = {first: smiles}

    fewest_chains = chains / 100
    junction_rates: list[float] = []
    if architecture in _JUNCTIONS:
        share = branching or crosslinker
        share = share or (0.05 if architecture == "branched" else 0.5 / (2 * length + 1))
        name, others[name], _ = _JUNCTIONS[architecture]
        argument = "branching" if architecture == "branched" else "crosslinker"
        total = whole_molecules(argument, chains * length * share / (1 - share))
        shares = mix.fractions if sequence == "block" else [1.0]
        marks = [round(total * done) for done in itertools.accumulate(shares, initial=0.0)]
        for charge, (before, after) in zip(charges, itertools.pairwise(marks), strict=True):
            charge[name] = after - before
        # A junction is as reactive as the average monomer, so it is spread along the chains.
        if sequence == "alternating":
            # Only between whole repeats, and used up before the monomer that must follow it.
            junction_rates = [1.5 * row[0] for row in mix.rates]
        else:
            junction_rates = [math.exp(sum(map(math.log, row)) / len(row)) for row in mix.rates]
        if architecture == "crosslinked" and 2 * total < chains:
            fewest_chains = min(chains, 2.5 * total)  # stays short of the gel point

    species = [_identity(*row) for row in merged(mix.smiles, others).items()]
    at_start = charges[0] | {first: chains}

    def finish() -> Recipe:
        rows: dict[str, Any] = {
            first: {"count": chains, "smiles": smiles, "sites": ["start"] * arms}
        }
        reactions = mix.living_growth()
        if architecture in _JUNCTIONS:
            name, unit, sites = _JUNCTIONS[architecture]
            rows[name] = {"count": at_start[name], "smiles": unit, "dormant": sites}
            reactions += _junction_reactions(mix, name, sites, junction_rates)
        most_chains = max(math.floor(chains * length / (2 * arms + len(mix.order))), chains + 1)
        data = {
            "info": {"architecture": architecture, "sequence": sequence},
            "species": rows | mix.species("count", at_start),
            "reactions": reactions,
            "feeds": [{"conversion": 1, "of": mix.heads, "add": charge} for charge in charges[1:]],
            "stop": {"conversion": 1, "of": mix.heads},
            "generate": {"min_degree": _MIN_DEGREE[architecture]},
            "search": {f"species.{first}.count": [math.ceil(fewest_chains), most_chains]},
        }
        return Recipe.from_dict(data, f"{architecture} {sequence}")

    return Draft(
        finish,
        (living, architecture, sequence, arms, len(mix.rates), *map(mix.order.index, mix.order)),
        species,
        [at_start.get(name, 0) for name, _, _ in species],
        [
            *map(
                rounded,
                filter(None, itertools.chain(mix.start_rates(), *mix.rates, junction_rates)),
            )
        ],
        [count for charge in charges[1:] for count in charge.values()],
    )


def _charges(mix: Copolymer, units: float, sequence: SequenceKind) -> list[dict[str, int]]:
    """For that many `units`. Each charge goes in when the one before is used up."""
    counts = list(zip(mix.order, mix.counts(units), strict=True))
    return [{name: n} for name, n in counts] if sequence == "block" else [dict(counts)]


def _staged(
    data: shapes.RecipeData, mix: Copolymer, architecture: str, sequence: str, smiles: str
) -> Recipe:
    """With the `smiles` of its first species, and its labels."""
    first, *_ = species = data["species"]
    helpers = {"closer", "capper", "activator", "brancher", "initiator", "core"}
    merged(mix.smiles, dict.fromkeys(helpers))
    species[first] |= {"smiles": smiles}
    info = {"architecture": architecture, "sequence": sequence}
    return Recipe.from_dict({"info": info} | data, f"{architecture} {sequence}")


@functools.lru_cache(maxsize=65_536)
def _identity(name: str, smiles: str) -> Identity:
    with located(f"species.{name}.smiles"):
        return name, smiles, read_smiles(smiles).mass


def _copolymer(
    monomers: list[str],
    names: list[str] | None,
    composition: list[float] | None,
    ratios: list[list[float]] | None,
    sequence: SequenceKind,
    bonds: int,
) -> Copolymer:
    if sequence == "homopolymer" and len(monomers) > 1:
        raise RecipeError(f"monomers: a homopolymer has one, not {len(monomers)}")
    if sequence != "homopolymer" and len(set(monomers)) < 2:
        raise RecipeError(f"monomers: a {sequence} copolymer needs at least two different ones")
    if sequence in ("block", "alternating") and ratios:
        raise RecipeError(
            f"reactivity_ratios: the monomers of a {sequence} copolymer never compete"
        )
    if sequence == "gradient":
        # Many monomers share a bounded span of rates.
        ratios = ratios or [[min(5.0, 1e4 ** (1 / (len(monomers) - 1)))]]
    mix = Copolymer(
        monomers, names, composition, ratios, may_repeat=sequence == "block", bonds=bonds
    )
    if sequence == "alternating":
        mix.alternate()
    elif sequence == "random" and len(mix.rates) == 1:
        mix.rates = [[1.0] * len(mix.smiles)]
    elif sequence == "random":
        mix.remove_drift()
    elif sequence == "gradient" and any(
        later > 0.999999 * earlier for earlier, later in itertools.pairwise(mix.reactivities())
    ):
        raise RecipeError(
            "reactivity_ratios: for a gradient each monomer must be used up faster than the next, "
            "as with 5 and 0.2"
        )
    return mix


def _junction_reactions(
    mix: Copolymer, name: str, sites: list[str], rates: list[float]
) -> list[dict[str, Any]]:
    return [
        {
            "name": f"{end} adds {name}",
            "bond": "backbone",
            "sites": [end, "vinyl"],
            "rate": rounded(rate),
            "activation_map": {site: "start" for site in sites if site != "vinyl"},
        }
        for end, rate in zip(mix.ends("end"), rates, strict=True)
        if rate
    ]
