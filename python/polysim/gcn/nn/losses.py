"""What training makes small."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from polysim.gcn.data.columns import Column
from polysim.gcn.nn.network import Output

_SMOOTH_BELOW = 0.05
"""Errors smaller than this many standard deviations count squared, and larger ones linearly."""


def held_out_loss(output: Output, truth: Tensor, targets: Sequence[Column]) -> float:
    """A class costs no more than a chance of 1 in 20 would, or one sure miss could stop it all."""
    capped = [
        (found.softmax(1) + 0.05).log() if target.classes else found
        for target, found in zip(targets, output.targets, strict=True)
    ]
    return float(losses(output._replace(targets=capped), truth, targets)[0])


def losses(output: Output, truth: Tensor, targets: Sequence[Column]) -> tuple[Tensor, Tensor]:
    """Summed over graphs and targets: that of the means or classes, and that of the variances."""
    error = spread = truth.new_zeros(())
    for target, predicted, values in zip(targets, output.targets, truth.T, strict=True):
        if target.classes:
            classes = values.nan_to_num(-1).long()
            error = error + functional.cross_entropy(
                predicted, classes, ignore_index=-1, reduction="sum"
            )
            continue
        (mean, log_variance), known = predicted.T, ~values.isnan()
        miss = (mean - values.nan_to_num()) * known
        error = error + functional.smooth_l1_loss(
            miss, torch.zeros_like(miss), reduction="sum", beta=_SMOOTH_BELOW
        )
        # Laplace's likelihood, which a few wild measurements do not dominate as they would Gauss's.
        log_scale = (log_variance - math.log(2)) / 2
        spread = spread + ((miss.detach().abs() * (-log_scale).exp() + log_scale) * known).sum()
    return error, spread
