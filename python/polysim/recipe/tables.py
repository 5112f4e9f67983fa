"""Compiles a recipe's names and units to the engine's integer tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from polysim import _core
from polysim.errors import RecipeError, located
from polysim.recipe.masses import read_smiles
from polysim.recipe.schema import Spec, Species, Trigger
from polysim.recipe.units import Units


class Program(NamedTuple):
    """What the engine runs."""

    model: _core.Model
    radical_scale: float = 1.0
    refusal: str | None = None
    """Why it must not run. That is not an error until it does, since stored recipes must load."""


class Tables:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._units = Units(spec)
        self._species_numbers = {name: i for i, name in enumerate(spec.species)}
        self.site_types = spec.site_types
        self._site_numbers = {"": -1} | {site: i for i, site in enumerate(self.site_types)}
        self.masses = [_mass(name, species) for name, species in spec.species.items()]
        self.counts = [
            self._molecules(f"species.{name}", species.amount)
            for name, species in spec.species.items()
        ]
        self.rates: list[float] = []
        for number, reaction in enumerate(spec.reactions):
            with located(f"reactions.{number}.rate"):
                self.rates.append(self._units.rate(reaction))
        self.fed = [
            {
                name: self._molecules(f"feeds.{number}.add.{name}", amount)
                for name, amount in feed.add.items()
            }
            for number, feed in enumerate(spec.feeds)
        ]

    def sites(self, names: Sequence[str]) -> list[int]:
        return [self._site_numbers[name] for name in names]

    def program(self, labels: Sequence[int] | None = None) -> Program:
        """`labels` gives each species its number in `node_species`; by default, its position."""
        spec, site = self._spec, self._site_numbers
        labels = labels or range(len(spec.species))
        species = [
            _core.Species(
                name=name,
                count=self.counts[i],
                mass=self.masses[i],
                sites=self.sites(row.all_sites),
                label=labels[i],
            )
            for i, (name, row) in enumerate(spec.species.items())
        ]
        reactions = [
            _core.Reaction(
                reactants=[
                    _core.Reactant(
                        site=site[name],
                        becomes=site[product],
                        activation_map=[(site[old], site[new]) for old, new in table.items()],
                    )
                    for name, product, table in zip(
                        reaction.sites, reaction.becomes or ("", ""), reaction.maps, strict=False
                    )
                ],
                rate=rate,
                bonds=reaction.bonds,
                mass_loss=reaction.mass_loss,
                produces=self._amounts(reaction.produces),
            )
            for reaction, rate in zip(spec.reactions, self.rates, strict=True)
        ]
        feeds = [
            _core.Feed(
                add=self._amounts(molecules),
                time=feed.time,
                conversion=self._conversion(feed),
                duration=feed.duration,
            )
            for feed, molecules in zip(spec.feeds, self.fed, strict=True)
        ]
        stop = _core.Stop(
            time=spec.stop.time, events=spec.stop.events, conversion=self._conversion(spec.stop)
        )
        recipe = _core.Recipe(
            site_types=len(self.site_types), species=species, reactions=reactions, feeds=feeds, stop=stop
        )
        try:
            return Program(_core.Model(recipe))
        except _core.RunError as error:
            raise RecipeError(str(error)) from None

    def _molecules(self, place: str, amount: float) -> int:
        with located(place):
            return self._units.molecules(amount)

    def _amounts(self, molecules: Mapping[str, int]) -> list[tuple[int, int]]:
        return [(self._species_numbers[name], count) for name, count in molecules.items()]

    def _conversion(self, trigger: Trigger) -> _core.Conversion | None:
        if trigger.conversion is None:
            return None
        return _core.Conversion(fraction=trigger.conversion, of=self.sites(trigger.of))


def _mass(name: str, species: Species) -> float:
    with located(f"species.{name}.smiles"):
        from_smiles = read_smiles(species.smiles).mass if species.smiles else 0.0
    return species.mass or from_smiles
