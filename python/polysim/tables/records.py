"""A table with named columns, from a file or a DataFrame, and the faults found in its rows."""

import copy
import numbers
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from polysim.errors import PolysimError, located, unknown
from polysim.files import PathLike
from polysim.tables.headed import column_key, read_headed
from polysim.tables.numerals import Cell, decimal_mark, is_number, to_number

MAX_COLUMNS = 16_384
_MAX_FAULTS_SHOWN = 50
_GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "-", "\u2013"}
_LIKE_A_CODE = re.compile(r"0\d+|\d{16,}")


class Records:
    """Reading a column never fails at a bad cell: it notes a fault, and `refuse_faults` reports
    them all together.
    """

    def __init__(
        self,
        source: PathLike | pd.DataFrame,
        expected: Collection[str] = (),
        *,
        may_be_empty: bool = False,
    ) -> None:
        """`expected` are column names by which to know the header."""
        if not isinstance(source, str | os.PathLike | pd.DataFrame):
            raise PolysimError(f"a table is a DataFrame or a file, not a {type(source).__name__}")
        self.faults: dict[int, list[str]] = {}
        """By position; -1 is for the table as a whole."""
        self._frame = source if isinstance(source, pd.DataFrame) else None
        if isinstance(source, pd.DataFrame):
            self.name, self.folder, self._separator = "table", Path(), ","
            self.headers = [str(name) for name in source.columns]
            self.lines: list[Any] = list(source.index)
            self._columns = [list(map(_cell, column.tolist())) for _, column in source.items()]
        else:
            self.name, self.folder = str(source), Path(source).parent
            with located(source):
                self._read(Path(source), expected)
        if not self.lines and not may_be_empty:
            raise PolysimError(f"{self.name}: has no rows below its header")
        self._whole = self._columns
        self._places: dict[str, list[int]] = {}
        for place, header in enumerate(self.headers):
            self._places.setdefault(column_key(header), []).append(place)

    @classmethod
    def of(cls, source: "TableLike", expected: Collection[str] = ()) -> "Records":
        return source if isinstance(source, Records) else cls(source, expected)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._places

    def take(self, rows: Iterable[int]) -> Self:
        """Those rows, with no faults noted. Numbers still read as they do in the whole table."""
        rows, part = list(rows), copy.copy(self)
        part.faults, part.lines = {}, [self.lines[row] for row in rows]
        part._columns = [[column[row] for row in rows] for column in self._columns]
        part._frame = None if self._frame is None else self._frame.iloc[rows]
        return part

    def is_factor(self, name: str) -> bool:
        """Whether a DataFrame declares it categorical."""
        return isinstance(self._dtype(name), pd.CategoricalDtype)

    def is_numeric(self, name: str) -> bool:
        """Mostly numbers is enough, so that a stray word among them is reported."""
        return self.share_of_numbers(name) > 0.5 and not self.is_factor(name)

    def order(self, name: str) -> list[str] | None:
        """The levels, if a DataFrame declares them as ordered."""
        kind = self._dtype(name)
        is_ordered = isinstance(kind, pd.CategoricalDtype) and kind.ordered
        return [_text(_cell(level)) for level in kind.categories] if is_ordered else None

    def require(self, *names: str) -> Self:
        for name in dict.fromkeys(names):
            if name not in self:
                self.fault(-1, unknown("column", name, self.headers))
        return self

    def header(self, name: str) -> str:
        """As the table spells it."""
        return self.headers[self._place(name)] if name in self else name

    def text(self, name: str) -> list[str]:
        """Empty for an empty cell, and throughout for a column that is absent."""
        return [_text(cell) for cell in self._cells(name)]

    def labels(self, name: str) -> list[str]:
        """Like `text`, but in a column of numbers 5, 5.0 and 5,0 are one label."""
        texts = self.text(name)
        if self.share_of_numbers(name) < 1 or any(map(_LIKE_A_CODE.fullmatch, texts)):
            return texts
        try:
            values = self._numbers(self._cells(name))[0]
        except PolysimError:
            return texts
        return ["" if np.isnan(value) else _text(value) for value in values.tolist()]

    def share_of_numbers(self, name: str) -> float:
        """Among the cells that are not gaps."""
        filled = [c for c in self._cells(name) if isinstance(c, float) or c.casefold() not in _GAPS]
        hits = sum(is_number(c if isinstance(c, float) else c.rstrip("% ")) for c in filled)
        return hits / max(len(filled), 1)

    def numbers(self, name: str, *, gaps: bool = True) -> NDArray[np.float64]:
        """NaN for a gap and for a fault."""
        with located(f"{self.name}: {self.header(name)}"):
            values, causes = self._numbers(self._cells(name))
        if not gaps and name in self:
            missing = np.flatnonzero(np.isnan(values)).tolist()
            causes = dict.fromkeys(missing, "a value is missing") | causes
        for row, cause in causes.items():
            self.fault(row, f"{self.header(name)}: {cause}")
        return values

    def fault(self, row: int, cause: str) -> None:
        if cause not in (causes := self.faults.setdefault(int(row), [])):
            causes.append(cause)

    @contextmanager
    def checking(self, row: int, column: str = "") -> Iterator[None]:
        """An error inside becomes a fault of that row."""
        prefix = f"{self.header(column)}: " if column else ""
        try:
            yield
        except PolysimError as error:
            self.fault(row, prefix + "; ".join(str(error).splitlines()))
        except OSError as error:
            self.fault(row, f"{prefix}{error.filename}: {error.strerror}")

    def refuse_faults(self, *, in_rows: bool = True) -> None:
        found = [
            f"{self.name}: {'' if row < 0 else f'row {self.lines[row]}: '}{cause}"
            for row in sorted(self.faults)
            for cause in self.faults[row]
            if in_rows or row < 0
        ]
        if len(found) > _MAX_FAULTS_SHOWN:
            found[_MAX_FAULTS_SHOWN:] = [f"and {len(found) - _MAX_FAULTS_SHOWN:,} more faults"]
        if found:
            raise PolysimError("\n".join(found))

    def reasons(self) -> list[str]:
        """For each row, its faults in one line."""
        return ["; ".join(self.faults.get(row, ())) for row in range(len(self))]

    def to_frame(self) -> pd.DataFrame:
        """Every row and column. A column becomes numbers only if that loses nothing."""
        if self._frame is not None:
            return self._frame.copy()
        frame = pd.DataFrame(dict(enumerate(map(self._typed, self._columns))))
        return frame.set_axis(self.headers, axis="columns")

    def with_columns(self, added: Mapping[str, Any]) -> pd.DataFrame:
        if taken := [self.header(name) for name in added if name in self]:
            raise PolysimError(
                f"{self.name}: already has {', '.join(taken)}, which the result would overwrite; "
                "rename or remove them"
            )
        return self.to_frame().assign(**added)

    def _read(self, path: Path, expected: Collection[str]) -> None:
        sheet = read_headed(path, expected)
        header, *rows = sheet.rows
        self._separator, self.lines = sheet.separator, [row.line for row in rows]
        width = max(len(row.cells) for row in sheet.rows)
        if width > MAX_COLUMNS or width * len(rows) > 10**8:
            raise PolysimError(f"has more than {MAX_COLUMNS:,} columns or 100 million cells")
        # In a text file, a row that is longer than the rest has had a cell cut in two.
        is_even = any(len(row.cells) <= len(header.cells) for row in rows)
        for position, row in enumerate(rows if sheet.separator else ()):
            if (excess := row.cells[len(header.cells) :]) and (is_even or any(excess)):
                cause = f"has {len(row.cells)} cells, but the header has {len(header.cells)}"
                self.fault(
                    position, f'{cause}; put quotes around a cell with a "{sheet.separator}"'
                )
        used = [c for c in range(width) if any(row.cell(c) != "" for row in sheet.rows)]
        self.headers = [_text(header.cell(c)) or f"column {c + 1}" for c in used]
        self._columns = [[row.cell(c) for row in rows] for c in used]

    def _dtype(self, name: str) -> Any:
        is_typed = self._frame is not None and name in self
        return self._frame.dtypes.iloc[self._place(name)] if is_typed else None  # type: ignore[union-attr]

    def _place(self, name: str) -> int:
        places = self._places[column_key(name)]
        exact = [place for place in places if self.headers[place] == name]
        if len(places) > 1 and len(exact) != 1:
            self.fault(-1, f'has {len(places)} columns named "{name}"')
        return (exact or places)[0]

    def _cells(self, name: str) -> list[Cell]:
        return self._columns[self._place(name)] if name in self else [""] * len(self)

    def _numbers(self, cells: list[Cell]) -> tuple[NDArray[np.float64], dict[int, str]]:
        filled = {
            row: cell
            for row, cell in enumerate(cells)
            if isinstance(cell, float) or cell.casefold() not in _GAPS
        }
        # As a spreadsheet does, but only if no cell leaves the scale in doubt.
        is_percent = all(isinstance(cell, str) and cell.endswith("%") for cell in filled.values())
        if is_percent:
            filled = {row: str(cell)[:-1].rstrip() for row, cell in filled.items()}
        around = ((0, cell) for column in self._whole for cell in column)
        mark = decimal_mark(
            ((self.lines[r], c) for r, c in filled.items()), self._separator, around
        )
        values, causes = np.full(len(cells), np.nan), {}
        for row, cell in filled.items():
            try:
                values[row] = to_number(cell, mark)
            except PolysimError as error:
                causes[row] = str(error)
        return values / 100 if is_percent else values, causes

    def _typed(self, cells: list[Cell]) -> Any:
        texts = [_text(cell) for cell in cells]
        filled = [cell for cell in cells if cell != ""]
        if all(map(is_number, filled)) and not any(map(_LIKE_A_CODE.fullmatch, texts)):
            try:
                values, causes = self._numbers(cells)
            except PolysimError:
                return texts
            # Batches 1.1 and 1.10 would become one.
            is_whole = bool(
                (np.nan_to_num(values) % 1 == 0).all() and not (abs(values) > 1e15).any()
            )
            is_distinct = len(set(filled)) == len(np.unique(values[~np.isnan(values)]))
            if not causes and (is_whole or is_distinct):
                return values.astype(np.int64) if is_whole and len(filled) == len(cells) else values
        return texts


TableLike = PathLike | pd.DataFrame | Records


def as_list(names: Iterable[object] | None) -> list[str]:
    """One name stands for a list of one."""
    return [names] if isinstance(names, str) else list(map(str, () if names is None else names))


def _cell(value: Any) -> Cell:
    if value is None or value is pd.NA or value != value:
        return ""
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    is_long_code = isinstance(value, int) and abs(value) > 10**15
    return float(value) if is_real and not is_long_code else str(value).strip()


def _text(cell: Cell) -> str:
    return f"{cell + 0:.15g}" if isinstance(cell, float) else unicodedata.normalize("NFC", cell)
