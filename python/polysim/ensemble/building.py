"""From a distribution and a recipe to an ensemble."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from polysim.distributions import Distribution
from polysim.distributions.base import By, order_of
from polysim.ensemble.covering import Covering, Search
from polysim.ensemble.pool import Pool
from polysim.ensemble.result import Ensemble
from polysim.ensemble.space import Space
from polysim.ensemble.trials import Laboratory
from polysim.errors import PolysimError, RecipeError, needs_extra, unknown, whole_number
from polysim.files import PathLike
from polysim.graphs import Graphs
from polysim.graphs.arrow import to_arrow
from polysim.progress import ProgressOption, reporting
from polysim.recipe import Recipe
from polysim.resources import memory_limit
from polysim.simulation.engine import chosen_seed
from polysim.simulation.sources import labels_for
from polysim.store.folder import check_same_job, stored_manifest
from polysim.store.manifest import EnsembleRecord, Manifest
from polysim.store.writer import write_graphs

MAX_GRAPHS = 1_000_000
_BYTES_PER_UNIT = 40  # the chosen graphs, those they replaced, and their final copy


def make_ensemble(
    recipe: Recipe | PathLike,
    distribution: Distribution,
    graphs: int,
    seed: int | None = None,
    *,
    by: By = "number",
    tolerance: float | None = None,
    search: Search = "botorch",
    out: PathLike | None = None,
    progress: ProgressOption = None,
) -> Ensemble:
    """Makes graphs at masses drawn from a distribution, within a recipe's `[search]` ranges.

    Args:
        recipe: or the path of one, or the name of a built-in example.
        distribution: that the masses are to follow.
        graphs: how many to make.
        seed: by default that of the data set in `out`, or else one is drawn.
        by: whether each graph stands for one molecule or for an equal weight of polymer.
        tolerance: how far a graph may be from its target, as a fraction of it. By default 1% or one
            unit's mass, whichever is larger.
        search: "sobol" needs no torch, and takes more trials.
        out: a folder in which to store it as a data set.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The graphs, with their targets and a report of the search.

    Raises:
        SimulationError: if some target masses are out of the recipe's reach.
        PolysimError: if an option is wrong, or the graphs would not fit in memory.

    Examples:
        >>> import polysim
        >>> wanted = polysim.distributions.LogNormal(10_000, 12_000)
        >>> recipe = polysim.templates.living("*CC(*)C")
        >>> made = make_ensemble(recipe, wanted, 20, seed=1, search="sobol")
        >>> len(made), round(made.summary().polymer.mn, -3)
        (20, 10000.0)
    """
    recipe = Recipe.load(recipe)
    graphs = whole_number("graphs", graphs, 1, MAX_GRAPHS)
    _check_options(recipe, by, tolerance, search)
    stored = stored_manifest(Path(out)) if out else None
    seed = stored.seed if stored and seed is None else chosen_seed(seed)

    targets = distribution.sample(graphs, seed, by)
    unit = unit_mass(recipe)
    if (needed := targets.sum() / unit * _BYTES_PER_UNIT) > memory_limit():
        raise PolysimError(f"these graphs would take about {needed / 1e9:.3g} GB; ask for fewer")
    pool = Pool(targets, targets * tolerance if tolerance else np.maximum(0.01 * targets, unit))

    with reporting(progress, "Searching") as report:
        lab = Laboratory(Space(recipe), seed, lambda: report(1 - float(pool.is_open.mean())))
        record = EnsembleRecord(
            distribution=distribution.definition(), by=by, tolerance=tolerance, search=search
        )
        manifest = Manifest.begin(recipe, lab.species_table, seed, graphs, record)
        if out and stored:
            check_same_job(Path(out), stored, manifest)
        covering = Covering(lab, pool, seed)
        covering.run(search)

    about = {
        "recipe": recipe.name,
        "seed": seed,
        "fits": covering.fits,
        **_search_report(lab, pool),
    }
    ensemble = Ensemble(_labelled(lab, pool, by), targets, distribution, about)
    if out:
        record = record.model_copy(update={"report": ensemble.report})
        manifest = manifest.model_copy(update={"ensemble": record})
        write_graphs(ensemble.graphs, manifest, Path(out), about["radical_scale"])
    return ensemble


def unit_mass(recipe: Recipe) -> float:
    """Estimates what one unit adds to a molecule.

    Args:
        recipe: whose charge and feeds are averaged over.

    Returns:
        The mean mass in g/mol, less what leaves with a bond.

    Raises:
        RecipeError: if nothing in it can bond.
    """
    can_bond, compiled = recipe.program.model.can_bond, recipe.compiled
    charged = [
        (count + sum(feed.get(name, 0) for feed in compiled.fed)) * can
        for name, count, can in zip(recipe.species, compiled.counts, can_bond, strict=True)
    ]
    if not any(charged):
        raise RecipeError(f"{recipe.name}: makes no graph, because nothing in it can bond")
    mean = float(np.average(compiled.masses, weights=charged))
    return max(mean - min(r.mass_loss for r in recipe.spec.reactions if r.bonds), mean / 10)


def _check_options(recipe: Recipe, by: By, tolerance: float | None, search: Search) -> None:
    order_of(by)
    if search not in get_args(Search):
        raise PolysimError(unknown("search", search, get_args(Search)))
    if tolerance is not None and not 0 < tolerance < 1:
        raise PolysimError(
            f"tolerance is a fraction of the target, between 0 and 1, not {tolerance:g}"
        )
    # Looked for now and imported later, since the first trials may need no model.
    if search == "botorch" and recipe.spec.search and find_spec("botorch") is None:
        with needs_extra("learn"):
            raise ModuleNotFoundError(name="botorch")


def _labelled(lab: Laboratory, pool: Pool, by: By) -> Graphs:
    recipe = lab.space.recipe
    used, rows = np.unique(pool.trial_of, return_inverse=True)
    labels = pa.concat_tables(
        labels_for(
            1,
            recipe,
            recipe.name,
            trial.number,
            trial.values | {"reactor_scale": trial.growth},
            trial.recipe.program.radical_scale,
        )
        for trial in map(lab.trials.__getitem__, used)
    ).take(to_arrow(rows))
    labels = labels.set_column(labels.num_columns - 1, "target", to_arrow(pool.targets))
    graphs = pool.graphs()
    graphs.labels, graphs.by_weight = labels, by == "weight"
    return graphs


def _search_report(lab: Laboratory, pool: Pool) -> dict[str, Any]:
    used = [lab.trials[number] for number in np.unique(pool.trial_of)]
    counts = np.bincount(pool.trial_of)
    as_written = {
        axis.path: [axis.value(float(trial.point[i])) for trial in used]
        for i, axis in enumerate(lab.space.axes)
    }
    return {
        "trials": len(lab.trials),
        "events": lab.events,
        "radical_scale": max(trial.recipe.program.radical_scale for trial in used),
        "below_smallest": int(pool.is_too_small.sum()),
        "ranges": {path: [min(values), max(values)] for path, values in as_written.items()},
        "runs": [
            {
                "draw": trial.number,
                "parameters": trial.values,
                "reactor_scale": trial.growth,
                "mn": trial.mn,
                "graphs": int(counts[trial.number]),
            }
            for trial in sorted(used, key=lambda trial: trial.mn)
        ],
    }
