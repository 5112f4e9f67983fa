"""Columns that would give a target away, and so are inputs only if they are named."""

import re
from collections.abc import Sequence

import numpy as np

from polysim.arrays import Floats
from polysim.tables.records import Records
from polysim.tables.rows import column_key
from polysim.tables.units import is_about_mass

_DERIVING = re.compile(
    r"log\d*|ln|lg|exp|sqrt|inv|abs|norm\w*|rel\w*|scaled|z|zscore|std|sd|stdev|se|sem|err\w*|var|cv|ci"
    r"|unc\w*|mean|avg|average|median|min|max|low|high|pred\w*|fit\w*|calc\w*|resid\w*|flag|rank\w*"
    r"|class|bin|raw|rep\w*|pct|percent|[kcf]|degc|kelvin|celsius|\d+"
)
_FEWEST_ROWS = 8
_LONGEST_SERIES = 20
"""Fewer measurements than this may well rise with their cause, without a single exception."""
_MOST_COLUMNS = 60
_EXACT = 2e-3
"""Of the target's deviation: rounding leaves less, and no measurement does."""


def derived(
    records: Records, names: Sequence[str], target: str, y: Floats, is_alone: bool
) -> list[str]:
    """Finds the columns whose header or values show that they come from the target.

    Args:
        records: the table.
        names: the columns that would be inputs.
        target: its name, which need not be a column's.
        y: its values, with NaN for a gap.
        is_alone: whether the table has only one column beside the target that varies.

    Returns:
        Some of the `names`.
    """
    found = [name for name in names if _is_named_after(name, target)]
    numeric = {n: records.quantities(n) for n in names if n not in found and records.is_numeric(n)}
    if target not in records:
        return found + [n for n, x in numeric.items() if np.allclose(x, y, 1e-9, 0, equal_nan=True)]

    # People write what they compute to the right of what they measured.
    later = set(records.headers[records.headers.index(records.header(target)) :])
    # A lone input before the target is its cause, however exact the law.
    may_follow = [n for n in numeric if n in later or not is_alone]
    found += [
        n for n in may_follow if _is_monotone(numeric[n], y) or _last_term({n: numeric[n]}, y)
    ]
    found += [n for n in names if n in later and n not in found and _are_bins(records.labels(n), y)]
    while (name := _last_term({n: x for n, x in numeric.items() if n not in found}, y)) in later:
        found.append(str(name))
    return found


def _is_named_after(name: str, target: str) -> bool:
    """Such as tg_std and tg_C for tg_K, logeta for eta, or the dispersity for Mw."""

    def words(header: str) -> list[str]:
        parted = re.sub(r"^(log(?:10)?)(?=[^\W\d_])", r"\1 ", column_key(header))
        return re.findall(r"[^\W_]+", parted)

    def stem(header: str) -> list[str]:
        return [word for word in words(header) if not _DERIVING.fullmatch(word)]

    is_same = bool(stem(target)) and stem(name) == stem(target)
    # y_1 and y_2, or x1 and x2, may be any two things.
    is_numbered = {*words(name)} ^ {*words(target)} <= {
        w for w in words(f"{name} {target}") if w.isdecimal()
    }
    return (is_same and not is_numbered) or (is_about_mass(name) and is_about_mass(target))


def _is_monotone(x: Floats, y: Floats) -> bool:
    """Whether x never falls, or never rises, as y grows."""
    x, y = np.array([x, y])[:, ~np.isnan(x + y)]
    if min(len(np.unique(x)), len(np.unique(y))) < _LONGEST_SERIES:
        return False
    return any((np.diff(way[np.lexsort((way, y))]) >= 0).all() for way in (x, -x))


def _are_bins(labels: list[str], y: Floats) -> bool:
    """Whether the labels cut y into ranges that touch, as "pass" and "fail" do."""
    known = ~np.isnan(y)
    order = np.argsort(y[known], kind="stable")
    labels, y = [*np.array(labels)[known][order]], y[known][order]
    cuts = np.flatnonzero(np.not_equal(labels[1:], labels[:-1]))
    is_cut = 1 < len(set(labels)) == len(cuts) + 1 <= len(y) / _FEWEST_ROWS
    return is_cut and bool(np.diff(y)[cuts].max() < np.ptp(y) / 5)


def _last_term(columns: dict[str, Floats], y: Floats) -> str | None:
    """If y is exactly a sum or a product of some columns, the last of them."""
    if not 0 < len(columns) <= _MOST_COLUMNS:
        return None
    table = np.column_stack([y, *columns.values()])
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < len(columns) + _FEWEST_ROWS:
        return None
    for values in (table, np.log(np.where((table > 0).all(axis=0), table, 1))):
        scaled = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
        weights = np.linalg.lstsq(scaled[:, 1:], scaled[:, 0], rcond=1e-6)[0]
        if np.ptp(values[:, 0]) > 0 and (scaled[:, 1:] @ weights - scaled[:, 0]).std() < _EXACT:
            return [*columns][int(np.flatnonzero(abs(weights) > 5 * _EXACT)[-1])]
    return None
