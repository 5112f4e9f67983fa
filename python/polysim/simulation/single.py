"""One reactor."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from polysim import _core
from polysim.errors import PolysimError
from polysim.files import PathLike
from polysim.graphs import SpeciesTable
from polysim.progress import ProgressOption, reporting
from polysim.recipe import Recipe
from polysim.recipe.draft import identities
from polysim.recipe.reach import monomer_sites
from polysim.recipe.validation import check_conversion_sites
from polysim.simulation.engine import Job, Request, chosen_seed, run_reactors, warn_of_unfired
from polysim.simulation.result import Result

MAX_SERIES_CELLS = 50_000_000


def simulate(
    recipe: Recipe | PathLike,
    seed: int | None = None,
    *,
    times: ArrayLike = (),
    conversions: ArrayLike = (),
    of: str | Sequence[str] = (),
    progress: ProgressOption = None,
) -> Result:
    """Runs one reactor to its stop.

    Args:
        recipe: or the path of one, or the name of a built-in example.
        seed: drawn, and recorded in the result, if not given.
        times: moments to record in `Result.series`. Asking does not change the run.
        conversions: likewise, as fractions.
        of: the site types whose conversion is meant; by default `stop.of`, or else the monomers'.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The molecules, the state at the stop, and the time series if one was asked for.

    Raises:
        RecipeError: if the recipe is wrong.
        SimulationError: if it cannot be run to its end.
        PolysimError: if the times or conversions are out of range, or too many.

    Examples:
        >>> result = simulate("living", seed=1, conversions=[0.5])
        >>> result.conversion, result.series["conversion"].tolist()
        (1.0, [0.5])
    """
    recipe = Recipe.load(recipe)
    seed = chosen_seed(seed)
    of = (of,) if isinstance(of, str) else tuple(of)
    if of:
        check_conversion_sites("of", of, recipe.spec)
    of = of or monomer_sites(recipe.spec)
    moments = _moments("times", times, 1e100), _moments("conversions", conversions, 1)
    most = MAX_SERIES_CELLS // (16 + len(recipe.compiled.site_types) + 3 * len(recipe.species))
    if sum(map(len, moments)) > most:
        raise PolysimError(f"a time series of this recipe can have at most {most:,} rows")

    request = Request(
        seed=seed,
        schedule=_core.Schedule(
            times=moments[0], conversions=moments[1], of=recipe.compiled.sites(of)
        ),
    )
    species = SpeciesTable.from_rows(identities(recipe))
    with reporting(progress, "Simulating") as report:
        ((graphs, run),) = run_reactors(
            [Job(recipe.name, recipe.program, request)], species, report
        )
    warn_of_unfired(recipe.name, run.unfired_feeds)
    result = Result(recipe, seed, of, graphs, run)
    # A time or a number of events that ends the run was asked for.
    if result.stop_reason == "exhausted" and result.shortfall:
        warnings.warn(f"{recipe.name}: {result.shortfall}", stacklevel=2)
    return result


def _moments(name: str, values: ArrayLike, highest: float) -> list[float]:
    if isinstance(values, tuple) and not values:
        return []
    points = np.unique(np.asarray(values, dtype=np.float64))
    if (wrong := points[~((points >= 0) & (points <= highest))]).size:
        raise PolysimError(f"{name} must lie between 0 and {highest:g}, not {wrong[0]:g}")
    ascending: list[float] = points.tolist()
    return ascending
