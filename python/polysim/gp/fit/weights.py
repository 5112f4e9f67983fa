"""Weighing kernels, and setting the width of intervals, on inner folds of the training rows."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from polysim.gp.data.encoding import row_numbers
from polysim.gp.fit.process import Member, Process
from polysim.gp.settings import LEVEL
from polysim.learning.calibration import widening
from polysim.learning.folds import grouped_folds

INNER_FOLDS = 3
_FEWEST_ROWS = 30
_MOST_ROWS = 1000
_EVENNESS = 60
"""As strong as this many rows, the pull towards equal weights."""


def weigh(
    names: Sequence[str],
    fit: Callable[[str, Tensor, Tensor], Member],
    x: Tensor,
    y: Tensor,
    random: np.random.Generator,
) -> tuple[list[float], float]:
    """Finds how far to trust each kernel.

    Each inner fit starts afresh. Parameters fitted to all the rows would have seen the held-out
    ones, which is just what makes a plain fit's intervals too narrow.

    Args:
        names: of the kernels.
        fit: fits a kernel of that name to some rows.
        x: the encoded rows.
        y: their standardized measurements.
        random: the source of chance.

    Returns:
        The weights, and the factor on standard deviations that gives 95% coverage.
    """
    even = np.full(len(names), 1 / len(names))
    kept = random.permutation(len(y))[:_MOST_ROWS]
    x, y = x[kept], y[kept]
    groups = row_numbers(x.numpy())
    if groups.max() + 1 < _FEWEST_ROWS or y.std() == 0:
        return even.tolist(), 1.0

    folds = torch.from_numpy(grouped_folds(groups, INNER_FOLDS, random))
    means, stds = y.new_empty(2, len(y), len(names))
    for fold in range(INNER_FOLDS):
        held = folds == fold
        for column, name in enumerate(names):
            process = Process([fit(name, x[~held], y[~held])], [1.0])
            means[held, column], stds[held, column] = process.marginals(x[held], with_noise=True)

    errors = (means - y[:, None]).numpy()
    typical = np.sqrt((errors**2).mean(axis=0).min()) + 1e-12
    # The last row makes the weights add up to one.
    pull, must = np.sqrt(_EVENNESS), 1e3 * np.sqrt(len(y))
    matrix = np.vstack([errors / typical, pull * np.eye(len(names)), must * np.ones(len(names))])
    weights = nnls(matrix, np.concatenate([np.zeros(len(y)), pull * even, [must]]))[0]
    weights /= weights.sum()

    error = errors @ weights
    variance = (stds.numpy() ** 2 + (errors - error[:, None]) ** 2) @ weights
    # Never narrower: a quantile of so few rows that says so is mostly luck.
    return weights.tolist(), float(np.clip(widening(error / np.sqrt(variance), LEVEL), 1, 10))
