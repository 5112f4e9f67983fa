"""Means and standard errors over independent reactors."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from polysim.arrays import Floats
from polysim.display import Facts, Rows, listed, with_error
from polysim.errors import PolysimError, unknown, whole_number
from polysim.files import PathLike
from polysim.progress import ProgressOption, reporting
from polysim.recipe import Recipe
from polysim.recipe.explaining import reactor_facts
from polysim.simulation.engine import chosen_seed
from polysim.simulation.repeats import Run, Runner, seeds_from
from polysim.simulation.result import Result
from polysim.simulation.single import MAX_SERIES_CELLS, simulate

if TYPE_CHECKING:
    import pandas

MAX_REPLICATES = 100_000
_FIGURES = (
    "events",
    "time",
    "conversion",
    "conversion_of_fed",
    "free_sites",
    "unreacted",
    "ring_fraction",
)
_AVERAGES = {"mn": "Mn", "mw": "Mw", "mz": "Mz", "dispersity": "dispersity"}
Keys = tuple[str, ...]


def replicate(
    recipe: Recipe | PathLike,
    replicates: int,
    seed: int | None = None,
    *,
    times: ArrayLike = (),
    conversions: ArrayLike = (),
    of: str | Sequence[str] = (),
    structure: bool = False,
    by_site: str | None = None,
    measure: Callable[[Result], Mapping[str, float]] | None = None,
    progress: ProgressOption = None,
) -> "Replicates":
    """Runs independent reactors on all cores, for the standard error of any average.

    Args:
        recipe: or the path of one, or the name of a built-in example.
        replicates: how many reactors; at least 2.
        seed: the first reactor's, from which the others' follow. Drawn if not given.
        times: moments to record in `Replicates.series`.
        conversions: likewise, as fractions.
        of: the site types whose conversion is meant, as for `simulate`.
        structure: whether to add composition, dyads, block lengths and branching.
        by_site: a site type by which to split the averages, such as the living end.
        measure: gives further numbers, by name, from each reactor's result.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The mean of each figure over the reactors, and its standard error.

    Raises:
        PolysimError: if `by_site` is unknown, or the time series would be too large.

    Examples:
        >>> found = replicate("living", 4, seed=1)
        >>> found.standard_error["mw"] < 0.01 * found.mean["mw"]
        True
    """
    loaded = Recipe.load(recipe)
    replicates, seed = whole_number("replicates", replicates, 2, MAX_REPLICATES), chosen_seed(seed)
    if by_site and by_site not in loaded.compiled.site_types:
        raise PolysimError(unknown("site type", by_site, loaded.compiled.site_types))
    seeds = list(itertools.islice(seeds_from(seed), replicates))
    points = sum(len(np.unique(np.asarray(asked, dtype=float))) for asked in (times, conversions))
    counted: list[tuple[str, ...]] = []

    def run_with(own: int) -> Run:
        return lambda poll: simulate(
            loaded, own, times=times, conversions=conversions, of=of, progress=poll
        )

    def figures(_: int, result: Result) -> tuple[dict[Keys, float], dict[str, Floats]]:
        data = {name: getattr(result, name) for name in _FIGURES} | result.summary().to_dict()
        if by_site:
            data["by_site"] = result.summary_by(by_site).to_dict()
        if structure:
            data["structure"] = _arrangement(result)
        series = result.at_points(points) if points else {}
        if len(series) * points * replicates > MAX_SERIES_CELLS:
            raise PolysimError(f"the replicates' series can have {MAX_SERIES_CELLS:,} cells in all")
        counted[:] = [result.of]
        return dict(_flattened(data | dict(measure(result) if measure else {}))), series

    with reporting(progress, "Simulating") as report:
        rows, series = zip(*Runner().each(list(map(run_with, seeds)), figures, report), strict=True)
    return Replicates(loaded, seeds, counted[0], rows, series)


def _arrangement(result: Result) -> dict[str, Any]:
    """What a reactor lacks has a share of 0, but no block length."""
    found, names = result.structure(), list(result.unreacted or ())
    return {
        "composition": {name: found.composition.get(name, 0) for name in names},
        "dyads": {"-".join(pair): share for pair, share in found.dyads.items()},
        "mean_block_length": found.mean_block_length,
        "branch_points": found.branch_points,
        "degree_of_branching": found.degree_of_branching,
    }


def _flattened(data: Mapping[str, Any], path: Keys = ()) -> Iterator[tuple[Keys, float]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, (*path, key))
        elif not isinstance(value, str):
            yield (*path, key), math.nan if value is None else float(value)


def _nested(paths: Sequence[Keys], values: Floats) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for (*tables, key), value in zip(paths, values.tolist(), strict=True):
        holder = data
        for table in tables:
            holder = holder.setdefault(table, {})
        holder[key] = None if math.isnan(value) else value
    return data


def _statistics(values: Floats) -> tuple[Floats, Floats]:
    """The mean and its standard error along the first axis, of the values that are not NaN."""
    count = np.isfinite(values).sum(axis=0)
    # Taken from the largest, equal values have exactly that mean.
    top = np.fmax.reduce(values, axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = top + np.nansum(values - top, axis=0) / count
        return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (count * (count - 1)))


class Replicates(Facts):
    """The figures of several reactors. One that a reactor lacks is averaged over the others.

    Args:
        recipe: that all of them ran.
        seeds: one for each reactor.
        of: the site types whose conversion is meant.
        rows: each reactor's figures, by their keys.
        series: each reactor's time series, by column.
    """

    def __init__(
        self,
        recipe: Recipe,
        seeds: list[int],
        of: tuple[str, ...],
        rows: Sequence[dict[Keys, float]],
        series: Sequence[dict[str, Floats]],
    ) -> None:
        self.recipe, self.of, self._series = recipe, of, series
        self.seeds = seeds
        """`simulate` with one of these gives that reactor again."""
        self._paths = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
        self._values = np.array(
            [
                [
                    row.get(path, 0 if path[:2] == ("structure", "dyads") else math.nan)
                    for path in self._paths
                ]
                for row in rows
            ]
        )
        mean, error = _statistics(self._values)
        self.mean = _nested(self._paths, mean)
        """With the keys of `Result.to_dict`, as in `mean["mn"]` or `mean["free_sites"]["head"]`."""
        self.standard_error = _nested(self._paths, error)
        """Of each mean, under the same keys."""

    def table(self) -> "pandas.DataFrame":
        """Lists the reactors.

        Returns:
            A row for each, with its seed and its figures.
        """
        import pandas

        frame = pandas.DataFrame(self._values, columns=[".".join(path) for path in self._paths])
        return frame.assign(seed=self.seeds)

    @cached_property
    def series(self) -> "pandas.DataFrame":
        """The time series, averaged over the reactors.

        Returns:
            The mean of each column of `Result.series`, and its standard error as `NAME_se`.
            `replicates` says how many reactors reached the point.
        """
        import pandas

        if not self._series[0]:
            return pandas.DataFrame()
        columns: dict[str, Any] = {}
        for name in self._series[0]:
            values = np.array([series[name] for series in self._series])
            columns[name], columns[f"{name}_se"] = _statistics(values)
        columns["replicates"] = sum(np.isfinite(series["time"]) for series in self._series)
        table = pandas.DataFrame(columns)
        return table[table["replicates"] > 0].sort_values("time", kind="stable", ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            The means at the top, as one run has its figures, and `standard_errors` beside them.
        """
        about = {
            "recipe": self.recipe.name,
            "seed": self.seeds[0],
            "replicates": len(self.seeds),
            "molecules": sum(self.recipe.compiled.counts),
            "radical_scale": self.recipe.program.radical_scale,
            "of": list(self.of),
        }
        return about | self.mean | {"standard_errors": self.standard_error}

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """

        def text(*path: str, factor: float = 1) -> str:
            mean, error = self._at(self.mean, path), self._at(self.standard_error, path)
            return "none" if mean is None else with_error(factor * mean, factor * (error or 0))

        def averages(*path: str) -> str:
            return "  ".join(f"{label} {text(*path, name)}" for name, label in _AVERAGES.items())

        def each(*path: str) -> str:
            return listed(
                [f"{name} {text(*path, name)}" for name in self._at(self.mean, path) or ()]
            )

        seconds = " s" * self.recipe.spec.has_concentrations
        rows = [
            ("Recipe", f"{self.recipe.name}, seed {self.seeds[0]}"),
            *reactor_facts(self.recipe.spec, self.recipe.compiled),
            ("Replicates", f"{len(self.seeds):,}; each figure is a mean ± its standard error"),
            ("Stopped", f"after {text('events')} events, at time {text('time')}{seconds}"),
            ("Conversion", f"{text('conversion', factor=100)}% of {listed(list(self.of))}"),
            ("Free sites", each("free_sites")),
            ("Graphs", f"{text('graphs')} in each reactor"),
            *[("Gel fraction", text("gel_fraction"))] * bool(self.mean["gel_fraction"]),
            *[("Rings", f"{text('ring_fraction', factor=100)}%")]
            * bool(self.mean["ring_fraction"]),
            ("Polymer", f"{averages()}  (the sol in g/mol, unreacted monomer not counted)"),
        ]
        if self.mean["with_unreacted"]["mn"] != self.mean["mn"]:
            rows.append(("With monomer", averages("with_unreacted")))
        for part in self.mean.get("by_site", ()):
            share = text("by_site", part, "share", factor=100)
            rows.append((f"{part.title()} the site", f"{share}%: {averages('by_site', part)}"))
        for name, value in self.mean.get("structure", {}).items():
            shown = each if isinstance(value, dict) else text
            rows.append((name.replace("_", " ").capitalize(), shown("structure", name)))
        return rows

    @staticmethod
    def _at(data: Any, path: Keys) -> Any:
        for key in path:
            data = data.get(key)
        return data
