"""Encoded rows, taken apart for the kernels."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from polysim.gp.kernels.radial import squared_distances


@dataclass(eq=False)
class Rows:
    """A fit meets the same rows at every step, so what they alone decide is kept."""

    numeric: Tensor
    blocks: list[Tensor]
    """Descriptors. All columns of a block share one θ."""
    codes: Tensor
    weights: list[Tensor]
    """For each factor, one-hot rows; a new level is a mixture of the known ones."""
    is_new: Tensor

    @cached_property
    def has_new(self) -> bool:
        """Looks for levels that training never saw.

        Returns:
            Whether any row has one.
        """
        return bool(self.is_new.any())

    @cached_property
    def own_distances(self) -> list[Tensor]:
        """Compares these rows with each other.

        Returns:
            The squared distances in each block.
        """
        return [squared_distances(block, block) for block in self.blocks]

    @cached_property
    def powers(self) -> Tensor:
        """Prepares the sums of squared differences.

        Returns:
            The columns 1, x and x².
        """
        ones = self.numeric.new_ones(len(self.numeric), 1)
        return torch.cat([ones, self.numeric, self.numeric.square()], 1)

    def stretched(self, log_theta: Tensor) -> Tensor:
        """Weighs the numeric inputs.

        Args:
            log_theta: one for each numeric input and then each block; for all rows or for each.

        Returns:
            Coordinates in which the numeric inputs' part of R(θ) is exp(-d²).
        """
        return self.numeric * (log_theta[..., : self.numeric.shape[-1]] / 2).exp()


def block_distance(a: Rows, b: Rows, log_theta: Tensor) -> Tensor | float:
    """Weighs the blocks of descriptors.

    Args:
        a: some rows.
        b: others, or the same.
        log_theta: as for `a.stretched`.

    Returns:
        What the blocks add to the squared distance of each pair of rows.
    """
    if not a.blocks:
        return 0.0
    each = a.own_distances if a is b else list(map(squared_distances, a.blocks, b.blocks))
    rates = log_theta[..., a.numeric.shape[-1] :, None].exp().unbind(-2)
    total = rates[0] * each[0]
    for rate, distances in zip(rates[1:], each[1:], strict=True):
        total = total.addcmul_(rate, distances)
    return total


def same_level(a: Rows, b: Rows, j: int) -> Tensor:
    """Compares levels.

    Args:
        a: some rows.
        b: others, or the same.
        j: the number of the factor.

    Returns:
        For each pair of rows, 1 if they agree in it and 0 if not.
    """
    if a.has_new or b.has_new:
        return (a.codes[..., :, None, j] == b.codes[..., None, :, j]).to(a.codes)
    return a.weights[j] @ b.weights[j].mT


def new_level_distance(a: Rows, b: Rows, maps: list[Tensor]) -> Tensor | float:
    """Lifts new levels off the maps of the known ones.

    Args:
        a: some rows.
        b: others, or the same.
        maps: for each factor, a point for each known level.

    Returns:
        What that adds to the squared distance of each pair of rows.
    """

    def lift(rows: Rows, j: int) -> Tensor:
        weights, points = rows.weights[j], maps[j]
        scatter = weights @ points.square().sum(-1) - (weights @ points).square().sum(-1)
        return rows.is_new[..., j] * (scatter + 0.1)

    total: Tensor | float = 0.0
    for j in range(len(maps)) if a.has_new or b.has_new else ():
        both = lift(a, j)[..., :, None] + lift(b, j)[..., None, :]
        total = total + both * (1 - same_level(a, b, j))
    return total
