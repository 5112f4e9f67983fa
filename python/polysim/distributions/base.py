"""What every molar mass distribution offers."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from polysim.arrays import Floats
from polysim.distributions import sampling
from polysim.errors import PolysimError, unknown, whole_number
from polysim.simulation.engine import chosen_seed

By = Literal["number", "weight"]

MAX_SAMPLES = 10**7
HISTOGRAM_EDGES = np.logspace(2, 8, 121)


class Distribution:
    """A distribution of molar mass, in g/mol.

    A subclass gives the first five methods, all by number of molecules.
    """

    def moment(self, order: int) -> float:
        """Works out a moment.

        Args:
            order: from 0 to 3.

        Returns:
            The mean of M to that power, by number of molecules.
        """
        raise NotImplementedError

    def number_density(self, mass: ArrayLike) -> Floats:
        """Evaluates dn/dM, which has unit area.

        Args:
            mass: in g/mol.

        Returns:
            The density at each mass.
        """
        raise NotImplementedError

    def share_below(self, mass: Floats, order: int) -> Floats:
        """Accumulates a moment.

        Args:
            mass: in g/mol.
            order: of the moment; 0 is by number, and 1 by weight.

        Returns:
            The share of it that comes from molecules up to each mass.
        """
        raise NotImplementedError

    def knots(self) -> Floats:
        """Spans the distribution.

        Returns:
            Ascending masses, close enough to interpolate between.
        """
        raise NotImplementedError

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        raise NotImplementedError

    @property
    def mn(self) -> float:
        """The number average."""
        return self.moment(1)

    @property
    def mw(self) -> float:
        """The weight average."""
        return self.moment(2) / self.moment(1)

    @property
    def mz(self) -> float:
        """The z average."""
        return self.moment(3) / self.moment(2)

    @property
    def dispersity(self) -> float:
        """Mw / Mn."""
        return self.mw / self.mn

    @property
    def mp(self) -> float:
        """Where dw/dlogM peaks."""
        knots = self.knots()
        return float(knots[self.dw_dlogm(knots).argmax()])

    def weight_density(self, mass: ArrayLike) -> Floats:
        """Evaluates dw/dM, which has unit area.

        Args:
            mass: in g/mol.

        Returns:
            The density at each mass.
        """
        return self.number_density(mass) * np.asarray(mass, dtype=np.float64) / self.mn

    def dw_dlogm(self, mass: ArrayLike) -> Floats:
        """Evaluates what SEC shows, which has unit area over log10 M.

        Args:
            mass: in g/mol.

        Returns:
            The height at each mass.
        """
        return self.weight_density(mass) * np.asarray(mass, dtype=np.float64) * float(np.log(10))

    def cdf(self, mass: ArrayLike, by: By = "number") -> Floats:
        """Evaluates the cumulative distribution.

        Args:
            mass: in g/mol.
            by: "number" or "weight".

        Returns:
            The share of the molecules, or of the weight, up to each mass.
        """
        return self.share_below(np.asarray(mass, dtype=np.float64), order_of(by))

    def quantile(self, share: ArrayLike, by: By = "number") -> Floats:
        """Inverts `cdf`.

        Args:
            share: from 0 to 1.
            by: "number" or "weight".

        Returns:
            The mass below which each share lies.
        """
        logs, shares = self._cumulative
        below = shares[order_of(by)]
        inside = np.clip(np.asarray(share, dtype=np.float64), below[0] + 1e-13, below[-1] - 1e-13)
        return np.exp(np.interp(inside, below, logs))

    def histogram(self, by: By = "weight", edges: ArrayLike = HISTOGRAM_EDGES) -> Floats:
        """Sorts the distribution into bins.

        Args:
            by: "number" or "weight".
            edges: ascending masses. By default, 20 bins for each decade from 100 to 10^8 g/mol.

        Returns:
            Shares that add up to 1; the end bins take what lies beyond them.
        """
        return np.diff(self.cdf(np.asarray(edges)[1:-1], by), prepend=0, append=1)

    def sample(
        self, count: int, seed: int | None = None, by: By = "number", *, stratified: bool = True
    ) -> Floats:
        """Draws masses.

        Args:
            count: how many.
            seed: drawn if not given.
            by: "number" or "weight". By weight, each mass stands for an equal weight of polymer, so
                their plain mean is Mw.
            stratified: if so, one comes from each of `count` equally likely slices, and they are
                then adjusted to have this Mn and Mw. Otherwise they are independent draws.

        Returns:
            The masses, in random order.
        """
        count = whole_number("count", count, 1, MAX_SAMPLES)
        random = np.random.default_rng(chosen_seed(seed))
        if not stratified:
            return self.quantile(random.random(count), by)
        shares = (np.arange(count) + random.uniform(1e-6, 1 - 1e-6, count)) / count
        masses = sampling.adjusted(
            shares, lambda at: self.quantile(at, by), order_of(by), self.mn, self.mw
        )
        return random.permutation(masses)

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            `mn`, `mw`, `mz` and `dispersity`.
        """
        return {"mn": self.mn, "mw": self.mw, "mz": self.mz, "dispersity": self.dispersity}

    def __repr__(self) -> str:
        averages = f"Mn {self.mn:,.0f}, Mw {self.mw:,.0f}, dispersity {self.dispersity:.3f}"
        return f"<{type(self).__name__}: {averages}>"

    @cached_property
    def _cumulative(self) -> tuple[Floats, list[Floats]]:
        knots = self.knots()
        return np.log(knots), [np.maximum.accumulate(self.share_below(knots, k)) for k in (0, 1)]


def order_of(by: str) -> int:
    """Turns a basis into the order of its moment.

    Args:
        by: "number" or "weight".

    Returns:
        0 for number, and 1 for weight.

    Raises:
        PolysimError: for any other word.
    """
    if by not in ("number", "weight"):
        raise PolysimError(f"by: {unknown('basis', by, ['number', 'weight'])}")
    return int(by == "weight")
