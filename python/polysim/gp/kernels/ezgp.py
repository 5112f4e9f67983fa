"""The easy-to-interpret Gaussian process."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from typing_extensions import override

from polysim.gp.kernels.base import CategoricalKernel, Factor, smooth
from polysim.gp.kernels.derivatives import Contraction
from polysim.gp.kernels.radial import Term, radial
from polysim.gp.kernels.rows import Rows, block_distance, same_level


class EzGPKernel(CategoricalKernel):
    """σ₀² R(θ₀) + Σⱼ σⱼ² [zⱼ = z'ⱼ = l] R(θⱼₗ) (Xiao, Mandal, Lin and Deng).

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), *, blocks: Sequence[int] = ()
    ) -> None:
        super().__init__(numeric, factors, blocks=blocks)
        terms = len(self.factors) + 1
        self.learn_variances("log_variance", terms, share=1 / terms)
        self.learn_rates("log_theta")
        for j, factor in enumerate(self.factors):
            self.learn_rates(f"log_theta_{j}", factor.levels)

    @override
    def terms(self, a: Rows, b: Rows) -> Iterator[Term]:
        base, *variances = self.log_variance.exp()
        yield smooth(a, b, base, self.log_theta)
        for j, variance in enumerate(variances):
            # Each row takes its own level's θ; pairs at different levels are then dropped.
            ours, theirs = (rows.weights[j] @ self.of_factor("log_theta", j) for rows in (a, b))
            own = radial(
                a.stretched(ours), b.stretched(theirs), variance, block_distance(a, b, ours)
            )
            product = same_level(a, b, j) * own.value
            yield Term(product, product)

    @override
    def derivatives(self, terms: list[Term], by: Contraction) -> dict[str, Tensor]:
        base, *others = sums = [by.sums(term.slope) for term in terms]
        found = {
            "log_variance": torch.cat([own.total for own in sums], -1),
            "log_theta": -base.spreads * self.log_theta.exp(),
        }
        for j, hot in enumerate(by.rows.weights):
            rates = hot[..., None] * self.of_factor("log_theta", j).exp()
            found[f"log_theta_{j}"] = (-others[j].spreads[..., None, :] * rates).flatten(-2)
        return found
