"""Samples as the network sees them: an ensemble of graphs, their units and a mass histogram."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from polysim.arrays import Floats, Integers
from polysim.graphs import Graph, Graphs, SpeciesTable
from polysim.graphs.storage import Storage, gather
from polysim.learning.folds import group_numbers
from polysim.tables.records import Records

UNNAMED = "?"
"""Stands before the name of a unit that has no SMILES."""


class Sample(NamedTuple):
    row: int
    """Its position in the table."""
    units: tuple[str, ...]
    """For each species number in its graphs, a canonical SMILES or a name after `UNNAMED`."""
    unit_masses: tuple[float, ...]
    graphs: Integers
    """Numbers in the pool."""
    weights: Floats
    histogram: Floats
    mn: float
    dispersity: float
    is_placeholder: bool
    kind: str
    """Architecture and sequence."""
    monomers: tuple[str, ...]
    composition: tuple[float, ...]


@dataclass
class Samples:
    """The rows of `records` that could be read."""

    records: Records
    items: list[Sample]
    pool: Storage
    notes: list[str]
    used: list[str] = field(default_factory=list)
    """The columns that describe the polymers."""
    left_out: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def rows(self) -> Integers:
        return np.array([sample.row for sample in self.items], dtype=np.int64)

    def take(self, chosen: Sequence[int] | Integers) -> "Samples":
        return replace(self, items=[self.items[i] for i in chosen])

    def groupings(self) -> dict[str, Integers]:
        """Ways to tell which samples are the same, from the coarsest to the finest."""
        monomers = [frozenset(sample.monomers) for sample in self.items]
        polymers = [
            (frozenset(zip(sample.monomers, sample.composition, strict=True)), sample.kind)
            for sample in self.items
        ]
        batches = [(p, s.mn, s.dispersity) for p, s in zip(polymers, self.items, strict=True)]
        return {
            "set of monomers": group_numbers(monomers),
            "composition": group_numbers(polymers),
            "composition and mass": group_numbers(batches),
            "row": np.arange(len(self)),
        }

    def graph(self, sample: int, number: int) -> Graph:
        item = self.items[sample]
        names = tuple(unit.removeprefix(UNNAMED) for unit in item.units)
        table = SpeciesTable(names, names, item.unit_masses)
        made = Graphs(gather([self.pool], item.graphs[number : number + 1]), table)[0]
        mass = float(np.take(item.unit_masses, made.node_species).sum())
        return Graph(table, made.node_species, made.edges, mass, {})
