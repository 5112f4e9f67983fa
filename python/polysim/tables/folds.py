"""Splitting rows into folds, and scoring what was predicted for the held-out ones."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from polysim.errors import PolysimError, whole_number
from polysim.tables.records import Records
from polysim.tables.targets import misses

MAX_FOLDS = 1000
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def group_numbers(keys: Sequence[Hashable]) -> Integers:
    """Equal keys get one number, in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def grouped_folds(groups: Integers, count: int, random: np.random.Generator) -> Integers:
    """Each row's fold. A group stays together, and goes to the fold that is then smallest."""
    count = whole_number("folds", count, 2, MAX_FOLDS)
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < count:
        raise PolysimError(f"{count} folds need {count} distinct groups of rows, not {len(sizes)}")
    order = random.permutation(len(sizes))
    # Groups that could fill much of a fold go first.
    order = order[np.argsort(sizes[order] < len(groups) / count / 4, kind="stable")]
    fold_of, filled = np.zeros(len(sizes), dtype=np.int64), np.zeros(count)
    for group in order:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of[group_of]


def column_groups(records: Records, columns: Sequence[str]) -> Integers:
    """Rows that agree in these columns get one number. An empty cell is a fault."""
    labels = [records.require(name).labels(name) for name in columns]
    for name, column in zip(columns, labels, strict=True):
        for row in np.flatnonzero(pd.Index(column) == "") if name in records else ():
            records.fault(int(row), f"{records.header(name)}: a value is missing")
    return group_numbers(list(zip(*labels, strict=True)))


def given_folds(records: Records, column: str) -> Integers:
    folds = column_groups(records, [column])
    if column in records and not 2 <= folds.max() + 1 <= MAX_FOLDS:
        records.fault(-1, f"{column}: has {folds.max() + 1} folds; give 2 to {MAX_FOLDS:,}")
    return folds


def scores(
    truth: Floats, mean: Floats, std: Floats, level: float, is_log: bool = False
) -> dict[str, Any]:
    """Pooled over the rows that have a measurement. `coverage` is that of the `level` interval.

    A target that was learned in logs also gets the scores of its `log10`.
    """
    truth, mean, std = (values[~np.isnan(truth)] for values in (truth, mean, std))
    is_covered = abs(misses(truth, mean, std, is_log)) <= ndtri(0.5 + level / 2)
    found = {"rows": len(truth), **_errors(truth, mean), "coverage": float(is_covered.mean())}
    return found | ({"log10": _errors(np.log10(truth), np.log10(mean))} if is_log else {})


def _errors(truth: Floats, mean: Floats) -> dict[str, Any]:
    errors, spread = mean - truth, float(truth.var())
    return {
        "mae": float(abs(errors).mean()),
        "rmse": float(np.sqrt((errors**2).mean())),
        "r2": float(1 - (errors**2).mean() / spread) if spread > 0 else None,
    }


def in_words(found: dict[str, Any]) -> str:
    """The errors among these `scores`, on one line."""
    r2 = np.nan if found["r2"] is None else found["r2"]
    doubt = f" ± {found['r2_se']:.3f}" if found.get("r2_se") is not None else ""
    return f"MAE {found['mae']:.4g}  RMSE {found['rmse']:.4g}  R² {r2:.3f}{doubt}"
