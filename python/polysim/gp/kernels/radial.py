"""Correlation as a function of distance, with gradients that keep only one n x n matrix.

Autograd would keep, and revisit, five such matrices.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Term(NamedTuple):
    """One of the summands of a covariance matrix."""

    value: Tensor
    slope: Tensor
    """Minus its derivative by the squared distance, which is the value itself for exp(-d²)."""


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Measures how far apart points are, in one product of matrices.

    Args:
        a: points.
        b: others, or the same.

    Returns:
        A matrix with a row for each of `a`.
    """

    def extended(points: Tensor, scale: float, order: int) -> Tensor:
        squares = points.square().sum(-1, keepdim=True)
        return torch.cat([scale * points, *[squares, torch.ones_like(squares)][::order]], -1)

    return extended(a, -2, 1) @ extended(b, 1, -1).mT


class _Radial(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, a: Tensor, b: Tensor, variance: Tensor, extra: Tensor | float, rough: bool
    ) -> tuple[Tensor, Tensor]:
        squares = squared_distances(a, b)
        if isinstance(extra, Tensor):
            squares = squares + extra
        # The cap keeps exp out of the subnormal numbers, on which processors crawl.
        if rough:
            r = squares.clamp_(0, 1000).mul_(6).sqrt_()
            slope = r.neg().exp_().mul_(3 * variance)
            value = r.add_(1).mul_(slope).mul_(1 / 3)
        else:
            value = squares.clamp_(0, 80).neg_().exp_().mul_(variance)
            slope = value.detach()
        context.mark_non_differentiable(slope)
        context.save_for_backward(a, b, variance, value, slope)
        return value, slope

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, outer: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        a, b, variance, value, slope = context.saved_tensors
        pull = outer * slope
        return (
            2 * (pull @ b - pull.sum(-1).unsqueeze(-1) * a),
            2 * (pull.mT @ a - pull.sum(-2).unsqueeze(-1) * b),
            torch.vdot(outer.flatten(), value.flatten()) / variance,
            -pull if context.needs_input_grad[3] else None,
            None,
        )


def radial(
    a: Tensor, b: Tensor, variance: Tensor, extra: Tensor | float = 0.0, *, rough: bool = False
) -> Term:
    """Gives variance · exp(-d²), where d² is |a - b|² + extra.

    Args:
        a: points.
        b: others, or the same.
        variance: at no distance.
        extra: is added to each squared distance.
        rough: whether to give Matérn 3/2 instead, which is variance · (1 + √6 d) exp(-√6 d).

    Returns:
        Matrices with a row for each of `a`.
    """
    return Term(*_Radial.apply(a, b, variance, extra, rough))  # type: ignore[no-untyped-call]
