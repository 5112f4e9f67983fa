"""Trends that the rows of each polymer show, carried to conditions that no row has.

Across polymers a trend may point the other way: stiff ones are measured hot, so in a table of melts
viscosity rises with temperature. Left alone, a network follows that wherever it has no rows.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from polysim.arrays import Floats, Integers, Vectors
from polysim.gcn.data.batches import Batch, Batcher
from polysim.gcn.data.columns import Column
from polysim.gcn.data.standardizer import AVERAGES, DETAILS, MARKS, places_of
from polysim.gcn.fit.directions import directions
from polysim.gcn.nn.network import Encoded, Network
from polysim.learning.folds import group_numbers

_GRAPHS = 16
_REACH = 0.25
"""How far a graph's context is moved, as a share of the batch when that is put in order."""
_REVERSAL, _INTERPLAY = 0.5, 0.3
"""These weigh less than errors do, so that rows which say otherwise are still followed."""


class _Axis(NamedTuple):
    """The masses, or a column of numbers in the context, as places among a batch's numbers."""

    name: str
    inputs: slice
    levels: slice
    """Those that rise with it: the logs of Mn and Mw, or the plain number."""
    gap: int
    is_mass: bool = False


class Trends(NamedTuple):
    """Which way each target goes along each axis that varies."""

    axes: list[_Axis]
    signs: Integers
    """By axis, sample and target: 1 if it rises, -1 if it falls, and 0 if it is left free."""

    @classmethod
    def of(
        cls, batcher: Batcher, context: Sequence[Column], targets: Sequence[Column], values: Floats
    ) -> Self:
        """Compares rows that have the same polymer, molecules and classes.

        Args:
            batcher: of the training samples.
            context: the columns that are inputs too.
            targets: the columns to predict.
            values: theirs, by sample and target.

        Returns:
            The trends. A class has none.
        """
        numbers, marks = batcher.inputs.numbers, DETAILS + AVERAGES
        axes = [
            _Axis("molar mass", slice(0, marks + MARKS), slice(DETAILS, DETAILS + 2), marks, True)
        ]
        polymers = batcher.samples.groupings()["composition"]
        kinds: list[Integers | Vectors] = [polymers, batcher.inputs.molecules]
        for column, own in zip(context, places_of(context), strict=True):
            if column.is_numeric:
                axes.append(_Axis(column.name, own, slice(own.start, own.start + 1), own.start + 1))
            else:
                kinds.append(numbers[:, own])
        axes = [axis for axis in axes if np.ptp(numbers[:, axis.levels], axis=0).any()]
        signs = np.zeros((len(axes), *values.shape), np.int64)
        if axes:
            kinds.append(numbers[:, [axis.gap for axis in axes]])
            groups = group_numbers(list(map(tuple, np.column_stack(kinds))))
            levels = np.column_stack([numbers[:, axis.levels].sum(axis=1) for axis in axes])
            for number in np.flatnonzero([not target.classes for target in targets]):
                signs[..., number] = directions(levels, values[:, number], groups).T
        return cls(axes, signs)

    def named(self, targets: Sequence[Column]) -> dict[str, dict[str, int]]:
        """Names the trends.

        Args:
            targets: the columns to predict.

        Returns:
            The sign of each trend, by the names of its target and its axis.
        """
        return {
            target.name: {axis.name: int(s) for axis, s in zip(self.axes, own, strict=True) if s}
            for target, own in zip(targets, np.sign(self.signs.sum(axis=1)).T, strict=True)
            if own.any()
        }

    def loss(self, network: Network, encoded: Encoded, batch: Batch, samples: Integers) -> Tensor:
        """Predicts at the corners of a rectangle of made-up conditions, along two axes with trends.

        Each rectangle has a graph of the batch, any of the batch's masses, and context near its
        own. With one such axis it is a line.

        Args:
            network: in training.
            encoded: what it made of the batch.
            batch: of graphs, in a random order.
            samples: the number of each graph's.

        Returns:
            How far the sides go against their trends, and how far opposite sides differ. It is a
            mean over the rectangles, and a sum over the members and the targets.
        """
        signs = batch.numbers.new_tensor(self.signs[:, samples[:_GRAPHS]])
        steady = signs.flatten(1).any(1).nonzero().ravel()
        if not (moved := steady[torch.randperm(len(steady))[:2]].tolist()):
            return signs.new_zeros(())
        count = signs.shape[1]
        shape = (*[2] * len(moved), count)
        numbers = batch.numbers[:count].expand(*shape, -1).clone()
        shortness = batch.shortness[:count].expand(shape)
        for number, axis in enumerate(self.axes):
            ends = [1 + (number == other) for other in moved]
            rows = _lenders(axis, batch.numbers, (*ends, count)).expand(shape)
            numbers[..., axis.inputs] = batch.numbers[rows, axis.inputs]
            if axis.is_mass:
                shortness = batch.shortness[rows]
        copies = Encoded(*(own[:, :count].repeat(1, 2 ** len(moved), 1) for own in encoded))
        found = network.finish(copies, numbers.flatten(0, -2), shortness.ravel(), may_drop=False)
        means = torch.stack([own[..., 0].view(-1, *shape) for own in found.targets], -1)
        total = means.new_zeros(())
        for side, number in enumerate(moved):
            axis, step = self.axes[number], numbers.diff(dim=side)
            # Zero if Mn and Mw go opposite ways, or if one end has a gap.
            way = step[..., axis.levels].sign().mean(-1).trunc() * (step[..., axis.gap] == 0)
            rises = way[..., None] * signs[number] * means.diff(dim=1 + side)
            total = total + _REVERSAL * (-rises).relu().mean() / len(moved)
        if len(moved) == 2:
            has_both = signs[moved].prod(0)
            total = total + _INTERPLAY * (has_both * means.diff(dim=1).diff(dim=2)).abs().mean()
        return total * len(means) * len(found.targets)


def _lenders(axis: _Axis, numbers: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Others whose values the first graphs borrow. Those graphs run along the last dimension."""
    size = len(numbers)
    rows = torch.randint(size, shape, device=numbers.device)
    if axis.is_mass:
        return rows
    order = numbers[:, axis.levels.start].argsort()
    places = order.argsort()[: shape[-1]] + ((2 * rows - size) * _REACH).round().long()
    return order[places.clamp(0, size - 1)]
