"""Finding the header of a table of records, below any title and in any sheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from polysim.errors import PolysimError
from polysim.tables.sheets import Row, Sheet, cut_lines, is_workbook, read_text, read_workbook

_TITLE_LINES = 100
_DEFUSED = re.compile(r"^'(?=[=+\-@])")


def column_key(name: object) -> str:
    """Headers match whatever their case and their spaces."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", str(name)).strip()).casefold()


def read_headed(path: Path, expected: Collection[str]) -> Sheet:
    """A sheet whose first row is the header: the row with most of the expected names."""
    keys = set(map(column_key, expected))

    def merit(row: Row) -> tuple[int, int]:
        names = [column_key(cell) for cell in row.cells if cell != ""]
        return len(keys.intersection(names)), len(names)

    if is_workbook(path):
        sheets = read_workbook(path)
    else:
        lines = read_text(path).split("\n")
        sheets = [Sheet(cut_lines(lines[:_TITLE_LINES], mark), mark) for mark in ",;\t|"]
    headers = [(max(sheet.rows[:_TITLE_LINES], key=merit), sheet) for sheet in sheets if sheet.rows]
    if not headers:
        raise PolysimError("is empty")
    header, sheet = max(headers, key=lambda pair: merit(pair[0]))
    if not is_workbook(path):
        return Sheet(_records(lines, header.line, sheet.separator), sheet.separator)

    rivals = [other.name for row, other in headers if merit(row)[0] == merit(header)[0] > 0]
    if len(rivals) > 1:
        raise PolysimError(
            f"has such tables on several sheets ({', '.join(rivals)}); save the one meant by itself"
        )
    return sheet._replace(rows=[row for row in sheet.rows if row.line >= header.line])


def _records(lines: list[str], first: int, separator: str) -> list[Row]:
    """From the header on, a quoted cell may hold line breaks."""
    text = io.StringIO("\n".join(lines[first - 1 :]))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], first
    try:
        for cells in reader:
            if any(stripped := [_DEFUSED.sub("", cell.strip()) for cell in cells]):
                rows.append(Row(line, [*stripped]))
            line = first + reader.line_num
    except csv.Error as error:
        raise PolysimError(f"line {line}: a quotation mark is out of place ({error})") from None
    return rows
