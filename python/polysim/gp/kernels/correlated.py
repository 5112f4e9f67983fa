"""The two kernels that learn a correlation matrix T between the levels of each factor."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import torch
from torch import Tensor
from typing_extensions import override

from polysim.gp.kernels.base import CategoricalKernel, Factor, smooth
from polysim.gp.kernels.derivatives import Contraction, of_levels
from polysim.gp.kernels.radial import Term
from polysim.gp.kernels.rows import Rows, same_level

_SHARED = 0.9
"""How much of a new level's mixture of known levels it is sure to follow."""


class _CorrelatedLevels(CategoricalKernel):
    """T = L Lᵀ, where each row of L is a point on a hypersphere, given by its angles.

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), *, blocks: Sequence[int] = ()
    ) -> None:
        super().__init__(numeric, factors, blocks=blocks)
        for j, factor in enumerate(self.factors):
            distances = 1 - torch.eye(factor.levels, dtype=torch.float64)
            if factor.positions:
                positions = distances.new_tensor(factor.positions)
                distances = 2 * (positions[:, None] - positions).abs() + 0.02 * distances
            # With more factors, each is expected to matter less.
            expected = (-distances * 0.7 / len(self.factors) ** 0.5).exp()
            self.learn(f"angles_{j}", raw_angles(expected), 0.6 / factor.levels**0.25)

    def _sphere(self, j: int) -> tuple[Tensor, Tensor]:
        # The angles as a triangle, and before each the product of the earlier sines in its row.
        raw, size = self.of_factor("angles", j), self.factors[j].levels
        angles = raw.new_zeros(size, size).index_put_(_below(size), math.pi * raw.sigmoid())
        sines = angles.sin().roll(1, 1)
        sines[:, 0] = 1
        return angles, sines.cumprod(1)

    def _root(self, j: int) -> Tensor:
        angles, leading = self._sphere(j)
        return leading * angles.cos()

    def correlation(self, j: int) -> Tensor:
        """Gives T.

        Args:
            j: the number of the factor.

        Returns:
            The correlation of each pair of its levels.
        """
        root = self._root(j)
        return root @ root.T

    def _between(self, a: Rows, b: Rows, j: int) -> Tensor:
        root = self._root(j)
        left, right = a.weights[j] @ root, b.weights[j] @ root
        if not (a.has_new or b.has_new):
            return left @ right.mT
        left = left * torch.where(a.is_new[..., j, None], _SHARED, 1.0)
        right = right * torch.where(b.is_new[..., j, None], _SHARED, 1.0)
        return (left @ right.mT).masked_fill(same_level(a, b, j) == 1, 1)

    def _of_angles(self, j: int, sums: Tensor, hot: Tensor) -> Tensor:
        # An angle moves the coordinate that has its cosine, and scales the later ones.
        (angles, leading), (levels, axes) = self._sphere(j), _below(self.factors[j].levels)
        root, own = leading * angles.cos(), angles[levels, axes, None]
        moves = root[levels] / own.tan() * (torch.arange(len(root)) > axes[:, None])
        moves.scatter_(1, axes[:, None], -leading[levels, axes + 1, None])
        # The sums hold T as a factor, so the change is taken relative to it.
        changes = own * (1 - own / math.pi) * (moves @ root.T) / (root @ root.T)[levels]
        return of_levels(sums, hot, levels, changes)


@cache
def _below(size: int) -> tuple[Tensor, Tensor]:
    rows, columns = torch.tril_indices(size, size, -1)
    return rows, columns


def raw_angles(correlation: Tensor) -> Tensor:
    """Turns a correlation matrix into angles.

    Args:
        correlation: a positive definite T.

    Returns:
        The values of the parameter that give it.
    """
    root = torch.linalg.cholesky(correlation)
    beyond = root.square().flip(1).cumsum(1).flip(1).roll(-1, 1).sqrt()
    return (torch.atan2(beyond, root)[_below(len(root))] / math.pi).logit()


class MultiplicativeKernel(_CorrelatedLevels):
    """σ² R(θ) Πⱼ Tⱼ[zⱼ, z'ⱼ] (Zhou, Qian and Zhou).

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), *, blocks: Sequence[int] = ()
    ) -> None:
        super().__init__(numeric, factors, blocks=blocks)
        self.learn_variances("log_variance")
        self.learn_rates("log_theta")

    @override
    def terms(self, a: Rows, b: Rows) -> Iterator[Term]:
        product = smooth(a, b, self.log_variance.exp(), self.log_theta).value
        for j in range(len(self.factors)):
            product = product * self._between(a, b, j)
        yield Term(product, product)

    @override
    def derivatives(self, terms: list[Term], by: Contraction) -> dict[str, Tensor]:
        sums = by.sums(terms[0].slope, range(len(self.factors)))
        found = {"log_variance": sums.total, "log_theta": -sums.spreads * self.log_theta.exp()}
        for j, hot in enumerate(by.rows.weights):
            found[f"angles_{j}"] = self._of_angles(j, sums.levels[j], hot)
        return found


class AdditiveKernel(_CorrelatedLevels):
    """Σⱼ σⱼ² R(θⱼ) Tⱼ[zⱼ, z'ⱼ] (Deng, Lin, Liu and Rowe). With no factor, σ² R(θ).

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), *, blocks: Sequence[int] = ()
    ) -> None:
        super().__init__(numeric, factors, blocks=blocks)
        terms = max(len(self.factors), 1)
        self.learn_variances("log_variance", terms, share=1 / terms)
        self.learn_rates("log_theta", terms)

    @override
    def terms(self, a: Rows, b: Rows) -> Iterator[Term]:
        for j, variance in enumerate(self.log_variance.exp()):
            product = smooth(a, b, variance, self.log_theta[j]).value
            product = product * self._between(a, b, j) if self.factors else product
            yield Term(product, product)

    @override
    def derivatives(self, terms: list[Term], by: Contraction) -> dict[str, Tensor]:
        sums = [by.sums(term.slope, [j] if self.factors else []) for j, term in enumerate(terms)]
        spreads = torch.cat([own.spreads for own in sums], -1)
        found = {
            "log_variance": torch.cat([own.total for own in sums], -1),
            "log_theta": -spreads * self.log_theta.exp().flatten(),
        }
        for j, hot in enumerate(by.rows.weights):
            found[f"angles_{j}"] = self._of_angles(j, sums[j].levels[0], hot)
        return found
