"""The levels of a categorical column, and those that differ only in case or spaces."""

import unicodedata
from collections.abc import Iterable
from typing import Literal, get_args

from polysim.errors import PolysimError, unknown
from polysim.tables.records import Records

Spelling = Literal["refuse", "merge", "keep"]


def read_levels(
    records: Records, name: str, spelling: Spelling, known: Iterable[str] = ()
) -> list[str]:
    """Each row's level. "THF" and "thf" are most likely one, but "Co" and "CO" are two, so by
    default the user is asked.
    """
    if spelling not in get_args(Spelling):
        raise PolysimError(unknown("spelling", spelling, get_args(Spelling)))
    labels = records.labels(name)
    if spelling == "keep":
        return labels
    first = {_likeness(level): level for level in known}
    reported = set()
    for row, label in enumerate(labels):
        labels[row] = first.setdefault(_likeness(label), label)
        if labels[row] != label and spelling == "refuse" and (known or label not in reported):
            reported.add(label)
            records.fault(
                row,
                f'{records.header(name)}: "{label}" differs from "{labels[row]}" only in case, '
                "spaces or a full stop; mend it, or fit with --spelling merge or --spelling keep",
            )
    return labels


def _likeness(label: str) -> str:
    plain = "".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return plain.rstrip(".") or plain
