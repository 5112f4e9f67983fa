"""Searching width, depth, pooling and learning rate on inner folds."""

import dataclasses
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from polysim.display import Facts, Rows
from polysim.gcn.fit.evaluation import Evaluation, cross_validate, folds_of
from polysim.gcn.fit.problem import Problem
from polysim.gcn.options import Changes
from polysim.gcn.settings import FIXED_BY_A_BASE
from polysim.learning.targets import modelled
from polysim.progress import Report, part_of

CHOICES: dict[str, tuple[Any, ...]] = {
    "width": (32, 64, 96, 128),
    "depth": (1, 2, 3),
    "pooling": (("mean",), ("mean", "max"), ("mean", "sum"), ("mean", "max", "sum")),
    "learning_rate": (7e-4, 1.5e-3, 3e-3, 6e-3),
}


@dataclasses.dataclass(repr=False)
class Tuning(Facts):
    """The settings that `tune` tried."""

    trials: list[tuple[float, dict[str, Any]]]
    """Each trial's loss and settings, the best first."""

    @property
    def best(self) -> dict[str, Any]:
        """Options for `train`."""
        return self.trials[0][1]

    def to_dict(self) -> dict[str, Any]:
        """Sums the search up.

        Returns:
            What `polysim tune --json` prints.
        """
        return {"best": self.best, "trials": [{"loss": loss, **own} for loss, own in self.trials]}

    def facts(self) -> Rows:
        """Sums the search up for a person.

        Returns:
            Each trial's loss and settings.
        """
        return [
            (f"Loss {loss:.4f}", ", ".join(f"{name} {value}" for name, value in own.items()))
            for loss, own in self.trials
        ]


def search(problem: Problem, given: Changes, trials: int, folds: int, report: Report) -> Tuning:
    """Tries random settings with single networks, starting with the usual ones.

    Args:
        problem: what to learn.
        given: the settings that the user fixed.
        trials: how many to try.
        folds: how many to make.
        report: takes the share that is done.

    Returns:
        The trials.
    """
    deal, usual = folds_of(problem, folds), {n: getattr(problem.settings, n) for n in CHOICES}
    fixed = {n for n in CHOICES if getattr(given, n) is not None}
    fixed |= set(FIXED_BY_A_BASE if problem.base else ())
    axes = {name: [usual[name]] if name in fixed else values for name, values in CHOICES.items()}
    count = min(trials, len(ParameterGrid(axes)))
    drawn = ParameterSampler(axes, count, random_state=problem.settings.seed % 2**32)
    chosen, results = [usual, *(own for own in drawn if own != usual)][:trials], []
    for number, changes in enumerate(chosen):
        settings = problem.settings.updated(changes | {"members": 1})
        trial = dataclasses.replace(problem, settings=settings)
        found = cross_validate(trial, deal, part_of(report, number, len(chosen)))
        results.append((_loss(found), changes))
    return Tuning(sorted(results, key=lambda result: result[0]))


def _loss(found: Evaluation) -> float:
    """The mean over targets of MAE in standard deviations, or of cross-entropy."""
    losses = []
    for target, truth, predicted in zip(found.targets, found.truth.T, found.by_sample, strict=True):
        truth, predicted = truth[~np.isnan(truth)], predicted[~np.isnan(truth)]
        if target.classes:
            losses.append(
                -np.log(predicted[np.arange(len(truth)), truth.astype(int)] + 1e-9).mean()
            )
        else:
            truth, mean = (modelled(part, target.is_log) for part in (truth, predicted[:, 0]))
            losses.append(abs(mean - truth).mean() / (truth.std() or 1))
    return float(np.mean(losses))
