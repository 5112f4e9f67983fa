"""Radical polymerization by name, in mol/L and seconds, with published constants."""

import itertools
import re
import warnings
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from polysim.errors import RecipeError, located, option, unknown
from polysim.recipe.formulas import GAS_CONSTANT
from polysim.recipe.masses import read_smiles
from polysim.recipe.recipe import Recipe
from polysim.recipe.schema import Smiles
from polysim.recipe.templates.arguments import (
    Composition,
    Length,
    Monomers,
    Names,
    Ratios,
    merged,
    rounded,
    species_names,
    template,
)
from polysim.recipe.templates.constants import (
    DECAY,
    MONOMERS,
    RATIOS,
    Constant,
    monomer_named,
    same_structure,
)
from polysim.recipe.templates.copolymer import Copolymer
from polysim.recipe.templates.reagents import THIOL, reagent
from polysim.schemas import Fraction, Name, NonNegative, Positive

_ZERO_CELSIUS = 273.15
_MEANINGS = {
    "kp": "propagation, L/(mol s)",
    "kt": "termination, L/(mol s), with -d[R]/dt = 2 kt [R]^2",
    "disproportionation": "the share of disproportionation in termination",
    "monomer_transfer": "transfer to monomer, over kp",
    "kd": "the initiator's decay, 1/s",
    "efficiency": "the share of decays whose radicals escape",
    "k_act": "activation, L/(mol s)",
    "k_deact": "deactivation, L/(mol s)",
    "transfer_constant": "transfer to the agent, over kp",
    "r": "a reactivity ratio: how much the first monomer's radical prefers it to the second",
    "concentration": "of all monomers together, mol/L",
}


def _kelvin(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        return value
    found = re.fullmatch(r"(?i)\s*([-+]?\d+(?:[.,]\d+)?)\s*°?\s*([ck℃]?)\s*", str(value))
    if not found or (not found[2] and float(found[1].replace(",", ".")) < 200):
        raise ValueError("needs a number and its unit, as in 60C or 333.15K")
    return round(
        float(found[1].replace(",", ".")) + _ZERO_CELSIUS * (found[2].upper() in ("C", "℃")), 6
    )


Temperature = Annotated[float, Field(ge=150, le=700), BeforeValidator(_kelvin)]


@template
def laboratory(
    monomers: Monomers,
    *,
    temperature: Temperature,
    chemistry: Literal["free_radical", "atrp", "raft"] = "free_radical",
    initiator: Smiles | None = None,
    agent: Smiles = "DDMAT",
    concentration: Positive | None = None,
    initiator_concentration: Positive | None = None,
    transfer_agent: NonNegative = 0.0,
    length: Length | None = None,
    conversion: Fraction | None = None,
    composition: Composition | None = None,
    reactivity_ratios: Ratios | None = None,
    constants: dict[Name, NonNegative] | None = None,
    names: Names | None = None,
) -> Recipe:
    """A batch with termination, transfer and real end groups. `save` cites each constant.

    Args:
        monomers: names such as "styrene" or "MMA", or repeat-unit SMILES.
        temperature: as in "60C" or "333.15K". A bare number is in kelvin.
        chemistry: conventional, ATRP or RAFT.
        initiator: an abbreviation or a whole SMILES; AIBN by default, or for ATRP EBiB.
        agent: the RAFT agent, likewise.
        concentration: of all monomers together, mol/L; by default the bulk's.
        initiator_concentration: of the azo compound or peroxide, mol/L; by default 0.01, or a tenth
            of the RAFT agent.
        transfer_agent: mol/L of dodecanethiol, in conventional polymerization.
        length: for ATRP and RAFT, the units for each dormant chain at the stop; 100 by default.
        conversion: where to stop; by default 0.1, or for ATRP and RAFT 0.5.
        composition: mole fractions in the charge, or the first monomer's alone.
        reactivity_ratios: as for the other templates, in place of the published ones.
        constants: values for the recipe's parameters, such as `{"kt": 5e7}`. They replace published
            ones, and supply those that polysim has no source for.
        names: of the monomers' species.

    Returns:
        The recipe. Its constants are `[parameters]`, which follow `reactor.temperature`.

    Raises:
        RecipeError: if a constant is neither published nor given. The message lists them all.

    Examples:
        >>> recipe = laboratory("styrene", temperature="60C")
        >>> recipe.to_dict()["reactor"]
        {'temperature': 333.15}
    """
    is_free = chemistry == "free_radical"
    for name, is_misplaced in {
        "length: follows from initiator_concentration, so give that": is_free and length,
        "initiator_concentration: follows from length in ATRP": chemistry == "atrp"
        and initiator_concentration,
        "transfer_agent: goes with conventional polymerization": not is_free and transfer_agent,
    }.items():
        if is_misplaced:
            raise RecipeError(name)
    given = dict(constants or {})
    concentration = given.pop("concentration", concentration)
    batch = _Batch(monomers, names, composition, reactivity_ratios, temperature, given)
    total = concentration or batch.bulk_concentration()
    conversion = conversion or (0.1 if is_free else 0.5)
    chains = rounded(total * conversion / (length or 100))
    batch.add_growth_and_termination()
    if chemistry == "atrp":
        batch.add_atrp(initiator or "EBiB", chains)
    else:
        batch.add_decay(
            initiator or "AIBN",
            initiator_concentration or (0.01 if is_free else rounded(chains / 10)),
        )
    if chemistry == "raft":
        batch.add_raft(agent, chains)
    if transfer_agent:
        batch.add_thiol(transfer_agent)
    return batch.finish(
        {"free_radical": "free radical"}.get(chemistry, chemistry.upper()), total, conversion
    )


def _identified(text: str) -> tuple[str | None, str]:
    """A monomer's key in `MONOMERS`, if it has one, and its SMILES."""
    if name := monomer_named(text):
        return name, MONOMERS[name].smiles
    try:
        return same_structure(text, {name: row.smiles for name, row in MONOMERS.items()}), text
    except RecipeError:
        raise RecipeError(
            f"monomers: {text!r:.200} is no SMILES, and none of {', '.join(MONOMERS)}; give "
            "another monomer as its repeat unit's SMILES"
        ) from None


class _Batch:
    """Gathers a recipe's tables, and the constants that are still wanted.

    Args:
        monomers: names or SMILES.
        names: of their species.
        composition: mole fractions in the charge.
        ratios: in place of the published reactivity ratios.
        kelvin: the temperature.
        given: constants in place of the published ones.
    """

    def __init__(
        self,
        monomers: list[str],
        names: list[str] | None,
        composition: list[float] | None,
        ratios: list[list[float]] | None,
        kelvin: float,
        given: dict[str, float],
    ) -> None:
        keys, smiles = zip(*map(_identified, monomers), strict=True)
        letters = species_names(list(smiles), None)
        names = names or [key or letter for key, letter in zip(keys, letters, strict=True)]
        self._mix = Copolymer(list(smiles), names, composition, ratios)
        self._keys, self._names = list(keys), names
        self._kelvin, self._given, self._has_ratios = kelvin, given, ratios is not None
        self._parameters: dict[str, float | str] = {"R": GAS_CONSTANT}
        self._notes = {"parameters.R": "The gas constant, kJ/(mol K)."}
        self._wanted: dict[str, str] = {}
        self._cautions: list[str] = []
        self._species: dict[str, Any] = {}
        self._groups: dict[str, Any] = {}
        self._reactions: list[dict[str, Any]] = []
        self._radicals = self._each("radical")

    def _each(self, stem: str) -> list[str]:
        """A name for each monomer, of a site type or a parameter."""
        words = [re.sub(r"\W+", "_", name) for name in self._names]
        return [stem] if len(words) == 1 else [f"{stem}_{word}" for word in words]

    def _define(self, name: str, kind: str, published: Constant | None) -> str:
        if name in self._given:
            published = Constant(self._given[name], "as given")
        if published is None:
            self._wanted[name] = _MEANINGS[kind]
            return name
        value, source, (low, high) = published
        self._parameters[name] = value
        note = f"{_MEANINGS[kind][0].upper()}{_MEANINGS[kind][1:]}. Source: {source}."
        celsius = self._kelvin - _ZERO_CELSIUS
        if high is not None:
            span = f"up to {high:g} C" if low is None else f"from {low:g} to {high:g} C"
            note += f" Its fit holds {span}."
            if celsius > high + 1e-6 or (low is not None and celsius < low - 1e-6):
                self._cautions.append(
                    f"{celsius:g} C is outside the range of the fit for {name}, {span}"
                )
        self._notes[f"parameters.{name}"] = note
        return name

    def _define_each(self, kind: str) -> list[str]:
        return [
            self._define(name, kind, MONOMERS[key].constants.get(kind) if key else None)
            for name, key in zip(self._each(kind), self._keys, strict=True)
        ]

    def _ratio(self, i: int, j: int) -> str:
        name = self._each(self._each("r")[i])[j]
        if self._has_ratios:
            row = self._mix.rates[i % len(self._mix.rates)]
            return self._define(name, "r", Constant(rounded(row[i] / row[j]), "as given"))
        pair = self._keys[i], self._keys[j]
        published = Constant(RATIOS[pair][0], RATIOS[pair][2]) if pair in RATIOS else None
        if pair[::-1] in RATIOS:
            published = Constant(*RATIOS[pair[::-1]][1:])
        return self._define(name, "r", published)

    def _react(self, name: str, sites: list[str], rate: str, **effects: Any) -> None:
        own = f" of {' and '.join(sites)}" if len(self._names) > 1 and len(sites) > 1 else ""
        self._reactions.append({"name": name + own, "sites": sites, "rate": rate} | effects)

    def bulk_concentration(self) -> float:
        """Works the bulk's concentration out from the densities, with volumes that add.

        Returns:
            That of all monomers together, in mol/L.
        """
        litres = 0.0
        for key, share in zip(self._keys, self._mix.fractions, strict=True):
            if not key or not (density := MONOMERS[key].density):
                self._wanted["concentration"] = _MEANINGS["concentration"]
                return 1.0
            grams = density[0] - density[1] * (self._kelvin - _ZERO_CELSIUS)
            litres += share * read_smiles(MONOMERS[key].smiles).mass / grams
        self._notes[f"species.{self._names[0]}"] = "In bulk, from the densities in WATPOLY."
        return float(f"{1 / litres:.4g}")

    def add_growth_and_termination(self) -> None:
        """The terminal model, with transfer to monomer and both ways to terminate."""
        radicals, heads = self._radicals, self._mix.heads
        kp, kt = self._define_each("kp"), self._define_each("kt")
        apart, transfer = map(self._define_each, ("disproportionation", "monomer_transfer"))
        pairs = list(itertools.product(range(len(heads)), repeat=2))
        rates = {(i, j): kp[i] if i == j else f"{kp[i]} / {self._ratio(i, j)}" for i, j in pairs}
        for (i, j), rate in rates.items():
            sites, begins = [radicals[i], heads[j]], {"tail": radicals[j]}
            self._react("propagation", sites, rate, bond="backbone", activation_map=begins)
            self._react(
                "transfer to monomer",
                sites,
                f"{transfer[j]} * {rate}",
                becomes=["", ""],
                activation_map=begins,
            )
        for i, j in filter(lambda pair: pair[0] <= pair[1], pairs):
            # Unlike radicals take the geometric mean, and meet twice as often as like ones.
            rate = kt[i] if i == j else f"2 * sqrt({kt[i]} * {kt[j]})"
            share = apart[i] if i == j else f"({apart[i]} + {apart[j]}) / 2"
            sites = [radicals[i], radicals[j]]
            self._react("combination", sites, f"(1 - {share}) * {rate}", bond="combination")
            self._react("disproportionation", sites, f"{share} * {rate}", becomes=["", ""])

    def add_decay(self, text: str, amount: float) -> None:
        """Adds an azo compound or a peroxide.

        Args:
            text: its abbreviation or its SMILES.
            amount: in mol/L.
        """
        with located("initiator"):
            initiator = reagent(text, "an azo compound or a peroxide")
        for name in ("kd", "efficiency"):
            self._define(name, name, DECAY.get(initiator.name or "", {}).get(name))
        self._species |= {
            "initiator": {"concentration": amount, "smiles": initiator.whole, "sites": ["intact"]},
            "fragment": {
                "concentration": 0,
                "smiles": initiator.fragment,
                "sites": self._radicals[:1],
            },
        }
        self._react(
            "decomposition", ["intact"], "efficiency * kd", becomes=[""], produces={"fragment": 2}
        )
        self._react("cage loss", ["intact"], "(1 - efficiency) * kd", becomes=[""])

    def add_atrp(self, text: str, chains: float) -> None:
        """Adds an alkyl halide, as much copper(I), and a tenth of that as copper(II).

        Args:
            text: its abbreviation or its SMILES.
            chains: its mol/L.
        """
        with located("initiator"):
            halide = reagent(text, "an alkyl halide")
        asleep = self._add_dormant("alkyl_halide", halide.fragment, "halide", halide.rest, chains)
        copper = 63.546 + (halogen := read_smiles(halide.rest).mass)
        self._species |= {
            "activator": {"concentration": chains, "mass": rounded(copper), "sites": ["copper_1"]},
            "deactivator": {
                "concentration": rounded(chains / 10),
                "mass": rounded(copper + halogen),
                "sites": ["copper_2"],
            },
        }
        rates = self._define_each("k_act"), self._define_each("k_deact")
        for end, radical, on, off in zip(asleep, self._radicals, *rates, strict=True):
            self._react("activation", [end, "copper_1"], on, becomes=[radical, "copper_2"])
            self._react("deactivation", [radical, "copper_2"], off, becomes=[end, "copper_1"])

    def add_raft(self, text: str, chains: float) -> None:
        """Adds degenerative transfer, whose rate follows the radical that attacks.

        Args:
            text: the agent's abbreviation or SMILES.
            chains: its mol/L.
        """
        with located("agent"):
            agent = reagent(text, "a RAFT agent")
        asleep = self._add_dormant("raft_agent", agent.fragment, "capped", agent.rest, chains)
        rates, ends = (
            self._transfer_rates(),
            list(enumerate(zip(self._radicals, asleep, strict=True))),
        )
        for (i, (radical, now_capped)), (_, (freed, capped)) in itertools.product(ends, ends):
            self._react("exchange", [radical, capped], rates[i], becomes=[now_capped, freed])

    def add_thiol(self, amount: float) -> None:
        """Adds dodecanethiol.

        Args:
            amount: in mol/L.
        """
        self._species["thiol"] = {"concentration": amount} | THIOL
        for radical, rate in zip(self._radicals, self._transfer_rates(), strict=True):
            self._react(
                "transfer to thiol", [radical, "thiol"], rate, becomes=["", self._radicals[0]]
            )

    def _transfer_rates(self) -> list[str]:
        pairs = zip(self._define_each("transfer_constant"), self._each("kp"), strict=True)
        return [f"{constant} * {kp}" for constant, kp in pairs]

    def _add_dormant(
        self, name: str, smiles: str, stem: str, group: str, amount: float
    ) -> list[str]:
        ends = self._each(stem)
        self._species[name] = {"concentration": amount, "smiles": smiles, "dormant": ends[:1]}
        self._groups |= {end: {"smiles": group} for end in ends}
        return ends

    def finish(self, name: str, total: float, conversion: float) -> Recipe:
        """Makes the recipe.

        Args:
            name: of the recipe.
            total: mol/L of all monomers together.
            conversion: where to stop.

        Returns:
            The recipe, with the constants' sources as its notes.

        Raises:
            RecipeError: if a constant is missing, or one is given that has no use.
        """
        known = [*self._parameters, *self._wanted][1:]
        if stray := [given for given in self._given if given not in known]:
            raise RecipeError(unknown("constant", stray[0], known))
        if self._wanted:
            lines = "".join(f"\n  {wanted}: {meaning}" for wanted, meaning in self._wanted.items())
            how = option("constants", flag="--set NAME=VALUE")
            raise RecipeError(
                f"polysim has no published value for these. Give each with {how}{lines}"
            )
        mix = self._mix
        charge = mix.charge(total)
        is_pure = len(charge) == 1
        recipe = Recipe.from_dict(
            {
                "info": {"architecture": "linear"}
                | ({"sequence": "homopolymer"} if is_pure else {}),
                "reactor": {"temperature": self._kelvin},
                "parameters": self._parameters,
                "sites": self._groups,
                "species": merged(mix.species("concentration", charge), self._species),
                "reactions": self._reactions,
                "stop": {"conversion": conversion, "of": mix.heads},
            },
            name,
        )
        self._cautions += [
            f"{key}: {MONOMERS[key].caution}" for key in self._keys if key and MONOMERS[key].caution
        ]
        for caution in self._cautions:
            warnings.warn(caution, stacklevel=4)
        recipe.notes = self._notes | {
            "reactor": "\n".join(f"Caution: {caution}." for caution in self._cautions),
            "stop": "The constants are for low conversion, with no gel effect and no shrinkage.",
        }
        return recipe
