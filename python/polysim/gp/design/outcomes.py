"""What a model expects of polymers, in the terms of a wish."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from polysim.arrays import Booleans, Floats, Integers
from polysim.errors import PolysimError
from polysim.gp.data.encoding import row_numbers
from polysim.gp.design.panels import Goal, Objective, Panel, draw, read_goal, read_panel
from polysim.gp.design.wishes import Wish
from polysim.gp.estimator import CategoricalGP
from polysim.gp.fit.predictor import Predictor
from polysim.tables.records import Records

Draws = dict[str, Floats]
"""For each target, its values by draw, polymer and level of the panel."""


class Polymers(NamedTuple):
    """Encoded rows, without what follows from the panel."""

    x: list[Floats]
    """For each target of the wish, since each was encoded for its own training rows."""

    @property
    def size(self) -> int:
        """How many there are."""
        return len(self.x[0])

    def take(self, rows: Integers) -> Self:
        """Picks some.

        Args:
            rows: their positions.

        Returns:
            Those polymers.
        """
        return type(self)([own[rows] for own in self.x])

    def joined(self, *others: "Polymers") -> Self:
        """Appends more.

        Args:
            *others: in order.

        Returns:
            All of them.
        """
        return type(self)(
            [np.vstack(own) for own in zip(self.x, *(o.x for o in others), strict=True)]
        )

    def numbers(self) -> Integers:
        """Tells which are the same.

        Returns:
            One number for equal polymers, in order of appearance.
        """
        return row_numbers(np.column_stack([row_numbers(own) for own in self.x]).astype(float))


class Measured(NamedTuple):
    """The distinct polymers that a model learned from."""

    polymers: Polymers
    rows: Integers
    """The first of each, among the training rows of all targets, one after another."""
    means: dict[str, Floats]
    """The mean measurement of each target, with NaN for none. Empty if there is a panel."""


class Outcomes:
    """Turns rows into draws of the targets, and those into objectives and margins.

    Args:
        model: the fitted processes.
        wish: says which of them matter.
        records: a table that has the panel's levels, if not the training rows are to give them.
        over: as for `rank`.
        objective: likewise.
        level: likewise.
        standardize: likewise.

    Raises:
        PolysimError: if a value is aimed at together with a contrast or with standardizing.
    """

    def __init__(
        self,
        model: CategoricalGP,
        wish: Wish,
        records: Records,
        over: str | None,
        objective: Objective,
        level: str | None,
        standardize: bool,
    ) -> None:
        self.wish, self.over = wish, over
        self.predictors: list[Predictor] = [model.of(name).predictors[0] for name in wish.targets]
        records = records.take([0]) if over is None else records
        self.panels: list[Panel] = [read_panel(own, records, over)[0] for own in self.predictors]
        self.levels = max(len(panel.levels) for panel in self.panels)
        self._goals: list[Goal] = [
            read_goal(panel, objective, level, standardize, aim.sign < 0)
            for aim, panel in zip(wish.aims, self.panels, strict=False)
        ]
        if (standardize or level) and any(aim.value is not None for aim in wish.aims):
            raise PolysimError("a wanted value goes with neither a contrast nor standardizing")

    def read(self, records: Records) -> tuple[Polymers, list[str]]:
        """Encodes a table, which need not have the panel's columns.

        Args:
            records: the table.

        Returns:
            A polymer for each row, and its flags.
        """
        found = [read_panel(own, records, self.over) for own in self.predictors]
        each = zip(*(flags for _, _, flags in found), strict=True)
        flags = [next(filter(None, own), "") for own in each]
        return Polymers([panel.own_part(x) for panel, x, _ in found]), flags

    def measured(self) -> Measured:
        """Gathers what was made already.

        Returns:
            Each polymer that has a measurement of any target of the wish.
        """
        trainings, parts = [own.training for own in self.predictors], []
        for source in trainings:
            copy = source.records.take(range(len(source.y)))
            each = [own.x if own is source else own.inputs.encode(copy).x for own in trainings]
            parts.append(Polymers(list(map(Panel.own_part, self.panels, each))))
        polymers = parts[0].joined(*parts[1:])
        numbers, means = polymers.numbers(), dict[str, Floats]()
        first = np.unique(numbers, return_index=True)[1]
        by_target = np.split(numbers, np.cumsum([part.size for part in parts]))
        for training, own in zip(trainings if self.over is None else (), by_target, strict=False):
            found = pd.Series(training.y).groupby(own).mean().reindex(range(len(first)))
            means[training.target] = np.asarray(found, dtype=np.float64)
        return Measured(polymers.take(first), first, means)

    def draw(
        self, polymers: Polymers, count: int, random: np.random.Generator, jointly: bool
    ) -> Draws:
        """Draws true values, and for a required yes or no the outcome of one experiment.

        Args:
            polymers: which.
            count: how many draws.
            random: the source of chance.
            jointly: False is cheap for any number of polymers, but treats each for itself.

        Returns:
            The draws.
        """
        parts = zip(self.wish.targets, self.predictors, polymers.x, self.panels, strict=True)
        return {
            name: draw(own, x, panel, random, count, jointly, noise=name not in self.wish.axes)
            for name, own, x, panel in parts
        }

    def scores(self, draws: Draws) -> dict[str, Floats]:
        """Reduces the panel, in the targets' own units.

        Args:
            draws: of the targets.

        Returns:
            By draw and polymer, the score of each objective, and the mean of each other target.
        """
        found = {name: values.mean(axis=-1) for name, values in draws.items()}
        for aim, goal, panel in zip(self.wish.aims, self._goals, self.panels, strict=False):
            if aim.value is None:
                found[aim.target] = goal.score(draws[aim.target], panel)
        return found

    def objectives(self, draws: Draws) -> Floats:
        """Judges polymers.

        Args:
            draws: of the targets.

        Returns:
            An array by draw, polymer and objective, in which high is always best.
        """
        found = []
        for aim, goal, panel in zip(self.wish.aims, self._goals, self.panels, strict=False):
            values = draws[aim.target] if aim.value is None else -abs(draws[aim.target] - aim.value)
            found.append(aim.sign * goal.score(values, panel))
        return np.stack(found, -1)

    def margins(self, draws: Draws) -> Floats:
        """Holds polymers against the limits, on every level of the panel.

        Args:
            draws: of the targets.

        Returns:
            An array by draw, polymer and limit, which is negative where the limit is missed. It is
            counted in standard deviations of the target's measurements.
        """
        found: Sequence[Floats] = [
            np.minimum(draws[limit.target] - limit.low, limit.high - draws[limit.target]).min(-1)
            / (self.predictors[self.wish.targets.index(limit.target)].training.y.std() or 1)
            for limit in self.wish.limits
        ]
        return np.stack(found, -1) if found else draws[self.wish.targets[0]][..., :0]

    def is_allowed(self, draws: Draws) -> Booleans:
        """Says which polymers meet all the limits.

        Args:
            draws: of the targets.

        Returns:
            An array by draw and polymer.
        """
        return np.asarray((self.margins(draws) >= 0).all(axis=-1))

    def chances(self, draws: Draws) -> Floats:
        """Says how likely polymers are to meet all the limits.

        Args:
            draws: of the targets.

        Returns:
            A chance for each polymer.
        """
        return np.asarray(self.is_allowed(draws).mean(axis=0))
