"""Two kernels of our own, which `auto` averages with the published ones."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from typing_extensions import override

from polysim.gp.kernels.base import CategoricalKernel, Factor, Prior, smooth
from polysim.gp.kernels.derivatives import Contraction, Sums, of_points, of_table
from polysim.gp.kernels.radial import Term, radial
from polysim.gp.kernels.rows import Rows, block_distance, new_level_distance, same_level


class _InteractingLevels(CategoricalKernel):
    """Levels of factor j lie a learned distance gⱼ apart. Ordinal ones also lie along a line.

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), *, blocks: Sequence[int] = ()
    ) -> None:
        super().__init__(numeric, factors, blocks=blocks)
        count = max(len(self.factors), 1)
        self.learn_variances("log_variance", share=0.6)
        self.learn_variances("log_effects", len(self.factors), share=0.2 / count)
        self.learn_rates("log_theta")
        gaps = [(0.03 if factor.positions else 0.3) / count for factor in self.factors]
        self.learn("log_gaps", torch.tensor(gaps).log(), 1.5)
        step = 2 / (len(self.log_theta) + count)
        self.learn("log_steps", torch.full((len(self.factors),), step).log(), 2.0)

    def _level_points(self, j: int) -> Tensor:
        factor = self.factors[j]
        corners: Tensor = (
            torch.eye(factor.levels).to(self.log_gaps) * (self.log_gaps[j].exp() / 2).sqrt()
        )
        if not factor.positions:
            return corners
        line = corners.new_tensor(factor.positions)[:, None] * (self.log_steps[j] / 2).exp()
        return torch.cat([corners, line], 1)

    def _interactions(self, a: Rows, b: Rows, rough: bool) -> Term:
        maps = [self._level_points(j) for j in range(len(self.factors))]

        def place(rows: Rows) -> Tensor:
            levels = map(torch.matmul, rows.weights, maps)
            return torch.cat([rows.stretched(self.log_theta), *levels], -1)

        left, extra = (
            place(a),
            block_distance(a, b, self.log_theta) + new_level_distance(a, b, maps),
        )
        right = left if b is a else place(b)
        return radial(left, right, self.log_variance.exp(), extra, rough=rough)

    def _main_effects(self, a: Rows, b: Rows) -> Tensor:
        variances: Tensor = self.log_effects.exp()
        if a.has_new or b.has_new:
            terms: list[Tensor] = [own * same_level(a, b, j) for j, own in enumerate(variances)]
            return sum(terms[1:], terms[0])
        scaled = map(torch.mul, a.weights, variances)
        left = torch.cat([a.numeric[..., :0], *scaled], -1)
        return left @ torch.cat([b.numeric[..., :0], *b.weights], -1).mT

    def _shared_derivatives(self, sums: Sums, sizes: Tensor, by: Contraction) -> dict[str, Tensor]:
        hots = by.rows.weights
        effects, gaps, steps = sizes.new_zeros(3, 2, len(sizes), len(hots))
        for j, (factor, hot) in enumerate(zip(self.factors, hots, strict=True)):
            effects[..., j] = (by.times_outer(sizes, hot) * hot).sum(-1)
            gaps[..., j] = (sums.levels[j] * (1 - hot)).sum(-1)
            if factor.positions:
                line = hot.new_tensor(factor.positions)
                steps[..., j] = of_table(sums.levels[j], hot, (line[:, None] - line).square())
        return {
            "log_theta": -sums.spreads * self.log_theta.exp(),
            "log_effects": effects * self.log_effects.exp(),
            "log_gaps": -gaps * self.log_gaps.exp(),
            "log_steps": -steps * self.log_steps.exp(),
        }


class SumProductKernel(_InteractingLevels):
    """σ₀² R(θ₀) + Σⱼ σⱼ² [zⱼ = z'ⱼ] + σ² R(θ) exp(-Σⱼ gⱼ² [zⱼ ≠ z'ⱼ]): few parameters.

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), *, blocks: Sequence[int] = ()
    ) -> None:
        super().__init__(numeric, factors, blocks=blocks)
        self.learn_variances("log_trend", share=0.2)
        self.learn_rates("log_theta_trend")

    def expect_a_slope(self) -> None:
        """Makes the trend's priors wide and tall, so that it carries on beyond the data."""
        priors = self.normal_priors
        priors["log_theta_trend"] = Prior(priors["log_theta_trend"].centre - 3, 1.0)
        priors["log_trend"] = Prior(priors["log_trend"].centre + 5, 1.5)

    @override
    def terms(self, a: Rows, b: Rows) -> Iterator[Term]:
        yield smooth(a, b, self.log_trend.exp(), self.log_theta_trend)
        yield self._interactions(a, b, rough=False)
        yield Term(effects := self._main_effects(a, b), effects)

    @override
    def derivatives(self, terms: list[Term], by: Contraction) -> dict[str, Tensor]:
        trend, sums = by.sums(terms[0].slope), by.sums(terms[1].slope, range(len(self.factors)))
        return self._shared_derivatives(sums, torch.ones_like(by.weights), by) | {
            "log_variance": sums.total,
            "log_trend": trend.total,
            "log_theta_trend": -trend.spreads * self.log_theta_trend.exp(),
        }


class ScaledKernel(_InteractingLevels):
    """s(z) s(z') (Σⱼ σⱼ² [zⱼ = z'ⱼ] + σ² Matérn(d)), where d also spans a latent map.

    Each level has its own amplitude in s and its own noise, as when one protein's readings vary
    three times as much as another's.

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
            spread = 0.33 / len(self.factors) ** 0.5 / (4 if factor.positions else 1)
            self.learn(f"points_{j}", torch.zeros(factor.levels, 2), spread)
            self.learn(f"log_amplitude_{j}", torch.zeros(factor.levels), 0.1)
            self.learn(f"log_noise_{j}", torch.zeros(factor.levels), 0.2)

    def _level_points(self, j: int) -> Tensor:
        return torch.cat([super()._level_points(j), self.of_factor("points", j)], 1)

    @override
    def noise_scale(self, rows: Rows) -> Tensor:
        return self._by_level(rows, "log_amplitude").square() * self._by_level(rows, "log_noise")

    @override
    def terms(self, a: Rows, b: Rows) -> Iterator[Term]:
        left = self._by_level(a, "log_amplitude")
        right = left if b is a else self._by_level(b, "log_amplitude")
        sizes, own = left.unsqueeze(-1) * right.unsqueeze(-2), self._interactions(a, b, rough=True)
        yield Term(sizes * (own.value + self._main_effects(a, b)), sizes * own.slope)

    @override
    def derivatives(self, terms: list[Term], by: Contraction) -> dict[str, Tensor]:
        hots, noise = by.rows.weights, by.of_noise
        sums = by.sums(terms[0].slope, range(len(hots)))
        found = self._shared_derivatives(
            sums, self._by_level(by.rows, "log_amplitude")[:, None], by
        )
        both = by.times(terms[0].value, torch.cat([torch.ones_like(by.weights), *hots], 1))
        whole, *levels = both.split_with_sizes([1, *(hot.shape[1] for hot in hots)], -1)
        found["log_variance"] = whole - found["log_effects"].sum(-1, keepdim=True)
        for j, hot in enumerate(hots):
            found[f"points_{j}"] = of_points(sums.levels[j], hot, self.of_factor("points", j))
            found[f"log_amplitude_{j}"] = levels[j] + hot * (whole + 2 * noise)
            found[f"log_noise_{j}"] = hot * noise
        return found

    def _by_level(self, rows: Rows, name: str) -> Tensor:
        total = rows.codes.new_zeros(rows.codes.shape[:-1])
        for j, weights in enumerate(rows.weights):
            logs = self.of_factor(name, j)
            own = weights @ logs
            if rows.has_new and self.factors[j].positions is None:
                own = torch.where(rows.is_new[..., j], logs.max(), own)  # it could be the widest
            total = total + own
        return total.exp()
