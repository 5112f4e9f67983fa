"""All that could be made, described by ranges, levels and fractions instead of a table."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from polysim.arrays import Integers
from polysim.errors import PolysimError, located
from polysim.files import PathLike
from polysim.recipe.reading import parse
from polysim.schemas import Name, Number, Positive, Schema, reworded

_MOST_STEPS = 10**9
_SLACK = 1e-9
"""In steps. 0.3 / 0.1 is a little under 3."""


class Range(Schema):
    """A numeric input. `[low, high]` is short for it."""

    low: Number
    high: Number
    step: Positive | None = None
    """By default, a power of ten that gives 100 to 1,000 values."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"is empty, since {self.low:g} is above {self.high:g}")
        if not self.high - self.low <= _MOST_STEPS * self.stride:
            raise ValueError(f"has more than {_MOST_STEPS:,} steps")
        return self

    @property
    def stride(self) -> float:
        """The step, given or not."""
        return self.step or _fine_step(self.high - self.low or 1)

    @property
    def count(self) -> int:
        """How many values there are."""
        return int((self.high - self.low) / self.stride + _SLACK) + 1


def _from_pair(value: object) -> object:
    if isinstance(value, Mapping | Range):
        return value
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("must be like [60, 90] or { low = 60, high = 90, step = 5 }")
    return {"low": value[0], "high": value[1]}


def _level(value: object) -> object:
    if not isinstance(value, str | int | float) or not str(value).strip() or value != value:
        raise ValueError(f"must be a text or a number, not {value!r:.60}")
    return value


def _levels(value: object) -> object:
    if isinstance(value, list | tuple) and not value:
        raise ValueError("is empty")
    return value


_Range = Annotated[Range, BeforeValidator(_from_pair)]
_Levels = Annotated[tuple[Annotated[Any, BeforeValidator(_level)], ...], BeforeValidator(_levels)]


class Fractions(Schema):
    """Inputs that add up to a total, as the monomers of a copolymer do."""

    columns: tuple[Name, ...] = Field(min_length=2)
    total: Positive = 1
    step: Positive | None = None
    limits: dict[Name, _Range] = Field(default_factory=dict)
    """The least and the most of some of the columns."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, limit in self.limits.items():
            if name not in self.columns:
                raise ValueError(f'"{name}" has limits, but is not among the columns')
            if limit.step or limit.low < 0:
                raise ValueError(f'the limits of "{name}" can have no step, and none below 0')
        if self.total > _MOST_STEPS * self.stride:
            raise ValueError(f"has more than {_MOST_STEPS:,} steps")
        if abs(self.total / self.stride - self.steps) > 1e-6:
            raise ValueError(
                f"is empty, since steps of {self.step:g} do not add up to {self.total:g}"
            )
        low, high = self.bounds
        for name in np.array(self.columns)[low > high]:
            raise ValueError(f'is empty, since no step lies within the limits of "{name}"')
        if not low.sum() <= self.steps <= high.sum():
            kind, ends = ("lower", low) if low.sum() > self.steps else ("upper", high)
            raise ValueError(
                f"is empty, since the {kind} limits add up to {ends.sum() * self.stride:g}, and "
                f"the total is {self.total:g}"
            )
        return self

    @property
    def stride(self) -> float:
        """The step, which by default is a hundredth of the total."""
        return self.step or self.total / 100

    @property
    def steps(self) -> int:
        """How many make the total."""
        return round(self.total / self.stride)

    @property
    def bounds(self) -> tuple[Integers, Integers]:
        """The least and the most steps of each column."""
        whole = Range(low=0, high=self.total)
        ends = [(own.low, own.high) for own in (self.limits.get(n, whole) for n in self.columns)]
        low, high = np.minimum(np.transpose(ends) / self.stride, [[self.steps + 1], [self.steps]])
        return np.ceil(low - _SLACK).astype(np.int64), np.floor(high + _SLACK).astype(np.int64)

    def sample(self, count: int, random: np.random.Generator) -> Integers:
        """Draws compositions, of which half lean to few components.

        Args:
            count: how many.
            random: the source of chance.

        Returns:
            The steps of each column, with a row for each composition.
        """
        low, high = self.bounds
        shares = random.gamma(random.choice([0.3, 1], (count, 1)), size=(count, len(low))) + 1e-300
        wanted = low + shares / shares.sum(axis=1, keepdims=True) * (self.steps - low.sum())
        wanted = np.minimum(wanted, high)
        room = (high - wanted) / np.maximum((high - wanted).sum(axis=1, keepdims=True), 1e-300)
        wanted += room * (self.steps - wanted.sum(axis=1, keepdims=True))
        # Rounding the running sum moves each by less than a step, and keeps the total.
        sums = np.floor(wanted.cumsum(axis=1) + random.uniform(0.01, 0.99, (count, 1)))
        return np.asarray(np.diff(sums, prepend=0), dtype=np.int64)

    def shift(self, steps: Integers, reach: float, random: np.random.Generator) -> None:
        """Moves a little of one component to another, twice over, in each composition.

        Args:
            steps: as `sample` gives them. They are changed in place.
            reach: a typical move, as a share of the total.
            random: the source of chance.
        """
        (low, high), rows = self.bounds, np.arange(len(steps))
        for giver, taker in random.integers(len(low), size=(2, 2, len(steps))):
            amount = np.ceil(abs(random.normal(0, reach * self.steps, len(steps)))).astype(np.int64)
            most = np.minimum(steps[rows, giver] - low[giver], high[taker] - steps[rows, taker])
            steps[rows, giver] -= np.minimum(amount, most)
            steps[rows, taker] += np.minimum(amount, most)


def _as_several(value: object) -> object:
    return [value] if isinstance(value, Mapping | Fractions) else value


class Space(Schema):
    """A search space: every combination of its ranges, levels and fractions.

    Examples:
        >>> space = Space.load(
        ...     {
        ...         "ranges": {"T": {"low": 60, "high": 90, "step": 5}},
        ...         "levels": {"solvent": ["THF", "DMF"]},
        ...         "fractions": {"columns": ["A", "B", "C"], "step": 0.1},
        ...     }
        ... )
        >>> space.columns
        ['T', 'solvent', 'A', 'B', 'C']
    """

    ranges: dict[Name, _Range] = Field(default_factory=dict)
    levels: dict[Name, _Levels] = Field(default_factory=dict)
    fractions: Annotated[tuple[Fractions, ...], BeforeValidator(_as_several)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        keys = [name.casefold() for name in self.columns]
        if not keys:
            raise ValueError("the search space is empty: it has no ranges, levels or fractions")
        for name in (name for name in self.columns if keys.count(name.casefold()) > 1):
            raise ValueError(f'"{name}" appears twice')
        return self

    @classmethod
    def load(cls, source: PathLike | Mapping[str, Any]) -> Self:
        """Reads and checks a space.

        Args:
            source: a TOML or JSON file, or a mapping with the same keys.

        Returns:
            The space.
        """
        is_mapping = isinstance(source, Mapping)
        with located("space" if is_mapping else source), reworded(PolysimError):
            return cls.model_validate(
                source if isinstance(source, Mapping) else parse(Path(source))
            )

    @property
    def columns(self) -> list[str]:
        """The inputs that it sets."""
        return [*self.ranges, *self.levels, *(n for own in self.fractions for n in own.columns)]

    def sample(self, count: int, random: np.random.Generator) -> Integers:
        """Draws points from all over the space.

        Args:
            count: how many, of which some may be the same.
            random: the source of chance.

        Returns:
            A row for each point: the number of each column's step or level.
        """
        free = random.integers(self._counts, size=(count, len(self._counts)))
        return np.hstack([free, *(own.sample(count, random) for own in self.fractions)])

    def near(self, points: Integers, reach: float, random: np.random.Generator) -> Integers:
        """Draws a neighbour of each point.

        Args:
            points: as `sample` gives them.
            reach: a typical move, as a share of each range.
            random: the source of chance.

        Returns:
            The neighbours.
        """
        points, counts = points.copy(), self._counts
        shape = (len(points), len(counts))
        moves = random.normal(0, np.maximum(reach * counts, 0.7), shape).round().astype(np.int64)
        moved = (points[:, : len(counts)] + moves).clip(0, counts - 1)
        is_level = np.arange(len(counts)) >= len(self.ranges)
        moved = np.where(is_level, random.integers(counts, size=shape), moved)
        is_moved = random.random(shape) < np.where(is_level, 0.2, 0.6)
        np.copyto(points[:, : (start := len(counts))], moved, where=is_moved)
        for own in self.fractions:
            own.shift(points[:, start : (start := start + len(own.columns))], reach, random)
        return points

    def table(self, points: Integers) -> pd.DataFrame:
        """Spells points out.

        Args:
            points: as `sample` gives them.

        Returns:
            A row for each.
        """
        codes = dict(zip(self.columns, points.T, strict=True))
        grids = {name: (own.low, own.stride) for name, own in self.ranges.items()}
        grids |= {name: (0, own.stride) for own in self.fractions for name in own.columns}
        table = {name: np.array(own, object)[codes[name]] for name, own in self.levels.items()}
        for name, (low, step) in grids.items():
            values = (low + step * codes[name]).round(6 - math.floor(math.log10(step)))
            is_whole = low % 1 == step % 1 == 0 and abs(values).max() < 1e15
            table[name] = values.astype(np.int64) if is_whole else values + 0.0
        return pd.DataFrame(table)[self.columns].infer_objects()

    @property
    def _counts(self) -> Integers:
        counts = [own.count for own in self.ranges.values()] + [*map(len, self.levels.values())]
        return np.array(counts, dtype=np.int64)


def as_space(candidates: object) -> Space | None:
    """Tells a search space from a table.

    Args:
        candidates: either.

    Returns:
        The space, if they are one, a mapping, or a file that ends in .toml or .json.
    """
    if isinstance(candidates, Mapping) or (
        isinstance(candidates, str | Path) and Path(candidates).suffix.lower() in (".toml", ".json")
    ):
        return Space.load(candidates)
    return candidates if isinstance(candidates, Space) else None


def _fine_step(span: float) -> float:
    return float(10.0 ** math.floor(math.log10(min(span, 1e300) / 100) + _SLACK))
