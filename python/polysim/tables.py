"""Tables as people and instruments save them: text with any usual separator, or xlsx."""

import csv
import math
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim.errors import PolysimError

MAX_BYTES = 200_000_000
Cell = str | float

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*(?<!,)|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_SPACED = re.compile(r"[+-]?\d{1,3}([ ']\d{3})+([.,]\d*)?")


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


def read_text(path: Path) -> str:
    """Instruments write their labels in any code page. Numbers read the same in all of them."""
    if path.stat().st_size > MAX_BYTES:
        raise PolysimError(f"is larger than the limit of {MAX_BYTES / 1e6:g} MB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise PolysimError("is UTF-16 or not text; save it as UTF-8 CSV or as xlsx")
    return text


def read_sheets(path: Path) -> list[Sheet]:
    """Errors leave the file's name to the caller."""
    return _read_workbook(path) if is_workbook(path) else [split(read_text(path))]


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def split(text: str) -> Sheet:
    """With the separator that cuts the most lines into numbers."""
    lines = text.split("\n")

    def score(separator: str) -> int:
        rows = _cut(lines[:2000], separator)
        return sum(sum(map(is_number, row.cells)) >= 2 for row in rows)

    # Commas come last, because cutting at decimal commas also gives numbers.
    scores = {separator: score(separator) for separator in "\t;| ,"}
    separator = next(s for s, hits in scores.items() if hits >= 0.8 * max(scores.values()))
    return Sheet(_cut(lines, separator), separator)


def _cut(lines: list[str], separator: str) -> list[Row]:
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


def _read_workbook(path: Path) -> list[Sheet]:
    import openpyxl

    def cell(value: object) -> Cell:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return float(value)
        return "" if value is None else str(value).strip()

    sheets = []
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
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
    except PolysimError:
        raise
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise PolysimError(f"is not a readable xlsx workbook: {error}") from None
    return sheets


def is_number(cell: Cell) -> bool:
    return isinstance(cell, float) or bool(_NUMBER.fullmatch(_plain(cell)))


def numbers(sheet: Sheet, rows: list[Row], columns: Iterable[int]) -> NDArray[np.float64]:
    """One array for each column. The decimal mark is worked out from all the cells together."""
    columns = list(columns)
    cells = [(row.line, row.cell(column)) for column in columns for row in rows]
    mark = _decimal_mark([(line, _plain(c)) for line, c in cells if isinstance(c, str)], sheet)
    grouping = "." if mark == "," else ","
    form = re.compile(rf"[+-]?(\d*|\d{{1,3}}([{grouping}]\d{{3}})+)([{mark}]\d*)?([eE].+)?")
    values = []
    for line, cell in cells:
        if isinstance(cell, str):
            if not (is_number(cell) and form.fullmatch(text := _plain(cell))):
                cause = f"{cell!r:.40} is not a number" if cell else "a value is missing"
                raise PolysimError(f"line {line}: {cause}")
            cell = float(text.replace(grouping, "").replace(mark, "."))
        if not math.isfinite(cell):
            raise PolysimError(f"line {line}: a value is infinite")
        values.append(cell)
    return np.reshape(values, (len(columns), len(rows)))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return re.sub(r"[ ']", "", text) if _SPACED.fullmatch(text) else text


def _decimal_mark(cells: list[tuple[int, str]], sheet: Sheet) -> str:
    proven: dict[str, tuple[int, str]] = {}
    doubtful: dict[str, tuple[int, str]] = {}
    for line, text in cells:
        if (marks := re.findall("[.,]", text)) and _NUMBER.fullmatch(text):
            if not _GROUPED.fullmatch(text):
                proven.setdefault(marks[-1], (line, text))
            elif len(marks) > 1:
                proven.setdefault("." if marks[0] == "," else ",", (line, text))
            else:
                doubtful.setdefault(marks[0], (line, text))
    if len(proven) == 2:
        (line, text), (_, other) = sorted(proven.values(), reverse=True)
        raise PolysimError(f"line {line}: {text} has another decimal mark than {other} above it")
    if proven:
        return next(iter(proven))
    unclear = doubtful.get(",") or (doubtful.get(".") if sheet.separator == ";" else None)
    if unclear:
        raise PolysimError(
            f"line {unclear[0]}: {unclear[1]} could have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or with more decimals"
        )
    return "."
