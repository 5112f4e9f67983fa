"""The two kernels that learn a correlation matrix T between the levels of each factor."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from polysim.gp.kernels.base import CategoricalKernel, Factor, Rows, same_level
from polysim.gp.kernels.radial import radial, stretched

_SHARED = 0.9
"""How much of a new level's mixture of known levels it is sure to follow."""


class _CorrelatedLevels(CategoricalKernel):
    """T = L Lᵀ, where each row of L is a point on a hypersphere, given by its angles."""

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__(numeric, factors)
        for j, factor in enumerate(self.factors):
            distances = 1 - torch.eye(factor.levels, dtype=torch.float64)
            if factor.positions:
                positions = distances.new_tensor(factor.positions)
                distances = 2 * (positions[:, None] - positions).abs() + 0.02 * distances
            # With more factors, each is expected to matter less.
            expected = (-distances * 0.7 / len(self.factors) ** 0.5).exp()
            self.learn(f"angles_{j}", raw_angles(expected), 0.6 / factor.levels**0.25)

    def _root(self, j: int) -> Tensor:
        raw, size = self.of_factor("angles", j), self.factors[j].levels
        below = torch.tril_indices(size, size, -1)
        angles = raw.new_zeros(size, size).index_put(tuple(below), math.pi * raw.sigmoid())
        sines = angles.sin() + torch.ones_like(angles).triu()
        leading = torch.cat([torch.ones_like(sines[:, :1]), sines[:, :-1]], 1).cumprod(1)
        return (leading * angles.cos()).tril()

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
        left, right = (
            (rows.weights[j] @ root) * torch.where(rows.is_new[..., j, None], _SHARED, 1.0)
            for rows in (a, b)
        )
        shared = left @ right.mT
        return shared.masked_fill(same_level(a, b, j), 1) if a.is_new[..., j].any() else shared


def raw_angles(correlation: Tensor) -> Tensor:
    """Turns a correlation matrix into angles.

    Args:
        correlation: a positive definite T.

    Returns:
        The values of the parameter that give it.
    """
    root = torch.linalg.cholesky(correlation)
    beyond = root.square().flip(1).cumsum(1).flip(1).roll(-1, 1).sqrt()
    below = torch.tril_indices(len(root), len(root), -1)
    return (torch.atan2(beyond, root)[tuple(below)] / math.pi).logit()


class MultiplicativeKernel(_CorrelatedLevels):
    """σ² R(θ) Πⱼ Tⱼ[zⱼ, z'ⱼ] (Zhou, Qian and Zhou)."""

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__(numeric, factors)
        self.learn_variances("log_variance")
        self.learn_rates("log_theta")

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            A matrix with a row for each of `a`.
        """
        points = (stretched(rows.numeric, self.log_theta) for rows in (a, b))
        product = radial(next(points), next(points), self.log_variance.exp())
        for j in range(len(self.factors)):
            product = product * self._between(a, b, j)
        return product


class AdditiveKernel(_CorrelatedLevels):
    """Σⱼ σⱼ² R(θⱼ) Tⱼ[zⱼ, z'ⱼ] (Deng, Lin, Liu and Rowe). With no factor, σ² R(θ)."""

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__(numeric, factors)
        terms = max(len(self.factors), 1)
        self.learn_variances("log_variance", terms, share=1 / terms)
        self.learn_rates("log_theta", terms)

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            A matrix with a row for each of `a`.
        """

        def term(j: int, variance: Tensor, log_theta: Tensor) -> Tensor:
            smooth = radial(
                stretched(a.numeric, log_theta), stretched(b.numeric, log_theta), variance
            )
            return smooth * self._between(a, b, j) if self.factors else smooth

        first, *others = map(
            term, range(len(self.log_theta)), self.log_variance.exp(), self.log_theta
        )
        return sum(others, first)
