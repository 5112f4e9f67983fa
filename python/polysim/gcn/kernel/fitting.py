"""Fitting a kernel regression, and finding what it would predict for rows that it had not seen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from polysim.arrays import Floats, Integers
from polysim.gcn.kernel.covariance import Pairs, covariance, parameter_limits
from polysim.gcn.kernel.points import Points
from polysim.gcn.kernel.regression import Regression, in_strips
from polysim.gcn.kernel.space import Space

MOST_ROWS = 8000
"""Memory grows as the square of the rows, and time as their cube."""
_TUNING_ROWS, _STEPS, _RATE = 500, 40, 0.2
_FIRST_LOG, _PRIOR_WIDTH = -2.0, 3.0
_LEAST_NOISE = 2e-3


def fit_regression(
    points: Points,
    counts: int,
    values: Sequence[Floats],
    parts: Sequence[Integers],
    gentle: Sequence[Sequence[int]],
) -> tuple[Regression, list[Floats]]:
    """Fits each target on its own. It draws from torch's random numbers.

    Args:
        points: the training samples, as `Points.of` gives them.
        counts: how many of their units' last features are Morgan counts.
        values: for each target, by sample and column, with a row of NaN for a gap.
        parts: some groups of samples.
        gentle: for each target, the points' numbers along which it may bend only slowly.

    Returns:
        The regression, and for each of the values what it would predict if that sample's part
        were left out. That is NaN outside the parts.
    """
    points = points.take(slice(None))
    space = Space.fitted(points, counts, torch.from_numpy(np.hstack(values)))
    points = space(points)
    limits = torch.stack([parameter_limits(points, own) for own in gentle])
    parameters = torch.ones_like(limits)
    weights = [torch.zeros(own.shape, dtype=torch.float64) for own in values]
    unseen = [np.full(own.shape, np.nan) for own in values]
    for target, own in enumerate(values):
        if not len(known := np.flatnonzero(~np.isnan(own[:, 0]))):
            continue
        seen, truth = points.take(torch.from_numpy(known)), torch.from_numpy(own[known])
        parameters[target], noise = _likeliest(seen, truth, limits[target])
        factor = truth.new_empty(len(truth), len(truth))
        for rows, pairs in in_strips(seen, seen):
            factor[rows] = covariance(pairs, parameters[target])
        factor.diagonal().add_(noise)
        # The transpose has LAPACK's order, so no copy is made.
        factor = torch.linalg.cholesky(factor.T, out=factor.T)
        halfway = torch.linalg.solve_triangular(factor, truth, upper=False)
        solved = torch.linalg.solve_triangular(factor.T, halfway, upper=True)
        weights[target][known] = solved
        for part in parts:
            held = torch.from_numpy(np.flatnonzero(np.isin(known, part)))
            unseen[target][known[held.numpy()]] = truth[held] - _left_out(factor, solved, held)
    return Regression(space, points, parameters, weights), unseen


def _likeliest(points: Points, values: Tensor, limits: Tensor) -> tuple[Tensor, Tensor]:
    """The covariance's parameters and the noise's variance, from a random share of the rows."""
    rows = torch.randperm(len(values))[:_TUNING_ROWS]
    points, size = points.take(rows), values.square().mean() + 1e-12
    pairs, values = Pairs.of(points, points), values[rows] / size.sqrt()
    logs = torch.full((len(limits) + 1,), _FIRST_LOG, dtype=torch.float64)
    optimizer = torch.optim.Adam([logs.requires_grad_()], _RATE, betas=(0.8, 0.95))
    for _ in range(_STEPS):
        matrix = covariance(pairs, _below(limits, logs[1:].exp()))
        matrix = matrix + torch.diag((logs[0].exp() + _LEAST_NOISE).expand(len(values)))
        # The log likelihood's slope by the matrix is known, so autograd can skip the factor.
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(matrix.detach()))
        solved = inverse @ values
        slope = inverse - solved @ solved.T / values.shape[1]
        prior = ((logs - _FIRST_LOG) / _PRIOR_WIDTH).square().sum()
        optimizer.zero_grad()
        ((matrix * slope).sum() + prior).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
    found = logs.detach().exp()
    return _below(limits, found[1:]), found[0] + _LEAST_NOISE


def _below(limits: Tensor, values: Tensor) -> Tensor:
    return values / (1 + values / limits)


def _left_out(factor: Tensor, solved: Tensor, held: Tensor) -> Tensor:
    """The held rows' block of the inverse gives their errors, with no second fit."""
    chosen = (torch.arange(len(factor))[:, None] == held).double()
    root = torch.linalg.solve_triangular(factor, chosen, upper=False)
    errors: Tensor = torch.linalg.solve(root.T @ root, solved[held])
    return errors
