"""A recipe's `[search]` ranges, as a unit cube."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.stats import qmc

from polysim.arrays import Floats
from polysim.recipe import Recipe
from polysim.recipe.paths import locate

Point = Floats
Values = dict[str, float]

_FINE_COUNT = 50
"""From this count up, the steps between whole numbers are about as fine as a chain's spread."""
_MAX_GROWTH = 64


@dataclass(frozen=True)
class Axis:
    """One of the ranges, with the dotted path of its value."""

    path: str
    low: float
    high: float
    is_whole: bool

    def value(self, share: float) -> float:
        """Maps the unit interval onto the range: in logs, or for a conversion in log odds.

        Args:
            share: from 0 to 1.

        Returns:
            The value there. A range that does not lie above 0 is mapped evenly.
        """
        low, high = self.low, self.high
        if self.path.endswith("conversion") and low > 0:
            # Length grows as 1 / (1 - p) in step growth, and as p in chain growth.
            odds = [p / (1 + 1e-4 - p) for p in (low, high)]
            ratio = odds[0] * (odds[1] / odds[0]) ** share
            value = (1 + 1e-4) * ratio / (1 + ratio)
        else:
            value = low * (high / low) ** share if low > 0 else low + (high - low) * share
        return min(max(float(f"{value:.7g}"), low), high)

    def whole(self, value: float, growth: int) -> int:
        """Rounds a count for a larger reactor.

        Args:
            value: in the reactor as written.
            growth: how many times larger it is.

        Returns:
            The nearest whole number within the range, at that size.
        """
        lowest, highest = math.ceil(self.low * growth), math.floor(self.high * growth)
        return min(max(round(value * growth), lowest), highest)


class Space:
    """The recipes that a search may try.

    Args:
        recipe: with an axis for each of its `[search]` ranges.
    """

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        data = recipe.spec.model_dump(mode="json", exclude_none=True)
        self.axes = [
            Axis(path, low, high, _is_whole(recipe, data, path))
            for path, (low, high) in recipe.spec.search.items()
        ]
        # Trials are repeated, and compiling a recipe takes as long as a short one runs.
        self._with = cache(lambda *values: recipe.replace(dict(values)).large_enough())

    def __len__(self) -> int:
        return len(self.axes)

    def spread(self, count: int, random: np.random.Generator) -> Point:
        """Covers the cube evenly.

        Args:
            count: the fewest points.
            random: the source of random numbers.

        Returns:
            Sobol points, a row for each.
        """
        if not self.axes:
            return np.empty((1, 0))
        sobol = qmc.Sobol(len(self), seed=random)
        return np.asarray(sobol.random_base2(math.ceil(math.log2(count))))

    def corners(self) -> Point:
        """Lists corners of the cube.

        Returns:
            All of them in up to three dimensions, and otherwise the two of the diagonal.
        """
        if len(self) > 3:
            return np.outer([0.0, 1.0], np.ones(len(self)))
        return (np.arange(2 ** len(self))[:, None] >> np.arange(len(self)) & 1).astype(np.float64)

    def realize(self, point: Point, may_grow: bool) -> tuple[Recipe, Values, int]:
        """Makes the recipe at a point.

        Between 3 chains and 4 lie masses that neither gives. So with `may_grow`, a small count is
        refined in a larger reactor with the same concentrations.

        Args:
            point: in the unit cube.
            may_grow: whether the reactor may be made larger.

        Returns:
            The recipe, the searched values in it, and how many times larger it is.
        """
        wanted = {axis: axis.value(float(at)) for axis, at in zip(self.axes, point, strict=True)}
        counts = [value for axis, value in wanted.items() if _grows(axis)]
        growth = 1
        if may_grow and counts and not self.recipe.spec.has_concentrations:
            growth = min(math.ceil(_FINE_COUNT / max(min(counts), 1e-9)), _MAX_GROWTH)
        values: Values = {
            axis.path: axis.whole(value, 1) if axis.is_whole else value
            for axis, value in wanted.items()
        }
        recipe = self._with(*values.items())
        if growth > 1:
            refined = {
                axis.path: axis.whole(x, growth) for axis, x in wanted.items() if _grows(axis)
            }
            recipe, values = recipe.scaled(growth).replace(refined), values | refined
        return recipe, values, growth


def _is_whole(recipe: Recipe, data: dict[str, Any], path: str) -> bool:
    holder, key = locate(data, path)
    is_fed = path.startswith("feeds.") and ".add." in path
    return isinstance(holder[key], int) or (is_fed and not recipe.spec.has_concentrations)


def _grows(axis: Axis) -> bool:
    """Whether it is a number that rises with the reactor's size."""
    return axis.is_whole and axis.path.startswith(("species.", "feeds.", "stop."))
