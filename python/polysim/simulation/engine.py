"""The one way into the engine."""

import secrets
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from polysim import _core
from polysim.errors import SimulationError, whole_number
from polysim.graphs import Graphs, SpeciesTable
from polysim.graphs.bonds import Bonding
from polysim.graphs.labels import LazyTable
from polysim.graphs.sites import Counts, FreeSites
from polysim.progress import Report
from polysim.recipe.compiler import Program
from polysim.recipe.kinds import KindRule
from polysim.resources import memory_limit

Request = _core.Request
"""Which copies of a reactor to run. A seed has many series of copies, all independent: series 0
is the plain recipe's, and a library's draws or a search's trials each take one of their own."""

GRAPHS_FOR_LANES, WORK_FOR_LANES = 300, 100_000
"""A request for less takes too few reactors to step together, and asks for the method "alone"."""

_OUT_OF_MEMORY = (
    "out of memory; lower the counts (or reactor.molecules) or the threads, "
    "or stop earlier with [stop]"
)


class UnfiredFeedWarning(UserWarning):
    """A run ended before the time or the conversion of one of its feeds."""


def chosen_seed(seed: int | None) -> int:
    """Checks a seed, or draws one.

    Args:
        seed: as the user gave it, or None.

    Returns:
        The seed to use.
    """
    # 53 bits survive any JSON reader.
    return secrets.randbits(53) if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


class Job(NamedTuple):
    """Some copies of one compiled recipe."""

    name: object
    """Stands before the message of an error."""
    program: Program
    request: Request


def run_reactors(
    jobs: Sequence[Job], species: SpeciesTable, poll: Report | None, known: Sequence[str] = ()
) -> list[tuple[Graphs, _core.Batch]]:
    """Runs the copies that each job asks for, one job after another, without the GIL.

    Args:
        jobs: each a compiled recipe, and which copies of it to run.
        species: the table that the recipes' labels refer to.
        poll: is called twenty times a second with the share of a reactor that is done.
        known: site types beyond the recipes' own, such as those of a whole library.

    Returns:
        For each job, its graphs and the counts of what it took to make them.

    Raises:
        SimulationError: if a recipe is refused, cannot be run to its end, or runs out of memory.
    """
    for name, program, _ in jobs:
        if program.refusal:
            raise SimulationError(f"{name}: {program.refusal}")
    parts = [(program.model, program.numbers, request) for _, program, request in jobs]
    try:
        batches = _core.simulate(parts, memory_limit, poll)
    except (_core.RunError, MemoryError) as error:
        if len(jobs) > 1:  # to find out which it was
            return [run_reactors([job], species, poll, known)[0] for job in jobs]
        cause = error if isinstance(error, _core.RunError) else _OUT_OF_MEMORY
        raise SimulationError(f"{jobs[0].name}: {cause}") from None
    made = []
    for job, batch in zip(jobs, batches, strict=True):
        storage, counts, columns, runs, gels = batch.take_graphs()
        sites = LazyTable(partial(_free_sites, job.program.site_types, columns, counts, known))
        bonds = LazyTable(partial(_bonding, job.program.kinds, len(counts), runs, gels))
        made.append((Graphs(storage, species, sites=sites, bonds=bonds), batch))
    return made


def _bonding(kinds: Callable[[], KindRule], graphs: int, runs: Any, gels: Any) -> Bonding:
    return Bonding.of_one_recipe(kinds(), graphs, runs, gels)


def _free_sites(
    site_types: Callable[[], Sequence[str]],
    columns: list[int],
    counts: Counts,
    known: Sequence[str],
) -> FreeSites:
    names = site_types()
    return FreeSites([names[column] for column in columns], counts, [*names, *known])


def warn_of_stalled(name: object, reactors: int) -> None:
    """Warns if any reactors ended short of their conversion.

    Args:
        name: of the recipe.
        reactors: how many did.
    """
    if reactors:
        warnings.warn(f"{name}: {stalled_in_words(reactors)}", stacklevel=3)


def stalled_in_words(reactors: int) -> str:
    """Says that reactors ended short of their conversion.

    Args:
        reactors: how many did.

    Returns:
        The sentence.
    """
    return (
        f"{reactors:,} reactors ended short of stop.conversion, because nothing more could react; "
        "polysim simulate shows what ran out"
    )


def warn_of_unfired(name: object, feeds: Iterable[int]) -> None:
    """Warns if any feeds never fired.

    Args:
        name: of the recipe.
        feeds: their numbers.
    """
    if feeds := sorted(feeds):
        places = ", ".join(f"feeds.{number}" for number in feeds[:5])
        warnings.warn(
            f"{name}: {places} never fired, because the run ended before the time or the "
            "conversion was reached",
            UnfiredFeedWarning,
            stacklevel=3,
        )
