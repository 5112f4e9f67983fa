"""Finding the header of a table of records, below any title and in any sheet."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from polysim.errors import PolysimError, option, unknown
from polysim.tables.rows import Row, Sheet, column_key
from polysim.tables.sheets import TITLE_LINES, read_sheets

_DEFUSED = re.compile(r"^'(?=[=+\-@])")


def read_headed(path: Path, expected: Collection[str], name: str | None = None) -> Sheet:
    """Finds a table's header: the row with most of the expected names.

    Args:
        path: of the file. Errors leave its name to the caller.
        expected: names of columns.
        name: of the sheet, in a workbook that has several such tables.

    Returns:
        A sheet whose first row is the header.

    Raises:
        PolysimError: if the file is empty, or the sheet is unknown or in doubt.
    """
    keys = set(map(column_key, expected))

    def merit(row: Row) -> tuple[int, int]:
        # A merged title has one name in many cells.
        names = {column_key(cell) for cell in row.cells if cell != ""}
        return len(keys & names), len(names)

    sheets = read_sheets(path, keys)
    if name is not None:
        if not (names := [sheet.name for sheet in sheets if sheet.name]):
            raise PolysimError(f'is no workbook, so it has no sheet "{name}"')
        sheets = [sheet for sheet in sheets if column_key(sheet.name) == column_key(name)]
        if not sheets:
            raise PolysimError(unknown("sheet", name, names))
    headers = [(max(sheet.rows[:TITLE_LINES], key=merit), sheet) for sheet in sheets if sheet.rows]
    if not headers:
        raise PolysimError("is empty")
    header, sheet = max(headers, key=lambda pair: merit(pair[0]))
    if sheet.separator:
        return Sheet(_records(sheet.lines, header.line, sheet.separator), sheet.separator)

    rivals = [other.name for row, other in headers if merit(row)[0] == merit(header)[0] > 0]
    if len(rivals) > 1:
        raise PolysimError(
            f"has such tables on several sheets ({', '.join(rivals)}); "
            f"choose one with {option('sheet')}"
        )
    sheet.check_computed()
    return sheet._replace(rows=[row for row in sheet.rows if row.line >= header.line])


def _records(lines: Sequence[str], first: int, separator: str) -> list[Row]:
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
