"""Graphs, and the analyses that they share with results and data sets, block by block."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from polysim.graphs.averages import Sizes, Split, Summary, mass_distribution, sizes_of, summarize
from polysim.graphs.columnar import ColumnarGraphs
from polysim.graphs.species import SpeciesTable
from polysim.graphs.structure import Structure, analyze, count_parts
from polysim.parallel import map_ahead
from polysim.progress import ProgressOption, reporting

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from polysim.files import PathLike

T = TypeVar("T")

_BLOCKS_AHEAD = 24


class Population:
    """Anything that holds many molecules: `Graphs`, a `Result`, a `Dataset` or an `Ensemble`.

    Its analyses go block by block, so a data set need not fit in memory.
    """

    species_table: SpeciesTable
    unreacted: dict[str, float] | None = None
    """Molecules with no bond, by species, of the species that can bond. None if not known."""
    unreacted_groups: Mapping[str, float] = MappingProxyType({})
    """By species, the mass of all the groups that those molecules carry."""
    by_weight = False
    """Whether each graph stands for an equal weight of polymer, and not for one molecule."""

    def __len__(self) -> int:
        raise NotImplementedError

    def blocks(self) -> Iterator["Graphs"]:
        """Goes through all the graphs in order.

        Returns:
            Parts of bounded size.
        """
        raise NotImplementedError

    @property
    def carried_sites(self) -> tuple[str, ...]:
        """The site types that a graph can have free; none if they were not recorded."""
        raise NotImplementedError

    def split_by(self, site: str) -> "tuple[Population, Population]":
        """Separates the graphs that have a free site of one type, such as the living chains.

        Args:
            site: the site type.

        Returns:
            The graphs that have one, and the others.
        """
        raise NotImplementedError

    def summary_by(self, site: str) -> Split:
        """Summarizes the graphs that have a free site of one type, and the others.

        Args:
            site: the site type.

        Returns:
            The two summaries.
        """
        return Split(site, *(part.summary() for part in self.split_by(site)))

    @property
    def species(self) -> tuple[str, ...]:
        """The names, indexed by `node_species`."""
        return self.species_table.names

    @property
    def smiles(self) -> tuple[str | None, ...]:
        """Each species' SMILES, in the order of `species`; None where it has only a mass."""
        return self.species_table.smiles

    def summary(self, *, progress: ProgressOption = None) -> Summary:
        """Works out the molar mass averages.

        Args:
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Returns:
            Mn, Mw, Mz and dispersity of the sol, without and with unreacted monomer, and the gel
            fraction.

        Examples:
            >>> import polysim
            >>> summary = polysim.simulate("living", seed=1).summary()
            >>> round(summary.polymer.dispersity, 2)
            1.01
        """
        with reporting(progress, "Summarizing") as report:

            def sizes() -> Iterator[Sizes]:
                done = 0
                for part in self._sizes():
                    report((done := done + len(part.mass)) / len(self))
                    yield part

            return summarize(sizes(), self._unreacted_masses(), self.by_weight)

    def mass_distribution(self, bins: int = 60, *, unreacted: bool = False) -> "pandas.DataFrame":
        """Sorts the sol into bins of log mass.

        Each mass is spread halfway to its neighbours, so that short chains give a smooth curve.

        Args:
            bins: how many.
            unreacted: whether unreacted monomer counts.

        Returns:
            A row for each bin, with its `mass`, `low`, `high`, `number_fraction`, `weight_fraction`
            and `dw_dlogm`.

        Raises:
            PolysimError: if there is no sol, or unreacted monomer is asked for and is not known.
        """
        extra = self._unreacted_masses() if unreacted else []
        return mass_distribution(
            self._sizes, extra, self.by_weight, bins, max(self.species_table.masses)
        )

    def structure(self, *, progress: ProgressOption = None) -> Structure:
        """Analyzes how the units are arranged.

        Args:
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Returns:
            Composition, dyads, block lengths, branching and cycles.
        """
        return analyze(self.map_blocks(count_parts, progress, "Analyzing"), self.species)

    def table(self, *, progress: ProgressOption = None) -> "pandas.DataFrame":
        """Lists the graphs.

        Args:
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Returns:
            One row for each, with its size, shape, composition and labels.

        Raises:
            PolysimError: if there are no graphs.
        """
        import pyarrow

        frame: pandas.DataFrame = pyarrow.concat_tables(
            self._tables(progress, "Tabulating")
        ).to_pandas()
        return frame

    def export(
        self,
        path: "PathLike",
        *,
        density: float | None = None,
        seed: int | None = None,
        angles: bool | None = None,
        names: Mapping[str, str] | None = None,
        progress: ProgressOption = None,
    ) -> dict[str, Any]:
        """Writes a file for another tool.

        Args:
            path: its ending chooses the format: a table such as .csv or .parquet, .graphml, a SciPy
                .npz, .smi, a LAMMPS .data, a HOOMD-blue .gsd, or .polyply.json.
            density: for .data and .gsd, beads in each cubed bead diameter; 0.85 by default.
            seed: for those two, of the starting coordinates; 0 by default.
            angles: for those two, False leaves the angles out.
            names: for those two and polyply, other names for species, as in `{"styrene": "PS"}`.
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Returns:
            `out` and `graphs`. For beads, also their counts, the `box`'s width, the settings, and
            the names in `bead_types`, `bond_types` and `angle_types`.

        Raises:
            PolysimError: if the ending is unknown, or its format does not take an option that is
                given.
        """
        from polysim.graphs.exports import export

        options = {"density": density, "seed": seed, "angles": angles, "names": names}
        return export(self, path, progress, options)

    def map_blocks(
        self, function: "Callable[[Graphs], T]", progress: ProgressOption, title: str
    ) -> Iterator[T]:
        """Applies a function to each block, on all cores.

        Args:
            function: takes a block. It is called from several threads at once.
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.
            title: of the progress bar.

        Yields:
            What the function returns, in the order of the blocks.
        """

        def work(read: "Callable[[], Graphs]") -> tuple[int, T]:
            return len(block := read()), function(block)

        with reporting(progress, title) as report:
            done = 0
            for graphs, outcome in map_ahead(work, self._block_readers(), _BLOCKS_AHEAD):
                yield outcome
                report((done := done + graphs) / len(self))

    def _tables(self, progress: ProgressOption, title: str) -> "Iterator[pyarrow.Table]":
        from polysim.graphs.tables import numbered, table_of

        sites = self.carried_sites
        return numbered(self.map_blocks(lambda block: table_of(block, sites), progress, title))

    def _block_readers(self) -> "Iterator[Callable[[], Graphs]]":
        """For each block, a function that returns it."""
        return (iter([block]).__next__ for block in self.blocks())

    def _sizes(self) -> Iterator[Sizes]:
        return (sizes_of(b.mass, b.units, b.bonds, b.is_gel) for b in self.blocks())

    def _unreacted_masses(self) -> list[tuple[float, float]] | None:
        if self.unreacted is None:
            return None
        masses = dict(zip(self.species, self.species_table.masses, strict=True))
        groups = self.unreacted_groups
        return [
            (masses[name] + groups.get(name, 0) / n, n) for name, n in self.unreacted.items() if n
        ]


class Graphs(ColumnarGraphs, Population):
    """Many molecules, in read-only columns.

    Graph g has the nodes from `node_offsets[g]` up to `node_offsets[g + 1]`, and likewise its
    edges, whose node numbers are local to it. A number as an index gives one `Graph`, a slice gives
    a view, and a list of numbers or a mask gives a copy.

    Chains from the engine are held as stretches of like units. `node_species` and `edges` are
    spelled out when they are first asked for; sizes, compositions and selections need neither.

    Examples:
        >>> import polysim
        >>> graphs = polysim.simulate("living", seed=1).graphs
        >>> long = graphs[graphs.units > 110]
        >>> bool(long.mass.min() > graphs.mass.mean())
        True
    """

    def to_pyg(
        self, features: Any = None, labels: str | Sequence[str] = (), *, y: Any = None
    ) -> Any:
        """Gives the graphs to PyTorch Geometric. Needs the `learn` extra.

        Args:
            features: a row for each species, or a row by name, for `x`. One-hot by default.
            labels: each becomes an attribute with a value for each graph, and the first is `y`.
            y: your own values, to be `y` in place of the first label: an array or a pandas table
                with a row for each graph, or a table with a column `draw` and a row for each draw.

        Returns:
            One `Batch`, with both directions of each bond.

        Raises:
            PolysimError: if the features or the values do not fit the graphs, or a label is
                unknown.
        """
        from polysim.graphs.pyg import Converter, own_labels

        own = own_labels(y, len(self), lambda: np.array(t["draw"]) if (t := self.labels) else None)
        return Converter(self.species, features, labels, own).batch(self)
