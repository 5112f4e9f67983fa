"""Two kernels of our own, which `auto` averages with the published ones."""

from collections.abc import Sequence

import torch
from torch import Tensor

from polysim.gp.kernels.base import CategoricalKernel, Factor, Rows, new_level_distance, same_level
from polysim.gp.kernels.radial import radial, stretched


class _InteractingLevels(CategoricalKernel):
    """Levels of factor j lie a learned distance gⱼ apart. Ordinal ones also lie along a line."""

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__(numeric, factors)
        count = max(len(self.factors), 1)
        self.learn_variances("log_variance", share=0.6)
        self.learn_variances("log_effects", len(self.factors), share=0.2 / count)
        self.learn_rates("log_theta")
        gaps = [(0.03 if factor.positions else 0.3) / count for factor in self.factors]
        self.learn("log_gaps", torch.tensor(gaps).log(), 1.5)
        self.learn("log_steps", torch.full((len(self.factors),), 2 / (numeric + count)).log(), 2.0)

    def _level_points(self, j: int) -> Tensor:
        factor = self.factors[j]
        corners: Tensor = (
            torch.eye(factor.levels).to(self.log_gaps) * (self.log_gaps[j].exp() / 2).sqrt()
        )
        if not factor.positions:
            return corners
        line = stretched(corners.new_tensor(factor.positions)[:, None], self.log_steps[j])
        return torch.cat([corners, line], 1)

    def _interactions(self, a: Rows, b: Rows, rough: bool) -> Tensor:
        maps = [self._level_points(j) for j in range(len(self.factors))]

        def place(rows: Rows) -> Tensor:
            levels = map(torch.matmul, rows.weights, maps)
            return torch.cat([stretched(rows.numeric, self.log_theta), *levels], -1)

        lifts = sum(new_level_distance(a, b, j, points) for j, points in enumerate(maps))
        left = place(a)
        return radial(
            left, left if b is a else place(b), self.log_variance.exp(), lifts, rough=rough
        )

    def _main_effects(self, a: Rows, b: Rows) -> Tensor:
        """Σⱼ σⱼ² [zⱼ = z'ⱼ]"""
        variances: Tensor = self.log_effects.exp()
        if a.is_new.any() or b.is_new.any():
            terms: list[Tensor] = [
                variance * same_level(a, b, j) for j, variance in enumerate(variances)
            ]
            return sum(terms[1:], terms[0])
        scaled = map(torch.mul, a.weights, variances)
        left = torch.cat([a.numeric[..., :0], *scaled], -1)
        return left @ torch.cat([b.numeric[..., :0], *b.weights], -1).mT


class SumProductKernel(_InteractingLevels):
    """σ₀² R(θ₀) + Σⱼ σⱼ² [zⱼ = z'ⱼ] + σ² R(θ) exp(-Σⱼ gⱼ² [zⱼ ≠ z'ⱼ]): few parameters."""

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__(numeric, factors)
        self.learn_variances("log_trend", share=0.2)
        self.learn_rates("log_theta_trend")

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            A matrix with a row for each of `a`.
        """
        left, right = (stretched(rows.numeric, self.log_theta_trend) for rows in (a, b))
        trend = radial(left, right, self.log_trend.exp())
        return trend + self._main_effects(a, b) + self._interactions(a, b, rough=False)


class ScaledKernel(_InteractingLevels):
    """s(z) s(z') (Σⱼ σⱼ² [zⱼ = z'ⱼ] + σ² Matérn(d)), where d also spans a latent map.

    Each level has its own amplitude in s and its own noise, as when one protein's readings
    vary three times as much as another's.
    """

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__(numeric, factors)
        for j, factor in enumerate(self.factors):
            spread = 0.33 / len(self.factors) ** 0.5 / (4 if factor.positions else 1)
            self.learn(f"points_{j}", torch.zeros(factor.levels, 2), spread)
            self.learn(f"log_amplitude_{j}", torch.zeros(factor.levels), 0.1)
            self.learn(f"log_noise_{j}", torch.zeros(factor.levels), 0.2)

    def _level_points(self, j: int) -> Tensor:
        return torch.cat([super()._level_points(j), self.of_factor("points", j)], 1)

    def noise_scale(self, rows: Rows) -> Tensor:
        """Says how noisy each row is.

        Args:
            rows: some rows.

        Returns:
            The factor by which each one's noise variance differs from the average.
        """
        return self._by_level(rows, "log_amplitude").square() * self._by_level(rows, "log_noise")

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            A matrix with a row for each of `a`.
        """
        left, right = (self._by_level(rows, "log_amplitude") for rows in (a, b))
        unscaled = self._main_effects(a, b) + self._interactions(a, b, rough=True)
        return unscaled * (left.unsqueeze(-1) @ right.unsqueeze(-2))

    def _by_level(self, rows: Rows, name: str) -> Tensor:
        total = rows.codes.new_zeros(rows.codes.shape[:-1])
        for j, weights in enumerate(rows.weights):
            logs = self.of_factor(name, j)
            # A new nominal level could be the widest of all.
            is_unknown = rows.is_new[..., j] & (self.factors[j].positions is None)
            total = total + torch.where(is_unknown, logs.max(), weights @ logs)
        return total.exp()
