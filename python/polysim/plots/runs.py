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
    """Lists the runs that a plot was given.

    Args:
        runs: one, a list of them, or a dict by label.

    Returns:
        Each with its label, which is empty if it has none.
    """
    if isinstance(runs, Mapping):
        pairs = [(str(name), run) for name, run in runs.items()]
    else:
        pairs = [("", run) for run in (runs if isinstance(runs, list | tuple) else [runs])]
    check_count(len(pairs))
    return pairs


def check_count(curves: int) -> None:
    """Checks that a plot's curves can be told apart.

    Args:
        curves: how many there are.

    Raises:
        PolysimError: if there are none, or more than there are colours.
    """
    if not 0 < curves <= MAX_CURVES:
        raise PolysimError(f"a plot can show 1 to {MAX_CURVES} runs or times, not {curves}")


def legend_names(runs: Sequence[tuple[str, Population]]) -> list[str]:
    """Names runs for a legend.

    Args:
        runs: each with its label, which may be empty.

    Returns:
        The labels. An empty one becomes the name of the recipe or the folder, and equal ones are
        numbered.
    """
    names = [name or _own_name(run) for name, run in runs]
    counts = Counter(names)
    return [f"{name} ({i})" if counts[name] > 1 else name for i, name in enumerate(names, 1)]


def _own_name(run: Population) -> str:
    if isinstance(run, Dataset):
        return run.path.name
    return run.recipe.name if isinstance(run, Result) else "graphs"


def seconds(result: Result, unit: str) -> str:
    """Marks a time that has a unit.

    Args:
        result: a finished run.
        unit: the text for seconds, such as " (s)".

    Returns:
        That text if the recipe's time is in seconds, and otherwise nothing.
    """
    return unit if result.recipe.spec.has_concentrations else ""


def outlasts_conversion(result: Result) -> bool:
    """Tells whether time is the better axis.

    Args:
        result: a finished run.

    Returns:
        Whether the run goes on changing at a steady conversion, as where bonds break or in a tank.
    """
    spec = result.recipe.spec
    return result.stop_reason != "conversion" and bool(
        spec.breaks_bonds or spec.reactor.residence_time
    )


def as_result(run: Run, seed: int | None, progress: ProgressOption) -> Result:
    """Runs a recipe if need be.

    Args:
        run: a result, a recipe or its file.
        seed: for a recipe.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The result.

    Raises:
        PolysimError: for a data set, which keeps no time series.
    """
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
    """Makes sure that a run has a time series.

    Args:
        result: a finished run.
        points: even steps of conversion to record.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.
        follows_time: whether to record as many even steps of time too.

    Returns:
        The result if it has a series, and otherwise its repeat with one.

    Raises:
        PolysimError: if nothing was converted.
    """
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
    """Repeats a run with its seed, up to earlier moments.

    Args:
        run: a result.
        times: at which to stop.
        conversions: likewise.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        Each moment's name and result.

    Raises:
        PolysimError: if the run is no result, or a moment lies outside it.
    """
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
