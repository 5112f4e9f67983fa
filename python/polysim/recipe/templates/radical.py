"""Radical polymerization: conventional, ATRP and RAFT. Batch reactors, so composition drifts."""

import functools
import itertools
import math
from typing import Annotated, Any

from pydantic import Field

from polysim.errors import RecipeError
from polysim.recipe.draft import OutOfReachError
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import Smiles
from polysim.recipe.sizing import USUAL_RADICALS
from polysim.recipe.templates.arguments import (
    Composition,
    Length,
    Monomers,
    Names,
    Ratios,
    Share,
    merged,
    rounded,
    template,
)
from polysim.recipe.templates.copolymer import Copolymer
from polysim.recipe.templates.reagents import THIOL, Kind, reagent
from polysim.schemas import Fraction, NonNegative, Positive, PositiveCount

Control = Annotated[Positive, Field(ge=0.01, le=1e5)]

_CYANOISOPROPYL = "[*]C(C)(C)C#N"
_AZO_MASS = 164.21
_USUAL_KD, _MOST_DECAYED = 1e-5, 0.75
_MOST_UNITS = 1e8
# The chains that still grow at the stop are short, and must be few beside the others.
_CHAINS_FOR_EACH_RADICAL = 12


@template
def free_radical(
    monomers: Monomers,
    *,
    length: Annotated[Length, Field(ge=10, le=1e6)] = 1000,
    composition: Composition | None = None,
    reactivity_ratios: Ratios | None = None,
    concentration: Positive = 8.35,
    kp: Positive = 341.0,
    kt: Positive = 5e7,
    kd: Positive | None = None,
    efficiency: Fraction = 0.6,
    disproportionation: Share = 0.0,
    transfer_agent: NonNegative = 0.0,
    transfer_constant: Positive = 1.0,
    conversion: Fraction | None = None,
    chains: PositiveCount = 5000,
    radicals: Annotated[PositiveCount, Field(ge=2)] | None = None,
    initiator: Smiles = _CYANOISOPROPYL,
    names: Names | None = None,
) -> Recipe:
    """Free radical polymerization, in mol/L and seconds. The defaults resemble styrene at 60 C.

    Args:
        monomers: repeat-unit SMILES.
        length: DPn at the stop, without transfer. It sets the initiator's concentration.
        composition: mole fractions in the charge, or the first monomer's alone.
        reactivity_ratios: r_i for each monomer, a matrix of k_ii / k_ij, or one number by which
            each monomer is more reactive than the next.
        concentration: of all monomers together, mol/L.
        kp: homopropagation, L/(mol s).
        kt: all termination, L/(mol s), with -d[R]/dt = 2 kt [R]^2.
        kd: initiator decay, 1/s; 1e-5, or less if the initiator would run low before the stop.
        efficiency: the share of decays whose radicals escape the cage.
        disproportionation: its share of termination; the rest is combination.
        transfer_agent: mol/L.
        transfer_constant: the agent's rate coefficient over kp.
        conversion: where to stop; by default, where `chains` chains have formed.
        chains: how many form before the stop, unless `conversion` is given.
        radicals: how many the reactor would hold unscaled, which sets its size. By default 40, or
            fewer if more than 10^8 units would bond.
        initiator: SMILES of the radical that starts a chain.
        names: for the monomers' species; A, B, C by default.

    Returns:
        The recipe.

    Raises:
        OutOfReachError: a `RecipeError`, if no batch gives that length at that conversion.
    """
    mix = Copolymer(monomers, names, composition, reactivity_ratios)
    ends = mix.ends("radical")
    mean_kp = kp * sum(k * f for k, f in zip(mix.reactivities(), mix.fractions, strict=True))
    kinetic_length = length * (1 + disproportionation) / 2
    radical_level = mean_kp * concentration / (2 * kt * kinetic_length)
    chain_length = 1 / (1 / length + transfer_constant * transfer_agent / concentration)
    per_molar = (radicals or USUAL_RADICALS) / radical_level
    nearest = functools.partial(
        free_radical, monomers, names=names, initiator=initiator, transfer_agent=transfer_agent
    )
    if conversion == 1:
        cause = "radicals never reach the last monomer; ask for less than 1"
        raise OutOfReachError(f"conversion: {cause}").near(nearest)
    argument = "conversion" if conversion else "chains"
    if conversion and not radicals:
        per_molar = min(per_molar, _MOST_UNITS / (conversion * concentration))
    conversion = conversion or min(0.5, chains * chain_length / (concentration * per_molar))
    formed = conversion * concentration / chain_length
    if formed < _CHAINS_FOR_EACH_RADICAL * radical_level:
        raise OutOfReachError(
            f"{argument}: so short a run ends before the chains have their length; make it at "
            f"least {_CHAINS_FOR_EACH_RADICAL * radical_level / formed:.2g} times as large"
        ).near(nearest)
    # Beyond the steady state's chains come those that still grow, and those of the slow start.
    extra = radical_level * (1 - disproportionation + math.log(2) * (1 + disproportionation)) / 2
    azo, kd = _initiator(
        (1 - extra / formed) * conversion * concentration / length,
        -math.log1p(-conversion) * math.sqrt(kt / efficiency) / (2 * mean_kp),
        kd,
        efficiency * (1 + disproportionation),
    )
    if azo is None:
        raise OutOfReachError(
            f"length: so little initiator would run out before the stop at kd = {kd:g}; "
            "lower kd, the length or the conversion"
        ).near(nearest)
    per_molar = max(per_molar, 100 / azo)

    species: dict[str, Any] = {
        "azo": {"concentration": azo, "mass": _AZO_MASS, "sites": ["azo"]},
        "fragment": {"concentration": 0, "smiles": initiator, "sites": [ends[0]]},
    }
    decay = {"sites": ["azo"], "becomes": [""]}
    reactions: list[dict[str, Any]] = [
        {"name": "decomposition", "rate": rounded(kd * efficiency), "produces": {"fragment": 2}}
        | decay,
        {"name": "cage loss", "rate": rounded(kd * (1 - efficiency))} | decay,
        *mix.propagation("radical", kp),
    ]
    for pair in itertools.combinations_with_replacement(ends, 2):
        # Two kinds of radical meet twice as often as IUPAC's coefficient for one kind says.
        rate = kt if pair[0] == pair[1] else 2 * kt
        of = f" of {pair[0]} and {pair[1]}" if len(ends) > 1 else ""
        reactions += [
            {
                "name": f"combination{of}",
                "bond": "combination",
                "sites": pair,
                "rate": rate * (1 - disproportionation),
            },
            {
                "name": f"disproportionation{of}",
                "sites": pair,
                "rate": rate * disproportionation,
                "becomes": ["", ""],
            },
        ]
    if transfer_agent:
        species["thiol"] = {"concentration": transfer_agent} | THIOL
        reactions += [
            {
                "name": f"transfer from {end}",
                "sites": [end, "thiol"],
                "rate": rounded(kp * transfer_constant),
                "becomes": ["", ends[0]],
            }
            for end in ends
        ]
    recipe = Recipe.from_dict(
        {
            "info": mix.info(),
            "reactor": {"molecules": math.ceil(per_molar * (concentration + azo + transfer_agent))},
            "species": merged(mix.species("concentration", mix.charge(concentration)), species),
            "reactions": [reaction for reaction in reactions if reaction["rate"]],
            "stop": {"conversion": rounded(conversion), "of": mix.heads},
            "search": {"species.azo.concentration": [rounded(azo / 25), rounded(azo * 100)]},
        },
        "free radical",
    )
    return recipe if radicals else recipe.large_enough()


def _initiator(
    chains: float, growth: float, kd: float | None, yield_: float
) -> tuple[float | None, float]:
    """The initiator's concentration and kd with which a batch ends at that many chains, in mol/L.

    With u = 1 - exp(-kd t / 2), the conversion fixes u sqrt(I0 / kd), which is `growth`, and the
    chains are `yield_` I0 u (2 - u). There is no such concentration if u would pass 1.

    Raises:
        RecipeError: if the concentration is absurd.
    """
    most = 1 - math.sqrt(1 - _MOST_DECAYED)
    kd = kd or min(_USUAL_KD, float(f"{chains / (yield_ * growth**2 * (2 / most - 1)):.2g}"))
    u = 2 / (1 + chains / (yield_ * kd * growth**2))
    if u >= 1:
        return None, kd
    azo = rounded(kd * (growth / u) ** 2)
    if not 0 < azo < 1e6:
        raise RecipeError(f"length: with these rate coefficients it takes {azo:g} mol/L initiator")
    return azo, kd


@template
def atrp(
    monomers: Monomers,
    *,
    length: Length = 100,
    composition: Composition | None = None,
    reactivity_ratios: Ratios | None = None,
    conversion: Fraction = 0.5,
    deactivation: Control = 50.0,
    chains: PositiveCount = 200,
    initiator: Smiles = "CCOC(=O)C(C)(C)Br",
    names: Names | None = None,
) -> Recipe:
    """Atom transfer radical polymerization, with no termination.

    Args:
        monomers: repeat-unit SMILES.
        length: DPn at the stop.
        composition: mole fractions in the charge, or the first monomer's alone.
        reactivity_ratios: r_i for each monomer, a matrix of k_ii / k_ij, or one number by which
            each monomer is more reactive than the next.
        conversion: p, where to stop.
        deactivation: kdeact [Cu(II)] / (kp [RX]0). The dispersity is about 1 + 1 / length + (2 / p
            - 1) / deactivation.
        chains: molecules of alkyl halide in the reactor.
        initiator: SMILES of the alkyl halide.
        names: for the monomers' species; A, B, C by default.

    Returns:
        The recipe, in counts.

    Raises:
        RecipeError: if an argument is out of range.
    """
    mix = Copolymer(monomers, names, composition, reactivity_ratios)
    halides = mix.ends("halide")
    fragment, groups = _cut(initiator, "an alkyl halide", halides)
    species = {
        "alkyl_halide": {"count": chains, "smiles": fragment, "dormant": [halides[0]]},
        "activator": {"count": chains, "mass": 143.45, "sites": ["cu1"]},
        "deactivator": {"count": chains, "mass": 223.35, "sites": ["cu2"]},
    }
    reactions = []
    for halide, radical in zip(halides, mix.ends("radical"), strict=True):
        asleep, awake = [halide, "cu1"], [radical, "cu2"]
        of = f" of {radical}" if len(halides) > 1 else ""
        reactions += [
            # One chain in a hundred is active, which leaves the copper nearly as charged.
            {
                "name": f"activation{of}",
                "sites": asleep,
                "rate": deactivation / 100,
                "becomes": awake,
            },
            {"name": f"deactivation{of}", "sites": awake, "rate": deactivation, "becomes": asleep},
        ]
    return _controlled("ATRP", mix, species, groups, reactions, length, conversion)


@template
def raft(
    monomers: Monomers,
    *,
    length: Length = 100,
    composition: Composition | None = None,
    reactivity_ratios: Ratios | None = None,
    conversion: Fraction = 0.5,
    transfer_constant: Control = 50.0,
    chains: PositiveCount = 200,
    agent: Smiles = "CC(C)(C#N)SC(=S)c1ccccc1",
    names: Names | None = None,
) -> Recipe:
    """RAFT as degenerative transfer, with one radical for 200 chains and no termination.

    Args:
        monomers: repeat-unit SMILES.
        length: DPn at the stop.
        composition: mole fractions in the charge, or the first monomer's alone.
        reactivity_ratios: r_i for each monomer, a matrix of k_ii / k_ij, or one number by which
            each monomer is more reactive than the next.
        conversion: p, where to stop.
        transfer_constant: the exchange's rate coefficient over kp. The dispersity is about 1 + 1 /
            length + (2 / p - 1) / transfer_constant.
        chains: molecules of RAFT agent in the reactor.
        agent: SMILES of the RAFT agent.
        names: for the monomers' species; A, B, C by default.

    Returns:
        The recipe, in counts.

    Raises:
        RecipeError: if an argument is out of range.
    """
    mix = Copolymer(monomers, names, composition, reactivity_ratios)
    kinds = list(zip(mix.ends("radical"), mix.ends("capped"), strict=True))
    radicals = math.ceil(chains / 200)
    fragment, groups = _cut(agent, "a RAFT agent", mix.ends("capped"))
    species = {
        "raft_agent": {"count": chains, "smiles": fragment, "dormant": [kinds[0][1]]},
        "fragment": {"count": radicals, "smiles": _CYANOISOPROPYL, "sites": [kinds[0][0]]},
    }
    reactions = [
        {
            "name": f"exchange of {radical} with {capped}" if len(kinds) > 1 else "exchange",
            "sites": [radical, capped],
            "rate": transfer_constant,
            "becomes": [now_capped, now_radical],
        }
        for (radical, now_capped), (now_radical, capped) in itertools.product(kinds, kinds)
    ]
    return _controlled("RAFT", mix, species, groups, reactions, length, conversion, radicals)


def _cut(smiles: str, kind: Kind, sites: list[str]) -> tuple[str, dict[str, Any]]:
    """The part of a reagent that starts a chain, and the rest as the group of these `sites`."""
    try:
        parts = reagent(smiles, kind)
    except RecipeError:  # any other molecule only lends its mass, and stays whole
        return smiles, {}
    return parts.fragment, {site: {"smiles": parts.rest} for site in sites}


def _controlled(
    name: str,
    mix: Copolymer,
    species: dict[str, Any],
    groups: dict[str, Any],
    reactions: list[dict[str, Any]],
    length: float,
    conversion: float,
    extra_chains: int = 0,
) -> Recipe:
    """The first of `species` starts the chains."""
    starter = next(iter(species))
    chains = species[starter]["count"]
    counts = mix.counts((chains + extra_chains) * length / conversion)
    charge: dict[str, float] = dict(zip(mix.order, counts, strict=True))
    span = [math.ceil(chains / 100), max(chains + 1, round(chains * length / 5))]
    return Recipe.from_dict(
        {
            "info": mix.info(),
            "sites": groups,
            "species": merged(mix.species("count", charge), species),
            "reactions": reactions + mix.propagation("radical"),
            "stop": {"conversion": conversion, "of": mix.heads},
            "search": {f"species.{starter}.count": span},
        },
        name,
    )
