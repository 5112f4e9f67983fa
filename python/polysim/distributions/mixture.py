"""Blends of distributions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polysim.arrays import Floats
from polysim.distributions.base import By, Distribution, order_of
from polysim.errors import PolysimError


class Mixture(Distribution):
    """A blend of distributions.

    Args:
        parts: the distributions.
        fractions: one for each part, which add up to 1.
        by: "weight", as a blend is made, or "number".

    Raises:
        PolysimError: if the fractions do not fit the parts.
    """

    def __init__(
        self, parts: Sequence[Distribution], fractions: ArrayLike, by: By = "weight"
    ) -> None:
        shares = np.asarray(fractions, dtype=np.float64)
        if not parts or shares.shape != (len(parts),) or not (shares >= 0).all():
            raise PolysimError("a mixture needs one fraction, not negative, for each part")
        if not abs(shares.sum() - 1) <= 0.011:
            raise PolysimError(f"a mixture's fractions must add up to 1, not {shares.sum():g}")
        numbers = shares / [part.moment(order_of(by)) for part in parts]
        self._parts = list(zip(parts, (numbers / numbers.sum()).tolist(), strict=True))

    def moment(self, order: int) -> float:
        """Works out a moment.

        Args:
            order: from 0 to 3.

        Returns:
            The mean of M to that power, by number of molecules.
        """
        return float(sum(share * part.moment(order) for part, share in self._parts))

    def number_density(self, mass: ArrayLike) -> Floats:
        """Evaluates dn/dM, which has unit area.

        Args:
            mass: in g/mol.

        Returns:
            The density at each mass.
        """
        return np.asarray(sum(share * part.number_density(mass) for part, share in self._parts))

    def share_below(self, mass: Floats, order: int) -> Floats:
        """Accumulates a moment.

        Args:
            mass: in g/mol.
            order: of the moment; 0 is by number, and 1 by weight.

        Returns:
            The share of it that comes from molecules up to each mass.
        """
        below = sum(
            x * part.moment(order) * part.share_below(mass, order) for part, x in self._parts
        )
        return np.asarray(below / self.moment(order))

    def knots(self) -> Floats:
        """Spans the distribution.

        Returns:
            Ascending masses, close enough to interpolate between.
        """
        return np.unique(np.concatenate([part.knots() for part, _ in self._parts]))

    def definition(self) -> dict[str, Any]:
        """Says which distribution this is, for a manifest.

        Returns:
            Its kind and its parameters, as plain values.
        """
        parts = [part.definition() | {"number_fraction": share} for part, share in self._parts]
        return {"kind": "mixture", "parts": parts}
