"""The search for graphs at target masses.

A trial costs far less than a fit, so many are spent for each. Sobol trials come first. Then one
surrogate of log Mn says where to run for all the targets still open, and those runs grow until
the pool covers the targets.
"""

from typing import Literal

import numpy as np

from polysim.arrays import Booleans, Floats
from polysim.ensemble.pool import Pool
from polysim.ensemble.space import Point
from polysim.ensemble.trials import Laboratory, Trial
from polysim.errors import SimulationError
from polysim.graphs import Graphs

Search = Literal["botorch", "sobol"]

_FIRST_TRIALS = 32
_FIRST_WORK = 3e7
_REPEAT_WORK = 5e4
_CANDIDATES = 2048
_MAX_RUNS_A_ROUND = 48
_MAX_ROUNDS = 24
_LEAST_BUDGET = 2e8
"""Events. A large ensemble, or a costly recipe, gets more."""


class Covering:
    """Chooses trials until every target mass has a graph.

    Args:
        laboratory: runs them.
        pool: takes their graphs.
        seed: of the choices.
    """

    def __init__(self, laboratory: Laboratory, pool: Pool, seed: int) -> None:
        self._lab, self._pool, self._seed = laboratory, pool, seed
        self._space = laboratory.space
        self._random = np.random.default_rng([seed, 1])
        self._forecast: tuple[Point, Floats, Floats] | None = None
        self._budget = _LEAST_BUDGET
        self.fits = 0

    def run(self, search: Search) -> None:
        """Fills the pool.

        Args:
            search: "botorch" to be guided by a surrogate, or "sobol" to try points blindly.

        Raises:
            SimulationError: if some targets are out of reach.
        """
        lab, pool = self._lab, self._pool
        # The first trials keep the reactor as written, which makes them cheap.
        first = self._space.spread(_FIRST_TRIALS * max(len(self._space), 1), self._random)
        for number, point in enumerate([*first[:8], *self._space.corners(), *first[8:]]):
            if not pool.is_open.any() or (lab.work > _FIRST_WORK and number >= 8):
                break
            self._trial(point, 1, may_grow=False)
            if number % 8 == 7:
                self._repeat_nearest()
        lab.refuse_if_barren()
        self._repeat_nearest()

        work_per_mass = np.median([trial.work / trial.mass for trial in lab.fruitful])
        self._budget = max(_LEAST_BUDGET, 100 * work_per_mass * pool.targets.sum(), 4 * lab.work)
        effort, rounds = 1.0, 0
        while still_open := pool.is_open.sum():
            self._refuse_if_hopeless(rounds)
            if search == "sobol" or not len(self._space):
                self._blind_round(effort)
            else:
                self._guided_round(effort)
            effort *= 1 if pool.is_open.sum() < still_open / 2 else 3
            rounds += 1

    def _trial(
        self,
        point: Point,
        work: float,
        served: Booleans | bool = True,
        may_grow: bool = True,
    ) -> Trial | None:
        """It ends early once the `served` targets are covered; by default, all."""

        def take(trial: Trial, graphs: Graphs) -> bool:
            self._pool.offer(graphs, trial.number)
            return not (self._pool.is_open & served).any()

        degree = self._space.recipe.spec.generate.min_degree
        return self._lab.run(point, work, may_grow=may_grow, min_degree=degree, take=take)

    def _repeat_nearest(self) -> None:
        """A target that lies within an earlier trial's spread needs no model, only more graphs."""
        pool, trials = self._pool, self._lab.fruitful
        if not trials or pool.is_open.sum() > _MAX_RUNS_A_ROUND:
            return
        widths = np.sqrt(np.log([trial.dispersity for trial in trials]) + 1e-9)
        known = np.log([trial.mn for trial in trials])
        distances = abs(np.log(pool.aims[pool.is_open, None]) - known) / widths
        nearest = np.full(len(pool.targets), -1)
        nearest[pool.is_open] = np.where(distances.min(axis=1) < 2, distances.argmin(axis=1), -1)
        for number in np.unique(nearest[nearest >= 0]):
            if (served := (nearest == number) & pool.is_open).any():
                self._trial(trials[number].point, _REPEAT_WORK, served, may_grow=False)

    def _blind_round(self, effort: float) -> None:
        points = [*self._space.spread(_FIRST_TRIALS, self._random), *self._space.corners()]
        # Without ranges there is only one point.
        for point in points if len(self._space) else points[:1]:
            if self._pool.is_open.any():
                work = min(3e5 * effort, self._budget / 4) / len(points)
                self._trial(point, work)

    def _guided_round(self, effort: float) -> None:
        pool = self._pool
        candidates, log_mn, doubt = self._forecast or self._fit()
        trials = self._lab.fruitful
        known = np.log([trial.mn for trial in trials])
        waiting = pool.is_open
        for _ in range(_MAX_RUNS_A_ROUND):
            if not (waiting := waiting & pool.is_open).any() or self._lab.work > self._budget:
                break
            # The targets are in random order, so the first one is a random one.
            logs = np.log(pool.aims)
            aim = logs[waiting.argmax()]
            alike = trials[abs(known - aim).argmin()]
            width = max(np.sqrt(np.log(alike.dispersity)), 0.01)

            # The candidate whose molecules are likeliest to have that mass.
            variance = doubt**2 + width**2
            best = ((log_mn - aim) ** 2 / variance + np.log(variance)).argmin()
            served = waiting & (abs(logs - aim) <= width)
            waiting = waiting & ~served
            graphs = served.sum() + width / (pool.tolerances / pool.aims)[served].min()
            work = min(2 * effort * graphs * alike.work / alike.graphs, self._budget / 8)
            trial = self._trial(candidates[best], work, served)
            if trial is None or not trial.graphs:
                log_mn[best] = np.inf
            elif abs(np.log(trial.mn) - log_mn[best]) > 2 * width:
                self._forecast = None

    def _fit(self) -> tuple[Point, Floats, Floats]:
        from polysim.ensemble.surrogate import Surrogate

        trials = self._lab.fruitful
        points = np.array([trial.point for trial in trials])
        surrogate = Surrogate(points, np.log([[trial.mn] for trial in trials]), self._seed)
        candidates = np.vstack([points, self._space.spread(_CANDIDATES, self._random)])
        mean, deviation = surrogate.predict(candidates)
        self.fits += 1
        self._forecast = candidates, mean[:, 0].copy(), deviation[:, 0]
        return self._forecast

    def _refuse_if_hopeless(self, rounds: int) -> None:
        pool, lab = self._pool, self._lab
        missing = pool.targets[pool.is_open]
        is_far_out = missing.max() > 4 * max(trial.heaviest for trial in lab.fruitful)
        if lab.work <= self._budget and rounds < (3 if is_far_out else _MAX_ROUNDS):
            return
        raise SimulationError(
            f"{self._space.recipe.name}: {len(missing):,} of the {len(pool.targets):,} target "
            f"masses, from {missing.min():,.0f} to {missing.max():,.0f} g/mol, are out of its "
            f"reach. {lab.reach()}, or allow a larger tolerance"
        )
