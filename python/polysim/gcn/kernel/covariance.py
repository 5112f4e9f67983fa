"""How alike the values of two samples are expected to be."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from polysim.gcn.data.standardizer import AVERAGES
from polysim.gcn.kernel.points import Points

_REACH = 3
"""The distance between two units at which their likeness is 1 / e."""
_CLOSE = 6
"""This power of the likeness is small unless two units are nearly the same."""
_GENTLE = 0.03
"""With this weight, a curve takes about six standard deviations of a number to change."""
_SAME = 1e-8
"""A squared distance above rounding errors, and below that between two batches."""


class Pairs(NamedTuple):
    """What the covariance needs of some samples, by row, and of others, by column."""

    broad: Tensor
    """The mean likeness of their units. Being linear in the weight fractions, it lets
    homopolymers speak for their copolymers."""
    close: Tensor
    apart: Tensor
    """The squared distance between their compositions."""
    is_same: Tensor
    """1 if composition and masses are the same, as when a batch is measured again; else near 0."""
    molecules: list[Tensor]
    """The likeness in each column of SMILES."""
    numbers: tuple[Tensor, Tensor]

    @classmethod
    def of(cls, rows: Points, columns: Points) -> Self:
        """Compares samples.

        Args:
            rows: some, in a `Space`.
            columns: others, in the same.

        Returns:
            Each of the first with each of the second.
        """
        alike = likeness(rows.units, columns.units)
        broad, close = (_mixed(rows, _mixed(columns, own.T).T) for own in (alike, alike**_CLOSE))
        apart = torch.add(columns.selves, broad, alpha=-2).add_(rows.selves[:, None])
        places = zip(rows.molecules.T, columns.molecules.T, strict=False)
        molecules = [alike[ours][:, theirs] for ours, theirs in places]
        masses = _squared_distances(rows.numbers[:, :AVERAGES], columns.numbers[:, :AVERAGES])
        # A sharp threshold would be no covariance: a may equal b, and b equal c, but a not c.
        is_same = masses.add_(apart).div_(_SAME).add_(1).reciprocal_()
        return cls(broad, close, apart, is_same, molecules, (rows.numbers, columns.numbers))


def parameter_limits(points: Points, gentle: Sequence[int]) -> Tensor:
    """Bounds the parameters of `covariance`.

    Args:
        points: the training samples.
        gentle: those of their numbers along which the curve may bend only slowly.

    Returns:
        The most that each parameter may be.
    """
    count = 11 + 2 * (points.numbers.shape[1] + points.molecules.shape[1])
    limits = points.shares.new_full((count,), torch.inf)
    limits[11:][list(gentle)] = _GENTLE
    return limits


def covariance(pairs: Pairs, parameters: Tensor) -> Tensor:
    """Adds up a level, a trend and a curve in the conditions, each in three forms: one for all
    polymers, one that similar polymers share, and a polymer's own. Each batch adds an offset.

    Args:
        pairs: of samples.
        parameters: positive. They are the variances of those ten terms, and then how much the
            composition, each number and each molecule count in the curve and in the trend.

    Returns:
        The covariance of each pair.
    """
    rows, columns = pairs.numbers
    variances, (in_curve, in_trend) = parameters[:9].view(3, 3), parameters[11:].view(2, -1)
    count = rows.shape[1]
    trend = rows * in_trend[:count] @ columns.T
    distance = _squared_distances(*(own * in_curve[:count].sqrt() for own in (rows, columns)))
    distance = torch.addcmul(distance, pairs.apart, parameters[10] * _REACH)
    for place, alike in enumerate(pairs.molecules, count):
        trend = trend + in_trend[place] * alike
        distance = distance + in_curve[place] * _REACH * (1 - alike)
    curve = 1 / (1 + distance)
    shared, similar, own = (
        torch.addcmul(torch.addcmul(level, trend, slope), curve, bend)
        for level, slope, bend in variances
    )
    shared = shared.addcmul(pairs.is_same, parameters[9])
    return shared.addcmul(pairs.broad, similar).addcmul(pairs.close, own)


def likeness(rows: Tensor, columns: Tensor) -> Tensor:
    """Compares units by Laplace's kernel.

    Args:
        rows: the vectors of some.
        columns: those of others.

    Returns:
        For each pair, a number that falls from 1 with their distance.
    """
    # The floor rounds the peak off, where the root would blow rounding errors up.
    return _squared_distances(rows, columns).add_(1e-4).sqrt_().div_(-_REACH).exp_()


def _squared_distances(rows: Tensor, columns: Tensor) -> Tensor:
    """Copies no columns, which are all the training rows and come again for each strip."""
    ours, theirs = (own.norm(dim=-1, keepdim=True).square() for own in (rows, columns))
    distances: Tensor = (-2 * rows @ columns.mT).add_(ours).add_(theirs.mT)
    return distances


def _mixed(points: Points, by_unit: Tensor) -> Tensor:
    return functional.embedding_bag(
        points.monomers, by_unit.contiguous(), mode="sum", per_sample_weights=points.shares
    )
