"""What every kind of file is read into: sheets of rows of cells."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim.errors import PolysimError
from polysim.tables.numerals import Cell, decimal_mark, to_number

MAX_BYTES = 200_000_000
MAX_CELLS = 10**8


class Row(NamedTuple):
    """A row's cells, with the number of its line in the file, counted from 1."""

    line: int
    cells: list[Cell]
    """Text, except for the numbers in a workbook."""

    def cell(self, column: int) -> Cell:
        """Looks up a cell.

        Args:
            column: its position, from 0.

        Returns:
            The cell, which is empty beyond the end of the row.
        """
        return self.cells[column] if column < len(self.cells) else ""


class Sheet(NamedTuple):
    """The rows of a text file, of a Parquet file or of one sheet of a workbook."""

    rows: list[Row]
    """Without the empty ones."""
    separator: str = ""
    name: str = ""
    lines: Sequence[str] = ()
    """Of a text file, all of it."""
    uncomputed: Sequence[str] = ()
    """The cells that hold a formula but not its value."""

    def check_computed(self) -> None:
        """Refuses a formula without its value, which would otherwise pass for a gap.

        Raises:
            PolysimError: if there is such a cell. The message names the first.
        """
        if self.uncomputed:
            raise PolysimError(
                f"the formula in cell {self.uncomputed[0]} of {self.name} has no stored value; "
                "open the workbook in a spreadsheet program and save it"
            )


def column_key(name: object) -> str:
    """Lets headers match whatever their case and their spaces.

    Args:
        name: a header.

    Returns:
        It in lower case, with one underscore for each run of spaces and underscores.
    """
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", str(name)).strip()).casefold()


def numbers(sheet: Sheet, rows: list[Row], columns: Iterable[int]) -> NDArray[np.float64]:
    """Reads columns of numbers. The decimal mark is worked out from all the cells together.

    Args:
        sheet: the one that the rows come from.
        rows: those to read.
        columns: their positions, from 0.

    Returns:
        One array for each column.

    Raises:
        PolysimError: if a cell is no number, the decimal mark is in doubt, or a formula in the
            sheet has no stored value.
    """
    sheet.check_computed()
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
