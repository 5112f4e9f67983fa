"""The scales on which a kernel takes distances between samples."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from polysim.gcn.kernel.covariance import likeness
from polysim.gcn.kernel.points import Points

_DIRECTIONS = 256
_COUNT_WEIGHT = 0.5
"""The Morgan counts' part in a squared distance at first, against 1 for the other features."""
_PILOT_UNITS, _PILOT_NOISE = 2000, 3e-3
_HALF_TRUSTED = 300
"""With this many units, what a pilot fit says of the features counts half."""


class Space(NamedTuple):
    """Where distances are taken. A typical unit or number lies 1 from the centre."""

    unit_centre: Tensor
    unit_gain: Tensor
    directions: Tensor
    """By feature, those in which the training units differ most."""
    number_centre: Tensor
    number_gain: Tensor
    """Zero for what training never varied."""

    @classmethod
    def fitted(cls, points: Points, counts: int, values: Tensor) -> Self:
        """Takes the scales from the training samples.

        Args:
            points: those.
            counts: how many of the last features are Morgan counts.
            values: by sample and column, with NaN for a gap.

        Returns:
            The space.
        """
        centre = points.units.mean(0)
        units, gain, split = points.units - centre, torch.empty_like(centre), len(centre) - counts
        gain[:split] = _to_radius_one(units[:, :split])
        gain[split:] = _to_radius_one(units[:, split:]) * _COUNT_WEIGHT**0.5
        gain *= _relevance(units * gain, points, values)
        gain *= _to_radius_one(units * gain)
        units *= gain
        count = min(_DIRECTIONS, *units.shape)
        directions = torch.svd_lowrank(units, count)[2] if count else units.new_zeros(0, 0)
        deviation = points.numbers.std(0, correction=0)
        # What hardly varies in training would explode for a new row.
        number_gain = torch.where(deviation > 1e-4, 1 / deviation.clamp(min=0.05), 0)
        return cls(centre, gain, directions, points.numbers.mean(0), number_gain)

    def __call__(self, points: Points) -> Points:
        """Puts samples into the space.

        Args:
            points: as `Points.of` gives them.

        Returns:
            The samples. Numbers after those that the space was fitted to are dropped.
        """
        units = ((points.units - self.unit_centre) * self.unit_gain).double()
        along = units @ self.directions.double()
        # What is left over keeps a new kind of unit far from those that training had.
        rest = (units.square().sum(1) - along.square().sum(1)).clamp(min=1e-4).sqrt()
        numbers = points.numbers[:, : len(self.number_centre)] - self.number_centre
        units, shares = torch.column_stack([along, rest]), points.shares
        alike = likeness(units[points.monomers], units[points.monomers])
        selves = torch.einsum("si,sij,sj->s", shares, alike, shares)
        return points._replace(units=units, numbers=numbers * self.number_gain, selves=selves)

    def widened(self, known: Tensor, features: int) -> Self:
        """Makes room for the further features that fine-tuning reads, and gives them no weight.

        Args:
            known: the places of the earlier features among all.
            features: how many there now are.

        Returns:
            The same space.
        """
        centre, gain, directions = (
            own.new_zeros(features, *own.shape[1:]).index_copy(0, known, own) for own in self[:3]
        )
        return self._replace(unit_centre=centre, unit_gain=gain, directions=directions)


def _relevance(units: Tensor, points: Points, values: Tensor) -> Tensor:
    """How steeply a pilot fit to each unit's mean value changes with each feature. This is
    one step of a diagonal recursive feature machine (arXiv:2212.13881).
    """
    totals = values.new_zeros(len(units), values.shape[1] + 1)
    rows = torch.column_stack([values.nan_to_num(), torch.ones(len(values))])
    totals.index_add_(
        0, points.monomers.ravel(), (points.shares[..., None] * rows[:, None]).flatten(0, 1)
    )
    chosen = totals[:, -1].nonzero().ravel()
    chosen = chosen[torch.randperm(len(chosen))[:_PILOT_UNITS]]
    units, means = units[chosen].double(), totals[chosen, :-1] / totals[chosen, -1:]
    alike = likeness(units, units)
    solved = torch.linalg.solve(alike + _PILOT_NOISE * torch.eye(len(units)), means)
    pulls, squares = (alike / alike.log()).fill_diagonal_(0), units.new_zeros(units.shape[1])
    for weights in solved.T:
        slopes = (pulls * weights) @ units - (pulls @ weights)[:, None] * units
        squares += slopes.square().mean(0)
    trust = len(units) / (len(units) + _HALF_TRUSTED)
    return ((squares / (squares.mean() + 1e-30) + 1e-4) ** (trust / 2)).float()


def _to_radius_one(units: Tensor) -> Tensor:
    return (units.square().sum(1).mean() + 1e-9).rsqrt()
