"""Tables with a row for each graph, which are made only if someone asks for them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar

from polysim.arrays import Integers
from polysim.errors import PolysimError

if TYPE_CHECKING:
    import pyarrow


class _Sliced(Protocol):
    def slice(self, start: int, rows: int | None, /) -> Any: ...


class _Joinable(_Sliced, Protocol):
    def taken(self, rows: Integers, /) -> Any: ...
    def joined(self, parts: Any, /) -> Any: ...


Sliced = TypeVar("Sliced", bound=_Sliced)
Joinable = TypeVar("Joinable", bound=_Joinable)


class LazyTable(Generic[Sliced]):
    """Stands for the table that a function returns, or for some of its rows.

    Args:
        make: returns the whole table. It is called once, when that is first needed.
    """

    def __init__(self, make: Callable[[], Sliced]) -> None:
        self._source: list[Any] = [make]  # slices share it
        self._start = 0
        self._rows: int | None = None

    def slice(self, start: int, rows: int) -> "LazyTable[Sliced]":
        """Cuts out some rows.

        Args:
            start: the first.
            rows: how many.

        Returns:
            Those rows, still unmade.
        """
        part: LazyTable[Sliced] = LazyTable.__new__(LazyTable)
        part._source, part._start, part._rows = self._source, self._start + start, rows
        return part

    def made(self) -> Sliced:
        """Makes the table, unless that has been done.

        Returns:
            The rows that this stands for.
        """
        if callable(table := self._source[0]):
            table = self._source[0] = table()
        part: Sliced = table.slice(self._start, self._rows)
        return part


Labels: TypeAlias = "pyarrow.Table | LazyTable[pyarrow.Table] | None"


def made(table: Sliced | LazyTable[Sliced]) -> Sliced:
    """Makes a table, if it is yet to be made.

    Args:
        table: made or not.

    Returns:
        The table itself.
    """
    return table.made() if isinstance(table, LazyTable) else table


def recorded(table: Sliced | LazyTable[Sliced] | None, what: str) -> Sliced:
    """Makes a table that old data sets lack.

    Args:
        table: made or not; None if it was not recorded.
        what: it holds, for the message.

    Returns:
        The table itself.

    Raises:
        PolysimError: if it was not recorded.
    """
    if table is None:
        raise PolysimError(
            f"these graphs have no record of their {what}, which data sets keep from format 3 "
            "on; write the set anew"
        )
    return made(table)


def chosen_from(
    parts: Sequence[Joinable | LazyTable[Joinable] | None], rows: Integers
) -> LazyTable[Joinable] | None:
    """Chooses rows from records such as free sites.

    Args:
        parts: the records.
        rows: numbered through all the parts in turn.

    Returns:
        Those rows, still unmade. None if a part is None.
    """
    present = [part for part in parts if part is not None]

    def take() -> Any:
        tables: list[Joinable] = [made(part) for part in present]
        return tables[0].joined(tables).taken(rows)

    return LazyTable(take) if len(present) == len(parts) else None


def chosen_rows(parts: Sequence[Labels], rows: Integers) -> "LazyTable[pyarrow.Table] | None":
    """Chooses rows from Arrow tables of labels.

    Args:
        parts: the tables.
        rows: numbered through all the parts in turn.

    Returns:
        Those rows, still unmade. None if a part has no labels.
    """

    def take() -> "pyarrow.Table":
        import pyarrow

        from polysim.graphs.arrow import to_arrow

        return pyarrow.concat_tables(map(made, parts)).take(to_arrow(rows))

    return None if any(part is None for part in parts) else LazyTable(take)
