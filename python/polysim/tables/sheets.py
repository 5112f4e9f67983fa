"""The one way from a file to rows of cells."""

import csv
from collections.abc import Collection
from pathlib import Path

from polysim.errors import PolysimError
from polysim.files import read_text
from polysim.tables.books import read_book
from polysim.tables.numerals import is_number
from polysim.tables.rows import MAX_BYTES, Row, Sheet, column_key

TITLE_LINES = 100
# Commas come last, because cutting at decimal commas also gives numbers.
_SEPARATORS = "\t;| ,"
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 2000, 200_000


def read_sheets(path: Path, expected: Collection[str] | None = None) -> list[Sheet]:
    """Reads text with any usual separator, xlsx, xls or Parquet.

    Args:
        path: errors leave its name to the caller.
        expected: for a table of records, the keys of the names by which to know its header. Only
            the lines that may hold that are then cut into rows.

    Returns:
        The sheets of a workbook, and otherwise one.
    """
    if (sheets := read_book(path)) is not None:
        return sheets
    lines = read_text(path, MAX_BYTES).split("\n")
    separator = _separator_of(lines, expected)
    rows = _cut(lines if expected is None else lines[:TITLE_LINES], separator)
    return [Sheet(rows, separator, lines=lines)]


def _separator_of(lines: list[str], expected: Collection[str] | None) -> str:
    """The one that finds the most expected names, and then the most lines with several cells."""
    sample, size = [], 0
    for line in lines[: _SNIFFED_LINES if expected is None else TITLE_LINES]:
        if size < _SNIFFED_CHARACTERS:
            sample.append(line)
            size += len(line)

    # Records hold text, in which a space cuts nothing. Other tables are known by their numbers.
    counts = is_number if expected is None else bool
    separators = _SEPARATORS if expected is None else _SEPARATORS.replace(" ", "")
    names, hits = {}, {}
    for separator in separators:
        rows = _cut(sample, separator)
        found = (set(map(column_key, row.cells)).intersection(expected) for row in rows if expected)
        names[separator] = max(map(len, found), default=0)
        hits[separator] = sum(sum(map(counts, row.cells)) >= 2 for row in rows)
    best = [s for s in separators if names[s] == max(names.values())]
    most = max(hits[s] for s in best)
    return (
        next(s for s in best if hits[s] >= (0.8 if expected is None else 1) * most) if most else ","
    )


def _cut(lines: list[str], separator: str) -> list[Row]:
    # A line at a time, so that a stray quote in a title cannot swallow the rows below it.
    if separator == " ":
        lines = [line.strip() for line in lines]
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            if len(line) > csv.field_size_limit():
                cells = [line]  # no cell of a wide table is so long, with the right separator
            else:
                raise PolysimError(f"line {number}: {error}") from None
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(number, [*stripped]))
    return rows
