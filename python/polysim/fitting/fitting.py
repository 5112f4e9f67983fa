"""A fit, from its arguments to its result."""

import warnings
from collections.abc import Sequence

from polysim.errors import PolysimError
from polysim.files import PathLike
from polysim.fitting.measurements import Measurements
from polysim.fitting.responses import Responses
from polysim.fitting.result import Fit
from polysim.fitting.search import LeastSquares
from polysim.progress import ProgressOption, reporting
from polysim.recipe import Recipe
from polysim.recipe.reach import monomer_sites
from polysim.recipe.reading import find
from polysim.recipe.validation import check_conversion_sites
from polysim.simulation.engine import chosen_seed
from polysim.simulation.repeats import seeds_from
from polysim.tables.records import TableLike, as_list


def fit(
    recipe: Recipe | PathLike,
    table: TableLike,
    vary: str | Sequence[str],
    seed: int | None = None,
    *,
    against: str | None = None,
    of: str | Sequence[str] = (),
    progress: ProgressOption = None,
) -> Fit:
    """Adjusts numbers of a recipe until its runs agree with measurements.

    Args:
        recipe: or the path of one, or the name of a built-in example. Its values are the start.
        table: a file or a DataFrame of conversions, masses or compositions. A column that is named
            by a dotted path or a parameter sets that value, so one table holds many experiments.
        vary: the dotted paths to adjust, or names of parameters.
        seed: drawn, and recorded in the result, if not given.
        against: "time" or "conversion", for rows that have both; by default the time.
        of: the site types whose conversion is meant, as for `simulate`.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The fitted recipe, and each value with its standard error.

    Raises:
        PolysimError: if the table or a path is wrong, or the recipe does not work as it starts.

    Examples:
        >>> import pandas, polysim
        >>> measured = polysim.simulate("living", 1, conversions=[0.2, 0.4, 0.6, 0.8]).series
        >>> found = fit("living", measured[["time", "conversion"]], "reactions.0.rate", seed=2)
        >>> rate = found.parameters["reactions.0.rate"]
        >>> round(rate.value / rate.start, 1)
        1.0
    """
    source = None if isinstance(recipe, Recipe) else find(recipe)
    recipe = Recipe.load(recipe)
    seed, names = chosen_seed(seed), as_list(vary)
    if sites := as_list(of):
        check_conversion_sites("of", sites, recipe.spec)
    sites = sites or list(monomer_sites(recipe.spec))
    data = Measurements(table, recipe, sites, against)
    responses = Responses(recipe, names, data, sites)
    if len(data.values) <= len(names):
        raise PolysimError(
            f"{data.name}: {len(data.values)} measured values cannot give {len(names)} parameters "
            "with their errors; there must be more values than parameters"
        )
    # Runs end at the last measurement, perhaps before a feed, and trials may go astray.
    with reporting(progress, "Fitting") as report, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        optimum = LeastSquares(responses, seeds_from(seed % 2**53), report).run()
    found = Fit(responses, optimum, names, seed, source)
    for caution in found.cautions:
        warnings.warn(caution, stacklevel=2)
    return found
