"""Distributions from theory."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from polysim.arrays import Floats
from polysim.distributions.base import Distribution
from polysim.errors import PolysimError, unknown

MAX_LENGTH = 200_000
MAX_DISPERSITY = 100
FAMILIES = ("log-normal", "schulz-zimm", "flory", "poisson")


def _checked(mn: float, mw: float) -> float:
    """Returns the dispersity."""
    if not 1 <= mn <= 1e10:
        raise PolysimError(f"Mn must lie between 1 and 1e10 g/mol, not {mn:g}")
    if not mw >= mn:
        raise PolysimError(
            f"Mw, {mw:g}, is below Mn, {mn:g}; give both in g/mol, with Mw at least Mn"
        )
    if mw > MAX_DISPERSITY * mn:
        raise PolysimError(f"Mw is over {MAX_DISPERSITY} times Mn; give both in g/mol")
    # A dispersity of 1 is one mass, for which a very narrow peak stands in.
    return max(mw / mn, 1 + 1e-12)


class LogNormal(Distribution):
    """A distribution that is a Gaussian over log M.

    Args:
        mn: the number average, in g/mol.
        mw: the weight average, at least Mn.

    Raises:
        PolysimError: if the averages are out of range.

    Examples:
        >>> masses = LogNormal(mn=20_000, mw=30_000).sample(50, seed=1)
        >>> round(masses.mean())
        20000
    """

    def __init__(self, mn: float, mw: float) -> None:
        self._given = float(mn), float(mw)
        self._sigma = math.sqrt(math.log(_checked(mn, mw)))
        self._mu = math.log(mn) - self._sigma**2 / 2

    def moment(self, order: int) -> float:
        """Works out a moment.

        Args:
            order: from 0 to 3.

        Returns:
            The mean of M to that power, by number of molecules.
        """
        mn, mw = self._given
        return mn**order * (mw / mn) ** (order * (order - 1) // 2)

    def number_density(self, mass: ArrayLike) -> Floats:
        """Evaluates dn/dM, which has unit area.

        Args:
            mass: in g/mol.

        Returns:
            The density at each mass.
        """
        mass = np.maximum(np.asarray(mass, dtype=np.float64), 1e-300)
        z = (np.log(mass) - self._mu) / self._sigma
        return np.asarray(np.exp(-z * z / 2) / (mass * self._sigma * math.sqrt(2 * math.pi)))

    def share_below(self, mass: Floats, order: int) -> Floats:
        """Accumulates a moment.

        Args:
            mass: in g/mol.
            order: of the moment; 0 is by number, and 1 by weight.

        Returns:
            The share of it that comes from molecules up to each mass.
        """
        z = (np.log(np.maximum(mass, 1e-300)) - self._mu) / self._sigma - order * self._sigma
        return np.asarray(special.ndtr(z))

    def knots(self) -> Floats:
        """Spans the distribution.

        Returns:
            Ascending masses, close enough to interpolate between.
        """
        return np.exp(self._mu + self._sigma * np.linspace(-7, 7 + 2 * self._sigma, 8001))

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        return {"kind": "log-normal", "mn": self._given[0], "mw": self._given[1]}


class SchulzZimm(Distribution):
    """A gamma distribution of the number of molecules, with shape 1 / (dispersity - 1).

    Args:
        mn: the number average, in g/mol.
        mw: the weight average, at least Mn.
    """

    def __init__(self, mn: float, mw: float) -> None:
        self._given = float(mn), float(mw)
        self._shape = 1 / (_checked(mn, mw) - 1)
        self._scale = mn / self._shape

    def moment(self, order: int) -> float:
        """Works out a moment.

        Args:
            order: from 0 to 3.

        Returns:
            The mean of M to that power, by number of molecules.
        """
        mn, mw = self._given
        return math.prod(mn + k * (mw - mn) for k in range(order))

    def number_density(self, mass: ArrayLike) -> Floats:
        """Evaluates dn/dM, which has unit area.

        Args:
            mass: in g/mol.

        Returns:
            The density at each mass.
        """
        from scipy.stats import gamma

        return np.asarray(gamma.pdf(mass, self._shape, scale=self._scale))

    def share_below(self, mass: Floats, order: int) -> Floats:
        """Accumulates a moment.

        Args:
            mass: in g/mol.
            order: of the moment; 0 is by number, and 1 by weight.

        Returns:
            The share of it that comes from molecules up to each mass.
        """
        return np.asarray(special.gammainc(self._shape + order, np.maximum(mass, 0) / self._scale))

    def knots(self) -> Floats:
        """Spans the distribution.

        Returns:
            Ascending masses, close enough to interpolate between.
        """
        tails = special.ndtr(np.linspace(-7, 7, 3001))
        scaled = special.gammaincinv(self._shape + np.arange(3)[:, None], tails)
        return np.unique(np.maximum(scaled * self._scale, 1e-12))

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        return {"kind": "schulz-zimm", "mn": self._given[0], "mw": self._given[1]}


class Discrete(Distribution):
    """Separate masses. The density spreads each one halfway to its neighbours.

    Args:
        masses: in g/mol.
        numbers: of molecules at each, on any scale.

    Raises:
        PolysimError: if a mass is not positive, or a number is negative or missing.
    """

    def __init__(self, masses: ArrayLike, numbers: ArrayLike) -> None:
        masses, numbers = np.asarray(masses, np.float64), np.asarray(numbers, np.float64)
        if masses.ndim != 1 or masses.shape != numbers.shape or not masses.size:
            raise PolysimError("give one number of molecules for each mass")
        if not (masses.min() > 0 <= numbers.min() and 0 < (masses * numbers).sum() < np.inf):
            raise PolysimError("masses must be positive, and numbers of molecules not negative")
        self._masses, slots = np.unique(masses, return_inverse=True)
        self._numbers = np.bincount(slots, numbers) / numbers.sum()

    def moment(self, order: int) -> float:
        """Works out a moment.

        Args:
            order: from 0 to 3.

        Returns:
            The mean of M to that power, by number of molecules.
        """
        return float((self._numbers * self._masses**order).sum())

    def number_density(self, mass: ArrayLike) -> Floats:
        """Evaluates dn/dM, which has unit area.

        Args:
            mass: in g/mol.

        Returns:
            The density at each mass.
        """
        masses = self._masses
        gaps = np.diff(masses) if len(masses) > 1 else 1e-3 * masses
        upper = masses + np.append(gaps[: len(masses) - 1], gaps[-1]) / 2
        cells = np.append(masses[0] - gaps[0] / 2, upper)
        heights = np.concatenate([[0], self._numbers / np.diff(cells), [0]])
        return np.asarray(heights[np.searchsorted(cells, np.asarray(mass))])

    def share_below(self, mass: Floats, order: int) -> Floats:
        """Accumulates a moment.

        Args:
            mass: in g/mol.
            order: of the moment; 0 is by number, and 1 by weight.

        Returns:
            The share of it that comes from molecules up to each mass.
        """
        sums = np.append(0, np.cumsum(self._numbers * self._masses**order))
        return np.asarray(sums[np.searchsorted(self._masses, mass, "right")] / sums[-1])

    def knots(self) -> Floats:
        """Spans the distribution.

        Returns:
            Ascending masses, close enough to interpolate between.
        """
        return np.unique([self._masses * (1 - 1e-13), self._masses])

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        masses, numbers = self._masses.tolist(), self._numbers.tolist()
        return {"kind": "discrete", "masses": masses, "numbers": numbers}


def _length(mn: float, unit_mass: float) -> float:
    _checked(mn, mn)
    if not (unit_mass > 0 and 1 <= mn / unit_mass <= MAX_LENGTH):
        raise PolysimError(f"Mn must be between 1 and {MAX_LENGTH:,} units of {unit_mass:g} g/mol")
    return mn / unit_mass


class Flory(Discrete):
    """The most probable distribution: a share (1 - p) p^(x - 1) of the molecules has x units.

    Args:
        mn: the number average, in g/mol.
        unit_mass: of one repeat unit, in g/mol.
    """

    def __init__(self, mn: float, unit_mass: float) -> None:
        self._given = {"mn": float(mn), "unit_mass": float(unit_mass)}
        length = _length(mn, unit_mass)
        units = np.arange(1, 30 * length + 2)
        super().__init__(units * unit_mass, (1 - 1 / length) ** (units - 1))

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        return {"kind": "flory", **self._given}


class Poisson(Discrete):
    """Ideal living growth: one unit, and a Poisson number of further ones.

    Args:
        mn: the number average, in g/mol.
        unit_mass: of one repeat unit, in g/mol.
    """

    def __init__(self, mn: float, unit_mass: float) -> None:
        self._given = {"mn": float(mn), "unit_mass": float(unit_mass)}
        mean = _length(mn, unit_mass) - 1
        width = 9 * math.sqrt(mean) + 12
        added = np.arange(max(0, math.floor(mean - width)), math.ceil(mean + width))
        chances = np.exp(special.xlogy(added, mean) - mean - special.gammaln(added + 1))
        super().__init__((added + 1) * unit_mass, chances)

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        return {"kind": "poisson", **self._given}


def from_averages(
    family: str, mn: float, mw: float | None = None, unit_mass: float | None = None
) -> Distribution:
    """Makes a distribution of a family that is given by name.

    Args:
        family: "log-normal", "schulz-zimm", "flory" or "poisson".
        mn: the number average, in g/mol.
        mw: which the first two need. The others fix it, and only check it.
        unit_mass: of one repeat unit, which the last two need.

    Returns:
        The distribution.

    Raises:
        PolysimError: if the family is unknown, or the numbers are missing or do not suit it.

    Examples:
        >>> round(from_averages("flory", 10_000, unit_mass=100).dispersity, 2)
        1.99
    """
    names = {name.replace("-", ""): name for name in FAMILIES}
    name = names.get("".join(filter(str.isalpha, family.lower())))
    if name is None:
        raise PolysimError(unknown("distribution", family, FAMILIES))
    if name in FAMILIES[:2]:
        if mw is None:
            raise PolysimError(f"a {name} distribution needs Mw or a dispersity, as well as Mn")
        return (LogNormal if name == "log-normal" else SchulzZimm)(mn, mw)
    if unit_mass is None:
        raise PolysimError(f"a {name} distribution needs the mass of one unit")
    made = (Flory if name == "flory" else Poisson)(mn, unit_mass)
    if mw is not None and not abs(mw / made.mw - 1) <= 0.02:
        raise PolysimError(f"with this Mn, a {name} distribution has Mw {made.mw:,.0f}; omit Mw")
    return made
