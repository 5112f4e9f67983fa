"""Reading a data set. Only the blocks and columns that are asked for are touched."""

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pyarrow as pa

from polysim.arrays import Floats, Integers
from polysim.display import Facts, Rows, listed
from polysim.errors import DatasetError, PolysimError, located, unknown
from polysim.files import PathLike
from polysim.graphs import Graph, Graphs, Population
from polysim.graphs.arrow import to_arrow, to_numpy
from polysim.graphs.averages import Sizes, Summary, sizes_of
from polysim.graphs.bonds import BOND_KINDS
from polysim.graphs.columnar import Selection, positions
from polysim.graphs.labels import recorded
from polysim.graphs.sites import FREE_SITES, FreeSites
from polysim.parallel import map_ahead
from polysim.progress import ProgressOption, reporting
from polysim.recipe import Library, Recipe
from polysim.recipe.explaining import radical_scale_in_words
from polysim.recipe.library import from_dict
from polysim.simulation.engine import stalled_in_words
from polysim.store import batching, splitting
from polysim.store.manifest import FINISHED, UNFINISHED, Manifest
from polysim.store.shards import FIRST_SCHEMA, SCHEMA, ShardReader, fault_of

if TYPE_CHECKING:
    from polysim.graphs.pyg import Converter
    from polysim.store.pyg import BatchDataset, GraphDataset

_COLUMNS = FIRST_SCHEMA.names[2:]
_SHARDS_AHEAD = 4
_KEPT = "of the molecules, by generate.min_degree; the averages are of those, not of the reactor"


class Dataset(Facts, Population):
    """Stored graphs, or a selection of them. They are read only when they are asked for.

    A number as an index gives one `Graph`. A slice, a list of numbers or a mask gives `Graphs`, in
    memory.

    Args:
        path: the data set's folder.

    Raises:
        DatasetError: if it is no data set, is unfinished, or is of a newer format.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self.manifest = _read_finished(Path(path))
        self.species_table = self.manifest.species_table
        self._reader = ShardReader(self.path, self.manifest)
        self._blocks = [(s, i) for s in self.manifest.shards for i in range(len(s.blocks))]
        # A selection lists its rows in the whole set. `_starts` counts the rows that are selected.
        self._rows: Integers | None = None
        self._starts = self._stored_starts = np.cumsum([0, *(s.blocks[i] for s, i in self._blocks)])
        self._latest: tuple[int, Graphs] | None = None
        self.newly_written = 0
        """How many graphs the call of `write` that opened this set had to make."""
        self.unreacted = _added(shard.unreacted for shard in self.manifest.shards)
        self.unreacted_groups = _added(shard.unreacted_groups for shard in self.manifest.shards)
        if self.manifest.ensemble:
            self.unreacted, self.by_weight = None, self.manifest.ensemble.by == "weight"

    @property
    def seed(self) -> int:
        """The seed from which the graphs were made."""
        return self.manifest.seed

    @property
    def radical_scale(self) -> float:
        """The most by which the radicals of any of its reactors were scaled; 1 if none were."""
        return max(shard.radical_scale for shard in self.manifest.shards)

    @property
    def kept_share(self) -> float | None:
        """The share of the reactors' molecules that `generate.min_degree` let through.

        None for an ensemble, and for a set of format 1.
        """
        examined = sum(shard.examined for shard in self.manifest.shards)
        return self.manifest.graphs / examined if examined else None

    @property
    def stalled(self) -> int:
        """The reactors in which nothing more could react, short of `stop.conversion`."""
        return sum(shard.stalled for shard in self.manifest.shards)

    def summary(self, *, progress: ProgressOption = None) -> Summary:
        """Works out the molar mass averages.

        The gel fraction of a whole set is that of its whole reactors. A reactor has one gel, which
        a part of its molecules would either hold or lack.

        Args:
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Returns:
            Mn, Mw, Mz and dispersity of the sol, without and with unreacted monomer, and the gel
            fraction.
        """
        summary, shards = super().summary(progress=progress), self.manifest.shards
        if self._rows is not None or not (gel := sum(shard.gel_mass for shard in shards)):
            return summary
        polymer = sum(shard.polymer_mass for shard in shards)
        monomer = sum(mass * molecules for mass, molecules in self._unreacted_masses() or ())
        assert summary.with_unreacted
        return replace(
            summary,
            polymer=replace(summary.polymer, gel_fraction=gel / polymer),
            with_unreacted=replace(summary.with_unreacted, gel_fraction=gel / (polymer + monomer)),
        )

    @property
    def recipe(self) -> Recipe | Library:
        """The recipe or the library that made the graphs, as it was then."""
        return from_dict(self.manifest.recipe, self.manifest.name)

    @property
    def mass(self) -> Floats:
        """For each graph, its molar mass in g/mol. Only that column is read."""
        return np.asarray(self.column("mass"))

    @property
    def free_sites(self) -> FreeSites:
        """By site type, how many each graph has free. Only that column is read.

        Raises:
            PolysimError: for a data set of format 1, which did not record them.
        """
        if not self._reader.has_sites:
            with located(self.path):
                return recorded(None, FREE_SITES)
        parts = map(self._reader.free_sites, self._columns(["free_sites"]))
        return FreeSites.joined(list(parts) or [self.block(0).free_sites])

    @property
    def carried_sites(self) -> tuple[str, ...]:
        """The site types that a graph can have free; none if they were not recorded."""
        return self._reader.carried_sites

    @property
    def bond_kinds(self) -> tuple[str, ...]:
        """The names of the kinds of bond, which the `edge_kind` of all its graphs index.

        Raises:
            PolysimError: for a data set of format 1, which did not record them.
        """
        if not self._reader.has_sites:
            with located(self.path):
                recorded(None, BOND_KINDS)
        return self._reader.bond_kinds

    def split_by(self, site: str) -> "tuple[Dataset, Dataset]":
        """Separates the graphs that have a free site of one type, such as the living chains.

        Args:
            site: the site type.

        Returns:
            The graphs that have one, and the others, both still on disk.
        """
        has_any = self.free_sites[site] > 0
        return self.select(has_any), self.select(~has_any)

    def __len__(self) -> int:
        return int(self._starts[-1])

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Graph: ...
    @overload
    def __getitem__(self, key: Selection) -> Graphs: ...
    def __getitem__(self, key: int | np.integer[Any] | Selection) -> Graph | Graphs:
        """Reads graphs.

        Args:
            key: a number, a slice, a list of numbers or a mask.

        Returns:
            One graph for a number, and otherwise `Graphs`, in memory.
        """
        if isinstance(key, int | np.integer):
            block, row = self.locate(int(key))
            return block[row]
        rows, order = np.unique(positions(key, len(self)), return_inverse=True)
        parts = list(self.select(rows).blocks()) or [self.block(0)]
        return Graphs.gather(parts, order)

    def __iter__(self) -> Iterator[Graph]:
        return (graph for block in self.blocks() for graph in block)

    @property
    def block_lengths(self) -> Integers:
        """For each stored block, how many of its graphs are selected."""
        return np.diff(self._starts)

    def block(self, number: int) -> Graphs:
        """Reads one stored block. The latest is kept.

        Args:
            number: an index into `block_lengths`.

        Returns:
            Its selected graphs.
        """
        latest = self._latest
        if latest is None or latest[0] != number:
            graphs = self._reader.graphs(*self._blocks[number])
            graphs.by_weight = self.by_weight
            latest = self._latest = number, graphs[self._selected(number)]
        return latest[1]

    def locate(self, graph: int) -> tuple[Graphs, int]:
        """Reads the block that holds a graph.

        Args:
            graph: its number in the data set.

        Returns:
            The block, and the graph's number in it.
        """
        row = range(len(self))[graph]
        block = int(np.searchsorted(self._starts, row, "right")) - 1
        return self.block(block), int(row - self._starts[block])

    def blocks(self) -> Iterator[Graphs]:
        """Goes through all the graphs in order.

        Returns:
            Parts of bounded size.
        """
        return map(self.block, np.flatnonzero(self.block_lengths).tolist())

    def column(self, name: str) -> Any:
        """Reads one column, and no graphs.

        Args:
            name: "mass", "units", "bonds", "recipe", "architecture", "sequence", "parameters",
                "draw" or "target".

        Returns:
            A NumPy array with a value for each graph, or for text a pandas Categorical.

        Raises:
            PolysimError: if there is no such column.
        """
        kind = SCHEMA.field(_known(name)).type
        if kind == pa.string():
            parts = [batch[name].dictionary_encode() for batch in self._columns([name])]
            return pa.chunked_array(parts, pa.dictionary(pa.int32(), kind)).to_pandas().array
        return pa.chunked_array([batch[name] for batch in self._columns([name])], kind).to_numpy()

    def counts(self, name: str) -> dict[Any, int]:
        """Counts the values in a column, in bounded memory.

        Args:
            name: "mass", "units", "bonds", "recipe", "architecture", "sequence", "parameters",
                "draw" or "target".

        Returns:
            How many graphs have each value, the commonest first.
        """
        tallies = (
            batch[name].value_counts().to_pylist() for batch in self._columns([_known(name)])
        )
        totals = _added({row["values"]: row["counts"] for row in rows} for rows in tallies)
        return dict(Counter(totals).most_common())

    def select(self, key: Selection) -> "Dataset":
        """Chooses graphs without reading them.

        Args:
            key: a slice, a mask or a list of numbers.

        Returns:
            A data set of those graphs, each once and in stored order.
        """
        rows = np.unique(positions(key, len(self)))
        part = copy.copy(self)
        part._rows = rows if self._rows is None else self._rows[rows]
        part._starts = np.searchsorted(part._rows, self._stored_starts)
        part.unreacted = None
        return part

    def groups(self, by: str = "recipe") -> dict[Any, "Dataset"]:
        """Divides the graphs by the value in a column.

        Args:
            by: the column, as `column` names it.

        Returns:
            One selection for each value.
        """
        return {key: self.select(rows) for key, rows in splitting.groups(self.column(by)).items()}

    def split(
        self,
        shares: Mapping[str, float],
        seed: int = 0,
        by: Sequence[str] | None = ("recipe", "parameters"),
    ) -> dict[str, "Dataset"]:
        """Divides the graphs at random into parts between which no recipe is shared.

        Args:
            shares: of the graphs, by the name of each part. They add up to 1.
            seed: of the division.
            by: graphs that agree in these columns stay together. None splits graph by graph.

        Returns:
            A selection for each part.

        Raises:
            PolysimError: if there are fewer different recipes than parts.

        Examples:
            >>> import polysim
            >>> dataset = polysim.write("living", "set", 100, seed=1)
            >>> parts = dataset.split({"train": 0.8, "test": 0.2}, by=None)
            >>> len(parts["test"])
            20
        """
        columns = [self.column(name) for name in ([by] if isinstance(by, str) else by or ())]
        parts = splitting.split(len(self), columns, shares, seed)
        return {name: self.select(rows) for name, rows in parts.items()}

    def batches(
        self,
        size: int = 256,
        *,
        shuffle: bool = False,
        seed: int | None = None,
        max_nodes: int | None = None,
        rank: int = 0,
        world_size: int = 1,
    ) -> Iterator[Graphs]:
        """Goes through the graphs once, in batches.

        Args:
            size: the most graphs in a batch.
            shuffle: whether to mix the graphs.
            seed: of the shuffling; drawn if not given. All ranks need the same one.
            max_nodes: cuts a batch short at this many units. A larger graph comes alone.
            rank: of this process, from 0.
            world_size: the number of ranks. They share the graphs equally, each graph going to one.

        Returns:
            This rank's batches.
        """
        blocks, reader = (
            batching.Blocks(self.block_lengths, self.block),
            batching.Reader(rank, world_size),
        )
        return batching.batches(blocks, size, shuffle, seed, max_nodes, 0, reader)

    def to_pyg(
        self, features: Any = None, labels: str | Sequence[str] = (), *, y: Any = None
    ) -> "GraphDataset":
        """Gives the graphs to PyTorch Geometric, for access by number. To train, use `pyg_batches`.

        Args:
            features: a row for each species, or a row by name, for `x`. One-hot by default.
            labels: each becomes an attribute with a value for each graph, and the first is `y`.
            y: your own values, to be `y` in place of the first label: an array or a pandas table
                with a row for each graph, or a table with a column `draw` and a row for each draw.
                A selection also takes a row for each graph of the whole data set.

        Returns:
            A PyTorch Geometric `Dataset`, with one `Data` for each graph.

        Raises:
            PolysimError: if the features or the values do not fit the graphs, or a label is
                unknown.
        """
        from polysim.store.pyg import GraphDataset

        return GraphDataset(len(self), self.locate, self._converter(features, labels, y))

    def pyg_batches(
        self,
        size: int = 256,
        *,
        features: Any = None,
        labels: str | Sequence[str] = (),
        y: Any = None,
        shuffle: bool = False,
        seed: int = 0,
        max_nodes: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> "BatchDataset":
        """Makes whole PyTorch Geometric batches to train on. Needs the `learn` extra.

        A loader's workers and the ranks of `torch.distributed` share the graphs between them.

        Args:
            size: the most graphs in a batch.
            features: a row for each species, or a row by name, for `x`. One-hot by default.
            labels: each becomes an attribute with a value for each graph, and the first is `y`.
            y: your own values, to be `y` in place of the first label: an array or a pandas table
                with a row for each graph, or a table with a column `draw` and a row for each draw.
                A selection also takes a row for each graph of the whole data set.
            shuffle: whether to mix the graphs.
            seed: of the shuffling. Each epoch has another order.
            max_nodes: cuts a batch short at this many units. A larger graph comes alone.
            rank: of this process. By default it is taken from `torch.distributed`.
            world_size: the number of ranks, likewise.

        Returns:
            The batches. Iterate over them, or give them to `DataLoader(batch_size=None)`.

        Raises:
            PolysimError: if the features or the values do not fit the graphs, or a label is
                unknown.
        """
        from polysim.store.pyg import BatchDataset

        blocks = batching.Blocks(self.block_lengths, self.block if y is None else self._numbered)
        share = partial(batching.batches, blocks, size, shuffle, seed, max_nodes)
        return BatchDataset(share, self._converter(features, labels, y), seed, rank, world_size)

    def verify(self, *, progress: ProgressOption = None) -> None:
        """Checks every shard's checksum.

        Args:
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Raises:
            DatasetError: naming all the shards that are missing or damaged.
        """
        faults = []
        with reporting(progress, "Verifying") as report:
            for number, shard in enumerate(self.manifest.shards):
                if fault := fault_of(self.path, shard):
                    faults.append(f"{self.path / shard.file}: {fault}")
                report(number / len(self.manifest.shards))
        if faults:
            raise DatasetError("\n".join([*faults, "run the same command again to repair"]))

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            Plain values by name, as JSON takes them.
        """
        shards = self.manifest.shards
        return {
            "path": str(self.path),
            "recipe": self.manifest.name,
            **self.manifest.model_dump(
                include={"seed", "format_version", "polysim_version", "species"}
            ),
            "ensemble": self.manifest.ensemble and self.manifest.ensemble.model_dump(),
            "radical_scale": self.radical_scale,
            "kept_share": self.kept_share,
            "stalled": self.stalled,
            "shards": len(shards),
            "bytes": sum(shard.bytes for shard in shards),
            "events": sum(shard.events for shard in shards),
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        about = self.to_dict()
        size = f"{about['shards']:,} shards, {about['bytes'] / 1e6:,.2f} MB"
        selected = [] if self._rows is None else [("Selected", f"{len(self):,} graphs")]
        share = self.kept_share or 1
        scaled = [("Radicals", radical_scale_in_words(self.radical_scale))] * (
            self.radical_scale > 1
        )
        return [
            ("Data set", f"{self.path}: {self.manifest.graphs:,} graphs in {size}"),
            *selected,
            ("Recipe", f"{self.manifest.name}, seed {self.seed}"),
            *scaled,
            *[("Kept", f"{share:.1%} {_KEPT}")] * (share < 1),
            *[("Stalled", stalled_in_words(self.stalled))] * (self.stalled > 0),
            ("Species", listed(list(self.species))),
        ]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_latest": None}

    def _converter(self, features: Any, labels: str | Sequence[str], y: Any) -> "Converter":
        from polysim.graphs.pyg import Converter, own_labels

        stored = None if self._rows is None else (self.manifest.graphs, self._rows)
        own = own_labels(y, len(self), partial(self.column, "draw"), stored)
        return Converter(self.species, features, labels, own)

    def _numbered(self, number: int) -> Graphs:
        """The block, with each graph's number among its labels."""
        from polysim.graphs.pyg import ROW

        block, rows = self.block(number)[:], np.arange(*self._starts[number : number + 2])
        assert block.labels is not None
        block.labels = block.labels.append_column(ROW, to_arrow(rows))
        return block

    def _selected(self, block: int) -> Selection:
        if self._rows is None:
            return slice(None)
        rows = self._rows[self._starts[block] : self._starts[block + 1]]
        return rows - self._stored_starts[block]  # type: ignore[no-any-return]

    def _columns(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        """One batch for each shard."""

        def read(blocks: list[int]) -> pa.RecordBatch:
            shard, places = self._blocks[blocks[0]][0], [self._blocks[b][1] for b in blocks]
            batches = self._reader.columns(shard, places, names)
            if self._rows is not None:
                rows = map(self._selected, blocks)
                batches = [batch.take(own) for batch, own in zip(batches, rows, strict=True)]
            return pa.Table.from_batches(batches).combine_chunks().to_batches()[0]

        used = np.flatnonzero(self.block_lengths).tolist()
        by_shard = itertools.groupby(used, lambda block: self._blocks[block][0].file)
        return map_ahead(read, (list(blocks) for _, blocks in by_shard), _SHARDS_AHEAD)

    def _block_readers(self) -> Iterator[Callable[[], Graphs]]:
        return (partial(self.block, n) for n in np.flatnonzero(self.block_lengths).tolist())

    def _sizes(self) -> Iterator[Sizes]:
        for batch in self._columns(["mass", "units", "bonds", *["gel"] * self._reader.has_sites]):
            yield sizes_of(*map(to_numpy, batch.columns))


def open(path: PathLike) -> Dataset:
    """Opens a finished data set. This reads only its manifest.

    Args:
        path: the data set's folder.

    Returns:
        The data set.

    Raises:
        DatasetError: if it is no data set, is unfinished, or is of a newer format.

    Examples:
        >>> import polysim
        >>> _ = polysim.write("living", "set", 100, seed=1)
        >>> len(polysim.open("set")[:10])
        10
    """
    return Dataset(path)


def _added(parts: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
    totals: Counter[Any] = Counter()
    for part in parts:
        totals.update(part)
    return dict(totals)


def _known(column: str) -> str:
    if column not in _COLUMNS:
        raise PolysimError(unknown("column", column, _COLUMNS))
    return column


def _read_finished(folder: Path) -> Manifest:
    if (folder / FINISHED).is_file():
        manifest = Manifest.read(folder / FINISHED)
        if manifest.is_whole:
            return manifest
        raise DatasetError(
            f"{folder / FINISHED}: its shards hold {manifest.stored:,} of {manifest.graphs:,} "
            "graphs, or are out of order; run the same command again to repair it"
        )
    if (folder / UNFINISHED).is_file():
        manifest = Manifest.read(folder / UNFINISHED)
        raise DatasetError(
            f"{folder}: is unfinished, with {manifest.stored:,} of {manifest.graphs:,} graphs; "
            "run the same command again to finish it"
        )
    cause = f"has no {FINISHED}" if folder.is_dir() else "is not a folder"
    raise DatasetError(f"{folder}: {cause}, so it is not a polysim data set")
