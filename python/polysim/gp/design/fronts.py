"""The best trade-offs among the polymers that were measured."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from polysim.display import Facts, Rows, listed
from polysim.gp.design.improvement import on_front
from polysim.gp.design.outcomes import Outcomes
from polysim.gp.design.panels import Objective
from polysim.gp.design.wishes import Targets, Wish, read_wish
from polysim.gp.estimator import CategoricalGP
from polysim.gp.settings import Names
from polysim.tables.records import as_list

_DRAWS = 64


@dataclass(repr=False)
class Front(Facts):
    """The measured polymers, judged by a wish."""

    table: pd.DataFrame
    """Each distinct polymer with its targets, whether it `meets_limits`, and whether it is
    `on_front`. Repeats are averaged. On a panel, the values are the model's scores."""
    wish: Wish
    in_logs: list[str]
    """The targets that span decades, and so are drawn on a logarithmic axis."""

    def to_dict(self) -> dict[str, Any]:
        """Describes the front for JSON.

        Returns:
            The objectives, the limits, and the rows that are on the front.
        """
        rows = self.table[self.table["on_front"]].drop(columns=["meets_limits", "on_front"])
        return {
            "objectives": [*map(str, self.wish.aims)],
            "limits": [*map(str, self.wish.limits)],
            "front": json.loads(rows.to_json(orient="records")),
        }

    def facts(self) -> Rows:
        """Describes the front for a terminal.

        Returns:
            A label and a text for each line.
        """
        about, counts = self.to_dict(), f"{len(self.table):,} polymers"
        counts += f", {self.table['meets_limits'].sum():,} within the limits" * bool(
            about["limits"]
        )
        counts += f", {len(about['front'])} on the Pareto front" * (len(self.wish.aims) > 1)
        rows = [("Objectives", listed(about["objectives"]))]
        return (
            rows
            + [("Limits", listed(about["limits"]))] * bool(about["limits"])
            + [("Measured", counts)]
        )


def pareto_front(
    model: CategoricalGP,
    *,
    target: Targets = None,
    require: str | Sequence[str] | None = None,
    by: Names = None,
    over: str | None = None,
    objective: Objective = "mean",
    level: str | None = None,
    standardize: bool = False,
    minimize: bool = False,
) -> Front:
    """Finds the measured polymers that meet the limits, and that no other beats in every objective.

    Args:
        model: a fitted process, which holds its training rows.
        target: the objectives, as for `suggest`.
        require: the limits, likewise. Where an outcome was not measured, its prediction decides.
        by: the columns that name a polymer in the result; by default the inputs.
        over: as for `suggest`.
        objective: likewise.
        level: likewise.
        standardize: likewise.
        minimize: likewise.

    Returns:
        All measured polymers, with those on the front marked.

    Examples:
        >>> table = pd.DataFrame({"x": [0, 1, 2], "strength": [1, 3, 2], "cost": [1, 5, 6]})
        >>> model = CategoricalGP().fit(table, ["strength", "cost"])
        >>> pareto_front(model, target=["strength", "cost=min"]).table["on_front"].tolist()
        [True, True, False]
    """
    wish, records = read_wish(model.outcomes, target, require, minimize), model.training.records
    outcomes = Outcomes(
        model, wish, records.take(range(len(records))), over, objective, level, standardize
    )
    measured = outcomes.measured()
    draws = outcomes.draw(measured.polymers, _DRAWS, np.random.default_rng(0), jointly=False)
    values = {name: np.median(own, axis=0, keepdims=True) for name, own in draws.items()}
    is_known = np.ones(measured.polymers.size, dtype=bool)
    for name, means in measured.means.items():
        values[name] = np.where(np.isnan(means[:, None]), values[name], means[:, None])
        is_known &= ~np.isnan(means) | (name not in [aim.target for aim in wish.aims])
    meets = outcomes.is_allowed(values)
    found = measured.means or {name: own[0] for name, own in outcomes.scores(values).items()}
    found |= {
        "meets_limits": meets[0],
        "on_front": on_front(outcomes.objectives(values), meets & is_known)[0],
    }

    own_inputs = np.array(outcomes.predictors[0].training.inputs.columns)[
        ~outcomes.panels[0].decides
    ]
    names = [records.header(name) for name in as_list(by) if name in records]
    names = names or list(dict.fromkeys(name for name in own_inputs.tolist() if name in records))
    frames = [
        own.training.records.to_frame().rename(columns=str)[names] for own in outcomes.predictors
    ]
    table = pd.concat(frames).iloc[measured.rows].reset_index(drop=True).assign(**found)
    logs = [own.training.target for own in outcomes.predictors if own.training.is_log]
    return Front(table, wish, [] if standardize or level else logs)
