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
from polysim.gcn.data.domain import novelty
from polysim.gcn.data.samples import Samples
from polysim.gcn.fit.problem import FEWEST_ROWS, Problem
from polysim.gcn.fit.training import train_on
from polysim.gcn.model import Model
from polysim.learning.folds import Deal, deal_folds
from polysim.learning.scores import baseline, class_scores, in_words, scores
from polysim.progress import Report


@dataclass(repr=False)
class Evaluation(Facts):
    """What a network predicted for each row while that was held out.

    Lists run over the targets. A row of `by_sample` or `by_graph` is a mean and a calibrated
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
        """For each row of `by_graph`, that of `by_sample`."""
        return np.repeat(np.arange(len(self.samples)), [len(s.graphs) for s in self.samples.items])

    def scores(self, number: int = 0) -> dict[str, Any]:
        """Scores one target, pooled over the held-out rows.

        Args:
            number: of the target.

        Returns:
            Its scores, and under `baseline` those of the other folds' mean or commonest class.
        """
        target, truth, found = self.targets[number], self.truth[:, number], self.by_sample[number]
        trivial = baseline(truth, self.folds, bool(target.classes), target.is_log)
        if not target.classes:
            own = scores(truth, found[:, 0], found[:, 1], LEVEL, target.is_log)
            return own | {"baseline": trivial}
        per_graph = class_scores(target.classes, truth[self.sample_of_graph], self.by_graph[number])
        own = class_scores(target.classes, truth, found)
        return own | {"per_graph": per_graph, "baseline": trivial}

    def predictions(self) -> pd.DataFrame:
        """Gives the held-out predictions as a table.

        Returns:
            The rows that were evaluated, each with what was predicted while it was held out.
        """
        added: dict[str, Any] = {}
        for target, found in zip(self.targets, self.by_sample, strict=True):
            added |= target.as_predictions(found)
        return self.samples.records.take(self.samples.rows).with_columns(added)

    def to_dict(self) -> dict[str, Any]:
        """Sums the evaluation up.

        Returns:
            What `polysim evaluate --json` prints. The first target's scores are also at the top.
        """
        targets = {target.name: self.scores(i) for i, target in enumerate(self.targets)}
        return targets[self.targets[0].name] | {
            "folds": int(self.folds.max()) + 1,
            "grouping": self.grouping,
            "seconds": self.seconds,
            "inputs": self.samples.used,
            "context": [column.name for column in self.first_model.description.context],
            "left_out": self.samples.left_out,
            "skipped": self.samples.skipped,
            "targets": targets,
            "notes": self.samples.notes,
        }

    def facts(self) -> Rows:
        """Sums the evaluation up for a person.

        Returns:
            Pairs of a name and a value.
        """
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
            rows.append(
                (
                    "  baseline",
                    f"accuracy {found['baseline']['accuracy']:.1%}, of the commonest class",
                )
            )
            for label, own in found["classes"].items():
                auc = np.nan if own["auc"] is None else own["auc"]
                rows.append((f"  {label}", f"F1 {own['f1']:.3f}  AUC {auc:.3f}"))
        return rows


def folds_of(problem: Problem, folds: int | str, group: Sequence[str] = ()) -> Deal:
    """Deals a problem's samples into folds.

    Args:
        problem: with its samples and its seed.
        folds: how many to make, or the column that gives them.
        group: columns whose rows stay in one fold. By default, rows with the same monomers do.

    Returns:
        Each sample's fold.
    """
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
    """Trains on all folds but one and predicts that one, for each fold in turn.

    Args:
        problem: what to learn.
        deal: its samples' folds.
        report: takes the share that is done.

    Returns:
        The held-out predictions.
    """
    samples, targets = problem.samples, problem.targets
    models: list[Model] = []
    sizes, started = [len(sample.graphs) for sample in samples.items], time.perf_counter()
    by_sample = [np.zeros((len(samples), target.outputs)) for target in targets]
    by_graph = [np.zeros((sum(sizes), target.outputs)) for target in targets]
    for held, part in deal.in_turn(report):
        model = train_on(problem, samples.take(np.flatnonzero(~held)), part)
        models = models or [model]
        tested = samples.take(np.flatnonzero(held))
        outputs = model.outputs(tested, problem.device)
        novel = novelty(tested, model.description.context, model.similarities(tested))
        for i, (ours, theirs) in enumerate(zip(targets, model.description.targets, strict=True)):
            # A base model's classes come first, in its own order.
            order = list(map((theirs.classes or []).index, ours.classes or [])) or [0, 1]
            by_sample[i][held] = model.consensus(i, outputs.by_sample[i], novel)[:, order]
            by_graph[i][np.repeat(held, sizes)] = model.consensus(i, outputs.by_graph[i])[:, order]
    seconds = (time.perf_counter() - started) / (deal.folds.max() + 1)
    return Evaluation(
        samples, targets, *deal, problem.truth, by_sample, by_graph, models[0], seconds
    )
