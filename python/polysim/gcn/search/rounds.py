"""Searching a shelf for the polymers that are likeliest to meet a wish."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from polysim.arrays import Floats
from polysim.errors import (
    PolysimError,
    RecipeError,
    SimulationError,
    located,
    unknown,
    whole_number,
)
from polysim.files import PathLike
from polysim.gcn.data.columns import LEVEL
from polysim.gcn.data.headers import context_values
from polysim.gcn.model import Model
from polysim.gcn.options import Names
from polysim.gcn.search.designs import Designs, wanted_targets
from polysim.gcn.search.shelf import Candidate, Shelf
from polysim.gcn.search.wishes import Wish
from polysim.learning.ranges import Wanted, limits
from polysim.learning.targets import interval
from polysim.progress import ProgressOption, Report, reporting
from polysim.recipe import Recipe
from polysim.tables.records import as_list
from polysim.tables.rows import column_key

_FIRST_DRAWS, _DRAWS_PER_MONOMER = 400, 20
_STEPS = (0.5, 0.2, 0.07)
_PARENTS, _CHILDREN = 16, 12
_DOUBT = 2
"""A flag widens a candidate's deviations by this, and then divides its chance by it."""

_Judge = Callable[[list[dict[str, Any]]], pd.DataFrame]


def design(
    model: Model | PathLike,
    want: Mapping[str, Wanted],
    monomers: Names,
    *,
    context: Mapping[str, Any] | None = None,
    architectures: Names = (),
    sequences: Names = (),
    mn: Wanted | None = None,
    most_monomers: int = 3,
    candidates: int = 5,
    seed: int = 0,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> Designs:
    """Searches composition, sequence, architecture and molar mass for polymers that meet a wish.

    Args:
        model: a trained network, or its folder.
        want: for each of one or more targets, a value, a class, a pair of limits with None for an
            open end, or text such as "320..340", "330+-10" or ">350".
        monomers: those on the shelf, as the SMILES of their repeat units.
        context: a value for each column of context that the model has, such as a temperature.
        architectures: to choose from; by default those of the training rows.
        sequences: to choose from; by default those of the training rows, homopolymer and random.
        mn: a value or a range in g/mol; by default that of the training rows.
        most_monomers: in one polymer.
        candidates: how many to return, at most.
        seed: of the search.
        device: as torch names it.
        progress: whether to show it, or a function that takes the share that is done.

    Returns:
        Distinct candidates, ranked by their chance of meeting every wish, each with a recipe.

    Raises:
        PolysimError: if the model lacks a wanted property, or nothing in reach will do.

    Examples:
        >>> from polysim import gcn, practice
        >>> model = gcn.train(practice.samples(60), "tg_K", epochs=10, members=1)
        >>> found = design(model, {"tg_K": (290, 310)}, ["*CC(*)c1ccccc1", "*CC(*)C(=O)OCC"])
        >>> bool(290 < found.table["tg_K_pred"][0] < 310), found.recipes[0].name
        (True, 'linear random')
    """
    model = model if isinstance(model, Model) else Model.load(model)
    about, count = model.description, whole_number("candidates", candidates, 1, 100)
    numbers = wanted_targets(want, [target.name for target in about.targets])
    wishes = [Wish.of(about.targets[n], own) for n, own in zip(numbers, want.values(), strict=True)]
    fixed = _context(model, context or {})
    masses = (-math.inf, math.inf) if mn is None else limits("mn", mn)
    shelf = Shelf(
        as_list(monomers),
        about.domain,
        as_list(architectures),
        as_list(sequences),
        masses,
        most_monomers,
    )
    with located("monomers"):
        for unit in shelf.monomers:
            about.featurizer.check(unit)
    if about.domain.mn is None:
        warnings.warn(
            "the model knows no effect of molar mass, so Mn is not searched", stacklevel=2
        )

    def judged(rows: list[dict[str, Any]]) -> pd.DataFrame:
        table = pd.DataFrame(rows).assign(**fixed)
        samples = model.read(table if about.domain.mn else table.drop(columns=["mn", "dispersity"]))
        if not len(samples):
            raise PolysimError(f"no candidate can be predicted: {samples.records.reasons()[0]}")
        samples.notes = []
        found = model.predict(samples, device=device, progress=False).iloc[samples.rows]
        found = table.join(found.drop(columns=table.columns, errors="ignore"), how="inner")
        found = found.rename(columns={f"{about.targets[0].name}_flag": "flag"})
        return found.assign(chance=_log_chance(found, wishes))

    with reporting(progress, "Searching") as report:
        random = np.random.default_rng(whole_number("seed", seed, 0))
        tried, found = _searched(shelf, judged, random, report)
        is_in_reach = np.all([wish.is_in_reach(found) for wish in wishes], axis=0)
        if not is_in_reach.any():
            raise PolysimError(
                f"nothing in reach has {' and '.join(map(str, wishes))}: among {len(tried):,} "
                f"polymers of these monomers, {', and '.join(w.reach(found) for w in wishes)}"
                + ", but no one polymer meets every wish"
                * all(w.is_in_reach(found).any() for w in wishes)
            )
        hopeful = [tried[number] for number in found.index[is_in_reach]]
        table, recipes = _made(_distinct(hopeful, 2 * count), count, shelf, judged, seed)
    if table["chance"].iloc[0] < math.log(0.25):
        chance = math.exp(table["chance"].iloc[0])
        warnings.warn(f"even the best candidate has only a chance of {chance:.0%}", stacklevel=2)
    words = {wish.target.name: str(wish) for wish in wishes}
    return Designs(words, _presented(table, model), [recipes[i] for i in table.index], len(tried))


def _context(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    names = [column.name for column in model.description.context]
    for name in given:
        if column_key(name) not in map(column_key, names):
            raise PolysimError(unknown("context", name, names))
    return context_values(names, given)


def _log_chance(found: pd.DataFrame, wishes: Sequence[Wish]) -> Floats:
    """The targets' errors are taken as independent. A flag can only lower a chance."""
    plain, doubted = (np.sum([w.log_chance(found, d) for w in wishes], axis=0) for d in (1, _DOUBT))
    flagged = np.minimum(plain, doubted) - math.log(_DOUBT)
    return np.asarray(np.where(found["flag"] == "", plain, flagged))


def _searched(
    shelf: Shelf, judged: _Judge, random: np.random.Generator, report: Report
) -> tuple[list[Candidate], pd.DataFrame]:
    """All that were tried, and the predictions with their numbers as the index, the best first."""
    tried: list[Candidate] = []
    found = pd.DataFrame()
    drawn = shelf.spread(_FIRST_DRAWS + _DRAWS_PER_MONOMER * len(shelf.monomers), random)
    if not drawn:
        raise PolysimError("nothing can be made of these monomers at such a mass")
    for done, step in enumerate((*_STEPS, 0), 1):
        known = set(tried)
        if new := [candidate for candidate in dict.fromkeys(drawn) if candidate not in known]:
            own = judged([candidate.row(shelf.most) for candidate in new])
            found = _ranked(pd.concat([found, own.set_axis(own.index + len(tried))]))
            tried += new
        parents = _distinct([tried[number] for number in found.index], _PARENTS) if step else []
        drawn = [*filter(None, (shelf.near(p, step, random) for p in parents * _CHILDREN))]
        report(done / (len(_STEPS) + 2))
    return tried, found


def _ranked(found: pd.DataFrame) -> pd.DataFrame:
    return found.sort_values("chance", ascending=False, kind="stable")


def _distinct(ranked: list[Candidate], count: int) -> list[Candidate]:
    """The best of each family, and then others that are not like one that was chosen."""
    families: dict[tuple[Any, ...], Candidate] = {}
    for candidate in ranked:
        families.setdefault(candidate.family, candidate)
    chosen = list(families.values())[:count]
    for candidate in ranked:
        if len(chosen) < count and not any(map(candidate.is_like, chosen)):
            chosen.append(candidate)
    return chosen


def _made(
    finalists: list[Candidate], count: int, shelf: Shelf, judged: _Judge, seed: int
) -> tuple[pd.DataFrame, list[Recipe]]:
    """The first that have a recipe are predicted again, with the masses that it really gives."""
    rows: list[dict[str, Any]] = []
    recipes, refusal = [], ""
    for candidate in finalists:
        if len(rows) == count:
            break
        try:
            recipe, mn, dispersity = candidate.made(seed)
        except (RecipeError, SimulationError) as error:
            refusal = str(error)
            continue
        rows.append(
            candidate.row(shelf.most) | {"mn": round(mn), "dispersity": round(dispersity, 3)}
        )
        recipes.append(recipe)
    if not rows:
        raise PolysimError(f"no recipe makes any of the best candidates: {refusal}")
    return _ranked(judged(rows)), recipes


def _presented(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    for target in model.description.targets:
        if not target.classes and not target.is_log:
            mean, std = table[[f"{target.name}_pred", f"{target.name}_std"]].to_numpy().T
            place = list(table).index(f"{target.name}_std") + 1
            low, high = interval(mean, std, LEVEL, False)
            table.insert(place, f"{target.name}_low", low)
            table.insert(place + 1, f"{target.name}_high", high)
    table.insert(0, "chance", np.exp(table.pop("chance")))
    table.insert(0, "recipe", [f"candidate-{number + 1}.toml" for number in table.index])
    return table
