"""Many molecules in columns, and what is measured graph by graph."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polysim import _core
from polysim.arrays import Booleans, Floats, Integers
from polysim.errors import PolysimError, unknown
from polysim.graphs.bonds import BOND_KINDS, Bonding, Bonds
from polysim.graphs.elasticity import Elasticity, elasticity_of
from polysim.graphs.graph import Graph, adjacency
from polysim.graphs.labels import Labels, LazyTable, chosen_from, chosen_rows, made, recorded
from polysim.graphs.sites import FREE_SITES, FreeSites, Sites
from polysim.graphs.species import SpeciesTable
from polysim.graphs.storage import Columns, Shelf, Storage
from polysim.parallel import map_ahead

if TYPE_CHECKING:
    import pyarrow
    import scipy.sparse

Selection = slice | Sequence[int] | NDArray[Any]
SHAPES = ("rg2", "g_factor", *Elasticity._fields)
MEASURES = ("mass", "units", "bonds", "branch_points", "cycle_rank", *SHAPES)
"""What `Graphs.measure` knows."""
_GRAPHS_FOR_A_THREAD = 1 << 14


class ColumnarGraphs:
    """The columns of `Graphs`, and all that needs nothing else. The exports take this.

    Graph g has the nodes from `node_offsets[g]` up to `node_offsets[g + 1]`, and likewise its
    edges, whose node numbers are local to it. All arrays are read-only.

    Args:
        columns: the arrays, spelled out or as stretches.
        species_table: what the numbers in `node_species` stand for.
        labels: a row for each graph, which says where it comes from.
        by_weight: whether each graph stands for an equal weight of polymer.
        sites: their free sites, if those were recorded.
        bonds: their kinds of bond, likewise.
    """

    def __init__(
        self,
        columns: "Storage | _core._Storage | Columns",
        species_table: SpeciesTable,
        labels: "Labels" = None,
        by_weight: bool = False,
        sites: Sites = None,
        bonds: Bonds = None,
    ) -> None:
        self.storage = storage = Storage(*columns)
        self.node_offsets, self.edge_offsets = storage.node_offsets, storage.edge_offsets
        self.mass = storage.mass
        for column in storage:
            if column is not None:
                column.setflags(write=False)
        self.species_table = species_table
        self.by_weight = by_weight
        self._labels, self._sites, self._bonds = labels, sites, bonds

    @property
    def free_sites(self) -> FreeSites:
        """By site type, how many each graph has free, as in `graphs.free_sites["capped"] > 0`.

        Raises:
            PolysimError: for graphs from a data set of format 1, which did not record them.
        """
        return recorded(self._sites, FREE_SITES)

    @property
    def carried_sites(self) -> tuple[str, ...]:
        """The site types that a graph can have free; none if they were not recorded."""
        return () if self._sites is None else self.free_sites.carried

    def split_by(self, site: str) -> tuple[Self, Self]:
        """Separates the graphs that have a free site of one type, such as the living chains.

        Args:
            site: the site type.

        Returns:
            The graphs that have one, and the others.
        """
        has_any = self.free_sites[site] > 0
        return self[has_any], self[~has_any]

    @property
    def bonding(self) -> Bonding:
        """The record from which `edge_kind` is spelled out."""
        return recorded(self._bonds, BOND_KINDS)

    @property
    def bond_kinds(self) -> tuple[str, ...]:
        """The names of the kinds of bond, indexed by `edge_kind`.

        Raises:
            PolysimError: for graphs from a data set of format 1, which did not record them.
        """
        return self.bonding.names

    @cached_property
    def edge_kind(self) -> NDArray[np.uint16]:
        """The kinds of the bonds.

        Returns:
            For each edge, an index into `bond_kinds`.
        """
        kinds = self.bonding.edge_kind(self.columns)
        kinds.setflags(write=False)
        return kinds

    @property
    def labels(self) -> "pyarrow.Table | None":
        """Where each graph comes from, for those of a library or a data set."""
        return made(self._labels)

    @labels.setter
    def labels(self, table: "Labels") -> None:
        self._labels = table

    @property
    def node_species(self) -> NDArray[np.uint16]:
        """For each unit, an index into `species`. A PolysimError says if it cannot fit."""
        self.storage = storage = self.storage.with_species()
        assert storage.node_species is not None
        return storage.node_species

    @property
    def edges(self) -> NDArray[np.int32]:
        """For each bond, its two nodes. A PolysimError says if they cannot fit."""
        self.storage = storage = self.storage.with_edges()
        assert storage.edges is not None
        return storage.edges

    @property
    def columns(self) -> Columns:
        """`node_species`, `node_offsets`, `edges`, `edge_offsets` and `mass`."""
        edges = self.edges  # the larger is the one to be refused
        return self.node_species, self.node_offsets, edges, self.edge_offsets, self.mass

    @property
    def spelled(self) -> Storage:
        """The columns, as the core's passes over nodes and edges take them."""
        return Storage(*self.columns)

    @property
    def total_units(self) -> int:
        """The units of all the graphs together."""
        return int(self.node_offsets[-1])

    @classmethod
    def gather(cls, parts: Sequence[Self], chosen: ArrayLike | None = None) -> Self:
        """Copies graphs from several parts.

        Args:
            parts: all with the same species.
            chosen: the graphs' numbers, counted through all the parts in turn; by default, all.

        Returns:
            The copies, in that order.
        """
        numbers = np.arange(sum(map(len, parts))) if chosen is None else np.asarray(chosen)
        graphs = next(cls.gather_in_steps(parts, numbers, max(len(numbers), 1)))
        graphs.labels = graphs.labels  # so that they do not keep all the parts' labels alive
        graphs._sites = None if graphs._sites is None else made(graphs._sites)
        graphs._bonds = None if graphs._bonds is None else made(graphs._bonds)
        return graphs

    @classmethod
    def gather_in_steps(cls, parts: Sequence[Self], chosen: Integers, step: int) -> Iterator[Self]:
        """Does what `gather` does, a portion at a time.

        Args:
            parts: all with the same species.
            chosen: the graphs' numbers, counted through all the parts in turn.
            step: the graphs in a portion.

        Yields:
            The copies, in at least one portion.

        Raises:
            PolysimError: if there is no part, or their species differ.
        """
        if not parts or any(part.species_table != parts[0].species_table for part in parts):
            raise PolysimError("joining graphs needs one part or more, all with the same species")
        shelf = Shelf([part.storage for part in parts])
        labels = chosen_rows([part._labels for part in parts], chosen)
        sites: LazyTable[FreeSites] | None = chosen_from([part._sites for part in parts], chosen)
        bonds: LazyTable[Bonding] | None = chosen_from([part._bonds for part in parts], chosen)
        for start in range(0, max(len(chosen), 1), step):
            storage = shelf.take(chosen[start : start + step])
            own = labels and labels.slice(start, step)
            yield cls(
                storage,
                parts[0].species_table,
                own,
                parts[0].by_weight,
                sites and sites.slice(start, step),
                bonds and bonds.slice(start, step),
            )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Puts parts together.

        Args:
            parts: all with the same species.

        Returns:
            All their graphs in turn, which is a copy unless there is only one part.
        """
        if len(parts) == 1:
            return parts[0]
        numbers = np.arange(sum(map(len, parts)))
        return next(cls.gather_in_steps(parts, numbers, max(len(numbers), 1)))

    def __len__(self) -> int:
        return len(self.mass)

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Graph: ...
    @overload
    def __getitem__(self, key: Selection) -> Self: ...
    def __getitem__(self, key: int | np.integer[Any] | Selection) -> Graph | Self:
        """Chooses graphs.

        Args:
            key: a number, a slice, a list of numbers or a mask.

        Returns:
            One graph for a number, a view for a slice, and otherwise a copy.
        """
        if isinstance(key, int | np.integer):
            g = range(len(self))[key]
            is_spelled = self.storage.node_species is not None and self.storage.edges is not None
            source, row = (self, g) if is_spelled else (self[g : g + 1], 0)
            return Graph(
                self.species_table,
                source.node_species[source.node_offsets[row] : source.node_offsets[row + 1]],
                source.edges[source.edge_offsets[row] : source.edge_offsets[row + 1]],
                float(self.mass[g]),
                {} if self.labels is None else self.labels.slice(g, 1).to_pylist()[0],
                None if self._sites is None else self._sites.slice(g, 1),
                None if self._bonds is None else self._bonds.slice(g, 1),
                g,
            )
        if not isinstance(key, slice) or key.step not in (None, 1):
            return self.gather([self], positions(key, len(self)))
        start, stop, _ = key.indices(len(self))
        stop = max(start, stop)
        labels = None if self._labels is None else self._labels.slice(start, stop - start)
        sites = None if self._sites is None else self._sites.slice(start, stop - start)
        bonds = None if self._bonds is None else self._bonds.slice(start, stop - start)
        part = self.storage.part(start, stop)
        return type(self)(part, self.species_table, labels, self.by_weight, sites, bonds)

    def __iter__(self) -> Iterator[Graph]:
        for block in self.blocks():
            block.storage = block.spelled
            yield from map(block.__getitem__, range(len(block)))

    def blocks(self) -> Iterator[Self]:
        """Goes through all the graphs in order.

        Returns:
            Parts of bounded size.
        """
        return self.pieces(units=1 << 20)

    def pieces(self, units: int) -> Iterator[Self]:
        """Cuts the graphs into views.

        Args:
            units: the most that a view may have. A larger graph comes alone.

        Yields:
            The views, in order.
        """
        start = 0
        while start < len(self):
            fits = np.searchsorted(self.node_offsets, self.node_offsets[start] + units, "right")
            stop = max(int(fits) - 1, start + 1)
            yield self[start:stop]
            start = stop

    @property
    def units(self) -> Integers:
        """For each graph, its number of units."""
        return np.diff(self.node_offsets)

    @property
    def bonds(self) -> Integers:
        """For each graph, its number of bonds."""
        return np.diff(self.edge_offsets)

    @property
    def cycle_rank(self) -> Integers:
        """For each graph, its number of independent cycles; 0 for a chain or a tree."""
        return self.bonds - self.units + 1

    @property
    def is_gel(self) -> Booleans:
        """For each graph, whether it has three or more cycles that no `distance` has closed."""
        ranks = self.cycle_rank
        is_gel: Booleans = ranks >= _core.GEL_CYCLE_RANK
        return self.bonding.is_gel(ranks) if self._bonds is not None and is_gel.any() else is_gel

    @property
    def is_ring(self) -> Booleans:
        """For each graph, whether it is one cycle with nothing hanging from it."""
        is_ring: Booleans = self.cycle_rank == 1
        if is_ring.any():
            is_ring[is_ring] = self[is_ring].branch_points == 0
        return is_ring

    @property
    def node_graph(self) -> Integers:
        """For each node, its graph."""
        return np.repeat(np.arange(len(self)), self.units)

    @property
    def global_edges(self) -> Integers:
        """The edges, with node numbers that index `node_species`."""
        return self.edges + np.repeat(self.node_offsets[:-1], self.bonds)[:, None]

    @property
    def degrees(self) -> Integers:
        """For each node, its bonds."""
        return np.bincount(self.global_edges.ravel(), minlength=self.total_units)

    @property
    def branch_points(self) -> Integers:
        """For each graph, its units with more than two bonds."""
        if self.storage.edges is not None or len(self) < 2:
            return _core.branch_points(self.storage.with_edges())
        return np.concatenate([_core.branch_points(b.storage.with_edges()) for b in self.blocks()])

    @cached_property
    def rg2(self) -> Floats:
        """The mean squared radius of gyration.

        The units are equal beads on ideal springs. It is exact, except in a large gel, where its
        standard error is 0.5% or less.

        Returns:
            A value for each graph, in squared bond lengths.
        """
        starts = range(0, max(len(self), 1), _GRAPHS_FOR_A_THREAD)
        parts = (self.storage.part(g, g + _GRAPHS_FOR_A_THREAD) for g in starts)
        sizes = np.concatenate(list(map_ahead(_core.gyration, parts, ahead=16)))
        sizes.setflags(write=False)
        return sizes

    @property
    def g_factor(self) -> Floats:
        """For each graph, its `rg2` over that of a linear chain with as many units."""
        units = self.units
        return self.rg2 / ((units - 1 / units) / 6)

    @cached_property
    def elasticity(self) -> Elasticity:
        """What bears load in the gels.

        Returns:
            For each graph, its active strands, dangling share, loops and moduli.
        """
        found = np.zeros((len(self), 4))
        found[:, 3] = 1
        if (is_gel := self.is_gel).any():
            masses = np.array(self.species_table.masses)
            found[is_gel] = _core.elastic(self[is_gel].spelled, masses)
        return elasticity_of(found, self.cycle_rank, self.mass)

    def measure(self, name: str) -> NDArray[Any]:
        """Looks a quantity up by its name.

        Args:
            name: one of `MEASURES`, such as "mass" or "rg2".

        Returns:
            Its value for each graph.

        Raises:
            PolysimError: if there is no such quantity.
        """
        if name not in MEASURES:
            raise PolysimError(unknown("measure", name, MEASURES))
        values: NDArray[Any] = getattr(
            self.elasticity if name in Elasticity._fields else self, name
        )
        return values

    @property
    def composition(self) -> Integers:
        """Units by graph (rows) and species (columns)."""
        return _core.composition(self.storage, len(self.species_table.names))

    def to_smiles(self) -> list[str]:
        """Writes each whole molecule, as `Graph.to_smiles` does.

        Returns:
            A SMILES for each graph.
        """
        from polysim.graphs.smiles import smiles_of

        bounds = itertools.accumulate(map(len, self.pieces(1 << 16)), initial=0)

        def write(span: tuple[int, int]) -> list[str]:
            block = self[slice(*span)]
            return smiles_of(block.columns, self.species_table, block.bonding, span[0])

        return [
            text for texts in map_ahead(write, itertools.pairwise(bounds), 16) for text in texts
        ]

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """Gives the bonds of all the graphs to SciPy.

        Returns:
            The block-diagonal adjacency matrix, in which a double edge counts 2.
        """
        return adjacency(self.global_edges, self.total_units)

    def __reduce__(self) -> tuple[Any, ...]:
        sites = None if self._sites is None else self.free_sites
        bonds = None if self._bonds is None else self.bonding
        parts = self.storage, self.species_table, self.labels, self.by_weight, sites, bonds
        return type(self), parts

    def __repr__(self) -> str:
        return f"<Graphs: {len(self):,} graphs, {self.total_units:,} units>"


def positions(key: Selection, length: int) -> Integers:
    """Turns a selection into numbers, in time that follows the selection's size.

    Args:
        key: a slice, a mask or a list of numbers.
        length: how many graphs there are.

    Returns:
        The chosen graphs' numbers, none of them negative.

    Raises:
        IndexError: if the key is of another kind, or is out of range.
    """
    if isinstance(key, slice):
        return np.arange(*key.indices(length))
    chosen = np.asarray(key)
    if chosen.dtype == bool and chosen.shape == (length,):
        return np.flatnonzero(chosen)
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
        raise IndexError(f"choose graphs with a list of whole numbers or a mask of {length:,}")
    if chosen.size and not -length <= chosen.min() <= chosen.max() < length:
        raise IndexError(f"a graph's number is out of range; there are {length:,}")
    return chosen.astype(np.int64) % max(length, 1)
