"""Many molecules, in columns."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from polysim import _core
from polysim.errors import PolysimError
from polysim.graphs.graph import Graph, adjacency
from polysim.graphs.population import Population
from polysim.graphs.species import SpeciesTable

if TYPE_CHECKING:
    import pyarrow
    import scipy.sparse

Selection = slice | Sequence[int] | NDArray[Any]


class Graphs(Population):
    """Graph g has the nodes from `node_offsets[g]` up to `node_offsets[g + 1]`, and likewise its
    edges, whose node numbers are local to it. All arrays are read-only.
    """

    def __init__(
        self,
        columns: "_core._Columns",
        species_table: SpeciesTable,
        labels: "pyarrow.Table | None" = None,
        by_weight: bool = False,
    ) -> None:
        self.columns = columns
        self.node_species, self.node_offsets, self.edges, self.edge_offsets, self.mass = columns
        for column in columns:
            column.flags.writeable = False
        self.species_table = species_table
        self.by_weight = by_weight
        self.labels = labels
        """Where each graph comes from, for those of a library or a data set."""

    @staticmethod
    def gather(parts: Sequence["Graphs"], chosen: ArrayLike | None = None) -> "Graphs":
        """Copies the chosen graphs, numbered through all the parts in turn; by default, all."""
        if not parts or any(part.species_table != parts[0].species_table for part in parts):
            raise PolysimError("joining graphs needs one part or more, all with the same species")
        numbers = np.arange(sum(map(len, parts))) if chosen is None else np.asarray(chosen)
        columns = _core.gather([part.columns for part in parts], numbers)
        labels = None
        if all(part.labels is not None for part in parts):
            import pyarrow

            labels = pyarrow.concat_tables([part.labels for part in parts])
            labels = labels if chosen is None else labels.take(numbers)
        return Graphs(columns, parts[0].species_table, labels, parts[0].by_weight)

    @staticmethod
    def joined(parts: Sequence["Graphs"]) -> "Graphs":
        """The parts as one, which takes a copy unless there is only one."""
        return parts[0] if len(parts) == 1 else Graphs.gather(parts)

    def __len__(self) -> int:
        return len(self.mass)

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Graph: ...
    @overload
    def __getitem__(self, key: Selection) -> "Graphs": ...
    def __getitem__(self, key: int | np.integer[Any] | Selection) -> "Graph | Graphs":
        """A number gives one graph, a slice a view, and numbers or a mask a copy."""
        if isinstance(key, int | np.integer):
            g = range(len(self))[key]
            return Graph(
                self.species,
                self.node_species[self.node_offsets[g] : self.node_offsets[g + 1]],
                self.edges[self.edge_offsets[g] : self.edge_offsets[g + 1]],
                float(self.mass[g]),
                {} if self.labels is None else self.labels.slice(g, 1).to_pylist()[0],
            )
        if not isinstance(key, slice) or key.step not in (None, 1):
            return Graphs.gather([self], positions(key, len(self)))
        start, stop, _ = key.indices(len(self))
        stop = max(start, stop)
        nodes, edges = self.node_offsets[start : stop + 1], self.edge_offsets[start : stop + 1]
        columns = (
            self.node_species[nodes[0] : nodes[-1]],
            nodes - nodes[0],
            self.edges[edges[0] : edges[-1]],
            edges - edges[0],
            self.mass[start:stop],
        )
        labels = None if self.labels is None else self.labels.slice(start, stop - start)
        return Graphs(columns, self.species_table, labels, self.by_weight)

    def __iter__(self) -> Iterator[Graph]:
        return map(self.__getitem__, range(len(self)))

    def blocks(self) -> Iterator["Graphs"]:
        return self.pieces(units=1 << 20)

    def pieces(self, units: int) -> Iterator["Graphs"]:
        """Views of at most that many units each, except for a single larger graph."""
        start = 0
        while start < len(self):
            fits = np.searchsorted(self.node_offsets, self.node_offsets[start] + units, "right")
            stop = max(int(fits) - 1, start + 1)
            yield self[start:stop]
            start = stop

    @property
    def units(self) -> NDArray[np.int64]:
        return np.diff(self.node_offsets)

    @property
    def bonds(self) -> NDArray[np.int64]:
        return np.diff(self.edge_offsets)

    @property
    def cycle_rank(self) -> NDArray[np.int64]:
        return self.bonds - self.units + 1

    @property
    def is_gel(self) -> NDArray[np.bool_]:
        return self.cycle_rank >= _core.GEL_CYCLE_RANK

    @property
    def node_graph(self) -> NDArray[np.int64]:
        """For each node, its graph."""
        return np.repeat(np.arange(len(self)), self.units)

    @property
    def global_edges(self) -> NDArray[np.int64]:
        """The edges, with node numbers that index `node_species`."""
        return self.edges + np.repeat(self.node_offsets[:-1], self.bonds)[:, None]

    @property
    def degrees(self) -> NDArray[np.int64]:
        """For each node, its bonds."""
        return np.bincount(self.global_edges.ravel(), minlength=len(self.node_species))

    @property
    def branch_points(self) -> NDArray[np.int64]:
        """For each graph, its units with more than two bonds."""
        return np.bincount(self.node_graph[self.degrees > 2], minlength=len(self))

    @property
    def composition(self) -> NDArray[np.int64]:
        """Units by graph (rows) and species (columns)."""
        width = len(self.species)
        cells = self.node_graph * width + self.node_species
        return np.bincount(cells, minlength=len(self) * width).reshape(len(self), width)

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """The block-diagonal adjacency matrix, in which a double edge counts 2."""
        return adjacency(self.global_edges, len(self.node_species))

    def to_pyg(self, features: Any = None, labels: str | Sequence[str] = ()) -> Any:
        """One PyTorch Geometric `Batch`. See `polysim.graphs.pyg.Converter` for the arguments."""
        from polysim.graphs.pyg import Converter

        return Converter(self.species, features, labels).batch(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graphs, (self.columns, self.species_table, self.labels, self.by_weight)

    def __repr__(self) -> str:
        return f"<Graphs: {len(self):,} graphs, {len(self.node_species):,} units>"


def positions(key: Selection, length: int) -> NDArray[np.int64]:
    """What a slice, a mask or a list of numbers selects, in time that follows the key's size."""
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
