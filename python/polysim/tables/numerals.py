"""Numbers as they are written in tables: with either decimal mark, and with grouped digits."""

import re
import unicodedata
from collections.abc import Iterable

from polysim.errors import PolysimError

Cell = str | float
Cells = Iterable[tuple[int, Cell]]
"""Each with its line."""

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


def is_number(cell: Cell) -> bool:
    return isinstance(cell, float) or bool(_NUMBER.fullmatch(_plain(cell)))


def to_number(cell: Cell, mark: str) -> float:
    if isinstance(cell, str):
        if not (_NUMBER.fullmatch(text := _plain(cell)) and _FORMS[mark].fullmatch(text)):
            raise PolysimError(f"{cell!r:.40} is not a number" if cell else "a value is missing")
        cell = float(text.replace(_OTHER[mark], "").replace(mark, "."))
    if not abs(cell) <= MAX_NUMBER:
        raise PolysimError(f"a value is infinite, or over the limit of {MAX_NUMBER:g}")
    return cell


def decimal_mark(cells: Cells, separator: str, around: Cells = ()) -> str:
    """`around` is the rest of the table, which decides only if these cells leave it open."""
    proven, doubtful = _evidence(cells)
    if len(proven) == 2:
        (line, text), (_, other) = sorted(proven.values(), reverse=True)
        raise PolysimError(f"line {line}: {text} has another decimal mark than {other} above it")
    if doubtful and not proven:
        proven = _evidence(around)[0]
    if len(proven) == 1:
        return next(iter(proven))
    unclear = doubtful.get(",") or (doubtful.get(".") if separator == ";" or proven else None)
    if unclear:
        raise PolysimError(
            f"line {unclear[0]}: {unclear[1]} could have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or with more decimals"
        )
    return "."


def _evidence(cells: Cells) -> tuple[dict[str, tuple[int, str]], dict[str, tuple[int, str]]]:
    """For each mark, the first cell in which it must be decimal, and the first in which it may."""
    proven: dict[str, tuple[int, str]] = {}
    doubtful: dict[str, tuple[int, str]] = {}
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
