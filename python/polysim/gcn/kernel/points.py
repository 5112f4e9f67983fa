"""Samples as a kernel sees them: mixtures of units, with a few numbers."""

from collections.abc import Container, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from polysim.gcn.data.batches import Batcher
from polysim.gcn.data.colours import OUTLINE
from polysim.gcn.data.columns import Column
from polysim.gcn.data.standardizer import AVERAGES, DETAILS, MAJORITY, places_of

_CHANCE = 0.3
"""This much of an outline is taken off, so that random copolymers do not differ by chance."""


class Points(NamedTuple):
    """All but `units` have a row for each sample."""

    units: Tensor
    """A vector for each distinct unit or molecule."""
    monomers: Tensor
    """Rows of `units`."""
    shares: Tensor
    """The weight fraction of each of `monomers`, with zeros to fill a row."""
    numbers: Tensor
    """Average masses, the larger blocks' share, an outline of sequence and branching, and then the
    context."""
    molecules: Tensor
    """For each column of SMILES in the context, a row of `units`."""
    selves: Tensor
    """The mean likeness among a sample's own units, once a `Space` has measured it."""

    @classmethod
    def of(cls, batcher: Batcher, context: Sequence[Column]) -> Self:
        """Sums samples up.

        Args:
            batcher: which has them, with their graphs.
            context: the columns that are inputs too.

        Returns:
            The samples, with their units' standardized features.
        """
        inputs, items = batcher.inputs, batcher.samples.items
        shares = np.zeros((len(items), max(len(sample.monomers) for sample in items)))
        monomers = np.zeros(shares.shape, np.int64)
        for row, sample in enumerate(items):
            own = sample.weight_fractions()
            monomers[row, : len(own)] = [inputs.number_of_unit[unit] for unit in own]
            shares[row, : len(own)] = list(own.values())
        masses = inputs.numbers[:, DETAILS : DETAILS + AVERAGES]
        outline = batcher.averaged(batcher.colours.runs[:, OUTLINE][batcher.graph_of])
        numbers = [masses, inputs.numbers[:, [MAJORITY]], outline - outline.clip(-_CHANCE, _CHANCE)]
        for column, place in zip(context, places_of(context), strict=True):
            numbers.append(inputs.numbers[:, place][:, : _width(column)])
        arrays = inputs.units, monomers, shares, np.hstack(numbers), inputs.molecules
        return cls(*map(torch.from_numpy, (*arrays, np.ones(len(items)))))

    def take(self, rows: Tensor | slice) -> Self:
        """Chooses some samples.

        Args:
            rows: their numbers.

        Returns:
            Those samples, with only the units that they have.
        """
        monomers, molecules = self.monomers[rows], self.molecules[rows]
        used, places = torch.unique(torch.cat([monomers, molecules], 1), return_inverse=True)
        monomers, molecules = places.split([monomers.shape[1], molecules.shape[1]], 1)
        shares, numbers, selves = self.shares[rows], self.numbers[rows], self.selves[rows]
        return type(self)(self.units[used], monomers, shares, numbers, molecules, selves)


def numbers_of(context: Sequence[Column], names: Container[str]) -> list[int]:
    """Finds some columns of numbers among the numbers of `Points`.

    Args:
        context: the columns that are inputs too.
        names: of those to find.

    Returns:
        Where their values lie.
    """
    starts = accumulate(map(_width, context), initial=AVERAGES + 1 + len(OUTLINE))
    return [start for column, start in zip(context, starts, strict=False) if column.name in names]


def _width(column: Column) -> int:
    """A number comes with its mark for a gap, and without its bases."""
    return 2 if column.is_numeric else column.inputs
