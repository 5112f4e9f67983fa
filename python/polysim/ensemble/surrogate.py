"""A BoTorch model of what the trials showed. Needs the `learn` extra."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from polysim.ensemble.space import Point
from polysim.errors import needs_extra

with needs_extra("learn"):
    import torch
    from botorch.acquisition.logei import qLogNoisyExpectedImprovement
    from botorch.acquisition.objective import GenericMCObjective
    from botorch.exceptions import ModelFittingError
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms.outcome import Standardize
    from botorch.optim import optimize_acqf_discrete
    from botorch.sampling import SobolQMCNormalSampler
    from gpytorch.mlls import ExactMarginalLogLikelihood

# Far below the size at which GPyTorch turns approximate and random.
_MAX_POINTS = 200


class Surrogate:
    """A Gaussian process of the trials' outcomes.

    Args:
        points: a row for each trial, in the unit cube, as BoTorch expects.
        outcomes: a row for each trial, and a column for each thing that is modelled.
        seed: of the fit and of the choices.
    """

    def __init__(self, points: Point, outcomes: Point, seed: int) -> None:
        rows = np.unique(np.linspace(0, len(points) - 1, _MAX_POINTS).round().astype(int))
        self._x, y = torch.tensor(points[rows]), torch.tensor(outcomes[rows])
        self._seed = seed % 2**31
        with self._isolated(), suppress(ModelFittingError):  # the prior's values then serve
            self._model = SingleTaskGP(self._x, y, outcome_transform=Standardize(y.shape[1]))
            likelihood = ExactMarginalLogLikelihood(self._model.likelihood, self._model)
            # It only says where to look, so the last digits are not worth their steps. BoTorch
            # fits several outcomes with another optimizer, which refuses this option.
            options = {"ftol": 1e-4} if y.shape[1] == 1 else {}
            fit_gpytorch_mll(likelihood, optimizer_kwargs={"options": options})

    def predict(self, points: Point) -> tuple[Point, Point]:
        """Forecasts the outcomes.

        Args:
            points: a row for each.

        Returns:
            The means and the standard deviations, with a column for each outcome.
        """
        with self._isolated(), torch.no_grad():
            # One point to a batch, which spares the joint covariance.
            posterior = self._model.posterior(torch.tensor(points).unsqueeze(1))
            return posterior.mean[:, 0].numpy(), posterior.variance[:, 0].sqrt().numpy()

    def most_promising(
        self, candidates: Point, loss: Callable[[torch.Tensor], torch.Tensor], count: int
    ) -> Point:
        """Chooses where to try next.

        Args:
            candidates: a row for each point.
            loss: of the outcomes, which lie along the last axis.
            count: how many to choose.

        Returns:
            The candidates that are expected to lower the loss the most.
        """
        with self._isolated():
            acquisition = qLogNoisyExpectedImprovement(
                self._model,
                self._x,
                sampler=SobolQMCNormalSampler(torch.Size([64]), seed=self._seed),
                objective=GenericMCObjective(lambda samples, X=None: -loss(samples)),
            )
            best, _ = optimize_acqf_discrete(acquisition, count, torch.tensor(candidates))
            return np.asarray(best.numpy())

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        """Seeded, and leaving torch's own random state as it was."""
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
            torch.default_generator.manual_seed(self._seed)
            yield
