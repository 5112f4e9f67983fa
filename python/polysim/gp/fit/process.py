"""The fitted process, as a BoTorch model."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from linear_operator import to_linear_operator
from torch import Tensor

from polysim.gp.fit.likelihood import NOISE_FLOOR, Fit
from polysim.gp.kernels import CategoricalKernel

_CHUNK = 2000


class Member(torch.nn.Module):
    """One kernel, conditioned on the standardized measurements.

    It solves by Cholesky itself, so no process-wide setting of GPyTorch can make it approximate.

    Args:
        kernel: with its fitted parameters.
        fit: the mean and the noise.
        x: the encoded rows.
        y: their standardized measurements, or the stand-ins for a yes or no.
        doubts: the variances of such stand-ins.
    """

    x: Tensor
    root: Tensor
    residuals: Tensor

    def __init__(
        self,
        kernel: CategoricalKernel,
        fit: Fit,
        x: Tensor,
        y: Tensor,
        doubts: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.kernel, self.fit = kernel.requires_grad_(False), fit
        self.stand_ins = None if doubts is None else torch.stack([y, doubts])
        matrix = kernel.forward(x, x)
        matrix.diagonal().add_(self.noise(x) + (0 if doubts is None else doubts))
        root = torch.linalg.cholesky(matrix)
        self.register_buffer("x", x)
        self.register_buffer("root", root)
        self.register_buffer("residuals", self._whitened((y - fit.mean)[None])[0])

    def noise(self, x: Tensor) -> Tensor:
        """Gives the noise of measurements.

        Args:
            x: encoded rows.

        Returns:
            A variance for each.
        """
        noise: Tensor = self.fit.noise * self.kernel.noise_scale(self.kernel.rows(x)) + NOISE_FLOOR
        return noise

    def moments(self, x: Tensor, with_noise: bool) -> tuple[Tensor, Tensor]:
        """Predicts the standardized target.

        Args:
            x: encoded rows, with any axes for batches before them.
            with_noise: whether they stand for new measurements, or for the true values.

        Returns:
            The mean and the joint covariance of each batch.
        """
        across = self._whitened(self.kernel.forward(x.flatten(end_dim=-2), self.x))
        across = across.reshape(*x.shape[:-1], len(self.x))
        # The floor also keeps the covariance of repeated rows positive definite.
        own = self.noise(x) if with_noise else x.new_full(x.shape[:-1], NOISE_FLOOR / 100)
        covariance = self.kernel.forward(x, x) - across @ across.mT + own.diag_embed()
        return self.fit.mean + across @ self.residuals, covariance

    def _whitened(self, rows: Tensor) -> Tensor:
        solved: Tensor = torch.linalg.solve_triangular(self.root.mT, rows, upper=True, left=False)
        return solved


class Process(Model):  # type: ignore[misc]
    """The normal distribution with the mean and covariance of a weighted mixture of members.

    Inputs are rows as `CategoricalGP.encode` gives them, and outputs are in the target's units,
    or are its natural logarithm if it is learned in logs. For a yes or no they are a hidden
    quantity, a measurement of which is above a half for a yes.

    Args:
        members: the fitted kernels.
        weights: one for each, which add up to 1.
        widening: the factor on standard deviations.
        centre: is added to the members' predictions.
        scale: first multiplies them.
        named_molecules: as the encoding gives them. A row with a new molecule in such a column is
            left to the last member, which reads it as chemistry.
    """

    def __init__(
        self,
        members: Sequence[Member],
        weights: Sequence[float],
        widening: float = 1.0,
        centre: float = 0.0,
        scale: float = 1.0,
        named_molecules: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__()
        self.members, self.weights = list(members), list(weights)
        self._registered = torch.nn.ModuleList(members)
        self.widening, self.centre, self.scale = widening, centre, scale
        self._named_molecules = dict(named_molecules or {})

    @property
    def num_outputs(self) -> int:
        """Always one."""
        return 1

    @property
    def batch_shape(self) -> torch.Size:
        """Always empty."""
        return torch.Size()

    def moments(self, x: Tensor, with_noise: bool) -> tuple[Tensor, Tensor]:
        """Predicts rows together.

        Args:
            x: encoded rows, with any axes for batches before them.
            with_noise: whether they stand for new measurements, or for the true values.

        Returns:
            The mean and the joint covariance of each batch.
        """
        weights = x.new_tensor(self.weights).expand(*x.shape[:-1], -1)
        for column, count in self._named_molecules.items():
            last = torch.eye(len(self.members)).to(x)[-1]
            weights = torch.where(x[..., column, None] >= count, last, weights)
        means, roots, covariance = [], weights.sqrt(), x.new_zeros(())
        for root, member in zip(roots.unbind(-1), self.members, strict=True):
            mean, own = member.moments(x, with_noise)
            means.append(mean)
            covariance = covariance + root.unsqueeze(-1) * own * root.unsqueeze(-2)
        mean = (torch.stack(means, -1) * weights).sum(-1)
        dissent = (torch.stack(means, -1) - mean.unsqueeze(-1)) * roots
        covariance = covariance + dissent @ dissent.mT
        return self.centre + self.scale * mean, (self.scale * self.widening) ** 2 * covariance

    def marginals(self, x: Tensor, with_noise: bool) -> tuple[Tensor, Tensor]:
        """Predicts each row for itself, in memory that does not grow with the rows.

        Args:
            x: encoded rows.
            with_noise: whether they stand for new measurements, or for the true values.

        Returns:
            The means and the standard deviations.
        """
        parts = [self.moments(chunk.unsqueeze(1), with_noise) for chunk in torch.split(x, _CHUNK)]
        means, variances = (torch.cat(part).flatten() for part in zip(*parts, strict=True))
        return means, variances.sqrt()

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: Any = None,
    ) -> Any:
        """Predicts for BoTorch.

        Args:
            X: encoded rows, with any axes for batches before them.
            output_indices: has no effect, since there is one output.
            observation_noise: True adds the fitted noise, and a tensor adds those variances.
            posterior_transform: is applied to the result.

        Returns:
            A normal posterior.
        """
        mean, covariance = self.moments(X.double(), observation_noise is True)
        if isinstance(observation_noise, Tensor):
            covariance = covariance + observation_noise[..., 0].diag_embed()
        posterior = GPyTorchPosterior(MultivariateNormal(mean, to_linear_operator(covariance)))
        return posterior_transform(posterior=posterior, X=X) if posterior_transform else posterior
