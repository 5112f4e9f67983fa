"""The one way into the engine."""

import secrets
import warnings
from collections.abc import Iterable

from polysim import _core
from polysim.errors import SimulationError, whole_number
from polysim.graphs import Graphs, SpeciesTable
from polysim.progress import Report
from polysim.recipe.tables import Program
from polysim.resources import memory_limit

Request = _core.Request
"""Which copies of a reactor to run. A seed has many series of copies, all independent: series 0
is the plain recipe's, and a library's draws or a search's trials each take one of their own."""


def chosen_seed(seed: int | None) -> int:
    # 53 bits survive any JSON reader.
    return secrets.randbits(53) if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


def run_reactors(
    name: object, program: Program, species: SpeciesTable, request: Request, poll: Report | None
) -> tuple[Graphs, _core.Batch]:
    """Runs the copies that are asked for, without the GIL.

    Args:
        name: stands before the message of an error.
        program: the compiled recipe.
        species: the table that its labels refer to.
        request: the copies, and when to stop.
        poll: is called twenty times a second with the share of a reactor that is done.

    Returns:
        The graphs, and the counts of what it took to make them.
    """
    if program.refusal:
        raise SimulationError(f"{name}: {program.refusal}")
    try:
        batch = _core.simulate(program.model, request, memory_limit, poll)
    except _core.RunError as error:
        raise SimulationError(f"{name}: {error}") from None
    except MemoryError:
        raise SimulationError(
            f"{name}: out of memory; lower the counts (or reactor.molecules) or the threads, "
            "or stop earlier with [stop]"
        ) from None
    return Graphs(batch.take_graphs(), species), batch


def warn_of_unfired(name: object, feeds: Iterable[int]) -> None:
    if feeds := sorted(feeds):
        places = ", ".join(f"feeds.{number}" for number in feeds[:5])
        warnings.warn(
            f"{name}: {places} never fired, because the run ended before the time or the "
            "conversion was reached",
            stacklevel=3,
        )
