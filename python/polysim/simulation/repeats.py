"""Several single reactors at once, on threads."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from polysim.parallel import map_ahead
from polysim.progress import Report
from polysim.resources import memory_limit, thread_count
from polysim.simulation.result import Result

T = TypeVar("T")

Run = Callable[[Report], Result]
"""Runs one reactor, with that function for its progress."""

_SMALL_BYTES = 1e8
_EVENTS_FOR_THREADS = 20_000


class _AbandonedError(Exception):
    """Ends a thread's run once nobody waits for it."""


def seeds_from(seed: int) -> Iterator[int]:
    """Derives many seeds from one. Two seeds have none in common.

    Args:
        seed: the first.

    Yields:
        That seed, and then others without end.
    """
    yield seed
    generator = np.random.default_rng(seed)
    while True:
        yield int(generator.integers(2**53))


class Runner:
    """Runs as many reactors at once as the cores and the memory allow, judged by those so far."""

    def __init__(self) -> None:
        self.runs = 0
        self._bytes, self._events = 0.0, 0

    def each(
        self, runs: Sequence[Run], measure: Callable[[int, Result], T], report: Report
    ) -> list[T]:
        """Runs reactors, and keeps no result.

        Args:
            runs: one for each reactor.
            measure: takes a run's number and its result. It may be called from several threads.
            report: is called with the share that is done.

        Returns:
            What `measure` returned for each run, in order.
        """
        is_abandoned = False
        outcomes: list[T] = []

        def work(number: int) -> T:
            def poll(share: float) -> None:
                if is_abandoned:
                    raise _AbandonedError
                if number == len(outcomes):
                    report((number + share) / len(runs))

            result = runs[number](poll)
            self._bytes = max(self._bytes, result.engine_bytes)
            self._events = max(self._events, result.events)
            return measure(number, result)

        def abandon() -> None:
            nonlocal is_abandoned
            is_abandoned = True

        if not self.runs:
            outcomes.append(work(0))
        rest = range(len(outcomes), len(runs))
        made = map_ahead(work, rest, 64, abandon) if self._suits_threads() else map(work, rest)
        outcomes.extend(made)
        self.runs += len(runs)
        return outcomes

    def _suits_threads(self) -> bool:
        fits = self._bytes < _SMALL_BYTES or 2 * self._bytes * thread_count(None) < memory_limit()
        return fits and self._events > _EVENTS_FOR_THREADS
