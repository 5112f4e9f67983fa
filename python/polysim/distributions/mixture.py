"""Blends of distributions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polysim.arrays import Floats
from polysim.distributions.base import By, Distribution, order_of
from polysim.errors import PolysimError


class Mixture(Distribution):
    """`fractions` are by weight, as a blend is made, unless `by` says otherwise."""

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
        return float(sum(share * part.moment(order) for part, share in self._parts))

    def number_density(self, mass: ArrayLike) -> Floats:
        return np.asarray(sum(share * part.number_density(mass) for part, share in self._parts))

    def share_below(self, mass: Floats, order: int) -> Floats:
        below = sum(
            x * part.moment(order) * part.share_below(mass, order) for part, x in self._parts
        )
        return np.asarray(below / self.moment(order))

    def knots(self) -> Floats:
        return np.unique(np.concatenate([part.knots() for part, _ in self._parts]))

    def definition(self) -> dict[str, Any]:
        parts = [part.definition() | {"number_fraction": share} for part, share in self._parts]
        return {"kind": "mixture", "parts": parts}
