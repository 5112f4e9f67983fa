"""Chemistry in which bonds break: ring opening, degradation, and the backbiting of acrylates."""

from typing import Annotated, Any, Literal

from pydantic import Field

from polysim.errors import RecipeError
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import Smiles
from polysim.recipe.templates.arguments import (
    Composition,
    Length,
    Monomers,
    Names,
    merged,
    rounded,
    template,
)
from polysim.recipe.templates.bonded import with_side
from polysim.recipe.templates.copolymer import Copolymer, whole_molecules
from polysim.schemas import Fraction, NonNegative, Positive, PositiveCount


@template
def ring_opening(
    monomers: Monomers,
    *,
    length: Length = 100,
    composition: Composition | None = None,
    concentration: Positive = 1.0,
    equilibrium: NonNegative = 0.05,
    kp: Positive = 1.0,
    exchange: NonNegative = 0.002,
    time: Positive | None = None,
    chains: PositiveCount = 1000,
    initiator: Smiles = "*OCc1ccccc1",
    names: Names | None = None,
) -> Recipe:
    """Living ring opening with an equilibrium and transesterification, in mol/L and seconds.

    Args:
        monomers: repeat-unit SMILES. Several are equally reactive.
        length: units for each chain at equilibrium.
        composition: mole fractions in the charge, or the first monomer's alone.
        concentration: of all monomers together, mol/L.
        equilibrium: the monomer that is left at equilibrium, mol/L; 0 for no depropagation.
        kp: propagation, L/(mol s).
        exchange: a chain end's attack on a bond, over kp. It broadens the distribution.
        time: where to stop; by default, when 99% of the way to equilibrium is done.
        chains: initiator molecules in the reactor.
        initiator: SMILES of the group that starts a chain.
        names: of the monomers' species.

    Returns:
        The recipe. Its default rates are round numbers, and of no particular catalyst.

    Raises:
        RecipeError: if an argument is out of range, or no polymer would form.
    """
    if equilibrium >= concentration:
        raise RecipeError("equilibrium: must be below the concentration, or no polymer forms")
    mix = Copolymer(monomers, names, composition, None)
    ends = rounded((concentration - equilibrium) / length)
    growth = [row | {"reverse": rounded(kp * equilibrium)} for row in mix.propagation("end", kp)]
    attack = {"name": "transesterification", "sites": ["end"], "breaks": "backbone"}
    starter = {"initiator": {"concentration": ends, "smiles": initiator, "sites": ["end"]}}
    return Recipe.from_dict(
        {
            "info": mix.info(),
            "reactor": {"molecules": round(chains * (1 + concentration / ends))},
            "species": merged(mix.species("concentration", mix.charge(concentration)), starter),
            "reactions": growth
            + [attack | {"ends": ["end", ""], "rate": rounded(kp * exchange)}] * bool(exchange),
            "stop": {"time": time or rounded(4.6 / (kp * ends))},
        },
        "ring opening",
    )


@template
def degradation(
    monomers: Monomers,
    *,
    length: Length = 1000,
    composition: Composition | None = None,
    conversion: Fraction = 0.01,
    mechanism: Literal["scission", "hydrolysis"] = "scission",
    chains: PositiveCount = 1000,
    initiator: Smiles = "*[H]",
    names: Names | None = None,
) -> Recipe:
    """Makes narrow linear chains, and then cuts their bonds at random.

    Args:
        monomers: repeat-unit SMILES.
        length: units for each chain before it is cut.
        composition: mole fractions, or the first monomer's alone.
        conversion: the share of the bonds that are cut. A time series follows it as the conversion
            of the cutter, of which there is one molecule for each cut.
        mechanism: with "hydrolysis", each cut adds H to one new end and OH to the other.
        chains: in the reactor at first.
        initiator: SMILES of the group at each chain's start.
        names: of the monomers' species.

    Returns:
        The recipe. Each end that a cut makes has a free site `cut_first` or `cut_second`.
    """
    mix = Copolymer(monomers, names, composition, None)
    counts = dict(zip(mix.order, mix.counts(chains * length), strict=True))
    cuts = whole_molecules("conversion", conversion * sum(counts.values()))
    is_wet = mechanism == "hydrolysis"
    cutter, site = ("water", "water") if is_wet else ("cutter", "blade")
    others = {
        "initiator": {"count": chains, "smiles": initiator, "sites": ["start"]},
        cutter: {"count": 0, "smiles": "O", "sites": [site]}
        if is_wet
        else {"count": 0, "mass": 1.0, "sites": [site]},
    }
    cut = {"name": mechanism, "sites": [site], "becomes": [""], "breaks": "backbone", "rate": 1.0}
    groups = {"cut_first": {"smiles": "*[H]"}, "cut_second": {"smiles": "*O"}}
    return Recipe.from_dict(
        {
            "info": mix.info(),
            "sites": groups if is_wet else {},
            "species": merged(mix.species("count", counts), others),
            "reactions": [*mix.living_growth(), cut | {"ends": list(groups)}],
            "feeds": [{"conversion": 1, "of": mix.heads, "add": {cutter: cuts}}],
            "stop": {"conversion": 1, "of": [site]},
        },
        "degradation",
    )


@template
def backbiting(
    monomers: Annotated[Monomers, Field(max_length=1)],
    *,
    concentration: Positive = 1.0,
    kp: Positive = 1e5,
    kbb: Positive = 4000.0,
    branching: NonNegative = 300.0,
    scission: NonNegative = 5.0,
    kt: Positive = 1e8,
    kd: Positive = 1e-4,
    initiator_concentration: Positive = 0.001,
    conversion: Fraction = 0.05,
    initiator: Smiles = "*OC(C)(C)C",
    names: Names | None = None,
) -> Recipe:
    """An acrylate whose radical moves two units back, and then branches the chain or cuts it.

    Args:
        monomers: one repeat-unit SMILES.
        concentration: of the monomer, mol/L.
        kp: propagation of a chain end, L/(mol s).
        kbb: backbiting, 1/s.
        branching: propagation of the mid-chain radical, L/(mol s).
        scission: its beta scission to either side, together, 1/s.
        kt: combination of chain ends, L/(mol s); one with a mid-chain radical has half of it.
        kd: the initiator's decay times its efficiency, 1/s.
        initiator_concentration: mol/L.
        conversion: where to stop.
        initiator: SMILES of the radical that starts a chain.
        names: of the monomer's species.

    Returns:
        The recipe. Its default rates are round numbers, as for a hot solution of butyl acrylate.
    """
    mix = Copolymer(monomers, names, None, None)
    species = mix.species("concentration", mix.charge(concentration))
    for row in species.values():
        row["dormant"].append("hydrogen")
        row |= with_side(row["smiles"])
    others = {
        "peroxide": {
            "concentration": initiator_concentration,
            "mass": 146.23,
            "sites": ["peroxide"],
        },
        "fragment": {"concentration": 0, "smiles": initiator, "sites": ["radical"]},
    }
    cut = {"sites": ["midchain"], "becomes": ["vinyl"], "breaks": "backbone", "distance": 0}
    reactions: list[dict[str, Any]] = [
        {
            "name": "decomposition",
            "sites": ["peroxide"],
            "rate": kd,
            "becomes": [""],
            "produces": {"fragment": 2},
        },
        *mix.propagation("radical", kp),
        {
            "name": "backbiting",
            "sites": ["radical", "hydrogen"],
            "distance": 2,
            "rate": kbb,
            "becomes": ["", "midchain"],
        },
        mix.additions("midchain", "radical", [branching])[0] | {"name": "branching"},
        cut
        | {
            "name": "scission behind",
            "near": "second",
            "ends": ["radical", ""],
            "rate": scission / 2,
        },
        cut
        | {
            "name": "scission ahead",
            "near": "first",
            "ends": ["", "radical"],
            "rate": scission / 2,
        },
        {"name": "combination", "sites": ["radical", "radical"], "rate": kt},
        {
            "name": "cross combination",
            "bond": "combination",
            "sites": ["radical", "midchain"],
            "rate": kt / 2,
        },
    ]
    return Recipe.from_dict(
        {
            "info": {"sequence": "homopolymer"},
            "species": merged(species, others),
            "reactions": [reaction for reaction in reactions if reaction["rate"]],
            "stop": {"conversion": conversion, "of": mix.heads},
        },
        "backbiting",
    )
