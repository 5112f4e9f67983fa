"""The easy-to-interpret Gaussian process."""

from collections.abc import Sequence

import torch
from torch import Tensor

from polysim.gp.kernels.base import CategoricalKernel, Factor, Rows, same_level
from polysim.gp.kernels.radial import radial, stretched


class EzGPKernel(CategoricalKernel):
    """σ₀² R(θ₀) + Σⱼ σⱼ² [zⱼ = z'ⱼ = l] R(θⱼₗ) (Xiao, Mandal, Lin and Deng)."""

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__(numeric, factors)
        terms = len(self.factors) + 1
        self.learn_variances("log_variance", terms, share=1 / terms)
        self.learn_rates("log_theta")
        for j, factor in enumerate(self.factors):
            self.learn_rates(f"log_theta_{j}", factor.levels)

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            A matrix with a row for each of `a`.
        """
        base, *variances = self.log_variance.exp()
        left, right = (stretched(r.numeric, self.log_theta) for r in (a, b))
        total = radial(left, right, base)
        for j, variance in enumerate(variances):
            # Each row takes its own level's θ; pairs at different levels are then dropped.
            rates = self.of_factor("log_theta", j)
            left, right = (stretched(r.numeric, r.weights[j] @ rates) for r in (a, b))
            total = torch.addcmul(
                total, radial(left, right, variance), same_level(a, b, j).to(total)
            )
        return total
