"""Searching width, depth, pooling and learning rate on inner folds."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from polysim.display import Facts, Rows
from polysim.errors import whole_number
from polysim.gcn.evaluation import Evaluation, cross_validate, deal_folds
from polysim.gcn.job import Job
from polysim.gcn.reading import Source
from polysim.gcn.settings import FIXED_BY_A_BASE
from polysim.learning.targets import modelled
from polysim.progress import ProgressOption, part_of, reporting

CHOICES: dict[str, tuple[Any, ...]] = {
    "width": (32, 64, 96, 128),
    "depth": (1, 2, 3, 4),
    "pooling": (("mean",), ("mean", "max"), ("mean", "sum"), ("mean", "max", "sum")),
    "learning_rate": (5e-4, 1e-3, 2e-3, 4e-3),
}


@dataclasses.dataclass(repr=False)
class Tuning(Facts):
    trials: list[tuple[float, dict[str, Any]]]
    """Each trial's loss and settings, the best first."""

    @property
    def best(self) -> dict[str, Any]:
        """Options for `train`."""
        return self.trials[0][1]

    def to_dict(self) -> dict[str, Any]:
        return {"best": self.best, "trials": [{"loss": loss, **own} for loss, own in self.trials]}

    def facts(self) -> Rows:
        return [
            (f"Loss {loss:.4f}", ", ".join(f"{name} {value}" for name, value in own.items()))
            for loss, own in self.trials
        ]


def tune(
    table: Source,
    target: str | Sequence[str],
    *,
    trials: int = 12,
    folds: int = 3,
    progress: ProgressOption = None,
    **options: Any,
) -> Tuning:
    """A random search, with single networks. The first trial has the usual settings.

    Give it training rows only. A setting that is given in `options` is not searched.
    """
    trials, folds = whole_number("trials", trials, 1, 1000), whole_number("folds", folds, 2)
    job = Job.read(table, target, progress=progress, **options)
    deal, grouping = deal_folds(job, folds, [])
    usual = {name: getattr(job.settings, name) for name in CHOICES}
    fixed = [
        n for n in CHOICES if options.get(n) is not None or (job.base and n in FIXED_BY_A_BASE)
    ]
    axes = [(usual[name],) if name in fixed else values for name, values in CHOICES.items()]
    grid = [dict(zip(CHOICES, point, strict=True)) for point in itertools.product(*axes)]
    order = np.random.default_rng(job.settings.seed).permutation(len(grid))
    chosen = [usual, *(grid[i] for i in order if grid[i] != usual)][:trials]

    results = []
    with reporting(progress, "Tuning") as report:
        for number, changes in enumerate(chosen):
            trial = dataclasses.replace(
                job, settings=job.settings.updated(changes | {"members": 1})
            )
            found = cross_validate(trial, deal, grouping, part_of(report, number, len(chosen)))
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
