"""What the kernels share: the layout of the inputs, bounded parameters and priors."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from gpytorch.kernels import Kernel
from torch import Tensor


class Factor(NamedTuple):
    """A categorical or ordinal input."""

    levels: int
    positions: tuple[float, ...] | None = None
    """For an ordinal factor, where each level lies between 0 and 1."""


class Rows(NamedTuple):
    """Inputs, taken apart."""

    numeric: Tensor
    codes: Tensor
    weights: list[Tensor]
    """For each factor, one-hot rows; a new level is a mixture of the known ones."""
    is_new: Tensor


class Prior(NamedTuple):
    """A normal belief about a parameter."""

    centre: Tensor
    spread: float


class CategoricalKernel(Kernel):  # type: ignore[misc]
    """An input row holds the numeric inputs, scaled to [0, 1], and then a code for each factor.

    Codes 0 to levels - 1 are the known levels. Any other code is a new level: it lies between
    its two neighbours if the factor is ordinal, and otherwise among all the known levels. Either
    way, part of its variance is its own.
    """

    def __init__(self, numeric: int, factors: Sequence[Factor | int] = ()) -> None:
        super().__init__()
        self.numeric = numeric
        self.factors = [Factor(f) if isinstance(f, int) else f for f in factors]
        self.normal_priors: dict[str, Prior] = {}

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            A matrix with a row for each of `a`.
        """
        raise NotImplementedError

    def noise_scale(self, rows: Rows) -> Tensor:
        """Says how noisy each row is.

        Args:
            rows: some rows.

        Returns:
            The factor by which each one's noise variance differs from the average.
        """
        return rows.codes.new_ones(rows.codes.shape[:-1])

    def forward(
        self, x1: Tensor, x2: Tensor, diag: bool = False, last_dim_is_batch: bool = False
    ) -> Tensor:
        """Gives covariances, as GPyTorch asks for them.

        Args:
            x1: encoded rows.
            x2: others, or the same.
            diag: whether to pair each row with its counterpart only.
            last_dim_is_batch: is passed by GPyTorch, and has no effect.

        Returns:
            A matrix, or with `diag` a vector.
        """
        if diag:
            return self.forward(x1.unsqueeze(-2), x2.unsqueeze(-2))[..., 0, 0]
        a = self.rows(x1)
        return self.covariance(a, a if x2 is x1 else self.rows(x2))

    def rows(self, x: Tensor) -> Rows:
        """Takes inputs apart.

        Args:
            x: encoded rows.

        Returns:
            Their numbers, codes and levels.
        """
        codes = x[..., self.numeric :].detach()
        weights = []
        for j, factor in enumerate(self.factors):
            code, known = codes[..., j, None], torch.arange(factor.levels).to(x)
            if factor.positions:
                weights.append((1 - (code.clamp(0, factor.levels - 1) - known).abs()).clamp_min(0))
            else:
                hot = (code == known).to(x)
                weights.append(hot + (1 - hot.sum(-1, keepdim=True)) / factor.levels)
        counts = codes.new_tensor([factor.levels for factor in self.factors])
        is_new = (codes % 1 != 0) | (codes < 0) | (codes >= counts)
        return Rows(x[..., : self.numeric], codes, weights, is_new)

    def learn(self, name: str, centre: Tensor, spread: float) -> None:
        """Adds a parameter with a normal prior, which also says where a fit starts.

        Args:
            name: of the attribute.
            centre: the mean of the prior, in the shape of the parameter.
            spread: its standard deviation.
        """
        self.normal_priors[name] = Prior(centre.double(), spread)
        self.register_parameter(name, torch.nn.Parameter(centre.double().clone()))

    def learn_variances(self, name: str, *shape: int, share: float = 1.0) -> None:
        """Adds logarithms of variances.

        Args:
            name: of the attribute.
            *shape: of the parameter.
            share: of the target's variance that each is expected to be.
        """
        self.learn(name, torch.full(shape, share).log(), 1.5)

    def learn_rates(self, name: str, *shape: int) -> None:
        """Adds log θ. With more inputs, each is expected to matter less.

        Args:
            name: of the attribute.
            *shape: how many sets of θ there are.
        """
        self.learn(name, torch.full((*shape, self.numeric), 2 / max(self.numeric, 1)).log(), 2.0)

    def of_factor(self, name: str, j: int) -> Tensor:
        """Looks up a parameter that each factor has.

        Args:
            name: without the number.
            j: the number of the factor.

        Returns:
            The parameter.
        """
        parameter: Tensor = getattr(self, f"{name}_{j}")
        return parameter


def same_level(a: Rows, b: Rows, j: int) -> Tensor:
    """Compares levels.

    Args:
        a: some rows.
        b: others, or the same.
        j: the number of the factor.

    Returns:
        For each pair of rows, whether they agree in it.
    """
    return a.codes[..., :, None, j] == b.codes[..., None, :, j]


def new_level_distance(a: Rows, b: Rows, j: int, points: Tensor) -> Tensor | float:
    """Lifts new levels off the map of the known ones.

    Args:
        a: some rows.
        b: others, or the same.
        j: the number of the factor.
        points: one for each known level.

    Returns:
        What that adds to the squared distance of each pair of rows.
    """
    if not (a.is_new[..., j].any() or b.is_new[..., j].any()):
        return 0.0

    def lift(rows: Rows) -> Tensor:
        weights = rows.weights[j]
        scatter = weights @ points.square().sum(-1) - (weights @ points).square().sum(-1)
        return rows.is_new[..., j] * (scatter + 0.1)

    return (lift(a)[..., :, None] + lift(b)[..., None, :]) * ~same_level(a, b, j)
