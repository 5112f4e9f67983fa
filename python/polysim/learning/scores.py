"""Scoring what was predicted for held-out rows."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from polysim.arrays import Floats, Integers
from polysim.display import Rows
from polysim.learning.targets import misses, modelled, natural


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


def baseline(truth: Floats, folds: Integers, is_class: bool, is_log: bool) -> dict[str, Any]:
    """Scores a model that ignores its inputs: it gives the other folds' mean or commonest class.

    Args:
        truth: the measurements or class numbers, with NaN for a gap.
        folds: each row's.
        is_class: whether the target has classes.
        is_log: whether it was learned in logs, which makes the mean geometric.

    Returns:
        Its `accuracy`, or its errors as `scores` names them.
    """
    truth, folds = truth[~np.isnan(truth)], folds[~np.isnan(truth)]
    guess = np.empty(len(truth))
    for fold in np.unique(folds):
        rest = truth[folds != fold]
        guess[folds == fold] = (
            np.bincount(rest.astype(int)).argmax()
            if is_class
            else natural(modelled(rest, is_log).mean(keepdims=True), is_log)
        )
    if is_class:
        return {"accuracy": float((guess == truth).mean())}
    logs = {"log10": _errors(np.log10(truth), np.log10(guess))} if is_log else {}
    return _errors(truth, guess) | logs


def in_words(name: str, found: dict[str, Any], level: float) -> Rows:
    """Puts scores into lines for a terminal.

    Args:
        name: what was scored.
        found: as `scores` gives them.
        level: of their intervals.

    Returns:
        One line, and more for a `baseline` among the scores and for a target in logs.
    """
    rows = [(name, f"{_line(found)}  {level:.0%} intervals cover {found['coverage']:.1%}")]
    if trivial := found.get("baseline"):
        rows.append(("  baseline", f"{_line(trivial)}  of the training rows' mean"))
    if "log10" in found:
        rows.append(("  in log10", _line(found["log10"])))
        rows += [("  baseline", _line(trivial["log10"]))] if trivial else []
    return rows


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
