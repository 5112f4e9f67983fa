"""Correlation as a function of distance, with gradients that keep only one n x n matrix.

A fit spends most of its time here. Autograd would keep, and revisit, five such matrices.
"""

from typing import Any

import torch
from torch import Tensor


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    def extended(points: Tensor, scale: float, order: int) -> Tensor:
        squares = points.square().sum(-1, keepdim=True)
        return torch.cat([scale * points, *[squares, torch.ones_like(squares)][::order]], -1)

    return extended(a, -2, 1) @ extended(b, 1, -1).mT


class _Radial(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, a: Tensor, b: Tensor, variance: Tensor, extra: Tensor | float, rough: bool
    ) -> Tensor:
        squares = _squared_distances(a, b)
        if isinstance(extra, Tensor):
            squares = squares + extra
        # The cap keeps exp out of the subnormal numbers, on which processors crawl.
        if rough:
            r = squares.clamp_(0, 1000).mul_(6).sqrt_()
            slope = r.neg().exp_().mul_(variance)
            value, steepness = r.add_(1).mul_(slope), 3
        else:
            value = slope = squares.clamp_(0, 80).neg_().exp_().mul_(variance)
            steepness = 1
        context.steepness = steepness
        context.save_for_backward(a, b, variance, value, slope)
        return value

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        a, b, variance, value, slope = context.saved_tensors
        pull, scale = outer * slope, 2 * context.steepness
        return (
            scale * (pull @ b - pull.sum(-1).unsqueeze(-1) * a),
            scale * (pull.mT @ a - pull.sum(-2).unsqueeze(-1) * b),
            torch.vdot(outer.flatten(), value.flatten()) / variance,
            -context.steepness * pull if context.needs_input_grad[3] else None,
            None,
        )


def radial(
    a: Tensor, b: Tensor, variance: Tensor, extra: Tensor | float = 0.0, *, rough: bool = False
) -> Tensor:
    """Gives variance · exp(-d²), where d² is |a - b|² + extra.

    Args:
        a: points.
        b: others, or the same.
        variance: at no distance.
        extra: is added to each squared distance.
        rough: whether to give Matérn 3/2 instead, which is variance · (1 + √6 d) exp(-√6 d).

    Returns:
        A matrix with a row for each of `a`.
    """
    result: Tensor = _Radial.apply(a, b, variance, extra, rough)  # type: ignore[no-untyped-call]
    return result


def stretched(numeric: Tensor, log_theta: Tensor) -> Tensor:
    """Weighs the numeric inputs.

    Args:
        numeric: scaled inputs.
        log_theta: one for each.

    Returns:
        Coordinates in which R(θ) is exp(-d²).
    """
    return numeric * (log_theta / 2).exp()
