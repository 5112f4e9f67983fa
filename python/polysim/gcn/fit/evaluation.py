"""Cross-validation of the graph network."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from polysim.arrays import Floats, Integers
from polysim.display import Facts, Rows, listed
from polysim.gcn.data.columns import LEVEL, Column
from polysim.gcn.data.samples import Samples
from polysim.gcn.fit.members import train_on
from polysim.gcn.fit.problem import FEWEST_ROWS, Problem
from polysim.gcn.model import Model
from polysim.learning.folds import Deal, deal_folds
from polysim.learning.scores import class_scores, in_words, scores
from polysim.progress import Report


@dataclass(repr=False)
class Evaluation(Facts):
    """Lists run over the targets. A row of `by_sample` or `by_graph` is a mean and a calibrated
    standard deviation, or class probabilities.
    """

    samples: Samples
    targets: list[Column]
    folds: Integers
    grouping: str
    truth: Floats
    by_sample: list[Floats]
    by_graph: list[Floats]
    first_model: Model
    """Trained without the first fold."""
    seconds: float
    """For one fold."""

    @property
    def sample_of_graph(self) -> Integers:
        return np.repeat(np.arange(len(self.samples)), [len(s.graphs) for s in self.samples.items])

    def scores(self, number: int = 0) -> dict[str, Any]:
        """Pooled over the held-out rows."""
        classes, truth, found = (
            self.targets[number].classes,
            self.truth[:, number],
            self.by_sample[number],
        )
        if not classes:
            return scores(truth, found[:, 0], found[:, 1], LEVEL, self.targets[number].is_log)
        per_graph = class_scores(classes, truth[self.sample_of_graph], self.by_graph[number])
        return class_scores(classes, truth, found) | {"per_graph": per_graph}

    def predictions(self) -> pd.DataFrame:
        """The rows that were evaluated, each with what was predicted while it was held out."""
        added: dict[str, Any] = {}
        for target, found in zip(self.targets, self.by_sample, strict=True):
            added |= target.as_predictions(found)
        return self.samples.records.take(self.samples.rows).with_columns(added)

    def to_dict(self) -> dict[str, Any]:
        """The first target's scores are also at the top level."""
        targets = {target.name: self.scores(i) for i, target in enumerate(self.targets)}
        about = {
            "folds": int(self.folds.max()) + 1,
            "grouping": self.grouping,
            "seconds": self.seconds,
            "inputs": self.samples.used,
            "context": [column.name for column in self.first_model.description.context],
            "left_out": self.samples.left_out,
        }
        return (
            targets[self.targets[0].name]
            | about
            | {"targets": targets, "notes": self.samples.notes}
        )

    def facts(self) -> Rows:
        about = self.to_dict()
        rows = [("Folds", f"{about['folds']}, by {self.grouping}")]
        if inputs := about["inputs"] + about["context"]:
            rows += [("Inputs", listed(inputs, 20)), ("Left out", listed(about["left_out"], 20))]
        for name, found in about["targets"].items():
            if "mae" in found:
                rows += in_words(name, found, LEVEL)
                continue
            per_graph = found["per_graph"]["accuracy"]
            rows.append((name, f"accuracy {found['accuracy']:.1%}, per graph {per_graph:.1%}"))
            for label, own in found["classes"].items():
                auc = np.nan if own["auc"] is None else own["auc"]
                rows.append((f"  {label}", f"F1 {own['f1']:.3f}  AUC {auc:.3f}"))
        return rows


def folds_of(problem: Problem, folds: int | str, group: Sequence[str] = ()) -> Deal:
    samples, random = problem.samples, np.random.default_rng(problem.settings.seed)
    return deal_folds(
        samples.records,
        samples.rows,
        folds,
        group=group,
        usual_groups=samples.groupings(),
        fewest=FEWEST_ROWS,
        random=random,
    )


def cross_validate(problem: Problem, deal: Deal, report: Report) -> Evaluation:
    samples, targets = problem.samples, problem.targets
    models: list[Model] = []
    sizes, started = [len(sample.graphs) for sample in samples.items], time.perf_counter()
    by_sample = [np.zeros((len(samples), target.size)) for target in targets]
    by_graph = [np.zeros((sum(sizes), target.size)) for target in targets]
    for held, part in deal.in_turn(report):
        model = train_on(problem, samples.take(np.flatnonzero(~held)), part)
        models = models or [model]
        outputs = model.outputs(samples.take(np.flatnonzero(held)), problem.device)
        for i, (ours, theirs) in enumerate(zip(targets, model.description.targets, strict=True)):
            # A base model's classes come first, in its own order.
            order = list(map((theirs.classes or []).index, ours.classes or [])) or [0, 1]
            by_sample[i][held] = model.consensus(i, outputs.by_sample[i])[:, order]
            by_graph[i][np.repeat(held, sizes)] = model.consensus(i, outputs.by_graph[i])[:, order]
    seconds = (time.perf_counter() - started) / (deal.folds.max() + 1)
    return Evaluation(
        samples, targets, *deal, problem.truth, by_sample, by_graph, models[0], seconds
    )
