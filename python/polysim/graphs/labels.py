"""Tables of labels that are made only if someone asks for them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow


class LazyTable:
    """Stands for the table that a function returns, or for some of its rows."""

    def __init__(self, make: "Callable[[], pyarrow.Table]") -> None:
        self._source: list[Callable[[], pyarrow.Table] | pyarrow.Table] = [make]  # slices share it
        self._start = 0
        self._rows: int | None = None

    def slice(self, start: int, rows: int) -> "LazyTable":
        """That many `rows` from `start` on, still unmade."""
        part = LazyTable.__new__(LazyTable)
        part._source, part._start, part._rows = self._source, self._start + start, rows
        return part

    def made(self) -> "pyarrow.Table":
        """The table, which is made at the first call."""
        if callable(table := self._source[0]):
            table = self._source[0] = table()
        return table.slice(self._start, self._rows)


Labels: TypeAlias = "pyarrow.Table | LazyTable | None"


def made(labels: Labels) -> "pyarrow.Table | None":
    """The `labels` as a real table, if there are any."""
    return labels.made() if isinstance(labels, LazyTable) else labels


def chosen_rows(parts: Sequence[Labels], rows: NDArray[np.int64]) -> LazyTable | None:
    """The rows are numbered through all the parts in turn. None if a part has no labels."""

    def take() -> "pyarrow.Table":
        import pyarrow

        from polysim.graphs.arrow import to_arrow

        return pyarrow.concat_tables(map(made, parts)).take(to_arrow(rows))

    return None if any(part is None for part in parts) else LazyTable(take)
