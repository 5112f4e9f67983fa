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
    """Masses are in g/mol. A subclass gives the first five methods, all by number of molecules."""

    def moment(self, order: int) -> float:
        """The mean of M to that power."""
        raise NotImplementedError

    def number_density(self, mass: ArrayLike) -> Floats:
        """dn/dM, with unit area."""
        raise NotImplementedError

    def share_below(self, mass: Floats, order: int) -> Floats:
        """The share of that moment which comes from molecules up to each mass."""
        raise NotImplementedError

    def knots(self) -> Floats:
        """Ascending masses that span the distribution, close enough to interpolate between."""
        raise NotImplementedError

    def definition(self) -> dict[str, Any]:
        """Plain values that say which distribution this is."""
        raise NotImplementedError

    @property
    def mn(self) -> float:
        return self.moment(1)

    @property
    def mw(self) -> float:
        return self.moment(2) / self.moment(1)

    @property
    def mz(self) -> float:
        return self.moment(3) / self.moment(2)

    @property
    def dispersity(self) -> float:
        return self.mw / self.mn

    @property
    def mp(self) -> float:
        """Where dw/dlogM peaks."""
        knots = self.knots()
        return float(knots[self.dw_dlogm(knots).argmax()])

    def weight_density(self, mass: ArrayLike) -> Floats:
        """dw/dM, with unit area."""
        return self.number_density(mass) * np.asarray(mass, dtype=np.float64) / self.mn

    def dw_dlogm(self, mass: ArrayLike) -> Floats:
        """What SEC shows, with unit area over log10 M."""
        return self.weight_density(mass) * np.asarray(mass, dtype=np.float64) * float(np.log(10))

    def cdf(self, mass: ArrayLike, by: By = "number") -> Floats:
        return self.share_below(np.asarray(mass, dtype=np.float64), order_of(by))

    def quantile(self, share: ArrayLike, by: By = "number") -> Floats:
        logs, shares = self._cumulative
        below = shares[order_of(by)]
        inside = np.clip(np.asarray(share, dtype=np.float64), below[0] + 1e-13, below[-1] - 1e-13)
        return np.exp(np.interp(inside, below, logs))

    def histogram(self, by: By = "weight", edges: ArrayLike = HISTOGRAM_EDGES) -> Floats:
        """Shares that add up to 1; the end bins take what lies beyond them.

        The default grid is fixed: 20 bins for each decade from 100 to 10^8 g/mol.
        """
        return np.diff(self.cdf(np.asarray(edges)[1:-1], by), prepend=0, append=1)

    def sample(
        self, count: int, seed: int | None = None, by: By = "number", *, stratified: bool = True
    ) -> Floats:
        """Masses in random order.

        By default one comes from each of `count` equally likely slices, and they are then
        adjusted to have this Mn and Mw. By weight, each mass stands for an equal weight of
        polymer, so their plain mean is Mw. With `stratified=False` they are independent draws.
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
        return {"mn": self.mn, "mw": self.mw, "mz": self.mz, "dispersity": self.dispersity}

    def __repr__(self) -> str:
        averages = f"Mn {self.mn:,.0f}, Mw {self.mw:,.0f}, dispersity {self.dispersity:.3f}"
        return f"<{type(self).__name__}: {averages}>"

    @cached_property
    def _cumulative(self) -> tuple[Floats, list[Floats]]:
        knots = self.knots()
        return np.log(knots), [np.maximum.accumulate(self.share_below(knots, k)) for k in (0, 1)]


def order_of(by: str) -> int:
    if by not in ("number", "weight"):
        raise PolysimError(f"by: {unknown('basis', by, ['number', 'weight'])}")
    return int(by == "weight")
