"""Work on threads, a little ahead of its use."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from polysim.resources import thread_count

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


_MAX_THREADS = 8
"""More would only wait for the GIL."""


def map_ahead(
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    ahead: int,
    abandon: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """Works like `map`, but on all cores and ahead of the caller.

    Closing the iterator, or an error, cancels the work that has not begun. It then calls `abandon`,
    by which long work can learn to end early.

    Args:
        function: is called from several threads at once.
        items: its arguments.
        ahead: how many items may be under way.
        abandon: is called when the iterator ends.

    Yields:
        The outcomes, in the order of the items.
    """
    items = iter(items)
    first = list(itertools.islice(items, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    pool = ThreadPoolExecutor(min(thread_count(None), _MAX_THREADS), "polysim")
    try:
        pending = deque(pool.submit(function, item) for item in first)
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandon()
        pool.shutdown(cancel_futures=True)
