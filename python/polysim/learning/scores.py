"""Scoring what was predicted for held-out rows."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from polysim.arrays import Floats
from polysim.display import Rows
from polysim.learning.targets import misses


def scores(
    truth: Floats, mean: Floats, std: Floats, level: float, is_log: bool = False
) -> dict[str, Any]:
    """Scores predicted numbers, pooled over the rows that have a measurement.

    Args:
        truth: the measurements, with NaN for a gap.
        mean: the predictions.
        std: their standard deviations.
        level: of the interval whose `coverage` is wanted.
        is_log: whether the target was learned in logs.

    Returns:
        `rows`, `mae`, `rmse`, `r2` and `coverage`; in logs also the errors of the `log10`.
    """
    truth, mean, std = (values[~np.isnan(truth)] for values in (truth, mean, std))
    is_covered = abs(misses(truth, mean, std, is_log)) <= ndtri(0.5 + level / 2)
    found = {"rows": len(truth), **_errors(truth, mean), "coverage": float(is_covered.mean())}
    return found | ({"log10": _errors(np.log10(truth), np.log10(mean))} if is_log else {})


def class_scores(classes: list[str], truth: Floats, chances: Floats) -> dict[str, Any]:
    """Scores predicted classes, pooled over the rows that have one.

    Args:
        classes: their names.
        truth: each row's class number, with NaN for a gap.
        chances: a row of probabilities for each.

    Returns:
        `rows`, `accuracy`, and under `classes` the `f1` and `auc` of each.
    """
    from sklearn import metrics

    truth, chances = truth[~np.isnan(truth)], chances[~np.isnan(truth)]
    guess = chances.argmax(axis=1)
    f1 = metrics.f1_score(truth, guess, labels=range(len(classes)), average=None, zero_division=0)

    def auc(number: int) -> float | None:
        is_own = truth == number
        return float(metrics.roc_auc_score(is_own, chances[:, number])) if is_own.std() else None

    return {
        "rows": len(truth),
        "accuracy": float((guess == truth).mean()),
        "classes": {name: {"f1": float(f1[i]), "auc": auc(i)} for i, name in enumerate(classes)},
    }


def in_words(name: str, found: dict[str, Any], level: float) -> Rows:
    """Puts scores into lines for a terminal.

    Args:
        name: what was scored.
        found: as `scores` gives them.
        level: of their intervals.

    Returns:
        One line, and another for a target in logs.
    """
    rows = [(name, f"{_line(found)}  {level:.0%} intervals cover {found['coverage']:.1%}")]
    return rows + ([("  in log10", _line(found["log10"]))] if "log10" in found else [])


def _errors(truth: Floats, mean: Floats) -> dict[str, Any]:
    errors, spread = mean - truth, float(truth.var())
    return {
        "mae": float(abs(errors).mean()),
        "rmse": float(np.sqrt((errors**2).mean())),
        "r2": float(1 - (errors**2).mean() / spread) if spread > 0 else None,
    }


def _line(found: dict[str, Any]) -> str:
    r2 = np.nan if found["r2"] is None else found["r2"]
    doubt = f" ± {found['r2_se']:.3f}" if found.get("r2_se") is not None else ""
    return f"MAE {found['mae']:.4g}  RMSE {found['rmse']:.4g}  R² {r2:.3f}{doubt}"
