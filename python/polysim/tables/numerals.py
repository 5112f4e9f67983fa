"""Numbers as they are written in tables: with either decimal mark, and with grouped digits."""

import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal

from polysim.errors import PolysimError

Cell = str | float
Cells = Iterable[tuple[int, Cell]]
"""Each with its line."""

Evidence = dict[str, tuple[int, str]]
"""By decimal mark: the first cell that shows it, with its line."""

MAX_NUMBER = 1e100
"""Its square is still finite."""

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*(?<!,)|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_SPACED = re.compile(r"[+-]?\d{1,3}([ ']\d{3})+([.,]\d*)?")
_OTHER = {".": ",", ",": "."}
_FORMS = {
    mark: re.compile(rf"[+-]?(\d*|\d{{1,3}}([{grouping}]\d{{3}})+)([{mark}]\d*)?([eE].+)?")
    for mark, grouping in _OTHER.items()
}


class Percentage(float):
    """A workbook's cell that shows 25% and holds 0.25."""


def as_cell(value: object) -> Cell:
    """Turns a stored value into a cell.

    Args:
        value: from a workbook or a DataFrame.

    Returns:
        A float for a number, and otherwise stripped text, which is empty for None and NaN. An
        integer beyond 10^15 is a code, and becomes text.
    """
    if isinstance(value, float):
        return "" if value != value else float(value)
    is_real = isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)
    if is_real and not (isinstance(value, int) and abs(value) > 10**15):  # that is a code
        return as_cell(float(value))  # type: ignore[arg-type]
    return "" if value is None else str(value).strip()


def is_number(cell: Cell) -> bool:
    """Tells whether a cell looks like a number.

    Args:
        cell: a float, or text.

    Returns:
        Whether it is a float or is written like one, with either decimal mark.
    """
    return isinstance(cell, float) or bool(_NUMBER.fullmatch(_plain(cell)))


def to_number(cell: Cell, mark: str) -> float:
    """Reads a cell as a number.

    Args:
        cell: a float, or text whose digits may be grouped.
        mark: the decimal mark, "." or ",".

    Returns:
        Its value.

    Raises:
        PolysimError: if the cell is empty, is no number, or is larger in size than `MAX_NUMBER`.
    """
    if isinstance(cell, str):
        if not (_NUMBER.fullmatch(text := _plain(cell)) and _FORMS[mark].fullmatch(text)):
            raise PolysimError(f"{cell!r:.40} is not a number" if cell else "a value is missing")
        cell = float(text.replace(_OTHER[mark], "").replace(mark, "."))
    if not abs(cell) <= MAX_NUMBER:
        raise PolysimError(f"a value is infinite, or over the limit of {MAX_NUMBER:g}")
    return cell


def decimal_mark(cells: Cells, separator: str, around: Callable[[], Evidence] = dict) -> str:
    """Works out which decimal mark some cells use.

    Args:
        cells: each with its line.
        separator: that of the file's columns. With ";", even 1.234 is in doubt.
        around: gives what the whole table proves, which decides if these cells leave it open.

    Returns:
        Either "." or ",".

    Raises:
        PolysimError: if the cells have both marks, or a mark may as well group thousands.
    """
    proven, doubtful = evidence(cells)
    if len(proven) == 2:
        (line, text), (_, other) = sorted(proven.values(), reverse=True)
        raise PolysimError(f"line {line}: {text} has another decimal mark than {other} above it")
    if doubtful and not proven:
        proven = around()
    if len(proven) == 1:
        return next(iter(proven))
    unclear = doubtful.get(",") or (doubtful.get(".") if separator == ";" or proven else None)
    if unclear:
        raise PolysimError(
            f"line {unclear[0]}: {unclear[1]} could have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or with more decimals"
        )
    return "."


def evidence(cells: Cells) -> tuple[Evidence, Evidence]:
    """Looks for cells that show their decimal mark.

    Args:
        cells: each with its line.

    Returns:
        For each mark, the first cell in which it must be decimal, and the first in which it may.
    """
    proven: Evidence = {}
    doubtful: Evidence = {}
    for line, cell in cells:
        text = _plain(cell) if isinstance(cell, str) else ""
        if (marks := re.findall("[.,]", text)) and _NUMBER.fullmatch(text):
            if _GROUPED.fullmatch(text) and len(marks) == 1:
                doubtful.setdefault(marks[0], (line, text))
            elif _GROUPED.fullmatch(text):
                proven.setdefault(_OTHER[marks[0]], (line, text))
            elif marks.count(marks[-1]) == 1:  # 31.12.2026 is a date
                proven.setdefault(marks[-1], (line, text))
    return proven, doubtful


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return re.sub(r"[ ']", "", text) if _SPACED.fullmatch(text) else text
