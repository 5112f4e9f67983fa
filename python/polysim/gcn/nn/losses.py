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
    output: Output, truth: Tensor, targets: Sequence[Column], is_held_out: bool = False
) -> tuple[Tensor, Tensor]:
    """Works out the losses, summed over the targets.

    Args:
        output: of the network.
        truth: standardized, by graph and target, with NaN for a gap.
        targets: their columns.
        is_held_out: scores classes by the squared error of their chances, which is near zero for a
            right answer, and which one sure miss cannot dominate.

    Returns:
        By member and graph, the loss of the means or classes, and that of the variances.
    """
    error = spread = truth.new_zeros(output.embedding.shape[:2])
    for target, predicted, values in zip(targets, output.targets, truth.T, strict=True):
        known, values = ~values.isnan(), values.nan_to_num().expand_as(error)
        if target.classes:
            if is_held_out:
                sure = functional.one_hot(values.long(), target.outputs)
                own = (predicted.softmax(-1) - sure).square().sum(-1)
            else:
                own = functional.cross_entropy(
                    predicted.mT, values.long(), reduction="none", label_smoothing=_SMOOTHING
                )
            error = error + known * own
            continue
        mean, log_variance = predicted.unbind(-1)
        error = error + known * functional.smooth_l1_loss(
            mean, values, reduction="none", beta=_SMOOTH_BELOW
        )
        # Laplace's likelihood, which a few wild measurements do not dominate as they would Gauss's.
        log_scale = (log_variance - math.log(2)) / 2
        spread = spread + known * ((mean.detach() - values).abs() * (-log_scale).exp() + log_scale)
    return error, spread
