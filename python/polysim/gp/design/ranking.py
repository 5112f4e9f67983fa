"""Ranking polymers, with intervals from the joint posterior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from polysim.display import Facts, Rows
from polysim.gp.design.panels import Objective, draw, read_goal, read_panel, representatives
from polysim.gp.estimator import CategoricalGP
from polysim.gp.settings import Names
from polysim.tables.records import Records, TableLike, as_list

_TAILS = (0.025, 0.975)
_SHOWN = 15
_DRAWS = 4096


@dataclass(repr=False)
class Ranking(Facts):
    """Polymers in order, with the doubt about each."""

    table: pd.DataFrame
    """The best first: its name, `score`, the 95% interval from `low` to `high`, `p_best`, and
    whether it `differs_from_best` and `differs_from_worst`."""
    predictions: pd.DataFrame
    """The mean prediction for each polymer, in that order, and each level of the panel."""
    measure: str
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Describes the ranking for JSON.

        Returns:
            The measure, the rows of `table` and the notes.
        """
        rows = self.table.to_dict("records")
        return {"measure": self.measure, "ranking": rows, "notes": self.notes}

    def facts(self) -> Rows:
        """Describes the ranking for a terminal.

        Returns:
            A line for each of the best.
        """
        rows = [("Ranked by", f"{self.measure}, with 95% intervals; * differs from the best")]
        shown = self.table.iloc[:_SHOWN].to_dict("records")
        for name, row in zip(self.predictions.index, shown, strict=False):
            interval = f"{row['score']:.4g}  ({row['low']:.4g} to {row['high']:.4g})"
            rows.append((f"{row['rank']}. {name}", interval + " *" * row["differs_from_best"]))
        if len(self.table) > _SHOWN:
            rows.append(("...", f"{len(self.table) - _SHOWN:,} more"))
        return rows + [("Note", note) for note in self.notes]


def rank(
    model: CategoricalGP,
    table: TableLike | None = None,
    *,
    target: str | None = None,
    by: Names = None,
    over: str | None = None,
    objective: Objective = "mean",
    level: str | None = None,
    standardize: bool = False,
    minimize: bool = False,
    seed: int = 0,
) -> Ranking:
    """Ranks the polymers of a table.

    Args:
        model: a fitted process.
        table: a DataFrame or a file; by default the training rows.
        target: which to rank by, if the model has several.
        by: the columns that name a polymer. By default each distinct row of inputs is one.
        over: the column of the panel. Each polymer is predicted on all its levels.
        objective: the "mean" over the panel, the "worst" case, or the "contrast" between one
            `level` and the mean of the rest.
        level: the one to contrast.
        standardize: whether to put each level on the scale of its own measurements first.
        minimize: whether low values are best.
        seed: the same one gives the same draws from the posterior.

    Returns:
        The polymers, the best first, with 95% intervals.
    """
    predictor = model.of(target).predictors[0]
    training, names = predictor.training, as_list(by)
    records = training.records if table is None else Records.of(table, training.inputs.names)
    records = records.take(range(len(records))) if table is None else records
    panel, x, flags = read_panel(predictor, records, over)
    goal = read_goal(panel, objective, level, standardize, minimize)
    first = representatives(predictor, records, panel.own_part(x), names)
    values = draw(predictor, x[first], panel, np.random.default_rng(seed), _DRAWS)
    scores = goal.score(values, panel)
    order = np.argsort(-goal.sign * scores.mean(axis=0), kind="stable")
    first, values, scores = first[order], values[:, order], scores[:, order]

    def differs_from(other: int) -> Any:
        low, high = np.quantile(scores - scores[:, [other]], _TAILS, axis=0)
        return (low > 0) | (high < 0)

    names = names or list(dict.fromkeys(np.array(training.inputs.columns)[~panel.decides].tolist()))
    chosen = records.take(first)
    identities = {records.header(name): chosen.labels(name) for name in names}
    labels = [", ".join(parts) for parts in zip(*identities.values(), strict=True)]
    low, high = np.quantile(scores, _TAILS, axis=0)
    found = {
        "rank": np.arange(len(first)) + 1,
        "score": scores.mean(axis=0),
        "low": low,
        "high": high,
        "p_best": np.bincount((goal.sign * scores).argmax(axis=1), minlength=len(first))
        / len(scores),
        "differs_from_best": differs_from(0),
        "differs_from_worst": differs_from(-1),
        "flag": [flags[row] for row in first],
    }
    identities = {f"{n} (input)" if n in found else n: column for n, column in identities.items()}

    notes = []
    if over is not None and not np.isnan(panel.scales).any():
        other = goal._replace(standardize=not standardize).score(values, panel).mean(axis=0)
        if winner := int((goal.sign * other).argmax()):
            how = "without standardizing" if standardize else f"with each {over} standardized"
            notes.append(f"the winner changes: {how}, it is {labels[winner]}, not {labels[0]}")
    measure = f"{'standardized ' * standardize}{training.target}"
    if over is not None:
        measure += f", {objective} over {over}" if level is None else f", {level} against the rest"
    predictions = pd.DataFrame(values.mean(axis=0), labels, panel.levels)
    return Ranking(pd.DataFrame(identities | found), predictions, measure, notes)
