"""One polymer, tested on a panel of proteins: completing the grid, and scoring each polymer."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
import torch

from polysim.arrays import Booleans, Floats, Integers
from polysim.errors import PolysimError, option, unknown
from polysim.gp.data.encoding import row_numbers
from polysim.gp.fit.predictor import Predictor
from polysim.learning.folds import column_groups, group_numbers
from polysim.tables.records import Records

Objective = Literal["mean", "worst", "contrast"]
_CHUNK_ROWS = 2000


class Panel(NamedTuple):
    """The levels of the `over` column. Without that column, one level that changes nothing."""

    levels: list[str]
    rows: Floats
    """An encoded row for each level."""
    decides: Booleans
    """The encoded columns that follow from the level, such as a protein's descriptors."""
    centres: Floats
    scales: Floats
    """Of each level's measurements; NaN where there are too few."""

    def own_part(self, x: Floats) -> Floats:
        """Blanks what follows from the level.

        Args:
            x: encoded rows.

        Returns:
            Rows that are equal where the polymer is.
        """
        return np.where(self.decides, 0, x)

    def grid(self, x: Floats) -> Floats:
        """Completes the grid.

        Args:
            x: encoded rows.

        Returns:
            Each of them with each level.
        """
        return np.where(self.decides, self.rows, x[:, None]).reshape(-1, x.shape[1])


class Goal(NamedTuple):
    """How the values on a panel become one score, and which end of it is best."""

    objective: Objective
    level: int | None
    standardize: bool
    minimize: bool

    @property
    def sign(self) -> int:
        """What to multiply a score by, so that high is best."""
        return -1 if self.minimize else 1

    def score(self, values: Floats, panel: Panel) -> Floats:
        """Scores polymers.

        Args:
            values: an array whose last axis runs over the levels.
            panel: the levels.

        Returns:
            The array without that axis.
        """
        if self.standardize:
            values = (values - panel.centres) / panel.scales
        if self.objective == "worst":
            return np.asarray(self.sign * (self.sign * values).min(axis=-1))
        if self.level is None:
            return np.asarray(values.mean(axis=-1))
        return np.asarray(values[..., self.level] - np.delete(values, self.level, -1).mean(axis=-1))


def read_panel(
    model: Predictor, records: Records, over: str | None
) -> tuple[Panel, Floats, list[str]]:
    """Finds the levels: the table's own, or those of the training rows if it has no such column.

    Args:
        model: a fitted process.
        records: the table.
        over: the column of the panel, if there is one.

    Returns:
        The panel, and the table's encoded rows and flags.

    Raises:
        PolysimError: if the column is unknown, no input follows from it, or a row is bad.
    """
    training, inputs = model.training, model.training.inputs
    decides = np.zeros(training.x.shape[1], dtype=bool)
    if over is not None:
        if over not in training.records:
            raise PolysimError(f"over: {unknown('column', over, training.records.headers)}")
        decides[:] = _is_fixed(training.x, column_groups(training.records, [over])).all(axis=0)
        decides &= np.ptp(training.x, axis=0) > 0
        if not decides.any():
            raise PolysimError(f'over: no input of the model varies with "{over}" alone')
    is_listed = over is not None and over in records
    absent = [] if is_listed else np.array(inputs.columns)[decides].tolist()
    x, flags = inputs.encode(records, absent)
    records.refuse_faults()
    if over is None:
        return Panel([""], x[:1], decides, np.zeros(1), np.ones(1)), x, flags

    source, rows = (records, x) if is_listed else (training.records, training.x)
    names = source.labels(over)
    # "Co" and "CO" are two levels if the model reads them as two.
    keys = [
        (name.casefold(), own.tobytes()) for name, own in zip(names, rows[:, decides], strict=True)
    ]
    places = np.unique(group_numbers(keys), return_index=True)[1].tolist()
    readings = [
        training.y[
            np.isclose(training.x[:, decides], rows[row, decides], rtol=0, atol=1e-9).all(axis=1)
        ]
        for row in places
    ]
    centres, scales = np.transpose(
        [(y.mean(), y.std(ddof=1)) if len(set(y)) > 1 else (np.nan, np.nan) for y in readings]
    )
    return Panel([names[row] for row in places], rows[places], decides, centres, scales), x, flags


def read_goal(
    panel: Panel, objective: Objective, level: str | None, standardize: bool, minimize: bool
) -> Goal:
    """Checks the arguments of `rank` against a panel.

    Args:
        panel: the levels.
        objective: as for `rank`.
        level: likewise.
        standardize: likewise.
        minimize: likewise.

    Returns:
        The goal.

    Raises:
        PolysimError: if they do not go together.
    """
    if objective not in get_args(Objective):
        raise PolysimError(unknown("objective", objective, get_args(Objective)))
    if not panel.decides.any() and (objective != "mean" or standardize):
        raise PolysimError(f"an objective, and standardizing, go with {option('over')}")
    if (objective == "contrast") != (level is not None):
        raise PolysimError(f"the objective contrast needs {option('level')}, and no other takes it")
    if standardize and np.isnan(panel.scales).any():
        name = panel.levels[int(np.isnan(panel.scales).argmax())]
        raise PolysimError(f'"{name}" has too few different measurements to be standardized')
    names = [name.casefold() for name in panel.levels]
    if level is not None and level.casefold() not in names:
        raise PolysimError(unknown("level", level, panel.levels))
    if level is not None and len(names) < 2:
        raise PolysimError("a contrast needs at least two levels")
    place = None if level is None else names.index(level.casefold())
    place = panel.levels.index(level) if level in panel.levels else place
    return Goal(objective, place, standardize, minimize)


def representatives(model: Predictor, records: Records, own: Floats, by: Sequence[str]) -> Integers:
    """Finds the distinct polymers of a table.

    Args:
        model: a fitted process.
        records: the table.
        own: its encoded rows, without what follows from the panel.
        by: the columns that name a polymer. With none, each distinct row of inputs is one.

    Returns:
        The first row of each.

    Raises:
        PolysimError: if rows of one polymer differ in an input.
    """
    if not by:
        return np.unique(row_numbers(own), return_index=True)[1]
    groups = column_groups(records, by)
    records.refuse_faults()
    first = np.unique(groups, return_index=True)[1]
    for row, column in np.argwhere(~_is_fixed(own, groups))[:1]:
        name = model.training.inputs.columns[column]
        raise PolysimError(
            f"{records.name}: rows {records.lines[first[groups[row]]]} and {records.lines[row]} "
            f'have the same {", ".join(by)} but differ in "{name}"; add it to {option("by")}, or '
            f"name its column with {option('over')}"
        )
    return first


def draw(
    model: Predictor,
    x: Floats,
    panel: Panel,
    random: np.random.Generator,
    count: int,
    jointly: bool = True,
    noise: bool = False,
) -> Floats:
    """Draws from the posterior.

    Args:
        model: a fitted process.
        x: encoded rows.
        panel: the levels to put each on.
        random: the source of chance.
        count: an even number of draws. They come in mirrored pairs, so that their mean is exact.
        jointly: False keeps only how the levels of one row go together, and takes any number.
        noise: whether to draw new measurements, and not true values.

    Returns:
        An array by draw, row and level.
    """
    levels = len(panel.levels)
    if jointly:
        parts = [[torch.from_numpy(own)[None] for own in model.moments(panel.grid(x), noise)]]
    else:
        chunks = np.array_split(x, min(len(x) * levels // _CHUNK_ROWS + 1, len(x)))
        grids = (torch.from_numpy(panel.grid(own)).reshape(len(own), levels, -1) for own in chunks)
        parts = [list(model.process.moments(grid, noise)) for grid in grids]
    mean, covariance = (
        torch.cat(own) if len(own) > 1 else own[0] for own in zip(*parts, strict=True)
    )
    covariance.diagonal(0, -2, -1).mul_(1 + 1e-9)
    normals = torch.from_numpy(random.normal(size=(len(mean), count // 2, mean.shape[1])))
    half = (normals @ torch.linalg.cholesky(covariance).mT).transpose(0, 1)
    draws = model.values(torch.cat([mean + half, mean - half]).numpy())
    return draws.reshape(count, len(x), levels)


def _is_fixed(x: Floats, groups: Integers) -> Booleans:
    """For each cell, whether it equals that of its group's first row."""
    return np.isclose(x, x[np.unique(groups, return_index=True)[1]][groups], rtol=0, atol=1e-9)
