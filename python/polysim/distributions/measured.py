"""A distribution from points on a curve."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from polysim.arrays import Floats
from polysim.distributions.base import Distribution
from polysim.errors import PolysimError

MIN_POINTS = 5


class Measured(Distribution):
    """dw/dlogM at some masses, joined by straight lines over log M. Its scale does not matter.

    Noise below zero is taken out of the neighbouring points. Cutting it off would leave the
    positive noise in the tails, which Mn and Mz magnify.

    Args:
        mass: five or more, in g/mol and in any order.
        dw_dlogm: the height at each.

    Raises:
        PolysimError: if the points are too few or not finite, or the curve has no peak.
    """

    def __init__(self, mass: ArrayLike, dw_dlogm: ArrayLike) -> None:
        masses, heights = _sorted(mass, dw_dlogm)
        self._logs = np.log(masses)
        self._heights = _without_negatives(self._logs, heights)
        # Trapezoids on a finer grid, so that a coarse curve is integrated as it is drawn.
        self._fine = np.union1d(self._logs, np.linspace(self._logs[0], self._logs[-1], 8001))
        weights = np.interp(self._fine, self._logs, self._heights)
        self._sums = [
            _running_area(self._fine, weights * np.exp((k - 1) * self._fine)) for k in range(4)
        ]
        self.points = masses, self._heights * np.log(10) / self._sums[1][-1]
        """The masses, ascending, and dw/dlogM with unit area."""

    @classmethod
    def from_slices(cls, mass: ArrayLike, weight: ArrayLike) -> Self:
        """Makes the curve from slices, however they are spaced.

        Args:
            mass: five or more, in g/mol and in any order.
            weight: of the polymer in each slice.

        Returns:
            The distribution.
        """
        masses, weights = _sorted(mass, weight, add_repeats=True)
        return cls(masses, weights / np.gradient(np.log(masses)))

    @classmethod
    def from_cumulative(cls, mass: ArrayLike, weight: ArrayLike) -> Self:
        """Makes the curve from a running total.

        Args:
            mass: five or more, in g/mol and in any order.
            weight: of the polymer below each mass, or above it.

        Returns:
            The distribution.
        """
        masses, totals = _sorted(mass, weight)
        return cls(masses, np.gradient(totals, np.log(masses)) * np.sign(totals[-1] - totals[0]))

    def moment(self, order: int) -> float:
        """Works out a moment.

        Args:
            order: from 0 to 3.

        Returns:
            The mean of M to that power, by number of molecules.
        """
        return float(self._sums[order][-1] / self._sums[0][-1])

    def number_density(self, mass: ArrayLike) -> Floats:
        """Evaluates dn/dM, which has unit area.

        Args:
            mass: in g/mol.

        Returns:
            The density at each mass.
        """
        masses = np.maximum(np.asarray(mass, dtype=np.float64), 1e-100)
        heights = np.interp(np.log(masses), self._logs, self._heights, left=0, right=0)
        return np.asarray(heights / masses**2 / self._sums[0][-1])

    def share_below(self, mass: Floats, order: int) -> Floats:
        """Accumulates a moment.

        Args:
            mass: in g/mol.
            order: of the moment; 0 is by number, and 1 by weight.

        Returns:
            The share of it that comes from molecules up to each mass.
        """
        logs = np.log(np.maximum(mass, 1e-100))
        return np.asarray(np.interp(logs, self._fine, self._sums[order] / self._sums[order][-1]))

    def knots(self) -> Floats:
        """Spans the distribution.

        Returns:
            Ascending masses, close enough to interpolate between.
        """
        return np.asarray(np.exp(self._fine))

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        return {
            "kind": "measured",
            "mass": self.points[0].tolist(),
            "dw_dlogm": self.points[1].tolist(),
        }


def _sorted(mass: ArrayLike, value: ArrayLike, add_repeats: bool = False) -> tuple[Floats, Floats]:
    masses, values = np.asarray(mass, np.float64), np.asarray(value, np.float64)
    if masses.ndim != 1 or masses.shape != values.shape or not np.isfinite(values).all():
        raise PolysimError("a curve needs one finite value for each mass")
    if not ((masses >= 1e-3) & (masses <= 1e14)).all():
        raise PolysimError("a curve's masses must be positive and below 1e14 g/mol")
    distinct, slots = np.unique(masses, return_inverse=True)
    if len(distinct) < MIN_POINTS:
        raise PolysimError(f"a curve needs at least {MIN_POINTS} masses, not {len(distinct)}")
    return distinct, np.bincount(slots, values) / (1 if add_repeats else np.bincount(slots))


def _running_area(x: Floats, y: Floats) -> Floats:
    return np.append(0, np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2))


def _without_negatives(logs: Floats, heights: Floats) -> Floats:
    """The nearest curve whose running total never falls."""
    from scipy.optimize import isotonic_regression

    widths = np.gradient(logs)
    totals = np.cumsum(heights * widths)
    if not totals[-1] > 0 or np.ptp(heights) == 0:
        raise PolysimError("the curve has no peak: it is flat, or below its baseline")
    if heights.min() >= 0:
        return heights
    rising = np.clip(isotonic_regression(totals).x, 0, totals[-1])
    return np.asarray(np.diff(rising, prepend=0) / widths)
