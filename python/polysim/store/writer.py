"""Generating into a folder, in a way that can be stopped at any moment and carried on.

Workers write each shard under a hidden name. The one process that holds the folder's lock gives
shards their names, in order, and lists them in the manifest.
"""

import time
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from polysim import __version__, _core
from polysim.errors import DatasetError, PolysimError, whole_number
from polysim.files import DRAFTS, PathLike, draft_in, flush_to_disk
from polysim.progress import ProgressOption, Report, reporting
from polysim.recipe import Library, Recipe, load
from polysim.resources import thread_count
from polysim.simulation.engine import chosen_seed, warn_of_stalled
from polysim.simulation.scheduling import Outcome, Workers, local_workers, run_in_order
from polysim.simulation.sources import Source, Tally, Task, source_for
from polysim.simulation.stream import MAX_GRAPHS
from polysim.store.dataset import Dataset
from polysim.store.folder import check_same_engine, check_same_job, sole_writer, stored_manifest
from polysim.store.manifest import (
    FINISHED,
    UNFINISHED,
    Manifest,
    Shard,
    shard_name,
)
from polysim.store.shards import fault_of, record_of, write_shard

Written = tuple[Shard, str | None]
"""A shard, and its hidden name if it is new."""


def write(
    recipe: Recipe | Library | PathLike,
    out: PathLike,
    graphs: int,
    seed: int | None = None,
    threads: int | None = None,
    *,
    client: Any = None,
    progress: ProgressOption = None,
) -> Dataset:
    """Stores the graphs that `generate` would give, and opens them.

    The same call carries on after an interruption, and repairs damaged shards. With no seed, it
    takes the folder's own, or draws one.

    Args:
        client: a Dask client or a scheduler's address, whose workers all see the folder.
    """
    origin, folder = load(recipe), Path(out)
    graphs = whole_number("graphs", graphs, 1, MAX_GRAPHS)
    stored = stored_manifest(folder)
    seed = stored.seed if stored and seed is None else chosen_seed(seed)
    if stored and stored.name != origin.name:
        origin = type(origin).from_dict(origin.to_dict(), stored.name)
    source = source_for(origin, seed, graphs, labelled=True)
    asked = Manifest.begin(origin, source.species_table, seed, graphs)
    if stored:
        check_same_job(folder, stored, asked)

    with ExitStack() as stack:
        workers = stack.enter_context(ExitStack())
        pool = workers.enter_context(_workers(client, threads))
        stack.enter_context(sole_writer(folder))
        # An unreachable cluster must leave no folder, and workers must stop before the lock goes.
        stack.push(workers)
        # Another writer may have come and gone since the first look.
        stored = stored_manifest(folder) or asked
        check_same_job(folder, stored, asked)
        intact = _intact_shards(folder, stored, progress)
        is_finished = (folder / FINISHED).exists()
        if not (is_finished and stored.is_whole and len(intact) == len(stored.shards)):
            check_same_engine(folder, stored, asked)
            if is_finished:
                (folder / FINISHED).replace(folder / UNFINISHED)
            with reporting(progress, "Generating") as report:
                _fill(folder, stored, dict(intact), source, pool, report)
    dataset = Dataset(folder)
    warn_of_stalled(origin.name, dataset.stalled)
    dataset.newly_written = graphs - sum(shard.graphs for shard in intact.values())
    return dataset


def _workers(client: Any, threads: int | None) -> AbstractContextManager[Workers]:
    if client is None:
        return local_workers(thread_count(threads))
    if threads is not None:
        raise PolysimError("threads: on a cluster, the workers have their own")
    from polysim.store.cluster import cluster_workers

    return cluster_workers(client)


def _intact_shards(folder: Path, manifest: Manifest, progress: ProgressOption) -> dict[str, Shard]:
    intact = {}
    if manifest.shards:
        with reporting(progress, "Checking") as report:
            for number, shard in enumerate(manifest.shards):
                if fault_of(folder, shard) is None:
                    intact[shard.file] = shard
                report(number / len(manifest.shards))
    return intact


def _fill(
    folder: Path,
    manifest: Manifest,
    shards: dict[str, Shard],
    source: Source,
    workers: Workers,
    report: Report,
) -> None:
    def save() -> float:
        """Returns when to save next, so that a long manifest takes little of the time."""
        started = time.monotonic()
        listed = tuple(sorted(shards.values(), key=lambda shard: (len(shard.file), shard.file)))
        manifest.model_copy(update={"shards": listed}).save(folder / UNFINISHED)
        return time.monotonic() + min(20 * (time.monotonic() - started), 60)

    # A core of this machine should not stand idle while the disk works. But one driver could not
    # flush for a whole cluster.
    make_shard = partial(
        _make_shard, source, folder.resolve(), manifest.stream_version, workers.are_remote
    )

    def start(task: Task) -> Future[Outcome[Written]]:
        shard = shards.get(shard_name(task.number))
        if shard is None or shard.graphs > task.max_graphs:
            return workers.start(make_shard, task)
        tally = Tally(shard.graphs, shard.steps, shard.events, shard.work, shard.engine_bytes)
        done: Future[Outcome[Written]] = Future()
        done.set_result((tally, (shard, None)))
        return done

    for stale in folder.glob(DRAFTS):
        stale.unlink(missing_ok=True)
    save_at = save()
    used: dict[str, Shard] = {}
    try:
        for _, (shard, draft) in run_in_order(
            source.name, manifest.graphs, start, workers.capacity, _shard_work, report
        ):
            if draft:
                if not workers.are_remote:
                    flush_to_disk(folder / draft)
                (folder / draft).replace(folder / shard.file)
            shards[shard.file] = used[shard.file] = shard
            if draft and time.monotonic() >= save_at:
                save_at = save()
    except BaseException as error:
        with suppress(OSError):
            save()
        if isinstance(error, PolysimError) and not any(s.graphs for s in shards.values()):
            # Nothing is worth keeping, so leave the folder free for the mended recipe.
            for name in (*shards, UNFINISHED):
                (folder / name).unlink()
        if isinstance(error, OSError):
            raise DatasetError(
                f"{folder}: {error.strerror or error}; when that is mended, the same command "
                "carries on"
            ) from None
        raise
    shards = used
    save()
    (folder / UNFINISHED).replace(folder / FINISHED)


def _shard_work(job_work: float) -> float:
    """Enough shards for a cluster, none so small that opening it is the cost."""
    return min(max(job_work / 256, 3e6), 3e7)


def _make_shard(
    source: Source, folder: Path, stream_version: int, flushes: bool, task: Task, poll: Report
) -> Outcome[Written]:
    if stream_version != _core.STREAM_VERSION:
        raise DatasetError(f"a worker has polysim {__version__}; install the same on all machines")
    if not (folder / UNFINISHED).exists():
        raise DatasetError(f"{folder}: a worker cannot see this folder; use one that all share")

    tally, draft = Tally(), draft_in(folder)
    contents = write_shard(draft, source.pieces(task, tally, poll), source.species_table)
    if flushes:
        flush_to_disk(draft)
    shard = record_of(draft, task.number, contents, tally, source.species_table)
    return tally, (shard, draft.name)
