"""How the learners take a column of measurements: in logs or not, and without its wild values."""

from collections.abc import Collection
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from polysim.arrays import Floats
from polysim.display import listed
from polysim.errors import PolysimError, option, unknown
from polysim.tables.records import Records
from polysim.tables.rows import column_key

TargetScale = Literal["auto", "linear", "log"]

_FEWEST_ROWS = 8
_WILD_SHARE = 0.02
_LARGEST_LOG = 230


class Treatment(NamedTuple):
    """How a target is learned: in logs or not, without which rows, and what to tell the user."""

    is_log: bool
    is_wild: NDArray[np.bool_]
    notes: list[str]


def treat(
    records: Records, name: str, values: Floats, scale: TargetScale, keep_outliers: bool
) -> Treatment:
    """Decides how to learn a target. A value that has no logarithm becomes a fault of its row.

    Args:
        records: the table.
        name: of the target.
        values: one for each row, with NaN for a gap.
        scale: "auto" takes logs of positive values that are spread over two decades or more.
        keep_outliers: whether to learn even from values that look like slips of the pen.

    Returns:
        Whether to take logs, which rows to leave out, and notes that say so.

    Raises:
        PolysimError: if the scale is unknown.
    """
    if scale not in get_args(TargetScale):
        raise PolysimError(unknown("target scale", scale, get_args(TargetScale)))
    is_log = scale == "log" or (scale == "auto" and _spans_decades(values[~np.isnan(values)]))
    for row in np.flatnonzero(values <= 0).tolist() if is_log else ():
        records.fault(row, f"{name}: {values[row]:g} has no logarithm")
    notes = [f"{name} spans decades, and is learned in logs"] * (is_log and scale == "auto")
    if name in records and records.is_percent(name):
        notes.append(f"{name} has % signs, and is predicted as a fraction")
    is_wild = wild(modelled(values, is_log)) & (not keep_outliers)
    if is_wild.any():
        where = _far(records, name, values, is_wild)
        remedy = f"mend it, or add {option('keep_outliers', True)}"
        notes.append(f"{where}, and is left out there; {remedy}")
    return Treatment(is_log, is_wild, notes)


def wild(values: Floats) -> NDArray[np.bool_]:
    """Finds the few values that lie further from the rest than three times the rest's whole range.

    Among few rows such a gap can be chance, so it must be wider.

    Args:
        values: one for each row, with NaN for a gap.

    Returns:
        Whether each is one of them.
    """
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < _FEWEST_ROWS:
        return np.zeros(len(values), dtype=bool)
    most, reach = max(1, int(_WILD_SHARE * len(ordered))), max(3, 80 / len(ordered))
    core = ordered[most:-most]
    # Where nearly all values are alike, the few others are what was measured for.
    if len(np.unique(core)) < _FEWEST_ROWS - 3:
        return np.zeros(len(values), dtype=bool)
    low, high, earlier = core[0], core[-1], None
    while (low, high) != earlier:
        earlier, margin = (low, high), reach * (high - low)
        low, high = ordered[(ordered >= low - margin) & (ordered <= high + margin)][[0, -1]]
    return np.asarray((values < low) | (values > high))


def wild_input(records: Records, name: str) -> list[str]:
    """Looks for wild values in a numeric input.

    Args:
        records: the table.
        name: of the input's column.

    Returns:
        One note that names their rows, or none if there are no such values.
    """
    is_wild = wild(values := records.quantities(name))
    return [_far(records, name, values, is_wild)] if is_wild.any() else []


def modelled(values: Floats, is_log: bool) -> Floats:
    """Puts measurements on the scale of the model.

    Args:
        values: in the target's own units.
        is_log: whether the target is learned in logs.

    Returns:
        The values, or their natural logarithms with NaN where there is none.
    """
    return np.log(np.where(values > 0, values, np.nan)) if is_log else values


def natural(values: Floats, is_log: bool) -> Floats:
    """Undoes `modelled`.

    Args:
        values: on the scale of the model.
        is_log: whether the target is learned in logs.

    Returns:
        The values in the target's own units.
    """
    return np.exp(values.clip(-_LARGEST_LOG, _LARGEST_LOG)) if is_log else values


def predicted(mean: Floats, std: Floats, is_log: bool) -> tuple[Floats, Floats]:
    """Turns a model's normal into a prediction and its deviation.

    Args:
        mean: on the scale of the model.
        std: the standard deviation, on the same scale.
        is_log: whether the target is learned in logs.

    Returns:
        Both, in the target's units. In logs that is the median, and a deviation whose share of it
        is that of the logarithm.
    """
    centre = natural(mean, is_log)
    return centre, centre * std if is_log else std


def misses(truth: Floats, pred: Floats, std: Floats, is_log: bool) -> Floats:
    """Measures errors in standard deviations.

    Args:
        truth: the measurements.
        pred: the predictions that `predicted` gave.
        std: the deviations that it gave.
        is_log: whether the target is learned in logs, in which the error is then taken.

    Returns:
        How many standard deviations each measurement lies above its prediction.
    """
    return np.log(truth / pred) * pred / std if is_log else (truth - pred) / std


def interval(pred: Floats, std: Floats, level: float, is_log: bool) -> tuple[Floats, Floats]:
    """Bounds where new measurements should fall.

    Args:
        pred: the predictions that `predicted` gave.
        std: the deviations that it gave.
        level: the share of new measurements to hold, such as 0.9.
        is_log: whether the target is learned in logs.

    Returns:
        The lower ends and the upper ends, in the target's units.
    """
    margin = ndtri(0.5 + level / 2) * std
    if is_log:
        return natural(np.log(pred) - margin / pred, True), natural(
            np.log(pred) + margin / pred, True
        )
    return pred - margin, pred + margin


def prediction_columns(
    name: str, pred: Floats, std: Floats, level: float, is_log: bool
) -> dict[str, Any]:
    """Names a target's predictions for a table.

    Args:
        name: of the target.
        pred: the predictions that `predicted` gave.
        std: the deviations that it gave.
        level: the share of new measurements that the interval holds.
        is_log: whether the target is learned in logs.

    Returns:
        NAME_pred and NAME_std. In logs the interval is lopsided, so its ends are given too, as
        NAME_low and NAME_high.
    """
    columns = {f"{name}_pred": pred, f"{name}_std": std}
    if is_log:
        columns[f"{name}_low"], columns[f"{name}_high"] = interval(pred, std, level, is_log)
    return columns


def _far(records: Records, name: str, values: Floats, is_wild: NDArray[np.bool_]) -> str:
    rows = [f"row {records.lines[row]} ({values[row]:g})" for row in np.flatnonzero(is_wild)]
    return f"{name} is far from all other values in {listed(rows)}"


def _spans_decades(known: Floats) -> bool:
    if len(known) < _FEWEST_ROWS // 2 or known.min() <= 0:
        return False
    # Without the ends, where one slip would decide it.
    cut = len(known) // 20 + (len(known) >= _FEWEST_ROWS)
    inner = np.sort(known)[cut : len(known) - cut]
    return bool(inner[-1] >= 100 * inner[0] and inner.mean() >= 2 * np.median(inner))


def known_target(targets: Collection[str], name: str) -> str:
    """Looks a target up, whatever its case.

    Args:
        targets: the names of a model's.
        name: as the user wrote it.

    Returns:
        The name as the model spells it.

    Raises:
        PolysimError: if the model lacks it.
    """
    for known in targets:
        if column_key(known) == column_key(name):
            return known
    raise PolysimError(f"the model does not predict it: {unknown('target', name.strip(), targets)}")
