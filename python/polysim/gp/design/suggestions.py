"""Choosing the next batch to make."""

import warnings

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.models.ensemble import EnsembleModel
from botorch.optim import optimize_acqf_discrete
from botorch.posteriors.ensemble import EnsemblePosterior
from botorch.sampling.base import MCSampler
from torch import Tensor

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError, whole_number
from polysim.gp.design.panels import (
    Goal,
    Objective,
    Panel,
    draw,
    read_goal,
    read_panel,
    representatives,
)
from polysim.gp.estimator import CategoricalGP
from polysim.gp.fit.predictor import Predictor
from polysim.gp.settings import Names
from polysim.tables.records import Records, TableLike, as_list

MAX_BATCH = 384
_SHORTLIST_ROWS = 1500
_BASELINE_ROWS = 500


class _Draws(EnsembleModel):  # type: ignore[misc]
    """Joint draws of the objective, as a BoTorch model whose input is a polymer's number."""

    _num_outputs = 1

    def __init__(self, draws: Floats) -> None:
        super().__init__()
        self._draws = torch.tensor(draws.T.copy())

    def forward(self, X: Tensor) -> Tensor:
        return self._draws[X[..., 0].long()].mT.unsqueeze(-1)


class _EveryDraw(MCSampler):  # type: ignore[misc]
    """BoTorch's IndexSampler would judge each candidate on other draws, and is far slower."""

    def forward(self, posterior: EnsemblePosterior) -> Tensor:
        draws: Tensor = posterior.values.movedim(-3, 0)
        return draws

    def _update_base_samples(self, posterior: EnsemblePosterior, base_sampler: MCSampler) -> None:
        """There are none."""


def suggest(
    model: CategoricalGP,
    candidates: TableLike,
    batch: int = 5,
    *,
    target: str | None = None,
    by: Names = None,
    over: str | None = None,
    objective: Objective = "mean",
    level: str | None = None,
    standardize: bool = False,
    minimize: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Chooses distinct, unmeasured candidates that together promise the largest improvement.

    Args:
        model: a fitted process.
        candidates: a DataFrame or a file.
        batch: how many to choose.
        target: which to go by, if the model has several.
        by: the columns that name a polymer. By default each distinct row of inputs is one.
        over: the column of the panel. Each polymer is predicted on all its levels.
        objective: the "mean" over the panel, the "worst" case, or the "contrast" between one
            `level` and the mean of the rest.
        level: the one to contrast.
        standardize: whether to put each level on the scale of its own measurements first.
        minimize: whether low values are best.
        seed: the same one gives the same draws from the posterior.

    Returns:
        Their rows in the order chosen, with the objective's `score` and `score_std`.

    Raises:
        PolysimError: if every candidate has been measured.
    """
    predictor = model.of(target).predictors[0]
    batch, training = whole_number("batch", batch, 1, MAX_BATCH), predictor.training
    records = Records.of(candidates, training.inputs.columns)
    panel, x, flags = read_panel(predictor, records, over)
    goal = read_goal(panel, objective, level, standardize, minimize)
    own = panel.own_part(x)
    first = representatives(predictor, records, own, as_list(by))
    measured = np.unique(panel.own_part(training.x), axis=0)
    # A candidate counts as new only where its inputs first appear.
    both = np.vstack([measured, own[first]]).round(9) + 0
    appears = np.unique(both, axis=0, return_index=True)[1]
    first = first[np.sort(appears[appears >= len(measured)]) - len(measured)]
    if not len(first):
        raise PolysimError(f"{records.name}: every candidate has been measured already")
    if len(first) < batch:
        warnings.warn(f"only {len(first)} candidates are distinct and unmeasured", stacklevel=2)

    levels = len(panel.levels)
    most = max(_SHORTLIST_ROWS // levels, 2 * batch)
    first = first[_hopeful(predictor, x[first], panel, goal, most)]
    measured = measured[_hopeful(predictor, measured, panel, goal, _BASELINE_ROWS // levels + 1)]
    scores = goal.score(draw(predictor, np.vstack([x[first], measured]), panel, seed), panel)
    chosen = _most_improving(goal.sign * scores, len(first), min(batch, len(first)))

    table = records.take(first[chosen]).with_columns(
        {
            "score": scores[:, chosen].mean(axis=0),
            "score_std": scores[:, chosen].std(axis=0),
            "score_flag": [flags[row] for row in first[chosen]],
        }
    )
    if over is None:
        return table
    # These would describe just one of a polymer's rows.
    of_the_panel = [over, training.target, *np.array(training.inputs.columns)[panel.decides]]
    return table.drop(columns=[records.header(name) for name in of_the_panel if name in records])


def _hopeful(model: Predictor, x: Floats, panel: Panel, goal: Goal, count: int) -> Integers:
    """The rows with the highest optimistic scores, since a joint posterior of all may not fit."""
    if len(x) <= count:
        return np.arange(len(x))
    mean, std = (part.reshape(len(x), -1) for part in model.marginals(panel.grid(x), noise=False))
    direction = np.full(mean.shape[1], goal.sign)
    if goal.level is not None:
        direction[np.arange(len(direction)) != goal.level] *= -1
    hope = goal.sign * goal.score(mean + 2.5 * direction * std, panel)
    return np.sort(np.argsort(-hope, kind="stable")[:count])


def _most_improving(scores: Floats, candidates: int, batch: int) -> Integers:
    """The columns of `scores` after the candidates are the measured polymers."""
    # In each draw only the best so far matters, so one column stands for all that is made.
    best, remaining, chosen = scores[:, candidates:].max(axis=1), list(range(candidates)), []
    scale = scores.std() or 1
    for _ in range(batch):
        model = _Draws(np.column_stack([scores[:, :candidates], best]) / scale)
        acquisition = qLogNoisyExpectedImprovement(
            model,
            X_baseline=torch.tensor([[candidates]], dtype=torch.float64),
            sampler=_EveryDraw(torch.Size([len(scores)]), seed=0),
            prune_baseline=False,
            cache_root=False,
        )
        choices = torch.tensor(remaining, dtype=torch.float64)[:, None]
        chosen.append(int(optimize_acqf_discrete(acquisition, 1, choices, max_batch_size=256)[0]))
        remaining.remove(chosen[-1])
        best = np.maximum(best, scores[:, chosen[-1]])
    return np.array(chosen)
