"""Compiles a recipe's names and units to the engine's integer tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from polysim import _core
from polysim.errors import RecipeError, located
from polysim.recipe.formulas import Formulas
from polysim.recipe.kinds import KindRule, plan_kinds, with_ports
from polysim.recipe.masses import read_smiles
from polysim.recipe.plausibility import implausibility
from polysim.recipe.schema import Group, Spec, Species, Trigger
from polysim.recipe.sizing import choose_size
from polysim.recipe.units import MAX_MOLECULES, Units, in_range


class Program(NamedTuple):
    """What the engine runs."""

    model: _core.Model
    radical_scale: float = 1.0
    refusal: str | None = None
    """Why it must not run. That is no error until it does, because stored recipes must load."""
    numbers: _core.Numbers | None = None
    """Stand in for the model's own, and are not checked again."""
    site_types: Callable[[], Sequence[str]] = tuple
    """Gives their names, by number."""
    kinds: Callable[[], KindRule] = partial(KindRule, ())
    """Gives the rule for its bonds."""


class Compiled:
    """A recipe in the engine's numbers: molecules, masses, and rates per site or per pair.

    Args:
        spec: the recipe, as its file describes it.

    Raises:
        RecipeError: if a SMILES, an amount or a rate cannot be used.
    """

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._species_numbers = {name: i for i, name in enumerate(spec.species)}
        self.site_types = spec.site_types
        self._site_numbers = {"": -1} | {site: i for i, site in enumerate(self.site_types)}
        self.masses = [_mass(f"species.{name}", row) for name, row in spec.species.items()]
        for name, row in spec.species.items():
            if row.bonded_smiles:
                with located(f"species.{name}.bonded_smiles"):
                    read_smiles(row.bonded_smiles)
        self.groups = {site: _mass(f"sites.{site}", row) for site, row in spec.sites.items()}
        """The mass of the group that each free site of a type carries."""
        self.formulas = Formulas(spec)
        self.kinds, self._noted = plan_kinds(spec)
        self._kinds = spec.bond_kinds
        self._kind_numbers = {name: i for i, name in enumerate(self.kinds.names)}
        self.sizing = sizing = choose_size(spec, self._at) if spec.has_concentrations else None
        """None in a recipe of counts."""
        self.refusal = implausibility(spec, self.formulas) or (sizing and sizing.refusal) or None
        """Why the recipe must not run."""
        self.units = Units(spec, sizing.molecules, sizing.advised) if sizing else Units(spec, None)
        self.counts, self.fed = self._amounts_by(self.units.molecules)
        self.rates = self._rates_in(self.units)
        """Per site or per pair of sites, before any law or scaling of radicals."""
        self.core = self._core_recipe(self.counts, self.fed, self.rates, self.units)
        if sizing and sizing.radical_scale > 1:
            radicals = self.sites(sizing.radicals)
            self.core = self.core.with_scaled_radicals(radicals, sizing.radical_scale)

    def sites(self, names: Sequence[str]) -> list[int]:
        """Numbers site types.

        Args:
            names: of the site types; "" for none.

        Returns:
            Their numbers in the engine, with -1 for none.
        """
        return [self._site_numbers[name] for name in names]

    def program(self) -> Program:
        """Builds the engine's state machine.

        Returns:
            What the engine runs.

        Raises:
            RecipeError: if the recipe is beyond one of the engine's limits.
        """
        try:
            model = _core.Model(self.core)
        except _core.RunError as error:
            raise RecipeError(str(error)) from None
        scale = self.sizing.radical_scale if self.sizing else 1.0
        sites = partial(tuple, self.site_types)
        return Program(model, scale, self.refusal, site_types=sites, kinds=self.rule)

    def rule(self) -> KindRule:
        """Traces the ports and the groups, when they are first needed.

        Returns:
            `kinds`, with those.
        """
        if not self.kinds.ports:
            self.kinds = with_ports(self.kinds, self._spec)
        return self.kinds

    def _at(self, molecules: int) -> _core.Recipe:
        units = Units(self._spec, molecules)
        return self._core_recipe(*self._amounts_by(units.rounded), self._rates_in(units), units)

    def _amounts_by(self, count: Callable[[float], int]) -> tuple[list[int], list[dict[str, int]]]:
        def counted(place: str, amount: float) -> int:
            with located(place):
                return count(amount)

        spec = self._spec
        return [counted(f"species.{name}", row.amount) for name, row in spec.species.items()], [
            {name: counted(f"feeds.{number}.add.{name}", n) for name, n in feed.add.items()}
            for number, feed in enumerate(spec.feeds)
        ]

    def _rates_in(self, units: Units) -> list[float]:
        rates = []
        for number, reaction in enumerate(self._spec.reactions):
            with located(f"reactions.{number}.rate"):
                rates.append(units.rate(reaction, self.formulas.rates[number][0]))
        return rates

    def _core_recipe(
        self, counts: list[int], fed: list[dict[str, int]], rates: list[float], units: Units
    ) -> _core.Recipe:
        spec = self._spec
        species = [
            _core.Species(
                name=name,
                count=counts[i],
                mass=self.masses[i],
                sites=self.sites(row.all_sites),
                label=i,
            )
            for i, (name, row) in enumerate(spec.species.items())
        ]
        reactions = [self._reaction(number, rate) for number, rate in enumerate(rates)]
        feeds = [
            _core.Feed(
                add=self._numbered(molecules),
                time=feed.time,
                conversion=self._conversion(feed),
                duration=feed.duration,
                every=feed.every or 0,
                repeat=feed.firings,
                volume=feed.volume,
                remove=[self._species_numbers[name] for name in feed.remove],
            )
            for feed, molecules in zip(spec.feeds, fed, strict=True)
        ]
        stop = _core.Stop(
            time=spec.stop.time, events=spec.stop.events, conversion=self._conversion(spec.stop)
        )
        return _core.Recipe(
            site_types=len(self.site_types),
            species=species,
            reactions=reactions,
            feeds=feeds,
            stop=stop,
            formulas=self.formulas.compiled(units.molecules_per_molar or 1),
            group_masses=[self.groups.get(site, 0) for site in self.site_types if self.groups],
            tank=self._tank(units),
        )

    def _reaction(self, number: int, rate: float) -> _core.Reaction:
        reaction, site, kinds = self._spec.reactions[number], self._site_numbers, self._kind_numbers
        products = reaction.becomes or [""] * len(reaction.sites)
        reverse, reverse_law = self.formulas.reverses[number]
        if reverse:
            with located(f"reactions.{number}.reverse"):
                in_range(reverse)
        first_end, second_end = self.sites(reaction.ends or ("", ""))
        near = {None: -1, "first": 0, "second": 1}[reaction.near]
        return _core.Reaction(
            reactants=[
                _core.Reactant(
                    site=site[name],
                    becomes=site[product],
                    activation_map=[(site[old], site[new]) for old, new in table.items()],
                )
                for name, product, table in zip(
                    reaction.sites, products, reaction.maps, strict=True
                )
            ],
            rate=rate,
            bonds=reaction.bonds,
            mass_loss=reaction.mass_loss,
            produces=self._numbered(reaction.produces),
            law=self.formulas.rates[number][1],
            name=reaction.name or "",
            kind=kinds.get(self._kinds.get(number, ""), 0),
            is_noted=number in self._noted,
            reverse=(reverse, reverse_law),
            breaking=(kinds[reaction.breaks], first_end, second_end) if reaction.breaks else None,
            distance=None if reaction.distance is None else (*reaction.distances, near),
        )

    def _tank(self, units: Units) -> _core.Tank | None:
        reactor, per_amount = self._spec.reactor, units.molecules_per_molar or 1
        if reactor.residence_time is None:
            return None
        inflow = [
            (self._species_numbers[name], n * per_amount) for name, n in reactor.inflow.items()
        ]
        if any(molecules > MAX_MOLECULES for _, molecules in inflow):
            raise RecipeError("reactor.inflow: brings too many molecules; the limit is 1e15")
        return _core.Tank(residence_time=reactor.residence_time, inflow=inflow)

    def _numbered(self, molecules: Mapping[str, int]) -> list[tuple[int, int]]:
        return [(self._species_numbers[name], count) for name, count in molecules.items()]

    def _conversion(self, trigger: Trigger) -> _core.Conversion | None:
        if trigger.conversion is None:
            return None
        return _core.Conversion(fraction=trigger.conversion, of=self.sites(trigger.of))


def _mass(place: str, part: Species | Group) -> float:
    with located(f"{place}.smiles"):
        from_smiles = read_smiles(part.smiles).mass if part.smiles else 0.0
    return from_smiles if part.mass is None else part.mass
