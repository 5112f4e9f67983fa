"""Choosing the next batch to make."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polysim.arrays import Booleans, Floats, Integers
from polysim.errors import PolysimError, option, unknown, whole_number
from polysim.gp.design.coverage import covering
from polysim.gp.design.improvement import fronts, improvements, most_improving, on_front
from polysim.gp.design.outcomes import Draws, Outcomes, Polymers
from polysim.gp.design.panels import Objective, representatives
from polysim.gp.design.spaces import Space, as_space
from polysim.gp.design.wishes import Targets, read_wish
from polysim.gp.estimator import CategoricalGP
from polysim.gp.settings import MAX_BATCH, Names
from polysim.progress import ProgressOption, Report, part_of, reporting
from polysim.tables.records import Records, TableLike, as_list
from polysim.tables.rows import column_key

_SHORTLIST_ROWS = 1500
_BASELINE_ROWS = 500
_DRAWS = (1024, 128, 64, 32)
"""By the number of objectives, since a hypervolume in more dimensions costs far more."""
_ROUGH_DRAWS = 32
_REPORTED_DRAWS = 4096
_BOLDNESS = 1.6
"""The least widening of the draws of several objectives. A fit takes its length scales for
certain, and a search that believed it would stay on the first stretch of the front it found."""
_SAMPLED = 4000
_NEIGHBOURS = 400
_REACHES = (0.15, 0.05, 0.01)
"""How far each later round of a search looks around the batch that it has."""
_LEAST_CHANCE = 0.01


class _Batch(NamedTuple):
    rows: Integers
    polymers: Polymers
    flags: list[str]
    is_hopeless: bool
    """Whether no candidate is at all likely to meet the limits."""


def suggest(
    model: CategoricalGP | None,
    candidates: TableLike | Space | Mapping[str, Any],
    batch: int = 5,
    *,
    target: Targets = None,
    require: str | Sequence[str] | None = None,
    min_chance: float | None = None,
    pending: TableLike | None = None,
    by: Names = None,
    over: str | None = None,
    objective: Objective = "mean",
    level: str | None = None,
    standardize: bool = False,
    minimize: bool = False,
    seed: int = 0,
    progress: ProgressOption = None,
) -> pd.DataFrame:
    """Chooses distinct, unmeasured candidates that together promise the largest improvement.

    Args:
        model: a fitted process. With None, a first batch is spread over the candidates.
        candidates: a table of what could be made; or a search space, as a `Space`, a mapping, or a
            file that ends in .toml or .json.
        batch: how many to choose.
        target: one objective or up to four, such as `["snr", "cost=min", "tg_K=350"]` or
            `{"cost": "min"}`. By default, every target of the model that has no limit.
        require: limits, such as `["wtF>=0.2", "tg_K=340..360", "gelled=no"]`. A yes-or-no target
            must be yes unless a limit says "no" or "any".
        min_chance: the least chance of meeting the limits that a candidate must have. By default
            there is none, but a candidate below a half must promise five times the gain, and
            such candidates fill about a quarter of a batch at most. With 0, only the expected
            gain counts.
        pending: a table of experiments that are under way. They are neither chosen again nor
            crowded.
        by: the columns that name a polymer. By default each distinct row of inputs is one.
        over: the column of the panel. Each polymer is predicted on all its levels, and must meet
            the limits on each.
        objective: the "mean" over the panel, the "worst" case, or the "contrast" between one
            `level` and the mean of the rest.
        level: the one to contrast.
        standardize: whether to put each level on the scale of its own measurements first.
        minimize: whether low values are best, for objectives that do not say.
        seed: the same one gives the same batch.
        progress: whether to show it, or a function that takes the share that is done.

    Returns:
        The chosen rows, in the order chosen. A single objective adds its `score` and `score_std`.
        Any other wish adds the predictions of its numbers, and limits add the `limits_chance` of
        meeting them all. `score_flag` says what is unlike the training rows.

    Raises:
        PolysimError: if the model lacks a target, the space is empty, every candidate has been
            made, or none is likely to meet the limits.

    Examples:
        >>> space = {"ranges": {"T": {"low": 20, "high": 100, "step": 5}}}
        >>> made = pd.DataFrame({"T": [20, 40, 55, 85, 100], "yield": [65, 81, 88, 88, 81]})
        >>> suggest(CategoricalGP().fit(made, "yield"), space, batch=1)["T"].tolist()
        [70]
    """
    batch, space = whole_number("batch", batch, 1, MAX_BATCH), as_space(candidates)
    if min_chance is not None and not 0 <= min_chance < 1:
        raise PolysimError(f"{option('min_chance')} must be from 0 to below 1, not {min_chance}")
    random = np.random.default_rng(whole_number("seed", seed, 0))
    inputs = model.training.inputs.names if model else []
    waiting = None if pending is None else _pending(pending, inputs)
    if space:
        points = np.unique(space.sample(_SAMPLED, random), axis=0)
        records = _space_records(space, points)
    else:
        records = Records.of(candidates, inputs)  # type: ignore[arg-type]
    if model is None:
        rows = covering(records, waiting, _first_settings(space).settings(), batch, random)
        _check_count(len(rows), batch, records)
        table = records.take(rows).to_frame()
        return table.reset_index(drop=True) if space else table

    wish = read_wish(model.outcomes, target, require, minimize)
    for note in wish.notes:
        warnings.warn(note, stacklevel=2)
    if space:
        _check_space(space, model, over)
    search = _Search(
        Outcomes(model, wish, records, over, objective, level, standardize), waiting, random
    )
    with reporting(progress, "Choosing") as report:
        rounds, everything = 1 + len(_REACHES) * bool(space), records
        found = search.choose(records, as_list(by), batch, min_chance, part_of(report, 0, rounds))
        for number, reach in enumerate(_REACHES if space else (), 1):
            assert space
            centres = points[found.rows]
            near = space.near(np.resize(centres, (_NEIGHBOURS, centres.shape[1])), reach, random)
            records = _space_records(space, points := np.vstack([centres, near]))
            found = search.choose(
                records, as_list(by), batch, min_chance, part_of(report, number, rounds)
            )
    if found.is_hopeless:
        raise PolysimError(f"{records.name}: {search.why_hopeless(everything)}")
    _check_count(len(found.rows), batch, records)
    table = _described(search.outcomes, records, found, random)
    if wish.limits and min_chance is None and (count := (table["limits_chance"] < 0.25).sum()):
        warnings.warn(
            f"{count} of {len(table)} are long shots, which will most likely miss the limits but "
            f"would gain much; for a safer batch, add {option('min_chance', 0.5)}",
            stacklevel=2,
        )
    return table.reset_index(drop=True) if space else table


class _Search:
    """What was made so far, against which any candidates can be judged.

    Args:
        outcomes: the model and the wish.
        pending: experiments that are under way.
        random: the source of chance.
    """

    def __init__(
        self, outcomes: Outcomes, pending: Records | None, random: np.random.Generator
    ) -> None:
        self.outcomes, self._random = outcomes, random
        measured = outcomes.measured()
        self._made, self._answers = measured.polymers, {}
        for limit in outcomes.wish.limits:
            if limit.is_yes_no and limit.target in measured.means:
                self._answers[limit.target] = measured.means[limit.target]
        draws = outcomes.draw(self._made, _ROUGH_DRAWS, random, jointly=False)
        values, is_allowed = self._as_made(draws, np.arange(self._made.size))

        # Improvements count from a little below the worst allowed polymer, in units of the range.
        means, is_likely = values.mean(axis=0), is_allowed.mean(axis=0) >= 0.5
        self._unit = np.maximum(np.ptp(means, axis=0), values.std(axis=0).mean(axis=0)) + 1e-300
        self._origin = means[is_likely if is_likely.any() else ...].min(axis=0) - self._unit / 10

        # Only those that may be on the front need a place in the joint posterior.
        votes = on_front(values, is_allowed).sum(axis=0)
        most = min(int(np.count_nonzero(votes)), _BASELINE_ROWS // outcomes.levels) + 1
        self._leaders = np.lexsort((-(means / self._unit).sum(axis=1), -votes))[:most]
        if pending:
            count, self._made = self._made.size, self._made.joined(outcomes.read(pending)[0])
            first = np.unique(self._made.numbers(), return_index=True)[1]
            self._leaders = np.append(self._leaders, first[first >= count])

    def choose(
        self, records: Records, by: list[str], batch: int, min_chance: float | None, report: Report
    ) -> _Batch:
        outcomes, random, is_wary = self.outcomes, self._random, min_chance is None
        polymers, flags = outcomes.read(records)
        rows = representatives(outcomes.predictors[0], records, polymers.x[0], by)
        # A candidate counts as new only where its inputs first appear.
        first = np.unique(self._made.joined(polymers.take(rows)).numbers(), return_index=True)[1]
        rows = rows[first[first >= self._made.size] - self._made.size]
        _check_count(len(rows), 1, records)
        if min_chance:
            rows = rows[self._likely(polymers.take(rows), min_chance, records.name)]

        leaders, aims = self._made.take(self._leaders), len(outcomes.wish.aims)
        most = max(_SHORTLIST_ROWS // outcomes.levels // min(aims, 3), 2 * batch)
        if len(rows) > most:
            draws = outcomes.draw(polymers.take(rows).joined(leaders), _ROUGH_DRAWS, random, False)
            hope = improvements(*self._judged(draws, len(rows)), is_wary)(np.arange(len(rows)))
            rows = rows[np.sort(np.argsort(-hope, kind="stable")[:most])]
        draws = outcomes.draw(polymers.take(rows).joined(leaders), _DRAWS[aims - 1], random, True)
        values, margins, front = self._judged(draws, len(rows))
        rows = rows[most_improving(values, margins, front, is_wary, min(batch, len(rows)), report)]
        is_hopeless = (margins >= 0).all(axis=-1).mean(axis=0).max() < _LEAST_CHANCE
        return _Batch(rows, polymers.take(rows), [flags[row] for row in rows], is_hopeless)

    def why_hopeless(self, records: Records) -> str:
        # On all candidates, since a shortlist is shaped by the objectives and the other limits.
        outcomes, limits = self.outcomes, self.outcomes.wish.limits
        draws = outcomes.draw(outcomes.read(records)[0], 4 * _ROUGH_DRAWS, self._random, False)
        start = f"no candidate has even a {_LEAST_CHANCE:.0%} chance of"
        for limit, margins in zip(limits, np.moveaxis(outcomes.margins(draws), -1, 0), strict=True):
            if (margins >= 0).mean(axis=0).max() < _LEAST_CHANCE:
                nearest = draws[limit.target][:, margins.mean(axis=0).argmax()].mean()
                detail = "" if limit.is_yes_no else f"; the nearest is expected at {nearest:.3g}"
                return f"{start} {limit}{detail}"
        return f"{start} {' and '.join(map(str, limits))}" + " together" * (len(limits) > 1)

    def _likely(self, polymers: Polymers, min_chance: float, source: str) -> Booleans:
        chunks = np.array_split(np.arange(polymers.size), polymers.size // 1000 + 1)
        draws = (
            self.outcomes.draw(polymers.take(c), _DRAWS[0], self._random, False) for c in chunks
        )
        chances = np.concatenate([self.outcomes.chances(own) for own in draws])
        if chances.max() < min_chance:
            raise PolysimError(
                f"{source}: no candidate has a chance of {min_chance:.0%} of meeting the limits; "
                f"the best has {chances.max():.0%}"
            )
        return chances >= min_chance

    def _objectives(self, draws: Draws) -> Floats:
        wider, aims = dict(draws), self.outcomes.wish.aims
        for aim, predictor in zip(
            aims if len(aims) > 1 else (), self.outcomes.predictors, strict=False
        ):
            own, extra = draws[aim.target], max(_BOLDNESS / predictor.process.widening - 1, 0)
            wider[aim.target] = own + extra * (own - own.mean(axis=0))
        return self.outcomes.objectives(wider)

    def _as_made(self, draws: Draws, rows: Integers) -> tuple[Floats, Booleans]:
        """The objectives, and whether the limits hold. A yes or no that was seen is sure."""
        draws = dict(draws)
        for name, answers in self._answers.items():
            seen = np.append(answers, np.full(self._made.size - len(answers), np.nan))[rows, None]
            draws[name] = np.where(np.isnan(seen), draws[name], seen)
        return self._objectives(draws), self.outcomes.is_allowed(draws)

    def _judged(self, draws: Draws, count: int) -> tuple[Floats, Floats, Floats]:
        """From draws of `count` candidates and then the leaders, what `improvements` takes."""
        new = {name: own[:, :count] for name, own in draws.items()}
        made, is_allowed = self._as_made(
            {n: own[:, count:] for n, own in draws.items()}, self._leaders
        )
        values, made = ((own - self._origin) / self._unit for own in (self._objectives(new), made))
        return values, self.outcomes.margins(new), fronts(made, is_allowed)


def _described(
    outcomes: Outcomes, records: Records, found: _Batch, random: np.random.Generator
) -> pd.DataFrame:
    draws = outcomes.draw(found.polymers, _REPORTED_DRAWS, random, jointly=False)
    wish, scores, columns = outcomes.wish, outcomes.scores(draws), dict[str, Any]()
    if len(wish.aims) == 1:
        own = scores[wish.aims[0].target]
        columns |= {"score": own.mean(axis=0), "score_std": own.std(axis=0)}
    for name, predictor, x in zip(wish.targets, outcomes.predictors, found.polymers.x, strict=True):
        if (len(wish.aims) > 1 or wish.limits) and name in wish.axes:
            own = scores[name]
            of_panel = {f"{name}_pred": own.mean(axis=0), f"{name}_std": own.std(axis=0)}
            columns |= predictor.columns(x) if outcomes.over is None else of_panel
    if wish.limits:
        columns["limits_chance"] = outcomes.chances(draws)
    table = records.take(found.rows).with_columns(columns | {"score_flag": found.flags})
    if outcomes.over is None:
        return table
    # These would describe just one of a polymer's rows.
    decided = np.array(outcomes.predictors[0].training.inputs.columns)[outcomes.panels[0].decides]
    names = {outcomes.over, *wish.targets, *decided}
    return table.drop(columns=[records.header(name) for name in names if name in records])


def _pending(table: TableLike, inputs: list[str]) -> Records:
    return table if isinstance(table, Records) else Records(table, inputs, may_be_empty=True)


def _space_records(space: Space, points: Integers) -> Records:
    records = Records(space.table(points))
    records.name = "the search space"
    return records


def _first_settings(space: Space | None) -> CategoricalGP:
    if space is None:
        return CategoricalGP()
    texts = [
        name for name, own in space.levels.items() if any(isinstance(v, str | bool) for v in own)
    ]
    return CategoricalGP(numeric=[n for n in space.columns if n not in texts], categorical=texts)


def _check_space(space: Space, model: CategoricalGP, over: str | None) -> None:
    """Names each slip once, and not for each of the thousands of points that have it."""
    inputs = model.training.inputs
    for name in space.columns:
        if column_key(name) not in map(column_key, [*inputs.names, over or ""]):
            raise PolysimError(f"the search space: {unknown('input', name, inputs.names)}")
    count = max(map(len, space.levels.values()), default=1)
    table = space.table(space.sample(count, np.random.default_rng(0)))
    records = Records(
        table.assign(
            **{n: np.resize(np.array(own, object), count) for n, own in space.levels.items()}
        )
    )
    absent = [name for name in inputs.names if name not in records]
    if (missing := [name for name in absent if name not in inputs.optional]) and over is None:
        raise PolysimError(
            f"the search space does not set {', '.join(missing)}; give each a range or levels, or "
            f"name a panel with {option('over')}"
        )
    inputs.encode(records, absent)
    if causes := dict.fromkeys(cause for own in records.faults.values() for cause in own):
        raise PolysimError("\n".join(f"the search space: {cause}" for cause in causes))


def _check_count(count: int, batch: int, records: Records) -> None:
    if not count:
        raise PolysimError(
            f"{records.name}: every candidate has been measured already, or is pending"
        )
    if count < batch:
        warnings.warn(f"only {count} candidates are distinct and unmeasured", stacklevel=3)
