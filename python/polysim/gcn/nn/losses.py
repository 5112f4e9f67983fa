"""What training makes small."""

import math
from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from polysim.gcn.data.columns import Column
from polysim.gcn.nn.network import Output

_SMOOTH_BELOW = 0.05
"""Errors smaller than this many standard deviations count squared, and larger ones linearly."""
_SMOOTHING = 0.1
"""The share of each label that is spread over all classes, so that no row is learned as sure."""


def losses(
    output: Output, truth: Tensor, targets: Sequence[Column], least_chance: float = 0
) -> tuple[Tensor, Tensor]:
    """Works out the losses, summed over the targets.

    Args:
        output: of the network.
        truth: standardized, by graph and target, with NaN for a gap.
        targets: their columns.
        least_chance: is added to each class's, which caps the cost of a sure miss.

    Returns:
        By member and graph, the loss of the means or classes, and that of the variances.
    """
    error = spread = truth.new_zeros(output.embedding.shape[:2])
    for target, predicted, values in zip(targets, output.targets, truth.T, strict=True):
        known, values = ~values.isnan(), values.nan_to_num().expand_as(error)
        if target.classes:
            logits = (predicted.softmax(-1) + least_chance).log() if least_chance else predicted
            error = error + known * functional.cross_entropy(
                logits.mT, values.long(), reduction="none", label_smoothing=_SMOOTHING
            )
            continue
        mean, log_variance = predicted.unbind(-1)
        error = error + known * functional.smooth_l1_loss(
            mean, values, reduction="none", beta=_SMOOTH_BELOW
        )
        # Laplace's likelihood, which a few wild measurements do not dominate as they would Gauss's.
        log_scale = (log_variance - math.log(2)) / 2
        spread = spread + known * ((mean.detach() - values).abs() * (-log_scale).exp() + log_scale)
    return error, spread
