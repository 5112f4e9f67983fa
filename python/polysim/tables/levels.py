"""The levels of a categorical column, and those that differ only in case or spaces."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, get_args

import pandas as pd

from polysim.errors import PolysimError, option, unknown
from polysim.tables.codes import are_codes, is_naming
from polysim.tables.records import Records

Spelling = Literal["refuse", "merge", "keep"]


def read_levels(
    records: Records, name: str, spelling: Spelling, known: Iterable[str] = ()
) -> list[str]:
    """Reads a categorical column.

    "THF" and "thf" are most likely one level, but "Co" and "CO" are two, so by default the user is
    asked.

    Args:
        records: the table.
        name: of the column.
        spelling: what to do with labels that differ only in case, spaces or a full stop. "refuse"
            notes a fault, "merge" takes the first spelling, and "keep" leaves them apart.
        known: the levels that a model has learned. Their spelling comes first.

    Returns:
        Each row's level.

    Raises:
        PolysimError: if `spelling` is none of these.
    """
    if spelling not in get_args(Spelling):
        raise PolysimError(unknown("spelling", spelling, get_args(Spelling)))
    labels = _as_known(records, name, known := list(known))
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
                f"spaces or a full stop; mend it, or fit with {option('spelling', 'merge')} or "
                f"{option('spelling', 'keep')}",
            )
    return labels


def _as_known(records: Records, name: str, known: list[str]) -> list[str]:
    """The labels. One that is a known level's number in another spelling becomes that level."""
    labels = records.labels(name)
    if not known or set(labels) <= set(known) or records.share_of_numbers(name) < 1:
        return labels
    levels = Records(pd.DataFrame({name: known}))
    values = levels.quantities(name)
    by_value = dict(zip(values.round(12).tolist(), known, strict=True))
    is_coded = are_codes(name, [*known, *labels]) and (is_naming(name) or len(known) > 1)
    if is_coded or any(re.fullmatch(r"0\d+", text) for text in (*known, *labels)):
        return labels
    pairs = zip(labels, records.quantities(name).round(12).tolist(), strict=True)
    return [label if label in known else by_value.get(value, label) for label, value in pairs]


@functools.lru_cache(maxsize=65_536)
def _likeness(label: str) -> str:
    if re.search(r"[*(=]|1.*1", label) and _is_smiles(label):
        return label  # c1ccccc1 is benzene, and C1CCCCC1 is not
    plain = "".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return plain.rstrip(".") or plain


def _is_smiles(label: str) -> bool:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        return " " not in label and label.isascii() and Chem.MolFromSmiles(label) is not None
