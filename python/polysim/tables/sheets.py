"""Files to rows of cells: text with any usual separator, or xlsx."""

import csv
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim.errors import PolysimError
from polysim.tables.numerals import Cell, decimal_mark, is_number, to_number

MAX_BYTES = 200_000_000


class Row(NamedTuple):
    line: int
    cells: list[Cell]
    """Text, except for the numbers in a workbook."""

    def cell(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet(NamedTuple):
    rows: list[Row]
    """Without the empty ones."""
    separator: str = ""
    name: str = ""


def read_text(path: Path, errors: str = "strict") -> str:
    if path.stat().st_size > MAX_BYTES:
        raise PolysimError(f"is larger than the limit of {MAX_BYTES / 1e6:g} MB")
    try:
        text = path.read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PolysimError(f"line {line}: is not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        raise PolysimError("is UTF-16 or not text; save it as UTF-8 CSV or as xlsx")
    return text


def read_sheets(path: Path) -> list[Sheet]:
    """For tables of numbers. Errors leave the file's name to the caller."""
    # Instruments write their labels in any code page. Numbers read the same in all of them.
    return read_workbook(path) if is_workbook(path) else [split(read_text(path, "replace"))]


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def split(text: str) -> Sheet:
    """With the separator that cuts the most lines into numbers."""
    lines = text.split("\n")

    def score(separator: str) -> int:
        rows = cut_lines(lines[:2000], separator)
        return sum(sum(map(is_number, row.cells)) >= 2 for row in rows)

    # Commas come last, because cutting at decimal commas also gives numbers.
    scores = {separator: score(separator) for separator in "\t;| ,"}
    separator = next(s for s, hits in scores.items() if hits >= 0.8 * max(scores.values()))
    return Sheet(cut_lines(lines, separator), separator)


def cut_lines(lines: list[str], separator: str) -> list[Row]:
    # A line at a time, so that a stray quote in a title cannot swallow the rows below it.
    if separator == " ":
        lines = [line.strip() for line in lines]
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise PolysimError(f"line {number}: {error}") from None
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(number, [*stripped]))
    return rows


def read_workbook(path: Path) -> list[Sheet]:
    import openpyxl

    def cell(value: object) -> Cell:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return float(value)
        return "" if value is None else str(value).strip()

    sheets = []
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise PolysimError(f"unpacks to more than the limit of {MAX_BYTES / 1e6:g} MB")
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
                sheet.reset_dimensions()  # some programs state a wrong size
                rows = (
                    Row(number, list(map(cell, values)))
                    for number, values in enumerate(sheet.iter_rows(values_only=True), 1)
                )
                filled = [row for row in rows if any(value != "" for value in row.cells)]
                sheets.append(Sheet(filled, name=sheet.title))
        except (PolysimError, MemoryError):
            raise
        except Exception as error:  # openpyxl passes on whatever zipfile, zlib and XML raise
            raise PolysimError(f"is not a readable xlsx workbook: {error}") from None
    return sheets


def numbers(sheet: Sheet, rows: list[Row], columns: Iterable[int]) -> NDArray[np.float64]:
    """One array for each column. The decimal mark is worked out from all the cells together."""
    columns = list(columns)
    cells = [(row.line, row.cell(column)) for column in columns for row in rows]
    mark = decimal_mark(cells, sheet.separator)
    values = []
    for line, cell in cells:
        try:
            values.append(to_number(cell, mark))
        except PolysimError as error:
            raise PolysimError(f"line {line}: {error}") from None
    return np.reshape(values, (len(columns), len(rows)))
