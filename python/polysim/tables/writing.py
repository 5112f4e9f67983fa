"""Writing a table so that no spreadsheet takes its text for a formula."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polysim.errors import PolysimError, unknown
from polysim.files import PathLike, replacing
from polysim.tables.numerals import is_number

if TYPE_CHECKING:
    import pandas as pd

FORMULA_START = r"^([=+\-@\t\r])"
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t", ".xlsx": ""}


def check_table_name(path: PathLike) -> None:
    if (suffix := Path(path).suffix.lower()) not in _SEPARATORS:
        raise PolysimError(f"{path}: {unknown('file ending', suffix, _SEPARATORS)}")


def write_table(table: "pd.DataFrame", path: PathLike) -> None:
    """As CSV, tab-separated text or xlsx, by the name's ending."""
    check_table_name(path)
    with replacing(path) as draft:
        if separator := _SEPARATORS[Path(path).suffix.lower()]:
            safe = table.astype(object).map(_defused).rename(columns=_defused)
            # Without the mark, Excel reads accents in another code page. ASCII needs none.
            text = safe.to_csv(index=False, sep=separator, lineterminator="\n")
            draft.write_text(text, "utf-8" if text.isascii() else "utf-8-sig")
        else:
            _write_workbook(table, draft)


def _defused(value: Any) -> Any:
    is_text = isinstance(value, str) and not is_number(value)
    return re.sub(FORMULA_START, r"'\1", value) if is_text else value


def _write_workbook(table: "pd.DataFrame", path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        made.data_type = "s"
        return made if value else None

    filled = table.astype(object).where(table.notna(), None)
    for row in [list(filled.columns), *filled.to_numpy().tolist()]:
        sheet.append(list(map(cell, row)))
    book.save(path)
