"""Cuts a job into tasks, runs them side by side, and hands back their outcomes in order.

The cuts follow from the first task's counts, never from timing or from the number of workers.
"""

import dataclasses
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from polysim._core import LANES
from polysim.progress import Report
from polysim.resources import memory_limit
from polysim.simulation.sources import Tally, Task

T = TypeVar("T")
Outcome = tuple[Tally, T]


@dataclasses.dataclass(frozen=True)
class Workers:
    """Where tasks run: on threads, or on a cluster."""

    start: Callable[..., Future]  # type: ignore[type-arg]
    """Calls a function in the background, with the given arguments and then a poll."""
    capacity: Callable[[Tally], int]
    """How many tasks may be under way, judging by those that are done."""
    are_remote: bool = False


@contextmanager
def local_workers(threads: int) -> Iterator[Workers]:
    """Runs tasks on threads. On leaving, those that still run are stopped at their next poll.

    Args:
        threads: how many.

    Yields:
        The workers.
    """
    abandoned = threading.Event()

    def poll(share: float) -> None:
        if abandoned.is_set():
            raise CancelledError

    memory = memory_limit()
    pool = ThreadPoolExecutor(threads, "polysim")
    try:
        yield Workers(
            lambda function, *arguments: pool.submit(function, *arguments, poll),
            lambda done: min(2 * threads, int(memory / max(done.engine_bytes, 1))),
        )
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def run_in_order(
    name: str,
    graphs: int,
    start: Callable[[Task], Future[Outcome[T]]],
    capacity: Callable[[Tally], int],
    task_work: Callable[[float], float],
    report: Report,
) -> Iterator[Outcome[T]]:
    """Runs a whole job.

    Args:
        name: of the recipe, for messages.
        graphs: how many to make.
        start: begins a task in the background.
        capacity: gives how many tasks may be under way, from the tally so far.
        task_work: gives the work for one task, from an estimate of the whole job's.
        report: is called with the share that is done.

    Yields:
        Each task's outcome. Between them they hold exactly `graphs` graphs.
    """
    done = Tally()
    pending: deque[tuple[Task, Future[Outcome[T]]]] = deque()
    upcoming = Task(0, 0, None, graphs)

    def outcome_of(future: Future[Outcome[T]]) -> Outcome[T]:
        while not wait([future], timeout=0.1).done:
            report(done.graphs / graphs)
        return future.result()

    def has_room() -> bool:
        # The last task must know exactly how many graphs are missing, so it waits for the others.
        if upcoming.steps is None or len(pending) >= capacity(done):
            return False
        return (upcoming.first_step + upcoming.steps) * done.graphs <= graphs * done.steps

    while done.graphs < graphs:
        while not pending or has_room():
            task = upcoming._replace(max_graphs=graphs - done.graphs)
            pending.append((task, start(task)))
            upcoming = Task(task.number + 1, task.first_step + (task.steps or 0), task.steps, 0)

        task, future = pending.popleft()
        tally, product = outcome_of(future)
        missing = graphs - done.graphs
        if tally.graphs >= missing and task.max_graphs > missing:
            tally, product = outcome_of(start(task._replace(max_graphs=missing)))
        if task.steps is None:
            work = task_work(tally.work * graphs / max(tally.graphs, 1))
            steps = max(1, round(tally.steps * work / tally.work))
            # Small reactors step together, so a part of a group costs nearly as much as the whole.
            steps = steps if steps < LANES / 2 else LANES * math.ceil(steps / LANES)
            upcoming = Task(1, tally.steps, steps, 0)
        done.add(tally)
        done.refuse_if_barren(name)
        report(done.graphs / graphs)
        yield tally, product
