"""One shard: an Arrow IPC file with a row for each graph, in blocks that are read one at a time."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from polysim.errors import DatasetError, located
from polysim.files import draft_in
from polysim.graphs import Graphs, SpeciesTable
from polysim.graphs.arrow import to_arrow, to_numpy
from polysim.graphs.bonds import Bonding, kinds_of
from polysim.graphs.labels import LazyTable
from polysim.graphs.regrouping import regrouped
from polysim.graphs.sites import FreeSites
from polysim.recipe.kinds import KindRule
from polysim.simulation.sources import Tally
from polysim.store import bonds, sites
from polysim.store.manifest import FORMAT_VERSION, BondRule, Manifest, Shard, shard_name

LABELS = ["recipe", "architecture", "sequence", "parameters", "draw", "target"]
SCHEMA = pa.schema(
    {
        "node_species": pa.large_list(pa.uint16()),
        "edges": pa.large_list(pa.list_(pa.int32(), 2)),
        "mass": pa.float64(),
        "units": pa.int64(),
        "bonds": pa.int64(),
        **dict.fromkeys(LABELS[:-2], pa.string()),
        "draw": pa.int64(),
        "target": pa.float64(),
        "free_sites": sites.TYPE,
        **bonds.TYPES,
    }
)
FIRST_SCHEMA = pa.schema(list(SCHEMA)[: SCHEMA.get_field_index("free_sites")])
"""Of formats 1 and 2."""
_BLOCK_UNITS = 1 << 19


def write_draft(
    folder: Path, number: int, pieces: Iterable[Graphs], tally: Tally, species: SpeciesTable
) -> tuple[Shard, str]:
    """Writes a shard under a hidden name.

    Args:
        folder: the data set's.
        number: of the shard.
        pieces: its graphs, which must have labels.
        tally: what it took to make them. It is read after the last piece.
        species: of the graphs.

    Returns:
        The shard's entry for the manifest, and the hidden name.
    """
    draft, schema = draft_in(folder), SCHEMA.with_metadata(_metadata(species, FORMAT_VERSION))
    # Each shard already has a thread of its own.
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
    blocks, carried, rules = [], dict[str, None](), dict[KindRule, int]()
    with pa.OSFile(str(draft), "wb") as file, pa.ipc.new_file(file, schema, options=options) as out:
        for block in regrouped(pieces, itertools.repeat(_BLOCK_UNITS), _BLOCK_UNITS):
            out.write_batch(_to_arrow(block, rules))
            blocks.append(len(block))
            carried |= dict.fromkeys(block.carried_sites)
    shard = Shard(
        file=shard_name(number),
        sha256=_checksum(draft),
        bytes=draft.stat().st_size,
        blocks=tuple(blocks),
        carried_sites=tuple(carried),
        bond_rules=tuple(BondRule(**rule._asdict()) for rule in rules),
        unreacted_groups={species.names[i]: mass for i, mass in sorted(tally.groups.items())},
        unreacted={species.names[i]: n for i, n in sorted(tally.unreacted.items())},
        **{name: value for name, value in asdict(tally).items() if not isinstance(value, dict)},
    )
    return shard, draft.name


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fault_of(folder: Path, shard: Shard) -> str | None:
    """Checks a shard's file against its size and its checksum.

    Args:
        folder: the data set's.
        shard: its entry in the manifest.

    Returns:
        What is wrong with it, or None.
    """
    path = folder / shard.file
    if not path.resolve().is_relative_to(folder.resolve()):
        return "is a link to a file outside the data set's folder"
    if not path.is_file():
        return "is missing"
    if (size := path.stat().st_size) != shard.bytes:
        change = "truncated" if size < shard.bytes else "altered"
        return f"is {change}: it has {size:,} bytes, not {shard.bytes:,}"
    return None if _checksum(path) == shard.sha256 else "is altered: its checksum is wrong"


class ShardReader:
    """Checks a shard before its first use, and again if the file changes.

    Args:
        folder: the data set's.
        manifest: the data set's.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._species = folder, manifest.species_table
        self._metadata = _metadata(self._species, manifest.format_version)
        self.has_sites = manifest.format_version >= 3
        self._schema = SCHEMA if self.has_sites else FIRST_SCHEMA
        self._known_sites = manifest.site_types
        self.carried_sites = tuple(
            {s: None for shard in manifest.shards for s in shard.carried_sites}
        )
        self.bond_kinds = kinds_of([rule.rule for s in manifest.shards for rule in s.bond_rules])
        self._checked: dict[str, tuple[int, ...]] = {}

    def columns(
        self, shard: Shard, blocks: Sequence[int], names: Sequence[str]
    ) -> list[pa.RecordBatch]:
        """Reads some columns of some blocks.

        Args:
            shard: its entry in the manifest.
            blocks: their numbers in the shard.
            names: of the columns.

        Returns:
            A batch for each block.

        Raises:
            DatasetError: if the file is damaged, or does not match the manifest.
        """
        path = self._folder / shard.file
        self._check(shard)
        fields = [SCHEMA.get_field_index(name) for name in names]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        try:
            with pa.OSFile(str(path)) as file:
                batches = list(map(pa.ipc.open_file(file, options=options).get_batch, blocks))
            for batch in batches:
                # Arrow trusts a file's offsets, and only the full check looks at them all.
                batch.validate(full=True)
        except (pa.ArrowException, ValueError) as error:
            raise DatasetError(f"{path}: does not match the manifest: {error}") from None
        except OSError as error:
            raise DatasetError(f"{path}: cannot be read: {error}") from None
        if list(map(len, batches)) != [shard.blocks[block] for block in blocks]:
            raise DatasetError(f"{path}: does not match the manifest: a block's length differs")
        return batches

    def graphs(self, shard: Shard, block: int) -> Graphs:
        """Reads one block.

        Args:
            shard: its entry in the manifest.
            block: its number in the shard.

        Returns:
            Its graphs, with their labels.
        """
        names = ["node_species", "edges", "mass", *LABELS]
        of_bonds = ["bonds", *bonds.TYPES]
        (batch,) = self.columns(shard, [block], names + ["free_sites", *of_bonds] * self.has_sites)
        nodes, edges = batch["node_species"], batch["edges"]
        columns = (
            to_numpy(nodes.values),
            to_numpy(nodes.offsets),
            to_numpy(edges.values.values).reshape(-1, 2),
            to_numpy(edges.offsets),
            to_numpy(batch["mass"]),
        )
        labels = pa.Table.from_batches([batch.select(LABELS)])
        if not self.has_sites:
            return Graphs(columns, self._species, labels)
        free = LazyTable(partial(self.free_sites, batch.select(["free_sites"])))
        bonding = LazyTable(partial(self._bonding, shard, batch.select(of_bonds)))
        return Graphs(columns, self._species, labels, sites=free, bonds=bonding)

    def _bonding(self, shard: Shard, batch: pa.RecordBatch) -> Bonding:
        rules = [record.rule._replace(known=self.bond_kinds) for record in shard.bond_rules]
        with located(self._folder):
            return bonds.from_columns(batch, rules)

    def free_sites(self, batch: pa.RecordBatch) -> FreeSites:
        """Unpacks the free sites.

        Args:
            batch: one that has that column.

        Returns:
            The counts, with a column for each site type of the data set.
        """
        with located(self._folder):
            return sites.from_column(batch["free_sites"], self.carried_sites, self._known_sites)

    def _check(self, shard: Shard) -> None:
        path = self._folder / shard.file
        status = path.stat() if path.exists() else None
        state = (status.st_ino, status.st_size, status.st_ctime_ns) if status else ()
        if self._checked.get(shard.file) == state:
            return
        if fault := fault_of(self._folder, shard):
            raise DatasetError(f"{path}: {fault}; run the same command again to repair it")
        try:
            with pa.OSFile(str(path)) as file:
                schema = pa.ipc.open_file(file).schema
        except (pa.ArrowException, OSError) as error:
            raise DatasetError(f"{path}: is not an Arrow file: {error}") from None
        if schema != self._schema or schema.metadata != self._metadata:
            raise DatasetError(
                f"{path}: does not match the manifest: its columns or species differ"
            )
        self._checked[shard.file] = state


def _metadata(species: SpeciesTable, version: int) -> dict[bytes, bytes]:
    rows = [
        {"name": name, "smiles": smiles, "mass": mass}
        for name, smiles, mass in zip(*species, strict=True)
    ]
    return {b"format_version": b"%d" % version, b"species": json.dumps(rows).encode()}


def _to_arrow(graphs: Graphs, rules: dict[KindRule, int]) -> pa.RecordBatch:
    assert graphs.labels is not None
    columns: tuple[NDArray[Any], ...] = graphs.columns
    species, node_offsets, ends, edge_offsets, mass = map(to_arrow, columns)
    return pa.RecordBatch.from_arrays(
        [
            pa.LargeListArray.from_arrays(node_offsets, species),
            pa.LargeListArray.from_arrays(edge_offsets, pa.FixedSizeListArray.from_arrays(ends, 2)),
            mass,
            to_arrow(graphs.units),
            to_arrow(graphs.bonds),
            *(column.combine_chunks() for column in graphs.labels.columns),
            sites.to_column(graphs.free_sites),
            *bonds.to_columns(graphs, rules),
        ],
        schema=SCHEMA,
    )
