"""What a recipe gives for each measured value, as its parameters move."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from polysim.arrays import Floats
from polysim.errors import PolysimError, RecipeError, SimulationError, located
from polysim.fitting.columns import full_path
from polysim.fitting.measurements import Experiment, Measurements
from polysim.progress import Report
from polysim.recipe import Recipe
from polysim.recipe.paths import locate
from polysim.simulation import Result, simulate
from polysim.simulation.repeats import Run, Runner

MAX_VARIED = 50
_MOST_GROWTH = 20
"""How many times its size a reactor may take, where a trial would have too few radicals."""


class Responses:
    """Runs a recipe for every experiment, at any values of the varied parameters.

    A position gives the log of each parameter over its start, so none changes its sign.

    Args:
        recipe: with the values to start from.
        vary: dotted paths, or names of parameters.
        data: the measurements.
        of: the site types whose conversion is meant.

    Raises:
        PolysimError: if a path does not lead to a number that can be fitted.
    """

    def __init__(
        self, recipe: Recipe, vary: Sequence[str], data: Measurements, of: Sequence[str]
    ) -> None:
        self.recipe, self.data, self.of = recipe, data, list(of)
        self.paths = [full_path(name, recipe) for name in vary]
        if not 0 < len(set(self.paths)) == len(self.paths) <= MAX_VARIED:
            raise PolysimError(f"vary: give 1 to {MAX_VARIED} different dotted paths")
        self.starts = np.array([self._start(path) for path in self.paths])
        self.measured = self.scaled(data.values)
        self.runner = Runner()
        self._recipe_at = functools.lru_cache(4 * len(data.experiments))(self._build)

    def scaled(self, values: Floats) -> Floats:
        """Takes logs of the masses, so that they count by their ratio. Fractions stay.

        Args:
            values: one for each measurement, along the last axis.

        Returns:
            The values as they are fitted.
        """
        return np.where(self.data.is_mass, np.log(np.where(self.data.is_mass, values, 1)), values)

    def values_at(self, position: Sequence[float] | Floats) -> dict[str, float]:
        """Turns a position into the recipe's units.

        Args:
            position: a log for each parameter.

        Returns:
            The values by dotted path, with counts rounded.
        """
        values = (self.starts * np.exp(position)).tolist()
        return self._rounded(dict(zip(self.paths, values, strict=True)))

    def at(self, trials: Sequence[tuple[Floats, int]], report: Report) -> Floats:
        """Simulates the measurements.

        Args:
            trials: each a position and a seed.
            report: is called with the share that is done.

        Returns:
            A row of `scaled` values for each trial.

        Raises:
            PolysimError: if a recipe cannot be made there.
            SimulationError: if a run does not reach a measurement.
        """
        data, count = self.data, len(self.data.experiments)
        runs = [
            self.run(tuple(position), number, seed + number, experiment.points)
            for position, seed in trials
            for number, experiment in enumerate(data.experiments)
        ]
        table = np.empty((len(trials), len(data.values)))

        def record(job: int, result: Result) -> None:
            own = np.flatnonzero(data.groups == job % count)
            columns = self.columns(result, len(data.experiments[job % count].points))
            for quantity in set(data.quantities[own]):
                cells = own[data.quantities[own] == quantity]
                table[job // count, cells] = columns[quantity][data.points[cells]]

        self.runner.each(runs, record, report)
        if (lacking := np.flatnonzero(np.isnan(table).any(axis=0))).size:
            raise SimulationError(
                f"{data.name}: row {data.lines[lacking[0]]}: the recipe gives no "
                f"{data.quantities[lacking[0]]} there, because the run ends earlier or has no "
                "polymer yet; start from nearer values, or with a larger reactor"
            )
        return self.scaled(table)

    def run(self, position: tuple[float, ...], number: int, seed: int, points: Floats) -> Run:
        """Prepares one run of one experiment.

        Args:
            position: a log for each parameter.
            number: of the experiment.
            seed: of the run.
            points: the times or conversions to record.

        Returns:
            The function that runs it.
        """
        recipe = self._recipe_at(position, number)
        asked: dict[str, Any] = {f"{self.data.experiments[number].against}s": points}
        return lambda poll: simulate(recipe, seed, of=self.of, progress=poll, **asked)

    def columns(self, result: Result, points: int) -> dict[str, Floats]:
        """Reads from a run all that a table could measure.

        Args:
            result: of the run.
            points: how many it recorded.

        Returns:
            Its series by column, with the compositions F_NAME and f_NAME.
        """
        columns = result.at_points(points)
        for letter, stem in {"F": "bonded", "f": "unreacted"}.items():
            counts = {n: columns.get(f"{stem}_{n}", np.zeros(points)) for n in self.data.monomers}
            total = sum(counts.values())
            columns |= {
                f"{letter}_{name}": count / np.where(total > 0, total, np.nan)
                for name, count in counts.items()
            }
        return columns

    def _build(self, position: tuple[float, ...], number: int) -> Recipe:
        experiment = self.data.experiments[number]
        changes = self._rounded(experiment.settings) | self.values_at(position)
        with located(experiment.label or self.recipe.name):
            recipe = self.recipe.replace(changes | {"stop": self._stop(experiment)})
            sizing = recipe.compiled.sizing
            is_near = sizing and sizing.advised <= _MOST_GROWTH * sizing.molecules
            return recipe.large_enough() if is_near else recipe

    def _stop(self, experiment: Experiment) -> dict[str, Any]:
        last = float(experiment.points[-1])
        return (
            {"time": last} if experiment.against == "time" else {"conversion": last, "of": self.of}
        )

    def _rounded(self, values: dict[str, float]) -> dict[str, float]:
        def is_count(path: str) -> bool:
            is_fed = ".add." in path and not self.recipe.spec.has_concentrations
            return is_fed or (
                path.endswith((".count", ".molecules")) and path[:11] != "parameters."
            )

        return {path: round(value) if is_count(path) else value for path, value in values.items()}

    def _start(self, path: str) -> float:
        with located(f"vary: {path}"):
            if any(path in experiment.settings for experiment in self.data.experiments):
                raise PolysimError("is set by the table, so it cannot be fitted too")
            if path.startswith("stop."):
                raise PolysimError("has no effect, because each run ends at its last measurement")
            holder, key = locate(self.recipe.to_dict(), path)
            start = holder[key]
            if isinstance(start, dict) and "ea" in start:
                raise RecipeError(f"is an Arrhenius law; vary {path}.a or {path}.ea")
            if isinstance(start, str) and path.startswith(("parameters.", "reactions.")):
                start = self._constant(path)
            if not isinstance(start, int | float) or isinstance(start, bool):
                raise RecipeError("is not a number")
            if start == 0:
                raise RecipeError("is 0, which gives no scale; put a rough guess into the recipe")
            return float(start)

    def _constant(self, path: str) -> float:
        """The value of an expression that is one number in all experiments."""
        values = set()
        for experiment in self.data.experiments:
            recipe = self.recipe.replace(self._rounded(experiment.settings))
            values.add(recipe.compiled.formulas.parameters.get(path.removeprefix("parameters.")))
        if len(values) > 1 or not isinstance(value := values.pop(), float):
            raise RecipeError(
                "is an expression; put the number to be fitted under [parameters], and vary that"
            )
        return value
