"""The exact marginal likelihood of a kernel's parameters, with its gradient and its curvature."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from polysim.arrays import Floats, Integers
from polysim.gp.kernels import CategoricalKernel
from polysim.gp.kernels.base import Prior, total
from polysim.gp.kernels.derivatives import Contraction
from polysim.gp.kernels.radial import Term

NOISE_FLOOR = 1e-6
"""Of the target's variance. With it, repeated rows leave the matrix positive definite."""
_NOISE_PRIOR = Prior(torch.tensor(math.log(0.05), dtype=torch.float64), 2.5)


class Fit(NamedTuple):
    """For the standardized target. The kernel's own parameters are set in place."""

    mean: float
    noise: float
    log_likelihood: float


class _Solved(NamedTuple):
    scores: Floats
    terms: list[Term]
    noise: Tensor
    root: Tensor
    weights: Tensor
    loss: float


class Likelihood:
    """The loss of a fit, which is minus the log posterior, or without priors the log likelihood.

    Its argument holds the `scores`: how many prior standard deviations each of the kernel's
    parameters, and then the logarithm of the noise, lies from its prior's centre.

    Args:
        kernel: is changed in place by `loss`.
        x: the encoded rows.
        y: their standardized measurements.
        priors: False gives plain maximum likelihood.
        doubts: known variances of the measurements, beside the noise that is learned.
    """

    def __init__(
        self,
        kernel: CategoricalKernel,
        x: Tensor,
        y: Tensor,
        priors: bool,
        doubts: Tensor | None = None,
    ) -> None:
        self.kernel, self.rows, self.priors = kernel, kernel.rows(x), priors
        self.x, self.y, self.doubts = x, y, torch.zeros_like(y) if doubts is None else doubts
        self._sides = torch.column_stack([y, torch.ones_like(y)])
        self._log_noise = _NOISE_PRIOR.centre.clone().requires_grad_()
        self._parameters = [*(getattr(kernel, n) for n in kernel.normal_priors), self._log_noise]
        beliefs = [*kernel.normal_priors.values(), _NOISE_PRIOR]
        self._centres = torch.cat([belief.centre.flatten() for belief in beliefs])
        self.spreads = torch.cat([torch.full_like(c.flatten(), spread) for c, spread in beliefs])
        # The parameters become views of this, so that one write sets them all.
        self._values = self._centres.clone()
        torch.nn.utils.vector_to_parameters(self._values, self._parameters)
        self._solved: _Solved | None = None
        self.fit = Fit(0, 1, -math.inf)
        """At the scores that were last given to `loss`."""

    def of_rows(self, rows: Integers) -> "Likelihood":
        """Makes a cheaper loss that has nearly the same optimum.

        Args:
            rows: the positions of those to keep.

        Returns:
            The likelihood of a copy of the kernel.
        """
        kernel = copy.deepcopy(self.kernel)
        return Likelihood(kernel, self.x[rows], self.y[rows], self.priors, self.doubts[rows])

    @torch.no_grad()
    def loss(self, scores: Floats, for_autograd: bool = False) -> float:
        """Sets the parameters, and judges them.

        Args:
            scores: one for each parameter.
            for_autograd: whether `gradient` will be called next.

        Returns:
            The loss, which is infinite where the covariance is not positive definite.
        """
        if not for_autograd and self._solved and np.array_equal(scores, self._solved.scores):
            return self._solved.loss
        self._solved = None  # which frees its matrices before new ones are made
        torch.addcmul(self._centres, self.spreads, torch.from_numpy(scores), out=self._values)
        with torch.set_grad_enabled(for_autograd):
            terms = list(self.kernel.terms(self.rows, self.rows))
            noise = self._log_noise.exp() * self.kernel.noise_scale(self.rows)
        matrix = total(terms)
        matrix.diagonal().add_(noise + NOISE_FLOOR + self.doubts)
        root, failed = torch.linalg.cholesky_ex(matrix.mT)
        if failed:
            return math.inf
        # The constant mean has a closed form.
        values, ones = torch.linalg.solve_triangular(root, self._sides, upper=False).unbind(1)
        mean = values @ ones / (ones @ ones)
        residuals = (values - mean * ones)[:, None]
        weights = torch.linalg.solve_triangular(root.mT, residuals, upper=True)
        loss = float(residuals.square().sum() / 2 + root.diagonal().log().sum())
        constant = len(values) * math.log(2 * math.pi) / 2
        self.fit = Fit(float(mean), math.exp(self._log_noise.item()), -loss - constant)
        loss += self.priors * float(scores @ scores) / 2
        self._solved = _Solved(scores.copy(), terms, noise, root, weights, loss)
        return loss

    def left_out(self) -> tuple[Tensor, Tensor]:
        """Predicts each row from all the others, at the last finite `loss`.

        Returns:
            The means, and the variances with the noise but without the doubts.
        """
        assert self._solved
        variances = 1 / torch.cholesky_inverse(self._solved.root).diagonal()
        mean = self.y - self._solved.weights[:, 0] * variances
        return mean, (variances - self.doubts).clamp_min(NOISE_FLOOR)

    def gradient(self) -> Floats:
        """Differentiates the last finite `loss` by autograd, which suits any number of parameters.

        Returns:
            Its gradient by the scores.
        """
        assert self._solved
        scores, terms, noise, root, weights, _ = self._solved
        outer = torch.cholesky_inverse(root).mT.addmm_(weights, weights.T, beta=0.5, alpha=-0.5)
        parts = [(term.value, outer) for term in terms] + [(noise, outer.diagonal())]
        outputs, pulls = zip(*(part for part in parts if part[0].requires_grad), strict=True)
        slopes = torch.autograd.grad(outputs, self._parameters, pulls, materialize_grads=True)
        gradient = torch.cat([slope.flatten() for slope in slopes]) * self.spreads
        return np.asarray(gradient.numpy() + self.priors * scores)

    @torch.no_grad()
    def quadratic(self) -> tuple[Floats, Floats]:
        """Describes the loss near the last finite `loss`.

        Returns:
            Its gradient, and in place of its Hessian the average information ½ Jᵀ K⁻¹ J, where
            each column of J is (∂K) w. That is never negative, and costs little more.
        """
        assert self._solved
        scores, terms, noise, root, weights, _ = self._solved
        by = Contraction(self.rows, weights, torch.cholesky_inverse(root).mT, noise[:, None])
        found = self.kernel.derivatives(terms, by)
        sums = torch.cat([*(found[name] for name in self.kernel.normal_priors), by.of_noise], -1)
        moves, traces = sums * self.spreads
        gradient = (traces.sum(0) - weights[:, 0] @ moves) / 2
        whitened = torch.linalg.solve_triangular(root, moves, upper=False)
        curvature = whitened.T @ whitened / 2
        curvature.diagonal().add_(self.priors)
        return gradient.numpy() + self.priors * scores, curvature.numpy()
