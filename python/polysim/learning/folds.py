"""Dealing rows into folds, and holding out each in turn."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from polysim.arrays import Booleans, Integers
from polysim.errors import PolysimError, located, whole_number
from polysim.progress import Report, part_of
from polysim.tables.records import Records

MAX_FOLDS = 1000


class Deal(NamedTuple):
    """Rows dealt into folds."""

    folds: Integers
    """Each row's, from 0."""
    grouping: str
    """What the folds keep together."""

    def in_turn(self, report: Report) -> Iterator[tuple[Booleans, Report]]:
        """Goes through the folds.

        Args:
            report: takes the share of all the folds that is done.

        Yields:
            Which rows are held out, and where to report that fold's progress.
        """
        count = int(self.folds.max()) + 1
        for fold in range(count):
            yield self.folds == fold, part_of(report, fold, count)


def deal_folds(
    records: Records,
    rows: Integers,
    folds: int | str,
    *,
    group: Sequence[str],
    usual_groups: Mapping[str, Integers],
    fewest: int,
    random: np.random.Generator,
) -> Deal:
    """Deals some rows of a table into folds for cross-validation.

    Args:
        records: the table.
        rows: the positions of those to deal.
        folds: how many to make, or the column that gives them.
        group: columns whose rows stay in one fold.
        usual_groups: without `group`, ways to group the `rows`, by name and from the coarsest.
            The first that has enough groups is used.
        fewest: rows that each fold must leave to learn from.
        random: the source of chance.

    Returns:
        The fold of each of the `rows`.

    Raises:
        PolysimError: if a column is missing or has gaps, or the rows are too few.
    """
    if isinstance(folds, str):
        if group:
            raise PolysimError("folds from a column are used as given, with no groups")
        keys, grouping = column_groups(records, [folds]), f"the column {records.header(folds)}"
        if folds in records and not 2 <= keys.max() + 1 <= MAX_FOLDS:
            records.fault(-1, f"{folds}: has {keys.max() + 1} folds; give 2 to {MAX_FOLDS:,}")
        records.refuse_faults()
        keys = keys[rows]
    else:
        ways = {", ".join(group): column_groups(records, group)[rows]} if group else usual_groups
        records.refuse_faults()
        grouping = next((way for way in ways if len(np.unique(ways[way])) >= folds), [*ways][-1])
        with located(records.name):
            keys = grouped_folds(ways[grouping], folds, random)
    if len(keys) - np.bincount(keys).max() < fewest:
        raise PolysimError(f"{records.name}: a fold leaves fewer than {fewest} rows to learn from")
    return Deal(np.unique(keys, return_inverse=True)[1], grouping)


def grouped_folds(groups: Integers, count: int, random: np.random.Generator) -> Integers:
    """Makes folds in which each group stays together.

    Args:
        groups: a number for each row.
        count: how many folds.
        random: the source of chance.

    Returns:
        Each row's fold.

    Raises:
        PolysimError: if there are fewer groups than folds.
    """
    from sklearn.model_selection import GroupKFold

    count = whole_number("folds", count, 2, MAX_FOLDS)
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < count:
        raise PolysimError(f"{count} folds need {count} distinct groups of rows, not {len(sizes)}")
    # Dealt by chance, large groups would make uneven folds, so those are dealt by size.
    is_fine = bool(sizes.max() < len(groups) / count / 4)
    splitter = GroupKFold(count, shuffle=is_fine, random_state=0 if is_fine else None)
    folds, renamed = np.zeros(len(groups), np.int64), random.permutation(len(sizes))[group_of]
    for fold, (_, held) in enumerate(splitter.split(groups, groups=renamed)):
        folds[held] = fold
    return folds


def group_numbers(keys: Sequence[Hashable]) -> Integers:
    """Numbers the distinct keys.

    Args:
        keys: one for each row.

    Returns:
        One number for equal keys, in order of appearance.
    """
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def column_groups(records: Records, columns: Sequence[str]) -> Integers:
    """Groups rows by their labels. An empty cell becomes a fault.

    Args:
        records: the table.
        columns: their names.

    Returns:
        One number for the rows that agree in all these columns.
    """
    labels = [records.require(name).labels(name) for name in columns]
    for name, column in zip(columns, labels, strict=True):
        for row in np.flatnonzero(pd.Index(column) == "") if name in records else ():
            records.fault(int(row), f"{records.header(name)}: a value is missing")
    return group_numbers(list(zip(*labels, strict=True)))
