"""Cross-validation of one kernel, or of all side by side."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from polysim.display import Facts, Rows, listed
from polysim.gp.data.columns import why_left_out
from polysim.gp.data.problems import Problem, deal, read_problems
from polysim.gp.estimator import CategoricalGP
from polysim.gp.fit.predictor import fit_predictor
from polysim.gp.settings import LEVEL, PUBLISHED, Names
from polysim.learning.folds import Deal
from polysim.learning.scores import class_scores, in_words, scores
from polysim.progress import ProgressOption, Report, part_of, reporting
from polysim.tables.records import TableLike, as_list

_MEASURES = ("mae", "rmse", "r2")


@dataclass(repr=False)
class Evaluation(Facts):
    """What a cross-validation found."""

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
        """Scores one kernel on the held-out rows, pooled.

        Args:
            kernel: one of those that were run.

        Returns:
            `mae`, `rmse`, `r2`, `coverage` and `seconds`. Standard errors, such as `r2_se`, are
            over repeats, or else over folds. A yes or no also has its `accuracy` and `auc`.
        """
        rows = self.predictions[self.predictions["kernel"] == kernel]
        unit = "repeat" if rows["repeat"].max() > 0 else "fold"
        parts = pd.DataFrame([self._scores(part) for _, part in rows.groupby(unit)])
        errors = {
            f"{m}_se": None if pd.isna(e := parts[m].astype(float).sem()) else e for m in _MEASURES
        }
        found = self._scores(rows) | errors | {"seconds": self.seconds[kernel]}
        if set(rows["measured"]) == {0, 1}:
            measured, yes = rows[["measured", "pred"]].to_numpy().T
            answers = class_scores(["no", "yes"], measured, np.column_stack([1 - yes, yes]))
            found |= {"accuracy": answers["accuracy"], "auc": answers["classes"]["yes"]["auc"]}
        return found

    def all_predictions(self) -> pd.DataFrame:
        """Joins the `predictions` of all targets.

        Returns:
            One table, with a column `target` if there are several.
        """
        if not self.further:
            return self.predictions
        parts = [own.predictions.assign(target=own.target) for own in (self, *self.further)]
        return pd.concat(parts, ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """Describes the result for JSON.

        Returns:
            The scores of each target and kernel. The first target's are also at the top level.
        """
        about = {"target": self.target, "kernel": self.kernel, "inputs": self.inputs}
        counts = {f"{name}s": int(self.predictions[name].max()) + 1 for name in ("fold", "repeat")}
        targets = {}
        for own in (self, *self.further):
            kernels = {name: own.scores(name) for name in own.seconds}
            targets[own.target] = kernels[self.kernel] | {"kernels": kernels}
        first = about | counts | targets[self.target]
        return first | {"targets": targets, "left_out": self.left_out}

    def facts(self) -> Rows:
        """Describes the result for a terminal.

        Returns:
            A label and a text for each line.
        """
        about = self.to_dict()
        rows = [("Inputs", listed(self.inputs, 20)), ("Left out", why_left_out(self.left_out))]
        for target, own in about["targets"].items():
            rows += [("Target", f"{target}; {about['folds']} folds, repeats: {about['repeats']}")]
            for name, score in own["kernels"].items():
                if "auc" in score:
                    rows.append((name, f"{score['accuracy']:.1%} right  AUC {score['auc']:.3f}"))
                else:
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
        table: a DataFrame or a file.
        target: a column, or several. None of them is an input for another.
        estimator: gives the settings, and is not changed.
        folds: how many to make, or the column that gives them.
        repeats: how often to deal the folds anew.
        group: columns such as the polymer's name, whose rows stay in one fold. By default, rows
            with the same inputs do.
        compare: whether to run the five published kernels and "auto" beside the estimator's own.
        progress: whether to show it, or a function that takes the share that is done.

    Returns:
        The held-out predictions and their scores.
    """
    reserved = [folds] if isinstance(folds, str) else []
    problems = read_problems((estimator or CategoricalGP()).settings(), table, target, reserved)
    deals = [deal(problem, folds, as_list(group), repeats) for problem in problems]
    return cross_validate(problems, deals, compare, progress)


def cross_validate(
    problems: list[Problem], deals: list[list[Deal]], compare: bool, progress: ProgressOption
) -> Evaluation:
    """Does the part of `evaluate` that comes after the table is checked and dealt.

    Args:
        problems: one for each target.
        deals: for each problem, one for each repeat.
        compare: as for `evaluate`.
        progress: likewise.

    Returns:
        The held-out predictions and their scores.
    """
    kernels = list(dict.fromkeys([problems[0].settings.kernel, *[*PUBLISHED, "auto"] * compare]))
    with reporting(progress, "Evaluating") as report:
        first, *further = (
            _evaluated(problem, kernels, own, part_of(report, number, len(problems)))
            for number, (problem, own) in enumerate(zip(problems, deals, strict=True))
        )
    first.further = further
    return first


def _evaluated(
    problem: Problem, kernels: list[str], deals: list[Deal], report: Report
) -> Evaluation:
    parts, seconds = [], {}
    for number, name in enumerate(kernels):
        started = time.perf_counter()
        for repeat, own in enumerate(deals):
            part = part_of(report, number * len(deals) + repeat, len(kernels) * len(deals))
            parts.append(_held_out(name, problem, own, part).assign(kernel=name, repeat=repeat))
        seconds[name] = (time.perf_counter() - started) / (len(deals) * len(set(deals[0].folds)))
    inputs = problem.inputs_of(problem.records).names
    rows, left_out = pd.concat(parts, ignore_index=True), problem.roles.left_out
    return Evaluation(problem.target, kernels[0], inputs, rows, seconds, problem.is_log, left_out)


def _held_out(kernel: str, problem: Problem, dealt: Deal, report: Report) -> pd.DataFrame:
    rows, settings = problem.measured, problem.settings._replace(kernel=kernel)
    mean, std = np.empty((2, len(rows)))
    for held, part in dealt.in_turn(report):
        model = fit_predictor(problem.training(rows[~held]), settings, part)
        x = model.training.inputs.encode(problem.records.take(rows[held])).x
        mean[held], std[held] = model.marginals(x, noise=True)
    places = {"row": [problem.records.lines[row] for row in rows], "fold": dealt.folds}
    return pd.DataFrame(places | {"measured": problem.y[rows], "pred": mean, "std": std})
