"""What the kernels share: the layout of the inputs, bounded parameters and priors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from polysim.gp.kernels.derivatives import Contraction
from polysim.gp.kernels.radial import Term, radial
from polysim.gp.kernels.rows import Rows, block_distance


class Factor(NamedTuple):
    """A categorical or ordinal input."""

    levels: int
    positions: tuple[float, ...] | None = None
    """For an ordinal factor, where each level lies between 0 and 1."""


class Prior(NamedTuple):
    """A normal belief about a parameter."""

    centre: Tensor
    spread: float


class CategoricalKernel(Kernel):  # type: ignore[misc]
    """An input row holds numeric inputs from 0 to 1, any descriptors, and a code for each factor.

    Descriptors come in `blocks` of the given widths. Each block counts as one numeric input.

    Codes 0 to levels - 1 are the known levels. Any other code is a new level: it lies between its
    two neighbours if the factor is ordinal, and otherwise among all the known levels. Either way,
    part of its variance is its own.

    Args:
        numeric: how many numeric inputs there are.
        factors: each with its levels, or just their number.
        blocks: the width of each block of descriptors.
    """

    def __init__(
        self, numeric: int, factors: Sequence[Factor | int] = (), *, blocks: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.numeric, self.blocks = numeric, list(blocks)
        self.factors = [Factor(f) if isinstance(f, int) else f for f in factors]
        self.normal_priors: dict[str, Prior] = {}
        self.columns: Tensor | slice = slice(None)
        """Those of an input row that it reads."""

    def terms(self, a: Rows, b: Rows) -> Iterator[Term]:
        """Applies the formula of the kernel.

        Args:
            a: some rows.
            b: others, or the same.

        Returns:
            The summands of the covariance, each with a row for each of `a`.
        """
        raise NotImplementedError

    def derivatives(self, terms: list[Term], by: Contraction) -> dict[str, Tensor]:
        """Differentiates the covariance of the training rows, for a fit.

        Args:
            terms: of those rows with themselves.
            by: what to sum the derivatives with.

        Returns:
            The sums, by the name of each parameter.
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
        return total(self.terms(a, a if x2 is x1 else self.rows(x2)))

    def rows(self, x: Tensor) -> Rows:
        """Takes inputs apart.

        Args:
            x: encoded rows.

        Returns:
            Their numbers, codes and levels.
        """
        numeric, *blocks, codes = x[..., self.columns].split_with_sizes(
            [self.numeric, *self.blocks, len(self.factors)], -1
        )
        codes, weights = codes.detach(), []
        for j, factor in enumerate(self.factors):
            code, known = codes[..., j, None], torch.arange(factor.levels).to(x)
            if factor.positions:
                weights.append((1 - (code.clamp(0, factor.levels - 1) - known).abs()).clamp_min(0))
            else:
                hot = (code == known).to(x)
                weights.append(hot + (1 - hot.sum(-1, keepdim=True)) / factor.levels)
        counts = codes.new_tensor([factor.levels for factor in self.factors])
        is_new = (codes % 1 != 0) | (codes < 0) | (codes >= counts)
        return Rows(numeric, blocks, codes, weights, is_new)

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
        count = self.numeric + len(self.blocks)
        self.learn(name, torch.full((*shape, count), 2 / max(count, 1)).log(), 2.0)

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


def smooth(a: Rows, b: Rows, variance: Tensor, log_theta: Tensor) -> Term:
    """Gives σ² R(θ).

    Args:
        a: some rows.
        b: others, or the same.
        variance: σ².
        log_theta: one for each numeric input and each block.

    Returns:
        The term.
    """
    left = a.stretched(log_theta)
    right = left if b is a else b.stretched(log_theta)
    return radial(left, right, variance, block_distance(a, b, log_theta))


def total(terms: Iterable[Term]) -> Tensor:
    """Adds terms up.

    Args:
        terms: at least one.

    Returns:
        The covariance, as a new matrix.
    """
    remaining = iter(terms)
    matrix = next(remaining).value.clone()
    for term in remaining:
        matrix += term.value
    return matrix
