"""Reading the targets: numbers, yes or no, and the marks of failed experiments."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from polysim.arrays import Floats
from polysim.errors import PolysimError, option
from polysim.tables.records import Records, as_list

SUCCESS = "success"
"""The yes-or-no target that the marks of failed experiments make."""
ANSWERS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


def read_measurements(records: Records, y: Any, failed: str | None) -> dict[str, Floats]:
    """Reads the targets. Bad cells become faults of the table.

    Args:
        records: the table.
        y: as for `CategoricalGP.fit`.
        failed: what stands in a target's cell where the experiment failed.

    Returns:
        The values of each target, with NaN for a gap.

    Raises:
        PolysimError: if a target is named twice, or `y` does not go with the rows.
    """
    if not (names := target_names(y)):
        return _given(records, y)
    names = [records.require(name).header(name) for name in names]
    if len(set(names)) < len(names):
        raise PolysimError("a target is named twice")
    mark = failed.strip().casefold() if failed else None
    marks = np.array([[cell.casefold() == mark for cell in records.text(name)] for name in names])
    found = {
        n: _column(records, n, np.flatnonzero(~own)) for n, own in zip(names, marks, strict=True)
    }
    if marks.any():
        if SUCCESS in records:
            raise PolysimError(f'{records.name}: {option("failed")} adds "{SUCCESS}", which it has')
        # An empty cell beside the marks is an experiment whose outcome is not known.
        is_known = ~np.isnan([*found.values()])[marks.any(axis=1)].all(axis=0)
        found[SUCCESS] = np.where(marks.any(axis=0), 0, np.where(is_known, 1, np.nan))
    elif failed:
        warnings.warn(f'no target has a cell "{failed}", so no experiment failed', stacklevel=4)
    return found


def target_names(y: Any) -> list[str]:
    """Tells names of columns from measurements.

    Args:
        y: as for `CategoricalGP.fit`.

    Returns:
        The columns that `y` names; none if it holds the measurements themselves.
    """
    are_names = isinstance(y, list | tuple) and all(isinstance(name, str) for name in y)
    return as_list(y) if are_names or isinstance(y, str) else []


def _column(records: Records, name: str, rows: Any) -> Floats:
    part, values = records.take(rows), np.full(len(records), np.nan)
    values[rows] = part.numbers(name)
    texts = part.text(name)
    words = Counter(texts[row] for row in part.faults if row >= 0)
    is_yes_no = np.isin(values[~np.isnan(values)], (0, 1)).all()
    for row, causes in part.faults.items():
        if row >= 0 and is_yes_no and texts[row].casefold() in ANSWERS:
            values[rows[row]] = ANSWERS[texts[row].casefold()]
        else:
            records.fault(rows[row] if row >= 0 else row, causes[0])
    for word, count in words.most_common(1) if not is_yes_no else ():
        if count > 1:
            records.fault(-1, f'if "{word}" marks failed experiments, add {option("failed", word)}')
    return values


def _given(records: Records, y: Any) -> dict[str, Floats]:
    try:
        values = np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim not in (1, 2) or len(values) != len(records) or not values.size:
        raise PolysimError(f"y must be {len(records):,} numbers, or a column's name")
    if np.isinf(values).any():
        raise PolysimError("y has an infinite value")
    columns = values.reshape(len(records), -1).T
    if isinstance(y, pd.DataFrame):
        return dict(zip(map(str, y.columns), columns, strict=True))
    if len(columns) > 1:
        return {f"target_{number}": column for number, column in enumerate(columns, 1)}
    return {str(getattr(y, "name", None) or "target"): columns[0]}
