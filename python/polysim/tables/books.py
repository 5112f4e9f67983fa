"""Tables that are not text: xlsx, xls and Parquet."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

from polysim.errors import PolysimError
from polysim.tables.numerals import Cell, Percentage, as_cell
from polysim.tables.rows import MAX_BYTES, MAX_CELLS, Row, Sheet

Merge = tuple[int, int, int, int]
"""The first column and row and the last, counted from 1."""


def read_book(path: Path) -> list[Sheet] | None:
    """Reads a table that is not text.

    Args:
        path: of the file. Errors leave its name to the caller.

    Returns:
        The file's sheets, or None if it is text.

    Raises:
        PolysimError: if it is damaged or too large.
        MemoryError: if it does not fit in memory.
    """
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        # Instruments give the ending .xls to plain text, too.
        start, ending = file.read(4), path.suffix.lower()
        read: Callable[[BinaryIO], Iterator[Sheet]]
        if start == b"\xd0\xcf\x11\xe0":
            kind, read = "xls workbook", _read_xls
        elif start == b"PK\3\4" or ending in (".xlsx", ".xlsm"):
            kind, read = "xlsx workbook", _read_xlsx
        elif ending in (".parquet", ".pq"):
            kind, read = "Parquet file", _read_parquet
        else:
            return None
        _check_size(path.stat().st_size)
        file.seek(0)
        try:
            return list(read(file))
        except (PolysimError, MemoryError):
            raise
        except Exception as error:  # the libraries pass on whatever zipfile, zlib and XML raise
            raise PolysimError(f"is not a readable {kind}: {error}") from None


def _check_size(size: int, cells: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS:
        raise PolysimError(
            f"unpacks to more than the limit of {MAX_BYTES / 1e6:g} MB or {MAX_CELLS:,} cells"
        )


def _formatted(value: Any, number_format: str | None) -> Cell:
    cell = as_cell(value)
    # A sign in quotes, or after a backslash, is only shown.
    is_share = isinstance(cell, float) and "%" in (number_format or "")
    is_share = is_share and not any(shown in str(number_format) for shown in ('%"', "\\%"))
    return Percentage(cell) if is_share else cell


def _filled(grid: Iterable[list[Cell]], merges: Iterable[Merge] = ()) -> list[Row]:
    """The rows that are not empty. Each cell of a merged range has the range's value."""
    rows = [Row(line, cells) for line, cells in enumerate(grid, 1) if any(c != "" for c in cells)]
    by_line, width = dict(rows), max((len(row.cells) for row in rows), default=0)
    spread = 0
    for left, top, right, bottom in merges:
        value, right = Row(top, by_line.get(top, [])).cell(left - 1), min(right, width)
        for line in range(top, min(bottom, rows[-1].line) + 1) if value != "" else ():
            _check_size(0, spread := spread + right)
            if cells := by_line.get(line):
                cells += [""] * (right - len(cells))
                cells[left - 1 : right] = [value] * (right - left + 1)
    return rows


def _read_xlsx(file: BinaryIO) -> Iterator[Sheet]:
    import openpyxl

    archive = zipfile.ZipFile(file)
    _check_size(sum(part.file_size for part in archive.infolist()))
    # Programs that compute nothing leave this request, and may store 0 for each formula.
    is_stale = any(
        b'fullCalcOnLoad="1"' in archive.read(name)
        for name in archive.namelist()
        if name.endswith("workbook.xml")
    )
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
        sheet.reset_dimensions()  # some programs state a wrong size
        merges, uncomputed = _merges_and_formulas(archive.read(sheet._worksheet_path), is_stale)
        grid = ([_formatted(c.value, c.number_format) for c in row] for row in sheet.iter_rows())
        yield Sheet(_filled(grid, merges), name=sheet.title, uncomputed=uncomputed)


def _merges_and_formulas(xml: bytes, is_stale: bool) -> tuple[list[Merge], list[str]]:
    """openpyxl's reader of values shows neither."""
    from openpyxl.utils import range_boundaries

    merges, uncomputed = [], []
    if any(tag in xml for tag in (b"mergeCell", b"f>")):
        for _, element in ElementTree.iterparse(io.BytesIO(xml)):
            if element.tag.endswith("}mergeCell"):
                merges.append(range_boundaries(element.get("ref")))
            elif element.tag.endswith("}c") and element.find("{*}f") is not None:
                value = element.findtext("{*}v")
                if (not value and element.get("t") != "str") or (is_stale and value == "0"):
                    uncomputed.append(element.get("r", "?"))
            elif element.tag.endswith("}row"):
                element.clear()
    return merges, uncomputed


def _read_xls(file: BinaryIO) -> Iterator[Sheet]:
    import xlrd

    options: dict[str, Any] = {"formatting_info": True, "ragged_rows": True}
    book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO(), **options)

    def value_of(cell: Any) -> Cell:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return as_cell(xlrd.xldate_as_datetime(cell.value, book.datemode))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            form = book.format_map[book.xf_list[cell.xf_index].format_key]
            return _formatted(cell.value, form.format_str)
        return as_cell(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)

    for sheet in book.sheets():
        merges = [(left + 1, top + 1, right, end) for top, end, left, right in sheet.merged_cells]
        grid = (list(map(value_of, row)) for row in sheet.get_rows())
        yield Sheet(_filled(grid, merges), name=sheet.name)


def _read_parquet(file: BinaryIO) -> Iterator[Sheet]:
    from pyarrow import parquet

    stored = parquet.ParquetFile(file)
    about = stored.metadata
    sizes = (about.row_group(number).total_byte_size for number in range(about.num_row_groups))
    _check_size(sum(sizes), about.num_rows * about.num_columns)
    table = stored.read()
    columns = [list(map(as_cell, column.to_pylist())) for column in table.columns]
    yield Sheet(_filled([table.column_names, *map(list, zip(*columns, strict=True))]))
