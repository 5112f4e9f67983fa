"""Telling numbers that name things, such as the batches 1.1 and 1.10, from quantities."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from polysim.tables.rows import column_key

_NAMING_WORDS = re.compile(
    r"(batch|code|column|entry|exp|experiment|id|identifier|idx|index|label|level|lot|name|no|nr"
    r"|num|number|pid|plate|polymer|row|run|sample|serial|sn|unnamed|version|vial|well|[\d\W_])*"
)
_WHOLE = re.compile(r"([+-]?(?:0|[1-9]\d*))(?:[.,]0{1,2})?")
_NUMBERED = re.compile(r"(\d+)[.,](\d+)")
_QUANTITY = re.compile(
    r"[%°]|[(\[/] ?[^\W\d]|\b(temp|time|conc|mass|weight|length|press|ratio|frac|percent|dos|amount"
    r"|vol|rate|speed|size|load|content|thick|wave|freq|cycle|day|hour|min|sec|age|strain|humid)"
    r"|\b(x\d*|t|p|c|k|h|s|dp|dpn|m[nwp]|ph|wt|mol|mg|ml|mm|nm|rpm|kda)\b"
)
_FEWEST_COUNTED = 8
FEW_LEVELS = 20


def is_naming(header: str) -> bool:
    """Judges a column by its header alone.

    Args:
        header: such as "Sample no." or "Unnamed: 0".

    Returns:
        Whether it says that its column holds names.
    """
    key = column_key(header)
    return len(key) < 30 and not re.search("[%°]", key) and bool(_NAMING_WORDS.fullmatch(key))


def are_codes(header: str, texts: Iterable[str]) -> bool:
    """Tells codes, such as the batches 1.1 and 1.10, from numbers.

    Args:
        header: of the column.
        texts: its cells, as they were written.

    Returns:
        Whether, among these, a zero at the end makes another thing.
    """
    minors: dict[str, set[str]] = defaultdict(set)
    distinct = set(texts) - {""}
    for text in distinct:
        if match := _NUMBERED.fullmatch(text):
            minors[match[1]].add(match[2])
    twins = [own for own in minors.values() if any(f"{m}0" in own for m in own if int(m[:99]))]
    is_counted = any(own >= set(map(str, range(1, 11))) for own in twins)
    return bool(twins) and (is_naming(header) or is_counted or len(distinct) == 2)


def with_one_spelling(texts: list[str]) -> list[str]:
    """Makes one label of a whole number that is written as 5, 5.0 or 5,0.

    Args:
        texts: a column's cells.

    Returns:
        The same texts, with each whole number as it first came.
    """
    first: dict[str, str] = {}
    return [first.setdefault(m[1], t) if (m := _WHOLE.fullmatch(t)) else t for t in texts]


def is_identifier(header: str, values: NDArray[np.float64]) -> bool:
    """Tells whether a column of numbers names its rows.

    Args:
        header: of the column, such as "Sample no.".
        values: its numbers, with NaN for a gap.

    Returns:
        Whether the header and the values agree that they are names.
    """
    known = values[~np.isnan(values)]
    distinct = len(np.unique(known))
    is_like_names = distinct == len(known) or (distinct > FEW_LEVELS and not (known % 1).any())
    # An array's columns are called 0, 1 and so on, whatever they hold.
    return is_naming(header) and not header.isdecimal() and is_like_names


def numbers_rows(header: str, values: NDArray[np.float64]) -> bool:
    """Tells whether a column counts the rows.

    Args:
        header: of the column. A series of temperatures looks like a count, so a header that names a
            quantity says no.
        values: its numbers, with NaN for a gap.

    Returns:
        Whether they are a count, from any start and with any step or gaps.
    """
    known = values[~np.isnan(values)]
    ordered = np.unique(known)
    if len(ordered) < max(len(known), _FEWEST_COUNTED) or (known % 1).any():
        return False
    if _QUANTITY.search(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", header).casefold()):
        return False
    places = np.ptp(known) / np.gcd.reduce(np.diff(ordered).clip(max=2**53).astype(np.int64)) + 1
    # Measurements that lay so close together would almost surely repeat.
    is_dense = len(known) == places or len(known) ** 2 > 14 * places
    return bool(is_dense or (known == ordered).all() or (known == ordered[::-1]).all())
