"""What a fit must know about the derivatives of the covariance matrix K of the training rows.

For each parameter it needs (∂K) w, where w = K⁻¹ (y - mean), and the trace of K⁻¹ ∂K. Both are
sums of Gᵢⱼ ∂Kᵢⱼ over j, with Gᵢⱼ = wⱼ and with G = K⁻¹. So every result here has the axes
(G, row, parameter), and no ∂K is ever written out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from polysim.gp.kernels.rows import Rows


class Sums(NamedTuple):
    """Sums over j of Gᵢⱼ Sᵢⱼ, for some matrix S."""

    total: Tensor
    spreads: Tensor
    """Weighted by the squared difference in each numeric input, and in each block."""
    levels: list[Tensor]
    """For each factor that was asked for, split by the level of row j."""


class Contraction(NamedTuple):
    """The two matrices G, for one set of parameters."""

    rows: Rows
    weights: Tensor
    """w, as a column."""
    inverse: Tensor
    noise: Tensor
    """The variance that the noise adds to each row, as a column."""

    @property
    def of_noise(self) -> Tensor:
        """For the logarithm of the noise."""
        return self.noise * torch.stack([self.weights, self.inverse.diagonal()[:, None]])

    def times(self, matrix: Tensor, columns: Tensor) -> Tensor:
        """Multiplies G ∘ S with some columns.

        Args:
            matrix: S, which is symmetric.
            columns: with a row for each training row.

        Returns:
            The product, for both G.
        """
        # Both matrices are symmetric, and BLAS is twice as fast with the thin factor on the left.
        parts = (self.weights * columns).T @ matrix, columns.T @ (self.inverse * matrix)
        return torch.stack(parts).mT

    def times_outer(self, sizes: Tensor, columns: Tensor) -> Tensor:
        """Does the same as `times` for S = s sᵀ.

        Args:
            sizes: s, as a column.
            columns: with a row for each training row.

        Returns:
            The product, for both G.
        """
        columns = sizes * columns
        first = (self.weights.mT @ columns).expand_as(columns)
        return sizes * torch.stack([first, self.inverse @ columns])

    def sums(self, matrix: Tensor, factors: Sequence[int] = ()) -> Sums:
        """Gathers what most derivatives are made of, in one pass.

        Args:
            matrix: S.
            factors: the numbers of those whose levels are wanted.

        Returns:
            The sums.
        """
        x, hot = self.rows.numeric, [self.rows.weights[j] for j in factors]
        found = self.times(matrix, torch.cat([self.rows.powers, *hot], 1))
        widths = [1, x.shape[1], x.shape[1], *(own.shape[1] for own in hot)]
        total, first, second, *levels = found.split_with_sizes(widths, -1)
        ones = self.rows.powers[:, :1]
        blocks = [self.times(matrix * squares, ones) for squares in self.rows.own_distances]
        return Sums(total, torch.cat([x * (x * total - 2 * first) + second, *blocks], -1), levels)


def of_table(sums: Tensor, hot: Tensor, change: Tensor) -> Tensor:
    """Serves a parameter for which ∂Kᵢⱼ = Sᵢⱼ C[zᵢ, zⱼ].

    Args:
        sums: one of the `levels` of S.
        hot: that factor's one-hot rows.
        change: C.

    Returns:
        The sums of that parameter, without the last axis.
    """
    return (sums * (hot @ change)).sum(-1)


def of_levels(sums: Tensor, hot: Tensor, owners: Tensor, changes: Tensor) -> Tensor:
    """Does the same as `of_table` for parameters that each change one row and column of C.

    Args:
        sums: one of the `levels` of S.
        hot: that factor's one-hot rows.
        owners: for each parameter, the level whose row and column it changes.
        changes: for each parameter, that row.

    Returns:
        The sums of those parameters.
    """
    return hot[:, owners] * (sums @ changes.mT) + sums[..., owners] * (hot @ changes.mT)


def of_points(sums: Tensor, hot: Tensor, points: Tensor) -> Tensor:
    """Serves the points of a factor's levels, if their squared distances add to d².

    Args:
        sums: one of the `levels` of S = -∂K/∂d².
        hot: that factor's one-hot rows.
        points: a row for each level.

    Returns:
        The sums of each coordinate of each level.
    """
    own = hot @ points
    pulled = own * sums.sum(-1, keepdim=True) - sums @ points
    found = sums[..., None] * (own[:, None] - points) - hot[..., None] * pulled[..., None, :]
    return 2 * found.flatten(-2)
