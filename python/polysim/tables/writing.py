"""The one writer of tables. No spreadsheet takes their text for a formula."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from polysim.errors import PolysimError, unknown
from polysim.files import PathLike, replacing

if TYPE_CHECKING:
    import pandas as pd

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
ENDINGS = (*SEPARATORS, ".xlsx", ".parquet")

_FORMULA_START = r"^([=+\-@\t\r])"
_HARMLESS = r"^[+-]([\d.,]*\d([eE][+-]?\d+)? ?%?)?$"
_MAX_WORKBOOK_ROWS = 1_048_575
_GROUP_BYTES = 16e6


def check_table_name(path: PathLike) -> None:
    """Checks that a table can be written under a name.

    Args:
        path: of the file to write.

    Raises:
        PolysimError: if its ending is not among `ENDINGS`.
    """
    if (suffix := Path(path).suffix.lower()) not in ENDINGS:
        raise PolysimError(f"{path}: {unknown('file ending', suffix, ENDINGS)}")


def write_table(table: "pd.DataFrame | Iterator[pa.Table]", path: PathLike) -> None:
    """Writes a whole file, or nothing.

    Args:
        table: a DataFrame, or at least one part of a table that is too large for memory.
        path: its ending chooses commas, tabs, xlsx or Parquet.
    """
    check_table_name(path)
    ending = Path(path).suffix.lower()
    parts = table if isinstance(table, Iterator) else [_arrow(table, ending in SEPARATORS)]
    with replacing(path) as draft, draft.open("wb") as file:
        if separator := SEPARATORS.get(ending):
            _write_text(parts, file, separator)
        else:
            (_write_workbook if ending == ".xlsx" else _write_parquet)(parts, file)


def _arrow(frame: "pd.DataFrame", as_text: bool) -> pa.Table:
    def array(column: "pd.Series[Any]") -> pa.Array:
        if column.dtype.kind in "iufb" and not as_text:
            return pa.array(column, from_pandas=True)
        return pa.array(column.astype("string"), pa.string(), from_pandas=True)

    columns = [array(column) for _, column in frame.items()]
    return pa.Table.from_arrays(columns, list(map(str, frame.columns)))


def _write_text(parts: Iterable[pa.Table], file: BinaryIO, separator: str) -> None:
    from pyarrow import csv

    def as_text(table: pa.Table) -> bytes:
        columns = [_defused(c) if pa.types.is_string(c.type) else c for c in table.columns]
        texts = (column for column in columns if pa.types.is_string(column.type))
        marks = f'["\r\n{separator}]'
        # Arrow quotes all text or none.
        needs = any(pc.any(pc.match_substring_regex(text, marks)).as_py() for text in texts)
        options = csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style="needed" if needs else "none"
        )
        sink = pa.BufferOutputStream()
        csv.write_csv(pa.Table.from_arrays(columns, table.column_names), sink, options)
        return bytes(sink.getvalue())

    for number, part in enumerate(parts):
        text = as_text(part)
        if number == 0:
            names = part.column_names
            text = as_text(pa.Table.from_arrays([[name] for name in names], names)) + text
            # Without the mark, Excel reads accents in another code page. ASCII needs none.
            file.write(b"" if text.isascii() else "\ufeff".encode())
        file.write(text)


def _defused(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet runs a cell that starts like a formula, quoted or not."""
    marked = pc.replace_substring_regex(text, _FORMULA_START, r"'\1")
    if marked.equals(text):
        return text
    return pc.if_else(pc.match_substring_regex(text, _HARMLESS), text, marked)


def _write_parquet(parts: Iterable[pa.Table], file: BinaryIO) -> None:
    from pyarrow import parquet

    parts = iter(parts)
    first = next(parts)
    texts = [field.name for field in first.schema if pa.types.is_string(field.type)]
    with parquet.ParquetWriter(
        file, first.schema, compression="zstd", use_dictionary=texts
    ) as writer:
        group: list[pa.Table] = []
        size = 0
        for table in itertools.chain([first], parts):
            if size > _GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
            group.append(table)
            size += table.get_total_buffer_size()
        writer.write_table(pa.concat_tables(group))


def _write_workbook(parts: Iterable[pa.Table], file: BinaryIO) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    held, rows = [], 0
    for part in parts:
        held.append(part)
        if (rows := rows + len(part)) > _MAX_WORKBOOK_ROWS:
            raise PolysimError(f"a workbook holds {_MAX_WORKBOOK_ROWS:,} rows; write .csv")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        made.data_type = "s"
        return made if value else None

    sheet.append(list(map(cell, held[0].column_names)))
    for part in held:
        for row in zip(*(column.to_pylist() for column in part.columns), strict=True):
            sheet.append(list(map(cell, row)))
    book.save(file)
