"""Running a recipe at points of its search space, and keeping what each run showed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polysim.ensemble.space import Point, Space, Values
from polysim.errors import RecipeError, SimulationError
from polysim.graphs import Graphs, SpeciesTable
from polysim.recipe import Recipe
from polysim.recipe.draft import identities
from polysim.simulation.engine import WORK_FOR_LANES, Job, Request, run_reactors

_PIECE_WORK = 2_000_000


@dataclass
class Trial:
    """The recipe at one point, and the sums over the sol that it gave."""

    number: int
    point: Point
    recipe: Recipe
    values: Values
    growth: int
    graphs: int = 0
    mass: float = 0
    mass_squared: float = 0
    lightest: float = math.inf
    heaviest: float = 0
    work: int = 0

    @property
    def mn(self) -> float:
        """In g/mol."""
        return self.mass / self.graphs

    @property
    def dispersity(self) -> float:
        """Mw / Mn."""
        return max(self.mass_squared * self.graphs / self.mass**2, 1)


class Laboratory:
    """Runs trials, and keeps them. Only the sol counts.

    Args:
        space: of the recipes.
        seed: each trial takes a series of its own from it.
        poll: is called now and then, for progress.
    """

    def __init__(self, space: Space, seed: int, poll: Callable[[], object]) -> None:
        self.space, self._seed, self._poll = space, seed, poll
        self.species_table = SpeciesTable.from_rows(identities(space.recipe))
        self.trials: list[Trial] = []
        self.failures: list[str] = []
        self.events = self.work = 0

    @property
    def fruitful(self) -> list[Trial]:
        """The trials that made a graph."""
        return [trial for trial in self.trials if trial.graphs]

    def run(
        self,
        point: Point,
        work: float,
        *,
        may_grow: bool = True,
        min_degree: int = 0,
        take: Callable[[Trial, Graphs], bool] = lambda trial, graphs: False,
    ) -> Trial | None:
        """Runs whole reactors at one point.

        Args:
            point: in the unit cube.
            work: about how many events to spend.
            may_grow: whether the reactor may be made larger, to refine small counts.
            min_degree: keeps only molecules in which a unit has this many bonds.
            take: gets each portion of graphs, and returns True once it has enough.

        Returns:
            The trial. None if the recipe is not valid there, or cannot be run.
        """
        try:
            trial = Trial(len(self.trials), point, *self.space.realize(point, may_grow))
            self.trials.append(trial)
            copies = 0
            while trial.work < max(work, 1):
                self._poll()
                request = Request(
                    seed=self._seed,
                    series=trial.number + 1,
                    first_copy=copies,
                    max_copies=_PIECE_WORK,
                    max_work=int(np.clip(work - trial.work, 1, _PIECE_WORK)),
                    min_degree=min_degree,
                    method="alone" if work < WORK_FOR_LANES else "automatic",
                )
                job = Job(trial.recipe.name, trial.recipe.program, request)
                ((graphs, batch),) = run_reactors([job], self.species_table, lambda _: self._poll())
                copies += batch.copies
                trial.work += batch.work
                self.work += batch.work
                self.events += batch.events
                graphs = graphs[~graphs.is_gel] if graphs.is_gel.any() else graphs
                if len(graphs):
                    _note(trial, graphs)
                    if take(trial, graphs):
                        break
        except (RecipeError, SimulationError) as error:
            self.failures.append(str(error))
            return None
        return trial

    def refuse_if_barren(self) -> None:
        """Ends a search that has nothing to go on.

        Raises:
            SimulationError: if no trial has made a graph.
        """
        if not self.fruitful:
            cause = f"; the first failure was: {self.failures[0]}" if self.failures else ""
            raise SimulationError(f"{self.space.recipe.name}: no trial made a graph{cause}")

    def reach(self) -> str:
        """Says what the trials made, for a message about what cannot be made.

        Returns:
            The ranges of mass, Mn and dispersity, and what to change.
        """
        trials = self.fruitful
        mns, spreads = [t.mn for t in trials], [t.dispersity for t in trials]
        advice = "widen its [search] ranges" if len(self.space) else "give it a [search] table"
        return (
            f"In {len(self.trials)} trials it made molecules from "
            f"{min(t.lightest for t in trials):,.0f} to {max(t.heaviest for t in trials):,.0f} "
            f"g/mol, with Mn from {min(mns):,.0f} to {max(mns):,.0f} and dispersity from "
            f"{min(spreads):.3f} to {max(spreads):.3f}; {advice}"
        )


def _note(trial: Trial, graphs: Graphs) -> None:
    trial.graphs += len(graphs)
    trial.mass += float(graphs.mass.sum())
    trial.mass_squared += float((graphs.mass**2).sum())
    trial.lightest = min(trial.lightest, float(graphs.mass.min()))
    trial.heaviest = max(trial.heaviest, float(graphs.mass.max()))
