"""A first batch, before anything is measured: candidates that together say most about the rest."""

import numpy as np
import torch

from polysim.arrays import Integers
from polysim.errors import PolysimError
from polysim.gp.data.columns import choose_roles
from polysim.gp.data.encoding import Encoding, row_numbers
from polysim.gp.fit.predictor import new_kernel
from polysim.gp.settings import Settings
from polysim.tables.records import Records

_MOST_ROWS = 1500
_NOISE = 0.01
_ROUGHNESS = 2.0
"""Stretches the numeric inputs. A smoother function would be learned from the corners alone."""


def covering(
    records: Records,
    pending: Records | None,
    settings: Settings,
    batch: int,
    random: np.random.Generator,
) -> Integers:
    """Picks candidates one after another, each to remove most of a process's prior variance.

    Args:
        records: the candidates.
        pending: experiments that are under way, and so count as picked.
        settings: may name the inputs.
        batch: how many to pick, at most.
        random: decides which candidates of a long table are looked at.

    Returns:
        The positions of distinct candidates, in the order picked.

    Raises:
        PolysimError: if no column could be an input.
    """
    roles = choose_roles(records, settings, {}, ())
    if not roles.names:
        raise PolysimError(f"{records.name}: has no column that could be an input")
    gaps = [name for name in roles.names if "" in records.labels(name)]
    inputs, parts = Encoding.learn(records, roles, gaps, settings.spelling, None), []
    for table in filter(None, (pending, records)):
        parts.append(inputs.encode(table).x)
        table.refuse_faults()
    x, taken = np.vstack(parts), len(pending or ())
    first = np.unique(row_numbers(x), return_index=True)[1]
    rows = np.append(np.arange(taken), random.permutation(first[first >= taken])[:_MOST_ROWS])
    x[:, : len(inputs.numeric_columns)] *= _ROUGHNESS
    with torch.no_grad():
        points = torch.from_numpy(x[rows])
        covariance = new_kernel("multiplicative", inputs, 2).forward(points, points).numpy()

    picked: list[int] = []
    while len(picked) < min(taken + batch, len(rows)):
        removed = np.einsum("ij,ij->j", covariance, covariance) / (covariance.diagonal() + _NOISE)
        removed[picked] = -1
        picked.append(best := len(picked) if len(picked) < taken else int(removed.argmax()))
        covariance -= np.outer(
            covariance[best], covariance[best] / (covariance[best, best] + _NOISE)
        )
    return np.asarray(rows[picked[taken:]] - taken)
