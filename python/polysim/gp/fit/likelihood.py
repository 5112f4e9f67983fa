"""Maximizing the exact marginal likelihood, with or without priors, from several starts."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

from polysim.arrays import Floats
from polysim.gp.kernels import CategoricalKernel
from polysim.gp.kernels.base import Prior
from polysim.progress import Report

NOISE_FLOOR = 1e-6
"""Of the target's variance. With it, repeated rows leave the matrix positive definite."""
_NOISE_PRIOR = Prior(torch.tensor(math.log(0.05), dtype=torch.float64), 2.5)
_SCREENING_STEPS = 15
_STEPS = 100
_REACH = {True: 6.0, False: 12.0}
"""How many prior standard deviations a parameter may stray, with priors and without."""


class Fit(NamedTuple):
    """For the standardized target. The kernel's own parameters are set in place."""

    mean: float
    noise: float
    log_likelihood: float


class Objective:
    """The negative log posterior, of parameters that are counted in prior standard deviations."""

    def __init__(self, kernel: CategoricalKernel, x: Tensor, y: Tensor, priors: bool) -> None:
        self.kernel, self.rows, self.y, self.priors = kernel, kernel.rows(x), y, priors
        self.log_noise = _NOISE_PRIOR.centre.clone().requires_grad_()
        self.parameters = [*(getattr(kernel, n) for n in kernel.normal_priors), self.log_noise]
        beliefs = [*kernel.normal_priors.values(), _NOISE_PRIOR]
        self.centres = torch.cat([belief.centre.flatten() for belief in beliefs])
        self.spreads = torch.cat([torch.full_like(c.flatten(), spread) for c, spread in beliefs])
        self.last = Fit(0, 1, -math.inf)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """Sets the parameters, and judges them.

        Args:
            scores: the parameters, in prior standard deviations from their centres.

        Returns:
            The loss and its gradient.
        """
        values = self.centres + self.spreads * torch.from_numpy(scores)
        torch.nn.utils.vector_to_parameters(values, self.parameters)
        with torch.enable_grad():
            signal = self.kernel.covariance(self.rows, self.rows)
            noise = self.log_noise.exp() * self.kernel.noise_scale(self.rows) + NOISE_FLOOR
        matrix = signal.detach().clone()
        matrix.diagonal().add_(noise.detach())
        root, failed = torch.linalg.cholesky_ex(matrix.mT)
        if failed:
            return 1e10, np.zeros_like(scores)

        # The constant mean has a closed form, and the gradient needs only K⁻¹ - w wᵀ.
        inverse = torch.cholesky_inverse(root).mT
        totals = inverse.sum(1)
        mean = totals @ self.y / totals.sum()
        weights = inverse @ (self.y - mean)
        loss = float((self.y - mean) @ weights / 2 + root.diagonal().log().sum())
        outer = inverse.addr_(weights, weights, beta=0.5, alpha=-0.5)
        slopes = torch.autograd.grad(
            [signal, noise], self.parameters, [outer, outer.diagonal()], materialize_grads=True
        )
        gradient = (torch.cat([slope.flatten() for slope in slopes]) * self.spreads).numpy()
        constant = len(self.y) * math.log(2 * math.pi) / 2
        self.last = Fit(float(mean), math.exp(self.log_noise.item()), -loss - constant)
        if self.priors:
            return loss + float(scores @ scores) / 2, gradient + scores
        return loss, gradient


# SciPy's idle BLAS threads spin on the cores that torch needs, which triples a fit's time.
@ThreadpoolController().wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
def fit_kernel(
    kernel: CategoricalKernel,
    x: Tensor,
    y: Tensor,
    priors: bool,
    starts: int,
    random: np.random.Generator,
    report: Report,
) -> Fit:
    """Sets a kernel's parameters. Each start gets a few steps, and the best is carried on.

    Args:
        kernel: is changed in place.
        x: the encoded rows.
        y: their standardized measurements.
        priors: False gives plain maximum likelihood.
        starts: how many to try.
        random: the source of chance.
        report: takes the share that is done.

    Returns:
        The mean, the noise and the likelihood.
    """
    objective = Objective(kernel, x, y, priors)
    size, reach, done = len(objective.centres), _REACH[priors], 0

    def count_step(_: Floats) -> None:
        nonlocal done
        done += 1
        report(done / (starts * _SCREENING_STEPS + _STEPS))

    def descend(start: Floats, steps: int) -> tuple[float, Floats]:
        def per_row(scores: Floats) -> tuple[float, Floats]:
            # With bounds the first step is as long as the gradient, which grows with the rows.
            loss, gradient = objective(scores)
            return loss / len(y), gradient / len(y)

        result = minimize(
            per_row,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-reach, reach)] * size,
            callback=count_step,
            options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-5, "maxcor": 20},
        )
        return result.fun, result.x

    # Never the centre itself: latent points that coincide sit on a stationary point.
    points = random.normal(0, 0.4, (starts, size))
    if starts > 1:
        tried = [descend(point, _SCREENING_STEPS) for point in points]
        points[0] = min(tried, key=lambda pair: pair[0])[1]
    objective(descend(points[0], _STEPS)[1])
    return objective.last
