"""Cross-validation of one kernel, or of all side by side."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from polysim.display import Facts, Rows, listed
from polysim.errors import PolysimError, whole_number
from polysim.gp.columns import Names, why_left_out
from polysim.gp.estimator import CategoricalGP
from polysim.gp.kernels import PUBLISHED
from polysim.gp.stacking import LEVEL
from polysim.gp.training import Problem, read_problems
from polysim.learning.folds import Deal, deal_folds
from polysim.learning.scores import in_words, scores
from polysim.progress import ProgressOption, Report, part_of, reporting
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
    is_log: bool
    left_out: dict[str, str]
    """The columns that are not inputs, each with the reason."""
    further: Sequence["Evaluation"] = ()
    """Of the targets after the first."""

    def scores(self, kernel: str) -> dict[str, Any]:
        """Pooled over the held-out rows. Standard errors are over repeats, or else over folds."""
        rows = self.predictions[self.predictions["kernel"] == kernel]
        unit = "repeat" if rows["repeat"].max() > 0 else "fold"
        parts = pd.DataFrame([self._scores(part) for _, part in rows.groupby(unit)])
        errors = {
            f"{m}_se": None if pd.isna(e := parts[m].astype(float).sem()) else e for m in _MEASURES
        }
        return self._scores(rows) | errors | {"seconds": self.seconds[kernel]}

    def all_predictions(self) -> pd.DataFrame:
        """The `predictions`; with several targets those of each, under a column `target`."""
        if not self.further:
            return self.predictions
        parts = [own.predictions.assign(target=own.target) for own in (self, *self.further)]
        return pd.concat(parts, ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """The first target's scores are also at the top level."""
        about = {"target": self.target, "kernel": self.kernel, "inputs": self.inputs}
        counts = {f"{name}s": int(self.predictions[name].max()) + 1 for name in ("fold", "repeat")}
        targets = {}
        for own in (self, *self.further):
            kernels = {name: own.scores(name) for name in own.seconds}
            targets[own.target] = kernels[self.kernel] | {"kernels": kernels}
        return (
            about | counts | targets[self.target] | {"targets": targets, "left_out": self.left_out}
        )

    def facts(self) -> Rows:
        about = self.to_dict()
        rows = [("Inputs", listed(self.inputs, 20)), ("Left out", why_left_out(self.left_out))]
        for target, own in about["targets"].items():
            rows.append(
                ("Target", f"{target}; {about['folds']} folds, repeats: {about['repeats']}")
            )
            for name, score in own["kernels"].items():
                rows += in_words(name, score, LEVEL)
        return rows

    def _scores(self, rows: pd.DataFrame) -> dict[str, Any]:
        measured, mean, std = rows[["measured", "pred", "std"]].to_numpy().T
        return scores(measured, mean, std, LEVEL, self.is_log)


def evaluate(
    table: TableLike,
    target: str | Sequence[str],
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
        target: a column, or several. None of them is an input for another.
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
    records = estimator.records(table, *as_list(target), folds, *groups)
    reserved = [folds] if isinstance(folds, str) else []
    problems = read_problems(estimator, records.require(*reserved, *groups), target, reserved)
    kernels = list(dict.fromkeys([estimator.kernel, *([*PUBLISHED, "auto"] if compare else [])]))
    deals = [_deals(problem, folds, groups, repeats) for problem in problems]
    with reporting(progress, "Evaluating") as report:
        first, *further = (
            _evaluated(problem, kernels, own, part_of(report, number, len(problems)))
            for number, (problem, own) in enumerate(zip(problems, deals, strict=True))
        )
    first.further = further
    return first


def _deals(problem: Problem, folds: int | str, group: list[str], repeats: int) -> list[Deal]:
    records, rows = problem.records, problem.measured
    random = np.random.default_rng(problem.settings.seed)
    x = problem.inputs_of(records).encode(records).x[rows]
    usual = {"inputs": np.unique(x, axis=0, return_inverse=True)[1].ravel()}
    return [
        deal_folds(records, rows, folds, group=group, usual_groups=usual, fewest=2, random=random)
        for _ in range(repeats)
    ]


def _evaluated(
    problem: Problem, kernels: list[str], deals: list[Deal], report: Report
) -> Evaluation:
    parts, seconds = [], {}
    for number, name in enumerate(kernels):
        started, model = time.perf_counter(), clone(problem.settings).set_params(kernel=name)
        for repeat, deal in enumerate(deals):
            part = part_of(report, number * len(deals) + repeat, len(kernels) * len(deals))
            parts.append(_held_out(model, problem, deal, part).assign(kernel=name, repeat=repeat))
        seconds[name] = (time.perf_counter() - started) / (len(deals) * len(set(deals[0].folds)))
    inputs = list(dict.fromkeys(model.training.inputs.columns))
    predictions = pd.concat(parts, ignore_index=True)
    return Evaluation(
        problem.target,
        kernels[0],
        inputs,
        predictions,
        seconds,
        problem.is_log,
        problem.roles.left_out,
    )


def _held_out(model: CategoricalGP, problem: Problem, deal: Deal, report: Report) -> pd.DataFrame:
    rows, folds = problem.measured, deal.folds
    mean, std = np.empty((2, len(rows)))
    for held, part in deal.in_turn(report):
        model.fit_training(problem.training(rows[~held]), part)
        x = model.training.inputs.encode(problem.records.take(rows[held])).x
        mean[held], std[held] = model.marginals(x, noise=True)
    lines = [problem.records.lines[row] for row in rows]
    return pd.DataFrame(
        {"row": lines, "fold": folds, "measured": problem.y[rows], "pred": mean, "std": std}
    )
