"""Choosing among draws of the objectives, by BoTorch's log expected improvement."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.acquisition.multi_objective import logei
from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
from botorch.acquisition.objective import GenericMCObjective
from botorch.models.ensemble import EnsembleModel
from botorch.posteriors.ensemble import EnsemblePosterior
from botorch.sampling.base import MCSampler
from botorch.utils.multi_objective.pareto import is_non_dominated
from torch import Tensor

from polysim.arrays import Booleans, Floats, Integers
from polysim.progress import Report

_CHUNK = 64
_WARINESS = 5
"""How many times more a long shot must promise. The expected gain alone would fill a batch with
them, since it does not count that a failed experiment gives no measurement."""
_SHARPNESS = 0.01
"""Over how wide a margin a limit goes from missed to met."""


class _Draws(EnsembleModel):  # type: ignore[misc]
    """A BoTorch model whose input is a polymer's number.

    Args:
        draws: of the outcomes, by draw, polymer and outcome.
    """

    def __init__(self, draws: Floats) -> None:
        super().__init__()
        self._draws, self._num_outputs = torch.tensor(draws.swapaxes(0, 1).copy()), draws.shape[-1]

    def forward(self, X: Tensor) -> Tensor:
        return self._draws[X[..., 0].long()].transpose(-2, -3)


class _EveryDraw(MCSampler):  # type: ignore[misc]
    """BoTorch's IndexSampler would judge each candidate on other draws, and is far slower."""

    def forward(self, posterior: EnsemblePosterior) -> Tensor:
        draws: Tensor = posterior.values.movedim(-3, 0)
        return draws

    def _update_base_samples(self, posterior: EnsemblePosterior, base_sampler: MCSampler) -> None:
        """There are none."""


def on_front(objectives: Floats, is_allowed: Booleans) -> Booleans:
    """Finds the polymers that no other beats in every objective.

    Args:
        objectives: by draw, polymer and objective. High is best.
        is_allowed: by draw and polymer, whether it meets the limits.

    Returns:
        By draw and polymer, whether it is allowed and on the Pareto front of those that are.
    """
    values = np.where(is_allowed[..., None], objectives, -np.inf)
    if values.shape[-1] == 1:
        return np.asarray(is_allowed & (values == values.max(axis=1, keepdims=True))[..., 0])
    found = [is_non_dominated(torch.from_numpy(own), deduplicate=False) for own in values]
    return np.asarray(is_allowed & torch.stack(found).numpy())


def fronts(objectives: Floats, is_allowed: Booleans) -> Floats:
    """Keeps of each draw only what an improvement is measured against.

    Args:
        objectives: by draw, polymer and objective, counted from the reference point.
        is_allowed: by draw and polymer, whether it meets the limits.

    Returns:
        The points of each draw's front, filled up with the reference point.
    """
    is_kept = on_front(objectives, is_allowed)
    order = np.argsort(~is_kept, axis=1, kind="stable")[:, : max(is_kept.sum(axis=1).max(), 1)]
    return np.take_along_axis(objectives * is_kept[..., None], order[..., None], axis=1)


def improvements(
    objectives: Floats, margins: Floats, front: Floats, is_wary: bool
) -> Callable[[Integers], Floats]:
    """Prepares the logarithm of the expected gain: in hypervolume, or in a single objective.

    Args:
        objectives: by draw, candidate and objective, counted from the reference point.
        margins: by draw, candidate and limit; negative where it is missed.
        front: as `fronts` gives it.
        is_wary: whether to mark down the candidates that will more likely miss the limits than not.

    Returns:
        A function from the positions of some candidates to their gains.
    """
    (draws, count, aims), limits = objectives.shape, margins.shape[-1]
    made = np.dstack([front, np.ones((*front.shape[:2], limits))])
    shared: dict[str, Any] = {
        "model": _Draws(np.hstack([np.dstack([objectives, margins]), made])),
        "X_baseline": count + torch.arange(front.shape[1], dtype=torch.float64)[:, None],
        "sampler": _EveryDraw(torch.Size([draws]), seed=0),
        "constraints": [partial(_shortfall, aims + k) for k in range(limits)] or None,
        "eta": _SHARPNESS,
        "prune_baseline": False,
        "cache_root": False,
    }
    if aims == 1:
        first = GenericMCObjective(lambda samples, X=None: samples[..., 0])
        acquisition = qLogNoisyExpectedImprovement(objective=first, **shared)
    else:
        # BoTorch would stop to compile C++, or warn that it cannot, to save under a second.
        with patch.object(logei, "_try_load_fused_kernel", create=True):
            acquisition = logei.qLogNoisyExpectedHypervolumeImprovement(
                ref_point=[0.0] * aims,
                objective=IdentityMCMultiOutputObjective(list(range(aims))),
                **shared,
            )

    handicaps = np.log(_WARINESS) * (_is_long_shot(margins) & is_wary)

    def gains(candidates: Integers) -> Floats:
        numbers = torch.tensor(candidates, dtype=torch.float64)[:, None, None]
        found = torch.cat([acquisition(chunk) for chunk in torch.split(numbers, _CHUNK)])
        return np.asarray(found.numpy() - handicaps[candidates])

    return gains


def _is_long_shot(margins: Floats) -> Booleans:
    return np.asarray((margins >= 0).all(axis=-1).mean(axis=0) < 0.5)


def most_improving(
    objectives: Floats, margins: Floats, front: Floats, is_wary: bool, batch: int, report: Report
) -> Integers:
    """Picks candidates one after another. Each is then counted as made.

    Args:
        objectives: joint draws, as for `improvements`.
        margins: likewise.
        front: likewise.
        is_wary: likewise. Such long shots then fill a quarter of the batch at most, rounded up,
            unless the others run out.
        batch: how many to pick.
        report: takes the share that is done.

    Returns:
        Their positions, in the order picked.
    """
    known, chosen = np.full(objectives.shape[1], np.inf), np.zeros(0, np.int64)
    is_long_shot = _is_long_shot(margins) & is_wary
    while len(chosen) < batch:
        gains, is_fresh = (
            improvements(objectives, margins, front, is_wary),
            np.zeros(len(known), bool),
        )
        is_fresh[chosen] = True
        is_open = ~is_fresh
        if 4 * is_long_shot[chosen].sum() >= batch and (is_open & ~is_long_shot).any():
            is_open &= ~is_long_shot
        # A gain only shrinks as others are picked, so most need not be worked out again.
        while not is_fresh[best := int(np.where(is_open, known, -np.inf).argmax())]:
            stale = np.flatnonzero(is_open & ~is_fresh)
            stale = stale[np.argsort(-known[stale], kind="stable")[:_CHUNK]]
            known[stale], is_fresh[stale] = gains(stale).clip(-1e300), True
        chosen, known[best] = np.append(chosen, best), -np.inf
        picked = objectives[:, [best]] * (margins[:, [best]] >= 0).all(axis=-1, keepdims=True)
        front = np.hstack([front, picked])
        report(len(chosen) / batch)
    return chosen


def _shortfall(output: int, samples: Tensor) -> Tensor:
    return -samples[..., output]
