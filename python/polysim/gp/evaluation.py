"""Cross-validation of one kernel, or of all side by side."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from polysim.display import Facts, Rows, listed
from polysim.errors import PolysimError, located, whole_number
from polysim.gp.columns import Names
from polysim.gp.estimator import CategoricalGP
from polysim.gp.kernels import PUBLISHED
from polysim.gp.stacking import LEVEL
from polysim.gp.training import Problem, read_problem
from polysim.progress import ProgressOption, Report, part_of, reporting
from polysim.tables.folds import Integers, column_groups, given_folds, grouped_folds, scores
from polysim.tables.records import TableLike, as_list

_MEASURES = ("mae", "rmse", "r2")


@dataclass(repr=False)
class Evaluation(Facts):
    target: str
    kernel: str
    inputs: list[str]
    predictions: pd.DataFrame
    """One row for each kernel, repeat and held-out row, with `measured`, `pred` and `std`."""
    seconds: dict[str, float]
    """For one fit."""

    def scores(self, kernel: str) -> dict[str, Any]:
        """Pooled over the held-out rows. Standard errors are over repeats, or else over folds."""
        rows = self.predictions[self.predictions["kernel"] == kernel]
        unit = "repeat" if rows["repeat"].max() > 0 else "fold"
        parts = pd.DataFrame([_scores(part) for _, part in rows.groupby(unit)], dtype=float)
        errors = {f"{m}_se": None if pd.isna(e := parts[m].sem()) else e for m in _MEASURES}
        return _scores(rows) | errors | {"seconds": self.seconds[kernel]}

    def to_dict(self) -> dict[str, Any]:
        about = {"target": self.target, "kernel": self.kernel, "inputs": self.inputs}
        counts = {f"{name}s": int(self.predictions[name].max()) + 1 for name in ("fold", "repeat")}
        kernels = {name: self.scores(name) for name in self.seconds}
        return about | counts | kernels[self.kernel] | {"kernels": kernels}

    def facts(self) -> Rows:
        about = self.to_dict()
        rows = [
            ("Target", f"{self.target}; {about['folds']} folds, repeats: {about['repeats']}"),
            ("Inputs", listed(self.inputs, 20)),
        ]
        for name, score in about["kernels"].items():
            r2, error = (np.nan if score[key] is None else score[key] for key in ("r2", "r2_se"))
            line = f"R² {r2:.3f} ± {error:.3f}  MAE {score['mae']:.4g}  RMSE {score['rmse']:.4g}"
            rows.append((name, f"{line}  95% intervals cover {score['coverage']:.1%}"))
        return rows


def evaluate(
    table: TableLike,
    target: str,
    estimator: CategoricalGP | None = None,
    *,
    folds: int | str = 5,
    repeats: int = 1,
    group: Names = None,
    compare: bool = False,
    progress: ProgressOption = None,
) -> Evaluation:
    """Fits on all folds but one and predicts that one, for each fold in turn.

    Args:
        folds: how many to make, or the column that gives them.
        repeats: how often to deal the folds anew.
        group: columns such as the polymer's name, whose rows stay in one fold. By default, rows
            with the same inputs do.
        compare: whether to run the five published kernels and "auto" beside the estimator's own.
    """
    estimator = estimator or CategoricalGP()
    estimator.check_settings()
    repeats, groups = whole_number("repeats", repeats, 1, 1000), as_list(group)
    if isinstance(folds, str) and (repeats > 1 or groups):
        raise PolysimError("folds from a column are used as given, with no repeats or groups")
    records = estimator.records(table, target, folds, *groups)
    keys = given_folds(records, folds) if isinstance(folds, str) else column_groups(records, groups)
    problem = read_problem(estimator, records, target, [folds] if isinstance(folds, str) else [])

    if not groups and not isinstance(folds, str):
        x = problem.inputs_of(records).encode(records).x
        keys = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    keys, random = keys[problem.measured], np.random.default_rng(estimator.seed)
    with located(records.name):
        deals = [
            keys if isinstance(folds, str) else grouped_folds(keys, folds, random)
            for _ in range(repeats)
        ]
        if len(keys) - np.bincount(deals[0]).max() < 2:
            raise PolysimError("a fold leaves fewer than two rows to fit")

    names = list(dict.fromkeys([estimator.kernel, *([*PUBLISHED, "auto"] if compare else [])]))
    parts, seconds = [], {}
    with reporting(progress, "Evaluating") as report:
        for number, name in enumerate(names):
            started, model = time.perf_counter(), clone(estimator).set_params(kernel=name)
            for repeat, deal in enumerate(deals):
                part = part_of(report, number * repeats + repeat, len(names) * repeats)
                parts.append(
                    _held_out(model, problem, deal, part).assign(kernel=name, repeat=repeat)
                )
            seconds[name] = (time.perf_counter() - started) / (repeats * len(set(deals[0])))
    inputs = list(dict.fromkeys(model.training.inputs.columns))
    predictions = pd.concat(parts, ignore_index=True)
    return Evaluation(problem.target, estimator.kernel, inputs, predictions, seconds)


def _held_out(
    model: CategoricalGP, problem: Problem, deal: Integers, report: Report
) -> pd.DataFrame:
    rows, folds = problem.measured, np.unique(deal, return_inverse=True)[1]
    mean, std = np.empty((2, len(rows)))
    for fold in range(folds.max() + 1):
        held = folds == fold
        model.fit_training(problem.training(rows[~held]), part_of(report, fold, folds.max() + 1))
        x = model.training.inputs.encode(problem.records.take(rows[held])).x
        mean[held], std[held] = model.marginals(x, noise=True)
    lines = [problem.records.lines[row] for row in rows]
    return pd.DataFrame(
        {"row": lines, "fold": folds, "measured": problem.y[rows], "pred": mean, "std": std}
    )


def _scores(rows: pd.DataFrame) -> dict[str, Any]:
    measured, mean, std = rows[["measured", "pred", "std"]].to_numpy().T
    return scores(measured, mean, std, LEVEL)
