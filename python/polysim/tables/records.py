"""A table with named columns, from a file or a DataFrame, and the faults found in its rows."""

import copy
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from polysim.errors import PolysimError, located, unknown
from polysim.files import PathLike
from polysim.tables.codes import are_codes, is_naming, with_one_spelling
from polysim.tables.headed import read_headed
from polysim.tables.numerals import (
    Cell,
    Evidence,
    Percentage,
    as_cell,
    decimal_mark,
    evidence,
    is_number,
    to_number,
)
from polysim.tables.rows import MAX_CELLS, Sheet, column_key

MAX_COLUMNS = 16_384
_MAX_FAULTS_SHOWN = 50
_GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "-", "\u2013"}
_SUMMARY = re.compile(r"(?i)(grand )?(total|sum|mean|average)s?:?")
_LIKE_A_CODE = re.compile(r"0\d+|\d{16,}")


class _Marks:
    """The decimal marks that a whole table proves, which is worked out once if at all.

    Args:
        columns: the cells of each of the table's columns.
    """

    def __init__(self, columns: list[list[Cell]]) -> None:
        self._columns = columns
        self._proven: Evidence | None = None

    def __call__(self) -> Evidence:
        if self._proven is None:
            self._proven = evidence((0, cell) for column in self._columns for cell in column)[0]
        return self._proven


class Records:
    """A table with named columns, and the faults found in its rows.

    Reading a column never fails at a bad cell: it notes a fault, and `refuse_faults` reports them
    all together.

    Args:
        source: a file or a DataFrame.
        expected: column names by which to know the header.
        sheet: the name of the one to read, in a workbook that has several such tables.
        may_be_empty: whether to accept a header with no rows below it.

    Raises:
        PolysimError: if the source is no table that can be read, or has no rows.
    """

    def __init__(
        self,
        source: PathLike | pd.DataFrame,
        expected: Collection[str] = (),
        *,
        sheet: str | None = None,
        may_be_empty: bool = False,
    ) -> None:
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
                self._read(read_headed(Path(source), expected, sheet))
        if not self.lines and not may_be_empty:
            raise PolysimError(f"{self.name}: has no rows below its header")
        self._marks = _Marks(self._columns)
        self._part_of: tuple[Records, list[int]] | None = None
        self._places: dict[str, list[int]] = {}
        for place, header in enumerate(self.headers):
            self._places.setdefault(column_key(header), []).append(place)

    @classmethod
    def of(
        cls, source: "TableLike", expected: Collection[str] = (), sheet: str | None = None
    ) -> "Records":
        """Reads a table, unless it has been read already.

        Args:
            source: a file, a DataFrame or records.
            expected: column names by which to know a file's header.
            sheet: the name of the one to read, in a workbook.

        Returns:
            The same records if such were given, and otherwise new ones.
        """
        return source if isinstance(source, Records) else cls(source, expected, sheet=sheet)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._places

    def take(self, rows: Iterable[int]) -> Self:
        """Chooses some rows.

        Args:
            rows: their positions.

        Returns:
            Those rows, with no faults noted. Numbers still read as they do in the whole table.
        """
        rows, part = list(rows), copy.copy(self)
        part.faults, part.lines = {}, [self.lines[row] for row in rows]
        part._columns = [[column[row] for row in rows] for column in self._columns]
        part._frame = None if self._frame is None else self._frame.iloc[rows]
        part._part_of = (self, rows)
        return part

    def is_factor(self, name: str) -> bool:
        """Tells whether a column is declared categorical.

        Args:
            name: of the column.

        Returns:
            Whether a DataFrame gives it that type. A file never does.
        """
        return isinstance(self._dtype(name), pd.CategoricalDtype)

    def is_numeric(self, name: str) -> bool:
        """Tells whether a column holds quantities, and not labels or codes.

        Args:
            name: of the column.

        Returns:
            Whether it does. Mostly numbers is enough, so that a stray word among them is reported.
        """
        is_label = self.is_factor(name) or are_codes(name, self.text(name))
        return self.share_of_numbers(name) > 0.5 and not is_label

    def is_percent(self, name: str) -> bool:
        """Tells whether a column is written in percentages, which `numbers` gives as fractions.

        Args:
            name: of the column.

        Returns:
            Whether it has values, and all of them are percentages.
        """
        return _are_percentages(_filled(self._cells(name)).values())

    def order(self, name: str) -> list[str] | None:
        """Looks up the order of a column's levels.

        Args:
            name: of the column.

        Returns:
            The levels if a DataFrame declares them as ordered, and otherwise None.
        """
        kind = self._dtype(name)
        is_ordered = isinstance(kind, pd.CategoricalDtype) and kind.ordered
        return [_text(_cell(level)) for level in kind.categories] if is_ordered else None

    def require(self, *names: str) -> Self:
        """Notes a fault of the table for each column that it lacks.

        Args:
            *names: of the columns.

        Returns:
            These same records.
        """
        for name in dict.fromkeys(names):
            if name not in self:
                self.fault(-1, unknown("column", name, self.headers))
        return self

    def header(self, name: str) -> str:
        """Looks up a column's header.

        Args:
            name: of the column, whatever its case and its spaces.

        Returns:
            The name as the table spells it, or as it was given if the column is absent.
        """
        return self.headers[self._place(name)] if name in self else name

    def text(self, name: str) -> list[str]:
        """Reads a column as text.

        Args:
            name: of the column.

        Returns:
            Each row's text. It is empty for an empty cell, and throughout for an absent column.
        """
        return [_text(cell) for cell in self._cells(name)]

    def labels(self, name: str) -> list[str]:
        """Reads a column as labels.

        Args:
            name: of the column.

        Returns:
            What `text` gives, but in a column of numbers 5, 5.0 and 5,0 are one label, and NA is a
            gap.
        """
        texts = self.text(name)
        if self.share_of_numbers(name) < 1:
            return texts
        return with_one_spelling(["" if text.casefold() in _GAPS else text for text in texts])

    def quantities(self, name: str) -> NDArray[np.float64]:
        """Reads a column like `numbers`, but notes no fault for a bad cell.

        Args:
            name: of the column.

        Returns:
            Each row's value or NaN. All are NaN if the decimal mark is in doubt.
        """
        with suppress(PolysimError):
            return self._numbers(self._cells(name))[0]
        return np.full(len(self), np.nan)

    def share_of_numbers(self, name: str) -> float:
        """Measures how much of a column is numbers or percentages.

        Args:
            name: of the column.

        Returns:
            Their share among the cells that are not gaps, or 0 if all are gaps.
        """
        filled = _filled(self._cells(name)).values()
        hits = sum(is_number(c if isinstance(c, float) else c.rstrip("% ")) for c in filled)
        return hits / max(len(filled), 1)

    def numbers(self, name: str, *, gaps: bool = True) -> NDArray[np.float64]:
        """Reads a column as numbers. A bad cell becomes a fault of its row.

        Args:
            name: of the column.
            gaps: whether a value may be missing. If not, that is a fault too.

        Returns:
            Each row's value, with NaN for a gap and for a fault. Percentages become fractions.

        Raises:
            PolysimError: if the decimal mark is in doubt.
        """
        with located(f"{self.name}: {self.header(name)}"):
            values, causes = self._numbers(self._cells(name))
        if not gaps and name in self:
            missing = np.flatnonzero(np.isnan(values)).tolist()
            causes = dict.fromkeys(missing, "a value is missing") | causes
        for row, cause in causes.items():
            self.fault(row, f"{self.header(name)}: {cause}")
        return values

    def check_scale(self, name: str, was_percent: bool | None, largest: float) -> None:
        """Notes a fault if a model could read a column a hundredfold off.

        Args:
            name: of the column.
            was_percent: whether the training rows had it in percentages, if that is known.
            largest: its largest size there, as `numbers` gave it.
        """
        now = np.nan_to_num(abs(self.quantities(name))).max(initial=0)
        if was_percent is None:
            was_percent = self.is_percent(name) and (largest <= 1 or now > largest / 20)
        if self.is_percent(name) == was_percent:
            return
        are_fractions = max(now, largest) <= 1 and now > largest / 50
        if now > 0 and not are_fractions:
            here, there = ("lacks", "had") if was_percent else ("has", "lacked")
            self.fault(
                -1,
                f"{self.header(name)}: {here} the % signs that the training rows {there}, so its "
                "scale is in doubt; write it as they did",
            )

    def fault(self, row: int | np.integer[Any], cause: str) -> None:
        """Notes a fault, unless the row has it already.

        Args:
            row: its position, or -1 for the table as a whole.
            cause: what is wrong, in words for the user.
        """
        if cause not in (causes := self.faults.setdefault(int(row), [])):
            causes.append(cause)

    @contextmanager
    def checking(self, row: int, column: str = "") -> Iterator[None]:
        """Turns an error inside the block into a fault of a row.

        Args:
            row: its position.
            column: the name of the one to blame, if any.

        Yields:
            Nothing. A `PolysimError` or an `OSError` ends the block, and goes no further.
        """
        prefix = f"{self.header(column)}: " if column else ""
        try:
            yield
        except PolysimError as error:
            self.fault(row, prefix + "; ".join(str(error).splitlines()))
        except OSError as error:
            self.fault(row, f"{prefix}{error.filename}: {error.strerror}")

    def refuse_faults(self, *, in_rows: bool = True) -> None:
        """Reports the faults noted so far, all together.

        Args:
            in_rows: whether those of single rows count, or only those of the table as a whole.

        Raises:
            PolysimError: if there are any. It lists the first 50, and counts the rest.
        """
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

    def faults_by_line(self) -> list[str]:
        """Lists the bad rows.

        Returns:
            For each, its number as its user sees it, and its faults.
        """
        pairs = zip(self.lines, self.reasons(), strict=True)
        return [f"row {line}: {reason}" for line, reason in pairs if reason]

    def reasons(self) -> list[str]:
        """Tells what is wrong with each row.

        Returns:
            For each row, its faults in one line, which is empty if it has none.
        """
        return ["; ".join(self.faults.get(row, ())) for row in range(len(self))]

    def to_frame(self) -> pd.DataFrame:
        """Makes a DataFrame of the table.

        Returns:
            Every row and column. A file's column becomes numbers only if that loses nothing.
        """
        if self._frame is not None:
            return self._frame.copy()
        if self._part_of:
            whole, rows = self._part_of
            return whole.to_frame().iloc[rows].reset_index(drop=True)
        frame = pd.DataFrame(dict(enumerate(map(self._typed, self.headers, self._columns))))
        return frame.set_axis(self.headers, axis="columns")

    def with_columns(self, added: Mapping[str, Any]) -> pd.DataFrame:
        """Puts results beside the table's own columns.

        Args:
            added: the values of each new column, by its name.

        Returns:
            What `to_frame` gives, with these columns at its end.

        Raises:
            PolysimError: if the table has a column of such a name already.
        """
        if taken := [self.header(name) for name in added if name in self]:
            raise PolysimError(
                f"{self.name}: already has {', '.join(taken)}, which the result would overwrite; "
                "rename or remove them"
            )
        return self.to_frame().assign(**added)

    def write(self, frame: pd.DataFrame, path: PathLike) -> None:
        """Writes a table made from this one. In a text file, cells are spelled as they were read.

        Args:
            frame: has some of these rows and columns, and others.
            path: its ending chooses the kind of file.
        """
        from polysim.tables.writing import SEPARATORS, write_table

        frame = frame.copy()
        for place, header in enumerate(frame.columns):
            if Path(path).suffix.lower() in SEPARATORS and self.headers.count(header) == 1:
                own, texts = pd.Series(self._typed(header, self._cells(header))), self.text(header)
                column = frame.iloc[:, place].reset_index(drop=True)
                spelling = pd.Series(texts, own)[~own.duplicated(keep="last").to_numpy()]
                frame.isetitem(place, texts if own.equals(column) else [*column.map(spelling)])
        write_table(frame, path)

    def _read(self, sheet: Sheet) -> None:
        header, *rows = sheet.rows
        self._separator, self.lines = sheet.separator, [row.line for row in rows]
        width = max(len(row.cells) for row in sheet.rows)
        if width > MAX_COLUMNS or width * len(rows) > MAX_CELLS:
            raise PolysimError(f"has more than {MAX_COLUMNS:,} columns or 100 million cells")
        # In a text file, a row that is longer than the rest has had a cell cut in two.
        is_even = any(len(row.cells) <= len(header.cells) for row in rows)
        for position, row in enumerate(rows if sheet.separator else ()):
            if (excess := row.cells[len(header.cells) :]) and (is_even or any(excess)):
                cause = f"has {len(row.cells)} cells, but the header has {len(header.cells)}"
                self.fault(
                    position, f'{cause}; put quotes around a cell with a "{sheet.separator}"'
                )
        if (
            len(rows) > 1
            and _SUMMARY.fullmatch(word := _text(rows[-1].cell(0)))
            and all(row.cell(0) != word for row in rows[:-1])
        ):
            self.fault(
                len(rows) - 1, f'"{word}" sums up the rows above, and is no sample; remove it'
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
        filled = _filled(cells)
        # As a spreadsheet does, but only if no cell leaves the scale in doubt.
        is_percent = _are_percentages(filled.values())
        if is_percent or any(isinstance(cell, Percentage) for cell in cells):
            is_sure = all(isinstance(c, float) and abs(c) <= 1 for c in filled.values())
            filled = filled if is_sure else {row: _text(cell) for row, cell in filled.items()}
            is_percent &= not is_sure
        if is_percent:
            filled = {row: str(cell)[:-1].rstrip() for row, cell in filled.items()}
        placed = ((self.lines[row], cell) for row, cell in filled.items())
        mark = decimal_mark(placed, self._separator, self._marks)
        values, causes = np.full(len(cells), np.nan), {}
        for row, cell in filled.items():
            try:
                values[row] = to_number(cell, mark)
            except PolysimError as error:
                causes[row] = str(error)
        return values / 100 if is_percent else values, causes

    def _typed(self, header: str, cells: list[Cell]) -> Any:
        texts = [_text(cell) for cell in cells]
        filled = [cell for cell in cells if cell != ""]
        if not all(map(is_number, filled)) or any(map(_LIKE_A_CODE.fullmatch, texts)):
            return texts
        try:
            values, causes = self._numbers(cells)
        except PolysimError:
            return texts
        known = values[~np.isnan(values)]
        is_whole = bool((known % 1 == 0).all() and not (abs(known) > 1e15).any())
        # Batches 1.1 and 1.10 would become one, and the sample 2E5 would become 200000.
        is_distinct = is_whole or len(set(filled)) == len(np.unique(known))
        is_respelled = is_naming(header) and [*map(_text, known)] != [*filter(None, texts)]
        if causes or not is_distinct or is_respelled:
            return texts
        return values.astype(np.int64) if is_whole and len(filled) == len(cells) else values


TableLike = PathLike | pd.DataFrame | Records


def as_list(names: Iterable[object] | None) -> list[str]:
    """Lets one name stand for a list of one.

    Args:
        names: one, several or None.

    Returns:
        The names as text, and an empty list for None.
    """
    return [names] if isinstance(names, str) else list(map(str, () if names is None else names))


def _cell(value: Any) -> Cell:
    return "" if value is pd.NA or value is pd.NaT else as_cell(value)


def _filled(cells: list[Cell]) -> dict[int, Cell]:
    """Those that are not gaps, by position."""
    return {i: c for i, c in enumerate(cells) if isinstance(c, float) or c.casefold() not in _GAPS}


def _are_percentages(cells: Collection[Cell]) -> bool:
    marked = (c.endswith("%") if isinstance(c, str) else isinstance(c, Percentage) for c in cells)
    return bool(cells) and all(marked)


def _text(cell: Cell) -> str:
    if isinstance(cell, Percentage):
        return f"{100 * cell:.13g}%"
    return f"{cell + 0:.15g}" if isinstance(cell, float) else unicodedata.normalize("NFC", cell)
