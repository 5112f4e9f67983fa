"""From elution time or volume to molar mass."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from polysim.arrays import Booleans, Floats
from polysim.errors import PolysimError, whole_number
from polysim.schemas import Number, Schema

Span = tuple[Number, Number]


class Calibration(Schema):
    """The polynomial that gives log10 M for a time or a volume."""

    coefficients: Annotated[tuple[Number, ...], Field(min_length=2, max_length=10)]
    """Of log10 M against time or volume, the highest power first."""
    span: Span | None = None
    """From the first standard to the last. Beyond them the curve goes on as a straight line."""

    @classmethod
    def fit(cls, times: ArrayLike, masses: ArrayLike, order: int | None = None) -> Self:
        """Fits a calibration to narrow standards.

        Args:
            times: of their peaks, or the volumes.
            masses: in g/mol.
            order: by default a cubic, or a lower order for fewer than five standards.

        Returns:
            The calibration.

        Raises:
            PolysimError: if there are fewer than two standards, or the curve does not fall all the
                way.

        Examples:
            >>> line = Calibration.fit([12, 14, 16], [1e6, 1e5, 1e4])
            >>> [round(number, 6) for number in line.coefficients]
            [-0.5, 12.0]
        """
        at, known = np.asarray(times, np.float64), np.asarray(masses, np.float64)
        points = len(np.unique(at))
        if points < 2 or at.shape != known.shape or not (known > 0).all():
            raise PolysimError("a calibration needs two or more standards, each with a mass")
        highest = min(points - 1, 9)
        order = (
            min(max(points - 2, 1), 3)
            if order is None
            else whole_number("order", order, 1, highest)
        )
        coefficients = np.polynomial.Polynomial.fit(at, np.log10(known), order).convert().coef
        fitted = cls(coefficients=tuple(coefficients[::-1].tolist()), span=(at.min(), at.max()))
        if not (np.diff(fitted.log_mass(np.linspace(at.min(), at.max(), 200))) < 0).all():
            raise PolysimError(
                f"the fit of order {order} does not fall all the way from the first standard to "
                "the last; check their masses, or give a lower order"
            )
        return fitted

    def log_mass(self, time: Floats) -> Floats:
        """Evaluates the calibration.

        Args:
            time: or volume.

        Returns:
            log10 M at each time.
        """
        inside = np.clip(time, min(self.span), max(self.span)) if self.span else time
        slope = np.polyval(np.polyder(self.coefficients), inside)
        return np.asarray(np.polyval(self.coefficients, inside) + slope * (time - inside))

    def times_between(self, low: float, high: float) -> Floats:
        """Finds when a range of masses elutes.

        Args:
            low: log10 of the lightest.
            high: log10 of the heaviest.

        Returns:
            Even times over which log10 M falls from `high` to `low`, as far as the curve does.

        Raises:
            PolysimError: if the curve does not fall there.
        """
        slope = np.polyder(self.coefficients)
        roots = np.roots(np.polysub(self.coefficients, [(low + high) / 2]))
        real = np.sort(roots.real[(abs(roots.imag) < 1e-9) & (roots.real > 0)])
        starts = np.array([np.mean(self.span)]) if self.span else real
        starts = starts[np.polyval(slope, starts) < 0]
        if len(starts):
            reach = 20 / abs(np.polyval(slope, starts[0]))
            time = np.linspace(max(starts[0] - reach, 0), starts[0] + reach, 40_001)
            logs = self.log_mass(time)
            turns = np.cumsum(np.gradient(logs) >= 0)
            time = time[
                (turns == turns[time.searchsorted(starts[0])]) & (logs > low) & (logs < high)
            ]
            if len(time) > 1:
                return np.linspace(time[0], time[-1], 2001)
        raise PolysimError(
            "the calibration does not fall across the sample; give its highest power first"
        )

    def covers(self, time: Floats) -> Booleans:
        """Tells where a peak can be polymer, and not solvent or an early artefact.

        Args:
            time: or volume.

        Returns:
            True for each such time.
        """
        logs = self.log_mass(time)
        if self.span:
            heaviest, lightest = self.log_mass(np.sort(self.span))
            return np.asarray((logs <= heaviest + 0.15) & (logs >= lightest - 0.15))
        falls = np.polyval(np.polyder(self.coefficients), time) < 0
        return np.asarray(falls & (logs >= np.log10(300)) & (logs <= 7.5))
