"""Progress on long work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

Report = Callable[[float], object]
ProgressOption = bool | Report | None
"""True shows progress, False does not, and None shows it in a terminal or a notebook.
A function is called with the share that is done, from 0 to 1."""

_QUIET_SECONDS = 0.25


class _Display:
    """A bar where someone is watching, and a line now and then in a log.

    Args:
        title: stands before either.
    """

    def __init__(self, title: str) -> None:
        self._title = title
        self._started = time.monotonic()
        self._next_line = _QUIET_SECONDS
        self._bar: rich.progress.Progress | None = None
        self.is_shown = False

    def report(self, share: float) -> None:
        elapsed = time.monotonic() - self._started
        if elapsed < _QUIET_SECONDS:
            return
        self.is_shown = True
        if _is_watched():
            self._bar = self._bar or self._start_bar()
            self._bar.update(self._bar.task_ids[0], completed=share)
        elif sys.stderr and (elapsed >= self._next_line or share == 1):
            self._next_line = elapsed + min(elapsed, 60)
            bar = "#" * int(30 * share)
            print(f"{self._title} [{bar:.<30}] {share:4.0%} {elapsed:.1f} s", file=sys.stderr)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _start_bar(self) -> "rich.progress.Progress":
        import rich.console
        import rich.progress

        bar = rich.progress.Progress(
            *rich.progress.Progress.get_default_columns(),
            rich.progress.TimeElapsedColumn(),
            console=rich.console.Console(stderr=True),
            redirect_stdout=False,
        )
        bar.add_task(self._title, total=1)
        bar.start()
        return bar


def part_of(report: Report, number: int, parts: int) -> Report:
    """Shares a progress report among equal parts of the work.

    Args:
        report: that of the whole work.
        number: of this part, from 0.
        parts: how many there are.

    Returns:
        The function to call with the share of this part that is done.
    """
    return lambda share: report((number + share) / parts)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def reporting(option: ProgressOption, title: str) -> Iterator[Report]:
    """Shows the progress of a block of work. Short work shows nothing.

    Args:
        option: the caller's `progress` argument.
        title: of the progress bar.

    Yields:
        The function to call with the share that is done.
    """
    if callable(option):
        yield option
        option(1.0)
    elif option or (option is None and _is_watched()):
        display = _Display(title)
        try:
            yield lambda share: display.report(min(share, 0.999))
            if display.is_shown:
                display.report(1.0)
        finally:
            display.close()
    else:
        yield lambda share: None
