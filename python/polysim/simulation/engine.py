"""What every call into the engine needs: a seed, and errors that name the recipe."""

import secrets
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from polysim import _core
from polysim.errors import SimulationError, whole_number


def chosen_seed(seed: int | None) -> int:
    # 53 bits survive any JSON reader.
    return secrets.randbits(53) if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


@contextmanager
def running(name: str) -> Iterator[None]:
    try:
        yield
    except _core.RunError as error:
        raise SimulationError(f"{name}: {error}") from None
    except MemoryError:
        raise SimulationError(
            f"{name}: out of memory; lower the counts (or reactor.molecules) or the threads, "
            "or stop earlier with [stop]"
        ) from None


def warn_of_unfired(name: str, feeds: Iterable[int]) -> None:
    if feeds := sorted(feeds):
        places = ", ".join(f"feeds.{number}" for number in feeds[:5])
        warnings.warn(
            f"{name}: {places} never fired, because the run ended before the time or the "
            "conversion was reached",
            stacklevel=3,
        )
