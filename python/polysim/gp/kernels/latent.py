"""The two kernels that give each level a point in a learned space."""

from collections.abc import Sequence

import torch
from torch import Tensor

from polysim.gp.kernels.base import CategoricalKernel, Factor, Rows, new_level_distance
from polysim.gp.kernels.radial import radial, stretched


class LatentKernel(CategoricalKernel):
    """A kernel whose levels are points in a space of some `dimensions`."""

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), dimensions: int = 2
    ) -> None:
        super().__init__(numeric, factors)
        self.learn_variances("log_variance")
        self.learn_rates("log_theta")
        for j, factor in enumerate(self.factors):
            spread = 0.6 / len(self.factors) ** 0.5
            self.learn(f"points_{j}", torch.zeros(factor.levels, dimensions), spread)
            if factor.positions:
                # The points are expected on a line, in order, and may leave it.
                self.normal_priors[f"points_{j}"] = self.normal_priors[f"points_{j}"]._replace(
                    spread=spread / 10
                )
                self.learn(f"direction_{j}", torch.zeros(dimensions), 3 * spread)

    def points(self, j: int) -> Tensor:
        """Places the levels.

        Args:
            j: the number of the factor.

        Returns:
            A point for each of its levels.
        """
        points = self.of_factor("points", j)
        if positions := self.factors[j].positions:
            return points + points.new_tensor(positions)[:, None] * self.of_factor("direction", j)
        return points

    def _combined(self, latent: list[Tensor]) -> list[Tensor]:
        raise NotImplementedError

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            A matrix with a row for each of `a`.
        """
        maps = [self.points(j) for j in range(len(self.factors))]

        def place(rows: Rows) -> Tensor:
            latent = list(map(torch.matmul, rows.weights, maps))
            return torch.cat([stretched(rows.numeric, self.log_theta), *self._combined(latent)], -1)

        lifts = sum(new_level_distance(a, b, j, points) for j, points in enumerate(maps))
        left = place(a)
        return radial(left, left if b is a else place(b), self.log_variance.exp(), lifts)


class LVGPKernel(LatentKernel):
    """σ² R(θ) exp(-Σⱼ |uⱼ(zⱼ) - uⱼ(z'ⱼ)|²): a space for each factor (Zhang, Tao, Chen, Apley)."""

    def _combined(self, latent: list[Tensor]) -> list[Tensor]:
        return latent


class LMGPKernel(LatentKernel):
    """σ² R(θ) exp(-|(ζ(z) - ζ(z')) A|²): one space for all factors (Oune and Bostanabad).

    ζ joins the one-hot codes, and A stacks the factors' `points`.
    """

    def _combined(self, latent: list[Tensor]) -> list[Tensor]:
        return [torch.stack(latent).sum(0)] if latent else []
