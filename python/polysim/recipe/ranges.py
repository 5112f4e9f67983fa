"""The values of a library's parameters: fixed, or drawn anew for each recipe."""

import math
from collections.abc import Mapping
from random import Random
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, StrictInt, Tag, model_validator

from polysim.schemas import Name, Number, PositiveCount, Schema

# Of Random's methods only random() is promised to stay the same across Python versions.


class Range(Schema):
    """Uniform from low to high. Whole numbers if both are written as such."""

    low: StrictInt | Number
    high: StrictInt | Number
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low < self.high:
            raise ValueError(f"low, {self.low:g}, must be below high, {self.high:g}")
        if self.log and self.low <= 0:
            raise ValueError("a log range must be above 0")
        return self

    @property
    def is_whole(self) -> bool:
        """Whether it gives whole numbers."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    def draw(self, random: Random) -> Any:
        """Draws a value.

        Args:
            random: the source of random numbers.

        Returns:
            A whole number, or else one of six digits.
        """
        low, top, is_whole = self.low, self.high, self.is_whole
        high, u = top + is_whole, random.random()
        value = low * (high / low) ** u if self.log else low + (high - low) * u
        value = math.floor(value) if is_whole else float(f"{value:.6g}")
        return min(max(value, low), top)

    def extremes(self) -> list[Any]:
        """Lists the values with which a library is checked.

        Returns:
            Both ends.
        """
        return [self.low, self.high]


class Choice(Schema):
    """One of several values, all equally likely."""

    choices: Annotated[tuple[Any, ...], Field(min_length=1)]

    def draw(self, random: Random) -> Any:
        """Draws a value.

        Args:
            random: the source of random numbers.

        Returns:
            One of the choices.
        """
        return self.choices[int(random.random() * len(self.choices))]

    def extremes(self) -> list[Any]:
        """Lists the values with which a library is checked.

        Returns:
            All the choices.
        """
        return list(self.choices)


class Pick(Schema):
    """Different monomers, in random order."""

    pick: PositiveCount
    among: tuple[Name, ...] = ()

    def draw(self, random: Random) -> Any:
        """Draws monomers.

        Args:
            random: the source of random numbers.

        Returns:
            Their names.
        """
        left = list(self.among)
        return [left.pop(int(random.random() * len(left))) for _ in range(self.pick)]

    def extremes(self) -> list[Any]:
        """Lists the values with which a library is checked.

        Returns:
            Lists that hold every monomer between them.
        """
        twice = list(self.among) * 2
        return [twice[i : i + self.pick] for i in range(0, len(self.among), self.pick)]


def _kind(value: object) -> str:
    if isinstance(value, Range | Choice | Pick):
        return f"<{type(value).__name__}>"
    if not isinstance(value, Mapping):
        return "<fixed>"
    return "<Choice>" if "choices" in value else "<Pick>" if "pick" in value else "<Range>"


Drawn = Range | Choice | Pick
Parameter = Annotated[
    Annotated[Range, Tag("<Range>")]
    | Annotated[Choice, Tag("<Choice>")]
    | Annotated[Pick, Tag("<Pick>")]
    | Annotated[Any, Tag("<fixed>")],
    Discriminator(_kind),
]
