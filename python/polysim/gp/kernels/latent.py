"""The two kernels that give each level a point in a learned space."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from typing_extensions import override

from polysim.gp.kernels.base import CategoricalKernel, Factor
from polysim.gp.kernels.derivatives import Contraction, Sums, of_points
from polysim.gp.kernels.radial import Term, radial
from polysim.gp.kernels.rows import Rows, block_distance, new_level_distance


class LatentKernel(CategoricalKernel):
    """A kernel whose levels are points in a space of some `dimensions`.

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        dimensions: of the latent space.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self,
        numeric: int,
        factors: Sequence[Factor | int] = (),
        dimensions: int = 2,
        *,
        blocks: Sequence[int] = (),
    ) -> None:
        super().__init__(numeric, factors, blocks=blocks)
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

    def _of_points(self, term: Term, sums: Sums, by: Contraction) -> list[Tensor]:
        raise NotImplementedError

    @override
    def terms(self, a: Rows, b: Rows) -> Iterator[Term]:
        maps = [self.points(j) for j in range(len(self.factors))]

        def place(rows: Rows) -> Tensor:
            latent = list(map(torch.matmul, rows.weights, maps))
            return torch.cat([rows.stretched(self.log_theta), *self._combined(latent)], -1)

        left, extra = (
            place(a),
            block_distance(a, b, self.log_theta) + new_level_distance(a, b, maps),
        )
        yield radial(left, left if b is a else place(b), self.log_variance.exp(), extra)

    @override
    def derivatives(self, terms: list[Term], by: Contraction) -> dict[str, Tensor]:
        sums = by.sums(terms[0].slope, range(len(self.factors)))
        found = {"log_variance": sums.total, "log_theta": -sums.spreads * self.log_theta.exp()}
        for j, own in enumerate(self._of_points(terms[0], sums, by) if self.factors else ()):
            found[f"points_{j}"] = own
            if positions := self.factors[j].positions:
                by_level = own.reshape(*own.shape[:2], len(positions), -1)
                found[f"direction_{j}"] = (by_level * own.new_tensor(positions)[:, None]).sum(-2)
        return found


class LVGPKernel(LatentKernel):
    """σ² R(θ) exp(-Σⱼ |uⱼ(zⱼ) - uⱼ(z'ⱼ)|²): a space for each factor (Zhang, Tao, Chen, Apley)."""

    def _combined(self, latent: list[Tensor]) -> list[Tensor]:
        return latent

    def _of_points(self, term: Term, sums: Sums, by: Contraction) -> list[Tensor]:
        maps = map(self.points, range(len(self.factors)))
        return list(map(of_points, sums.levels, by.rows.weights, maps))


class LMGPKernel(LatentKernel):
    """σ² R(θ) exp(-|(ζ(z) - ζ(z')) A|²): one space for all factors (Oune and Bostanabad).

    ζ joins the one-hot codes, and A stacks the factors' `points`.
    """

    def _combined(self, latent: list[Tensor]) -> list[Tensor]:
        return [torch.stack(latent).sum(0)] if latent else []

    def _of_points(self, term: Term, sums: Sums, by: Contraction) -> list[Tensor]:
        maps = [self.points(j) for j in range(len(self.factors))]
        hot = torch.cat(by.rows.weights, 1)[..., None]
        own = (hot[..., 0] @ torch.cat(maps))[:, None]
        # Row j's place, summed by its level. Each factor's levels together give the plain sum.
        placed = by.times(term.slope, (hot * own).flatten(1)).reshape(2, *hot.shape[:2], -1)
        pulled = own * sums.total[..., None] - placed[:, :, : len(maps[0])].sum(2, keepdim=True)
        found = 2 * (own * torch.cat(sums.levels, -1)[..., None] - placed - hot * pulled)
        return list(found.flatten(2).split_with_sizes([points.numel() for points in maps], -1))
