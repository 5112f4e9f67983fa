"""The linear model of a fit near its optimum: the last step, the covariance, and what is open."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from polysim.arrays import Floats

_LEAST_SIGNAL = 2.5
"""Over the noise, for a slope to count."""
_LEAST_SINGULAR = 0.01
"""Below this, slopes from wide steps cannot tell two parameters' effects apart."""


@dataclass(frozen=True)
class Linear:
    """In logs of the parameters. The covariance is that within the directions that are fixed."""

    step: Floats
    covariance: Floats
    simulation_errors: Floats
    """The part of `errors` that the runs' own noise brings."""
    slope_noise: float
    """Of the slope in the worst direction, as a share of it."""
    open_directions: Floats
    """A row for each direction that the data do not fix, with each parameter's share in it."""
    degrees_of_freedom: float
    measured: Floats
    fitted: Floats
    shift: Floats
    """What the step adds to the responses."""
    spreads: Floats

    @property
    def errors(self) -> Floats:
        """The standard errors."""
        errors: Floats = np.sqrt(self.covariance.diagonal())
        return errors

    def misfit(self, values: Floats) -> float:
        """Measures how far responses are from the measurements.

        Args:
            values: one for each measurement.

        Returns:
            The distance, in standard deviations.
        """
        return float(np.linalg.norm((values - self.measured) / self.spreads))


def solve(
    measured: Floats, quantities: NDArray[np.str_], given: Floats, repeats: Floats, slopes: Floats
) -> Linear:
    """Weighted least squares, in which each quantity has a variance of its own.

    Args:
        measured: the values.
        quantities: the name of each one's quantity.
        given: their standard deviations, or NaN where the residuals must show them.
        repeats: a row of responses for each run at the centre.
        slopes: two or more independent estimates, each with a column for each parameter.

    Returns:
        The step to the optimum, its covariance, and the directions that the data leave open.
    """
    mean = repeats.mean(axis=0)
    gap, noise = measured - mean, repeats.var(axis=0, ddof=1) / len(repeats)
    is_given, groups = np.isfinite(given), np.unique(quantities, return_inverse=True)[1]
    spreads = np.where(is_given, np.sqrt(given**2 + noise), np.sqrt((gap**2).mean()) + 1e-9)
    for _ in range(8):
        estimator, open_directions, slope_noise = _estimator(slopes / spreads[:, None])
        estimator /= spreads
        shift = slopes.mean(axis=0) @ (estimator @ gap)
        freedom = 1 - (slopes.mean(axis=0) * estimator.T).sum(axis=1)
        squares, degrees = np.bincount(groups, (gap - shift) ** 2), np.bincount(groups, freedom)
        # A quantity that is measured once or twice cannot show its own scatter.
        pooled = squares.sum() / max(degrees.sum(), 1e-9)
        variances = np.where(degrees > 1.5, squares / np.maximum(degrees, 1e-9), pooled)
        floors = np.bincount(groups, noise) / np.bincount(groups) + 1e-18
        spreads = np.where(is_given, spreads, np.sqrt(np.maximum(variances, floors))[groups])
    excess = (((gap - shift) / spreads)[is_given] ** 2).sum() / max(freedom[is_given].sum(), 1)
    spreads = spreads * np.where(is_given, np.sqrt(max(excess, 1)), 1)

    # The runs' noise is shared along a curve, so each run is taken through the estimator whole.
    scatter = (repeats - mean) @ estimator.T / np.sqrt(len(repeats) * (len(repeats) - 1))
    covariance = (estimator * spreads**2) @ estimator.T + scatter.T @ scatter
    return Linear(
        step=estimator @ gap,
        covariance=covariance,
        simulation_errors=np.linalg.norm(scatter, axis=0),
        slope_noise=slope_noise,
        open_directions=open_directions,
        degrees_of_freedom=float(freedom.sum()),
        measured=measured,
        fitted=mean + shift,
        shift=shift,
        spreads=spreads,
    )


def _estimator(slopes: Floats) -> tuple[Floats, Floats, float]:
    """The pseudo-inverse, the directions that it leaves out, and the worst share of noise.

    Noise gives a slope even to a direction that has no effect. The scatter of the estimates shows
    how much.
    """
    mean = slopes.mean(axis=0)
    noise = np.vstack(list(slopes - mean)) / np.sqrt(len(slopes) * (len(slopes) - 1))
    lengths, own_noise = np.linalg.norm(mean, axis=0), np.linalg.norm(noise, axis=0)
    has_effect = lengths > _LEAST_SIGNAL * own_noise
    scales = np.where(has_effect, 1 / np.where(has_effect, lengths, 1), 0)
    left, singular, right = np.linalg.svd(mean * scales, full_matrices=False)
    floors = np.linalg.norm(noise * scales @ right.T, axis=0)
    is_fixed = singular > np.maximum(_LEAST_SIGNAL * floors, _LEAST_SINGULAR)
    inverse = (right[is_fixed].T / singular[is_fixed]) @ left[:, is_fixed].T
    shares = floors / np.maximum(singular, _LEAST_SINGULAR), own_noise / np.maximum(lengths, 1e-300)
    return scales[:, None] * inverse, right[~is_fixed], float(np.max(shares))
