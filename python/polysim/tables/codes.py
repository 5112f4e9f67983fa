"""Telling numbers that name things, such as the batches 1.1 and 1.10, from quantities."""

import re
from collections import defaultdict
from collections.abc import Iterable

from polysim.tables.rows import column_key

_NAMING_WORDS = re.compile(
    r"(batch|code|column|entry|exp|experiment|id|identifier|idx|index|label|level|lot|name|no|nr"
    r"|num|number|pid|plate|polymer|row|run|sample|serial|sn|unnamed|version|vial|well|[\d\W_])*"
)
_WHOLE = re.compile(r"([+-]?(?:0|[1-9]\d*))(?:[.,]0{1,2})?")
_NUMBERED = re.compile(r"(\d+)[.,](\d+)")


def is_naming(header: str) -> bool:
    """Whether a header such as "Sample no." or "Unnamed: 0" says that its column holds names."""
    key = column_key(header)
    return len(key) < 30 and not re.search("[%°]", key) and bool(_NAMING_WORDS.fullmatch(key))


def are_codes(header: str, texts: Iterable[str]) -> bool:
    """Whether, among these `texts` under that `header`, a zero at the end makes another thing."""
    minors: dict[str, set[str]] = defaultdict(set)
    distinct = set(texts) - {""}
    for text in distinct:
        if match := _NUMBERED.fullmatch(text):
            minors[match[1]].add(match[2])
    twins = [own for own in minors.values() if any(f"{m}0" in own for m in own if int(m[:99]))]
    is_counted = any(own >= set(map(str, range(1, 11))) for own in twins)
    return bool(twins) and (is_naming(header) or is_counted or len(distinct) == 2)


def with_one_spelling(texts: list[str]) -> list[str]:
    """The `texts`, in which a whole number such as 5, 5.0 or 5,0 is always as it first came."""
    first: dict[str, str] = {}
    return [first.setdefault(m[1], t) if (m := _WHOLE.fullmatch(t)) else t for t in texts]
