"""Where the levels of each factor lie, as the fitted process sees them."""

import numpy as np
import pandas as pd
import torch

from polysim.arrays import Floats
from polysim.gp.estimator import CategoricalGP

_ROWS_AVERAGED = 100
_MOST_MOLECULES = 100


def latent_maps(model: CategoricalGP) -> dict[str, pd.DataFrame]:
    """Lays out the levels of each factor, so that those which act alike lie close together.

    Squared distances are minus the logarithm of the levels' correlation, laid out by classical
    scaling. For LVGP and LMGP in two dimensions, that gives the learned points up to a rotation.

    Args:
        model: a fitted process. With several targets, the first is mapped.

    Returns:
        For each factor, and each input of up to 100 molecules, a row for each level: `x` and `y`,
        and its `mean` prediction.
    """
    first, inputs, x = model.predictors[0], model.training.inputs, model.training.x
    others = x[:: len(x) // _ROWS_AVERAGED + 1]
    kinds: dict[str, tuple[list[str], list[int], Floats]] = {
        factor.column: (
            factor.levels,
            [column],
            np.arange(len(factor.levels), dtype=float)[:, None],
        )
        for column, factor in enumerate(inputs.factors, len(inputs.numeric_columns))
    }
    for own in inputs.molecules:
        texts, places = np.unique(model.training.records.text(own.column), return_index=True)
        columns = [i for i, name in enumerate(inputs.columns) if name == own.column]
        if len(texts) <= _MOST_MOLECULES:
            kinds[own.column] = (texts.tolist(), columns, x[places][:, columns])
    maps = {}
    for name, (labels, columns, values) in kinds.items():
        count = len(labels)
        rows = np.repeat(others[None], count, axis=0)
        rows[:, :, columns] = values[:, None]
        means = first.marginals(rows.reshape(-1, x.shape[1]), noise=False)[0].reshape(count, -1)

        correlation, levels = np.zeros((count, count)), torch.tensor(rows[:, 0])
        for weight, member in zip(model.model_.weights, model.model_.members, strict=True):
            covariance = member.kernel.forward(levels, levels).numpy()
            correlation += weight * covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2))
        # Levels that are unrelated, or opposed, have no finite distance.
        is_latent = first.kernels in (["lvgp"], ["lmgp"])
        squares = -np.log(correlation.clip(1e-30 if is_latent else 0.01, 1))
        centring = np.eye(count) - 1 / count
        sizes, directions = np.linalg.eigh(-centring @ squares @ centring / 2)
        points = np.hstack([(directions * np.sqrt(sizes.clip(0)))[:, ::-1], np.zeros((count, 1))])
        found = {"x": points[:, 0], "y": points[:, 1], "mean": means.mean(axis=1)}
        maps[name] = pd.DataFrame(found, labels)
    return maps
