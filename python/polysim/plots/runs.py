"""The runs that a plot shows: their names, their time series and their earlier states."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from polysim.errors import PolysimError
from polysim.files import PathLike
from polysim.graphs import Population
from polysim.progress import ProgressOption
from polysim.recipe import Recipe
from polysim.simulation import Result, simulate
from polysim.simulation.engine import UnfiredFeedWarning
from polysim.store import Dataset

T = TypeVar("T")
Run = Result | Recipe | PathLike
Several: TypeAlias = T | list[T] | tuple[T, ...] | Mapping[str, T]

MAX_CURVES = 20
"""As many as there are colours."""


def named(runs: Several[T]) -> list[tuple[str, T]]:
    """Each with its key in a mapping, and otherwise with no name yet."""
    if isinstance(runs, Mapping):
        pairs = [(str(name), run) for name, run in runs.items()]
    else:
        pairs = [("", run) for run in (runs if isinstance(runs, list | tuple) else [runs])]
    check_count(len(pairs))
    return pairs


def check_count(curves: int) -> None:
    if not 0 < curves <= MAX_CURVES:
        raise PolysimError(f"a plot can show 1 to {MAX_CURVES} runs or times, not {curves}")


def legend_names(runs: Sequence[tuple[str, Population]]) -> list[str]:
    """A run without a name takes that of its recipe or folder. Equal names are numbered."""
    names = [name or _own_name(run) for name, run in runs]
    counts = Counter(names)
    return [f"{name} ({i})" if counts[name] > 1 else name for i, name in enumerate(names, 1)]


def _own_name(run: Population) -> str:
    if isinstance(run, Dataset):
        return run.path.name
    return run.recipe.name if isinstance(run, Result) else "graphs"


def seconds(result: Result, unit: str) -> str:
    """The `unit`, if the recipe's time is in seconds."""
    return unit if result.recipe.spec.has_concentrations else ""


def outlasts_conversion(result: Result) -> bool:
    spec = result.recipe.spec
    return result.stop_reason != "conversion" and bool(
        spec.breaks_bonds or spec.reactor.residence_time
    )


def as_result(run: Run, seed: int | None, progress: ProgressOption) -> Result:
    if isinstance(run, Result):
        return run
    if isinstance(run, Population):
        raise PolysimError(
            f"{_own_name(run)}: a data set keeps no time series; plot its recipe instead"
        )
    return simulate(run, seed, progress=progress)


def with_series(
    result: Result, points: int, progress: ProgressOption, follows_time: bool = False
) -> Result:
    """The `result` if it has a series, and otherwise its repeat with one."""
    if len(result.series) > 1:
        return result
    outlasts = follows_time and outlasts_conversion(result)
    if result.conversion <= 0 and not outlasts:
        raise PolysimError(f"{result.recipe.name}: nothing was converted, so there is no curve")
    steps = np.linspace(0, 1, points + 1)
    return simulate(
        result.recipe,
        result.seed,
        times=(steps if outlasts else steps[1:-1]) * result.time if follows_time else (),
        conversions=steps * result.conversion if result.conversion > 0 else (),
        of=result.of,
        progress=progress,
    )


def earlier_states(
    run: Population, times: Sequence[float], conversions: Sequence[float], progress: ProgressOption
) -> list[tuple[str, Population]]:
    """The run, repeated with its seed up to each time and each conversion, with a name for each."""
    if not isinstance(run, Result):
        raise PolysimError(f"{_own_name(run)}: keeps no earlier states; plot its recipe instead")
    for key, values, end in (
        ("times", times, run.time),
        ("conversions", conversions, run.conversion),
    ):
        for value in values:
            if not 0 < value <= end:
                raise PolysimError(
                    f"{run.recipe.name}: {key}: {value:g} is outside the run, which goes from 0 "
                    f"to {end:g}"
                )
    stops = [(f"t = {time:g}{seconds(run, ' s')}", {"time": float(time)}) for time in times] + [
        (f"{100 * x:g}% conversion", {"conversion": float(x), "of": list(run.of)})
        for x in conversions
    ]
    # Those feeds come later in the run.
    with warnings.catch_warnings(action="ignore", category=UnfiredFeedWarning):
        return [
            (
                name,
                simulate(
                    run.recipe.replace({"stop": stop}), run.seed, of=run.of, progress=progress
                ),
            )
            for name, stop in stops
        ]
