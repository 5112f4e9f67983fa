"""Writing a data set, from a recipe or from graphs that are already in memory."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from polysim import __version__, _core
from polysim.errors import DatasetError, PolysimError, whole_number
from polysim.files import PathLike, flush_to_disk
from polysim.graphs import Graphs
from polysim.progress import ProgressOption, Report, reporting
from polysim.recipe import Library, Recipe, load
from polysim.resources import thread_count
from polysim.simulation.engine import chosen_seed, warn_of_stalled
from polysim.simulation.scheduling import Outcome, Workers, local_workers, run_in_order
from polysim.simulation.sources import Source, Tally, Task, source_for
from polysim.simulation.stream import MAX_GRAPHS
from polysim.store.commit import Written, commit, examine
from polysim.store.dataset import Dataset
from polysim.store.folder import check_same_engine, check_same_job, sole_writer, stored_manifest
from polysim.store.manifest import UNFINISHED, Manifest, Shard, shard_name
from polysim.store.shards import write_draft

_SHARD_UNITS = 30_000_000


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

    The same call carries on after an interruption, and repairs damaged shards.

    Args:
        recipe: a recipe or a library, the path of one, or the name of a built-in example.
        out: the data set's folder: a new or empty one, or one that holds the same job.
        graphs: how many to make.
        seed: by default the folder's own, or else one is drawn.
        threads: by default, all cores.
        client: a Dask client or a scheduler's address, whose workers all see the folder.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The finished data set.

    Raises:
        DatasetError: if the folder holds something else, or cannot be written.
        RecipeError: if the recipe is wrong, or can make no graph.

    Examples:
        >>> import polysim
        >>> dataset = polysim.write("living", "polystyrene", 1000, seed=1)
        >>> len(dataset), dataset.species
        (1000, ('initiator', 'styrene'))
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
        stored, intact, is_finished = examine(folder, asked, progress)
        if not is_finished:
            check_same_engine(folder, stored, asked)
            with reporting(progress, "Generating") as report:
                written = _generated(folder, stored, intact, source, pool, report)
                commit(folder, stored, intact, written, pool.are_remote)
    dataset = Dataset(folder)
    warn_of_stalled(origin.name, dataset.stalled)
    dataset.newly_written = graphs - sum(shard.graphs for shard in intact.values())
    return dataset


def write_graphs(graphs: Graphs, manifest: Manifest, folder: Path, radical_scale: float) -> None:
    """Stores graphs that are already in memory, such as an ensemble.

    A whole set of the same job is left as it is, and a damaged one is written anew.

    Args:
        graphs: with labels.
        manifest: of the job, with no shard yet.
        folder: the data set's.
        radical_scale: the most by which their reactors' radicals were scaled.
    """

    def written(number: int, piece: Graphs) -> Written:
        tally = Tally(len(piece), steps=1, work=piece.total_units, radical_scale=radical_scale)
        return write_draft(folder, number, [piece], tally, graphs.species_table)

    with sole_writer(folder):
        if not examine(folder, manifest, progress=False).is_finished:
            commit(folder, manifest, {}, starmap(written, enumerate(graphs.pieces(_SHARD_UNITS))))


def _workers(client: Any, threads: int | None) -> AbstractContextManager[Workers]:
    if client is None:
        return local_workers(thread_count(threads))
    if threads is not None:
        raise PolysimError("threads: on a cluster, the workers have their own")
    from polysim.store.cluster import cluster_workers

    return cluster_workers(client)


def _generated(
    folder: Path,
    manifest: Manifest,
    intact: dict[str, Shard],
    source: Source,
    workers: Workers,
    report: Report,
) -> Iterator[Written]:
    # A core of this machine should not stand idle while the disk works. But one driver could not
    # flush for a whole cluster.
    make_shard = partial(
        _make_shard, source, folder.resolve(), manifest.stream_version, workers.are_remote
    )

    def start(task: Task) -> Future[Outcome[Written]]:
        shard = intact.get(shard_name(task.number))
        if shard is None or shard.graphs > task.max_graphs:
            return workers.start(make_shard, task)
        tally = Tally(shard.graphs, shard.steps, shard.events, shard.work, shard.engine_bytes)
        done: Future[Outcome[Written]] = Future()
        done.set_result((tally, (shard, None)))
        return done

    for _, written in run_in_order(
        source.name, manifest.graphs, start, workers.capacity, _shard_work, report
    ):
        yield written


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

    tally = Tally()
    pieces = source.pieces(task, tally, poll)
    shard, draft = write_draft(folder, task.number, pieces, tally, source.species_table)
    if flushes:
        flush_to_disk(folder / draft)
    return tally, (shard, draft)
