"""A wanted range of numbers, as people write it."""

import math
import re

from polysim.errors import PolysimError

Wanted = float | str | tuple[float | None, float | None]
"""A value, a class, text such as "320..340" or ">350", or a pair of limits with None for none."""

_NUMBER = r"\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)\s*"


def limits(name: str, wanted: Wanted) -> tuple[float, float]:
    """Reads a range of numbers.

    Args:
        name: of what it limits, for a message.
        wanted: as "330", "320..340", "330+-10", ">350" or "<300", or as numbers.

    Returns:
        Its ends, which are equal for a plain value and infinite where it is open.

    Raises:
        PolysimError: if it is none of these, or is empty.
    """
    ends: tuple[float | str | None, ...] = ()
    if isinstance(wanted, tuple | list):
        ends = tuple(wanted)
    elif match := re.fullmatch(rf"{_NUMBER}(?:(?:\+/?-|±){_NUMBER})?", str(wanted)):
        centre, margin = float(match[1]), float(match[2] or 0)
        ends = centre - margin, centre + margin
    elif match := re.fullmatch(rf"\s*([<>≥≤])=?{_NUMBER}", str(wanted)):
        ends = (match[2], None) if match[1] in ">≥" else (None, match[2])
    elif match := re.fullmatch(rf"(?:{_NUMBER})?(?:\.\.|:)(?:{_NUMBER})?", str(wanted)):
        ends = match.groups()
    if len(ends) != 2 or ends == (None, None):
        raise PolysimError(f"{name}: {wanted!r} is no value or range such as 330, 320..340 or >350")
    low, high = (
        -math.inf if ends[0] is None else float(ends[0]),
        math.inf if ends[1] is None else float(ends[1]),
    )
    if not low <= high or low == math.inf or high == -math.inf:
        raise PolysimError(f"{name}: the range from {low:g} to {high:g} is empty")
    return low, high
