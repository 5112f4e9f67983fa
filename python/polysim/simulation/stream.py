"""Many reactors, as a stream of graphs in memory."""

from collections.abc import Iterator

from polysim.errors import whole_number
from polysim.files import PathLike
from polysim.graphs import Graphs
from polysim.progress import ProgressOption, Report, reporting
from polysim.recipe import Library, Recipe, load
from polysim.resources import thread_count
from polysim.simulation.engine import chosen_seed, warn_of_stalled
from polysim.simulation.scheduling import Outcome, local_workers, run_in_order
from polysim.simulation.sources import PIECE_WORK, Source, Tally, Task, source_for

MAX_GRAPHS = 10**12


class Stream(Iterator[Graphs]):
    """Batches of graphs, made a little ahead of their use.

    Args:
        source: of the graphs.
        graphs: how many to make.
        seed: the source's, for the user to read.
        threads: that make them.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.
    """

    def __init__(
        self, source: Source, graphs: int, seed: int, threads: int, progress: ProgressOption
    ) -> None:
        self.seed = seed
        self._done = Tally()
        # The generator must not refer to the stream, or dropping it would not stop the threads.
        self._batches = _batches(source, graphs, threads, progress, self._done)

    @property
    def events(self) -> int:
        """How many reactions have fired for the batches so far."""
        return self._done.events

    def __next__(self) -> Graphs:
        return next(self._batches)


def generate(
    recipe: Recipe | Library | PathLike,
    graphs: int,
    seed: int | None = None,
    threads: int | None = None,
    *,
    progress: ProgressOption = False,
) -> Stream:
    """Runs independent copies of the reactor until there are exactly `graphs` graphs.

    One seed gives the same batches at any number of threads.

    Args:
        recipe: a recipe or a library, the path of one, or the name of a built-in example.
        graphs: how many to make.
        seed: by default one is drawn, and kept as the stream's `seed`.
        threads: by default, all cores.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        An iterator over batches of `Graphs`.

    Raises:
        RecipeError: if the recipe is wrong, or can make no graph.

    Examples:
        >>> sum(len(batch) for batch in generate("living", 1000, seed=1))
        1000
    """
    graphs, seed = whole_number("graphs", graphs, 0, MAX_GRAPHS), chosen_seed(seed)
    source = source_for(load(recipe), seed, graphs)
    return Stream(source, graphs, seed, thread_count(threads), progress)


def _task_work(job_work: float) -> float:
    """The last tasks leave cores idle, so they must be short beside the job."""
    return min(max(job_work / 32, PIECE_WORK), 8 * PIECE_WORK)


def _batches(
    source: Source, graphs: int, threads: int, progress: ProgressOption, done: Tally
) -> Iterator[Graphs]:
    def run(task: Task, poll: Report) -> Outcome[list[Graphs]]:
        tally = Tally()
        return tally, list(source.pieces(task, tally, poll))

    with reporting(progress, "Generating") as report, local_workers(threads) as workers:
        for tally, pieces in run_in_order(
            source.name,
            graphs,
            lambda task: workers.start(run, task),
            workers.capacity,
            _task_work,
            report,
        ):
            if not done.stalled:
                warn_of_stalled(source.name, tally.stalled)
            done.add(tally)
            yield from pieces
