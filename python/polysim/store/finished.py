"""Storing graphs that are already in memory, such as an ensemble."""

from pathlib import Path

from polysim.files import draft_in, flush_to_disk
from polysim.graphs import Graphs
from polysim.simulation.sources import Tally
from polysim.store.dataset import Dataset
from polysim.store.folder import check_same_job, sole_writer, stored_manifest
from polysim.store.manifest import FINISHED, UNFINISHED, Manifest
from polysim.store.shards import fault_of, record_of, write_shard

_SHARD_UNITS = 30_000_000


def store(graphs: Graphs, manifest: Manifest, folder: Path, radical_scale: float) -> Dataset:
    """A whole set of the same job is left as it is, and a damaged one is written anew."""
    if stored := stored_manifest(folder):
        check_same_job(folder, stored, manifest)
    with sole_writer(folder):
        if stored := stored_manifest(folder):
            check_same_job(folder, stored, manifest)
        if stored and (folder / FINISHED).exists():
            if stored.is_whole and not any(fault_of(folder, shard) for shard in stored.shards):
                return Dataset(folder)
            (folder / FINISHED).replace(folder / UNFINISHED)
        manifest.save(folder / UNFINISHED)
        shards = []
        for number, piece in enumerate(graphs.pieces(_SHARD_UNITS)):
            draft = draft_in(folder)
            contents = write_shard(draft, [piece], graphs.species_table)
            tally = Tally(len(piece), steps=1, work=piece.total_units, radical_scale=radical_scale)
            shards.append(record_of(draft, number, contents, tally, graphs.species_table))
            flush_to_disk(draft)
            draft.replace(folder / shards[-1].file)
        manifest.model_copy(update={"shards": tuple(shards)}).save(folder / UNFINISHED)
        (folder / UNFINISHED).replace(folder / FINISHED)
    return Dataset(folder)
