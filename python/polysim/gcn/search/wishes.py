"""What is wanted of a property, and the chance that a prediction meets it."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from polysim.arrays import Booleans, Floats
from polysim.errors import PolysimError, unknown
from polysim.gcn.data.columns import LEVEL, Column
from polysim.learning.ranges import Wanted, limits
from polysim.learning.targets import interval, misses

_TOLERANCE = 0.1
"""Of a plain value, in standard deviations of the training rows."""
_LEAST_CHANCE = 0.05


class Wish(NamedTuple):
    """A range for a numeric target, or one of a target's classes."""

    target: Column
    low: float = -math.inf
    high: float = math.inf
    label: str = ""

    @classmethod
    def of(cls, target: Column, wanted: Wanted) -> Self:
        """Reads a wish. A plain value stands for a narrow range around it.

        Args:
            target: of the model.
            wanted: what the user wrote.

        Returns:
            The wish.

        Raises:
            PolysimError: if the target cannot have such a value.
        """
        if target.classes:
            named = [c for c in target.classes if c.casefold() == str(wanted).strip().casefold()]
            if not named:
                raise PolysimError(unknown(f"class of {target.name}", wanted, target.classes))
            return cls(target, label=str(wanted) if wanted in named else named[0])
        low, high = limits(target.name, wanted)
        if target.is_log and high <= 0:
            raise PolysimError(f"{target.name} was learned in logs, so it is always above zero")
        if low == high:
            margin = _TOLERANCE * target.scale
            low, high = (
                (low / math.exp(margin), low * math.exp(margin))
                if target.is_log
                else (low - margin, low + margin)
            )
        return cls(target, low, high)

    def __str__(self) -> str:
        if self.label:
            return f"{self.target.name} {self.label}"
        if math.isinf(self.low) or math.isinf(self.high):
            side = f"below {self.high:.4g}" if math.isinf(self.low) else f"above {self.low:.4g}"
            return f"{self.target.name} {side}"
        return f"{self.target.name} from {self.low:.4g} to {self.high:.4g}"

    def log_chance(self, found: pd.DataFrame, doubt: float = 1) -> Floats:
        """Works out how likely a new measurement is to meet the wish.

        Args:
            found: predictions, as `Model.predict` gives them.
            doubt: a factor on their standard deviations.

        Returns:
            The log of each row's chance, which still ranks rows that are far from the wish.
        """
        name, is_log = self.target.name, self.target.is_log
        if self.label:
            chances = found[f"{name}_p_{self.label}"].to_numpy(float)
            return np.asarray(np.log(chances + 1e-300))
        mean, std = found[[f"{name}_pred", f"{name}_std"]].to_numpy(float).T
        ends = (np.full(len(found), max(end, 1e-200) if is_log else end) for end in self[1:3])
        low, high = (misses(end, mean, doubt * std, is_log) for end in ends)
        # In the lower tail, the difference of two chances loses no digits.
        low, high = np.where(low > -high, [-high, -low], [low, high])
        rest = -np.expm1(log_ndtr(low) - log_ndtr(high))
        return np.asarray(log_ndtr(high) + np.log(rest + 1e-300))

    def is_in_reach(self, found: pd.DataFrame) -> Booleans:
        """Tells which predictions leave hope.

        Args:
            found: as `Model.predict` gives them.

        Returns:
            For each row, whether its 90% interval touches the range, or its class has a 5% chance.
        """
        if self.label:
            return self.log_chance(found) >= math.log(_LEAST_CHANCE)
        mean, std = found[[f"{self.target.name}_{n}" for n in ("pred", "std")]].to_numpy(float).T
        low, high = interval(mean, std, LEVEL, self.target.is_log)
        return (low <= self.high) & (high >= self.low)

    def reach(self, found: pd.DataFrame) -> str:
        """Says what some predictions span.

        Args:
            found: as `Model.predict` gives them.

        Returns:
            A clause for a message.
        """
        if self.label:
            return f"the best chance of {self.label} is {np.exp(self.log_chance(found).max()):.0%}"
        values = found[f"{self.target.name}_pred"]
        return f"{self.target.name} is predicted from {values.min():.4g} to {values.max():.4g}"
