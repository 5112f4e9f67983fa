"""Learning a yes or no, as the sign of a hidden and noisy quantity.

Expectation propagation replaces each answer by a stand-in: a measurement of that quantity, with a
doubt of its own. The rest is regression. A regression on ones and zeros would be simpler, but far
from the data it returns to their mean, and so calls the most hydrophobic polymer soluble.
"""

import math

import numpy as np
import torch
from torch import Tensor

from polysim.arrays import Floats
from polysim.gp.fit.likelihood import Likelihood
from polysim.gp.fit.optimizer import optimize
from polysim.gp.fit.process import Member
from polysim.gp.kernels import CategoricalKernel, SumProductKernel
from polysim.gp.settings import Settings
from polysim.progress import Report, part_of

_ROUNDS = 5
_SWEEPS = 4
_DAMPING = 0.6
"""All stand-ins move at once, and so would overshoot."""


def fit_answers(
    kernel: CategoricalKernel,
    x: Tensor,
    signs: Tensor,
    settings: Settings,
    random: np.random.Generator,
    report: Report,
) -> Member:
    """Improves the stand-ins and the kernel's parameters in turn.

    Args:
        kernel: is changed in place.
        x: the encoded rows.
        signs: 1 for yes and -1 for no.
        settings: give the priors and the starts.
        random: the source of chance.
        report: takes the share that is done.

    Returns:
        The process of the hidden quantity.
    """
    if isinstance(kernel, SumProductKernel):
        kernel.expect_a_slope()
    likelihood = Likelihood(kernel, x, signs, settings.priors, torch.ones_like(signs))
    likelihood.loss(scores := np.zeros(len(likelihood.spreads)))
    earlier: list[Floats] = []
    for number in range(_ROUNDS):
        for _ in range(_SWEEPS):
            values, doubts = _stand_ins(likelihood, signs)
            likelihood = Likelihood(kernel, x, values, settings.priors, doubts)
            likelihood.loss(scores)
        starts, part = 0 if earlier else settings.starts, part_of(report, number, _ROUNDS)
        earlier = [scores := optimize(likelihood, starts, earlier, random, part)]
    return Member(kernel, likelihood.fit, x, likelihood.y, likelihood.doubts)


def _stand_ins(likelihood: Likelihood, signs: Tensor) -> tuple[Tensor, Tensor]:
    # Each is to change what the other rows expect just as cutting it off at zero does.
    mean, variance = likelihood.left_out()
    t = signs * mean / variance.sqrt()
    ratio = (-t.square() / 2 - torch.special.log_ndtr(t)).exp() / math.sqrt(2 * math.pi)
    shrinking = (ratio * (t + ratio)).clamp(1e-6, 1 - 1e-6)
    precision = _DAMPING * shrinking / (variance * (1 - shrinking))
    value, kept = mean + signs * variance.sqrt() / (t + ratio), (1 - _DAMPING) / likelihood.doubts
    return (precision * value + kept * likelihood.y) / (precision + kept), 1 / (precision + kept)
