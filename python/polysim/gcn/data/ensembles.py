"""From the rows of a sample table to ensembles of graphs."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np

from polysim.arrays import Floats, Integers
from polysim.distributions import Distribution, LogNormal
from polysim.errors import PolysimError
from polysim.features import Featurizer, canonical, unit_mass
from polysim.features.neighbours import Dyads, alternating
from polysim.gcn.data import pools
from polysim.gcn.data.libraries import between_neighbours, bonds_of, sample_of, unit_names
from polysim.gcn.data.polymers import USUAL_DISPERSITY, Polymer, in_turns
from polysim.gcn.data.samples import UNNAMED, Sample, Samples
from polysim.gcn.data.sequences import Order
from polysim.gcn.settings import Settings
from polysim.graphs import Graphs
from polysim.graphs.storage import gather
from polysim.progress import Report
from polysim.recipe import Recipe
from polysim.tables.records import Records

PLACEHOLDER = LogNormal(50_000, 50_000 * USUAL_DISPERSITY)
_UNNAMED_MASS = 100.0
_FURTHEST_MISS = 0.1
"""Of a recipe's graphs from their target masses, on average."""


class Ensembles:
    """Makes the graphs of a table's polymers.

    Args:
        records: the table, in which a row whose graphs cannot be made gets a fault.
        featurizer: which may refuse a recipe's units.
        settings: with the number of graphs, how they are sampled, and the seed.
    """

    def __init__(self, records: Records, featurizer: Featurizer, settings: Settings) -> None:
        self._records, self._featurizer, self._settings = records, featurizer, settings
        self._parts: list[Graphs] = []
        self._size = 0
        self._drawn = cache(lambda curve: _masses_from(curve, settings))
        self._of_width = cache(lambda width: self._drawn(LogNormal(1e4, 1e4 * width)) / 1e4)
        self._histogram = cache(lambda curve: curve.histogram())
        self._pool_of = cache(self._recipe_pool)
        self._bonds = cache(lambda recipe: bonds_of(self._pool_of(recipe, pools.as_written)))
        self._weights = np.full(settings.graphs, 1 / settings.graphs)

    def build(self, polymers: dict[int, Polymer], report: Report) -> Samples:
        """Makes an ensemble for each polymer.

        Args:
            polymers: by their rows' positions. One whose recipe makes a plain chain of pairs is
                replaced by that chain.
            report: takes the share that is done.

        Returns:
            The samples, in the order of their rows.
        """
        made: list[Sample] = []
        by_shape: dict[pools.Shape, dict[int, Polymer]] = defaultdict(dict)
        for row, polymer in polymers.items():
            with self._records.checking(row):
                if polymer.recipe:
                    polymers[row] = polymer = self._as_chain(polymer, polymer.recipe)
                if polymer.recipe:
                    made.append(self._from_recipe(row, polymer, polymer.recipe))
                else:
                    by_shape[_shape_of(polymer)][row] = polymer
        for shape, rows in by_shape.items():
            try:
                made += self._from_template(shape, rows)
            except PolysimError as error:
                for row in rows:
                    self._records.fault(row, str(error))
            report(len(made) / len(polymers))
        made.sort(key=lambda sample: sample.row)
        pool = gather([part.storage for part in self._parts], np.arange(self._size))
        return Samples(self._records, made, pool, [])

    def _masses(self, curve: Distribution) -> Floats:
        if isinstance(curve, LogNormal):
            # All of one width differ by a factor, which spares a search for each row.
            masses: Floats = self._of_width(float(f"{curve.dispersity:.3g}"))
            mean = curve.mn if self._settings.by == "number" else curve.mw
            return masses * (mean * len(masses) / float(masses.sum()))
        return self._drawn(curve)

    def _add(self, graphs: Graphs) -> int:
        """Returns the first one's number in the pool."""
        self._parts.append(graphs)
        self._size += len(graphs)
        return self._size - len(graphs)

    def _from_template(self, shape: pools.Shape, rows: dict[int, Polymer]) -> list[Sample]:
        wanted = np.array([self._masses(p.distribution or PLACEHOLDER) for p in rows.values()])
        wanted /= [[sum(map(operator.mul, p.unit_masses, p.fractions))] for p in rows.values()]
        numbers = np.empty(wanted.size, dtype=np.int64)
        for served, graphs, chosen in pools.from_template(
            shape, wanted.ravel(), self._settings.seed
        ):
            numbers[served] = self._add(graphs) + chosen
        pairs = zip(rows.items(), numbers.reshape(wanted.shape), strict=True)
        return [self._sample(row, polymer, shape, own) for (row, polymer), own in pairs]

    def _sample(self, row: int, polymer: Polymer, shape: pools.Shape, graphs: Integers) -> Sample:
        units = [(UNNAMED + name, _UNNAMED_MASS) for name in shape.others]
        if polymer.initiator:
            units[0] = (polymer.initiator, unit_mass(polymer.initiator))
        units += dict(zip(polymer.units, polymer.unit_masses, strict=True)).items()
        curve: Distribution = polymer.distribution or PLACEHOLDER
        names, masses = zip(*units, strict=True)
        fractions, order = pools.rounded_fractions(polymer.fractions), None
        if shape.sequence != polymer.sequence:
            is_block, seed = polymer.sequence == "block", self._settings.seed
            order = Order(len(shape.others), _pattern(polymer), fractions, is_block, seed)
        return Sample(
            row,
            names,
            masses,
            graphs,
            self._weights,
            self._histogram(curve),
            curve.mn,
            curve.dispersity,
            polymer.distribution is None,
            f"{polymer.architecture} {polymer.sequence}"
            + "".join(f" with {name} {value:g}" for name, value in polymer.arguments),
            polymer.units,
            fractions,
            polymer.lone_average,
            order,
        )

    def _recipe_pool(self, recipe: Recipe, make: Callable[[Recipe, int], Graphs]) -> Graphs:
        return make(recipe, self._settings.seed)

    def _turns(self, polymer: Polymer, recipe: Recipe) -> tuple[list[str | None], Dyads]:
        """Each species' SMILES as it is written, and the bonds among them if they take turns."""
        table = self._pool_of(recipe, pools.as_written).species_table
        smiles = list(table.smiles)
        for unit, place in _monomer_places(recipe, polymer, unit_names(table)).items():
            smiles[place] = polymer.written[polymer.units.index(unit)]
        is_read = self._featurizer.reads_chemistry
        return smiles, alternating(smiles, self._bonds(recipe)) if is_read else {}

    def _as_chain(self, polymer: Polymer, recipe: Recipe) -> Polymer:
        """A linear chain of A and B in turn is the homopolymer of AB. Any other stays as it is."""
        smiles, dyads = self._turns(polymer, recipe)
        if not dyads:
            return polymer
        pool = self._pool_of(recipe, pools.as_written)
        counts = pool.composition
        present = [smiles[place] or "" for place in np.flatnonzero(counts.any(axis=0))]
        if any(unit.count("*") not in (1, 2) for unit in present):
            return polymer
        _check_fractions(
            polymer,
            _monomer_places(recipe, polymer, unit_names(pool.species_table)),
            counts.sum(axis=0),
        )
        masses = counts[:, counts.any(axis=0)] @ [unit_mass(unit) for unit in present]
        ends = [canonical(unit) for unit in present if unit.count("*") == 1]
        return in_turns(polymer, dyads)._replace(
            architecture="linear",
            initiator=next(iter(ends), polymer.initiator),
            distribution=polymer.distribution
            or LogNormal(masses.mean(), masses @ masses / masses.sum()),
        )

    def _from_recipe(self, row: int, polymer: Polymer, recipe: Recipe) -> Sample:
        pool = self._pool_of(recipe, pools.swept if polymer.distribution else pools.as_written)
        names, masses = unit_names(pool.species_table), np.array(pool.species_table.masses)
        places = _monomer_places(recipe, polymer, names)
        counts = pool.composition
        for unit, place in places.items():
            names[place], masses[place] = unit, polymer.unit_masses[polymer.units.index(unit)]
        for name in np.array(names)[counts.any(axis=0)].tolist():
            if not name.startswith(UNNAMED):
                self._featurizer.check(name)
        smiles, dyads = self._turns(polymer, recipe)
        names = between_neighbours(names, smiles, dyads)
        own_masses = pool.mass + counts @ (masses - pool.species_table.masses)

        if polymer.distribution:
            wanted = self._masses(polymer.distribution)
            chosen = pools.nearest(own_masses, wanted)
            if abs(np.log(own_masses[chosen] / wanted)).mean() > _FURTHEST_MISS:
                raise PolysimError(
                    f"recipe: makes {own_masses.min():,.0f} to {own_masses.max():,.0f} g/mol, "
                    "which does not cover these masses; widen its [search] ranges"
                )
        else:
            chosen = _stratified(own_masses, self._settings)
        _check_fractions(polymer, places, counts[chosen].sum(axis=0))
        numbers = self._add(pool[chosen]) + np.arange(len(chosen))
        sample = sample_of(row, names, masses, counts.sum(axis=0), own_masses, np.ones(len(pool)))
        sample = sample._replace(
            graphs=numbers,
            weights=np.full(len(chosen), 1 / len(chosen)),
            kind=f"{recipe.spec.info.architecture} {recipe.spec.info.sequence}",
        )
        if curve := polymer.distribution:
            histogram = self._histogram(curve)
            return sample._replace(
                histogram=histogram,
                mn=curve.mn,
                dispersity=curve.dispersity,
                lone_average=polymer.lone_average,
            )
        return sample


def _pattern(polymer: Polymer) -> tuple[int, ...]:
    return tuple(map(list(dict.fromkeys(polymer.units)).index, polymer.units))


def _shape_of(polymer: Polymer) -> pools.Shape:
    """That of a homopolymer, if the polymer's units can be dealt to one."""
    if len(polymer.units) > 100:
        raise PolysimError("a polymer can have 100 units or blocks")
    kind, sequence, arguments = polymer.architecture, polymer.sequence, polymer.arguments
    if sequence in ("homopolymer", "random") or (kind, sequence) == ("linear", "block"):
        return pools.Shape(kind, "homopolymer", (0,), (1.0,), arguments)
    fractions = pools.rounded_fractions(polymer.fractions)
    return pools.Shape(kind, sequence, _pattern(polymer), fractions, arguments)


def _masses_from(curve: Distribution, settings: Settings) -> Floats:
    try:
        return curve.sample(settings.graphs, settings.seed, settings.by)
    except PolysimError:
        # So few masses cannot have so high a dispersity. The histogram still tells the network.
        masses = curve.quantile((np.arange(settings.graphs) + 0.5) / settings.graphs, settings.by)
        return masses * (curve.mn if settings.by == "number" else curve.mw) / float(masses.mean())


def _stratified(masses: Floats, settings: Settings) -> Integers:
    order = np.argsort(masses, kind="stable")
    shares = np.cumsum(masses[order] if settings.by == "weight" else np.ones(len(masses)))
    return order[
        np.searchsorted(shares / shares[-1], (np.arange(settings.graphs) + 0.5) / settings.graphs)
    ]


def _monomer_places(recipe: Recipe, polymer: Polymer, names: list[str]) -> dict[str, int]:
    """The species that each of the row's units takes over: its namesake, or else the next free."""
    bonding = set(itertools.compress(recipe.species, recipe.program.model.can_bond))
    units = list(dict.fromkeys(polymer.units))
    places = {unit: names.index(unit) for unit in units if unit in names}
    free = [
        place
        for place, (name, species) in enumerate(recipe.spec.species.items())
        if name in bonding
        and len(species.sites) + len(species.dormant) == 2
        and place not in places.values()
    ]
    others = [unit for unit in units if unit not in places]
    if others and len(others) != len(free):
        raise PolysimError(
            f"recipe: has {len(free) + len(places)} monomers, and the row has {len(units)} units"
        )
    return places | dict(zip(others, free, strict=False))


def _check_fractions(polymer: Polymer, places: dict[str, int], counts: Integers) -> None:
    total = max(sum(counts[place] for place in places.values()), 1)
    for unit, place in places.items() if polymer.fractions else ():
        given = sum(f for u, f in zip(polymer.units, polymer.fractions, strict=True) if u == unit)
        if abs(counts[place] / total - given) > 0.1:
            raise PolysimError(
                f"recipe: makes {counts[place] / total:.0%} of {canonical(unit)}, not {given:.0%}"
            )
