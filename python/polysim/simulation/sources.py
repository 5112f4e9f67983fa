"""A recipe or a library as a numbered series of steps, each of which gives graphs.

A recipe's step is one copy of its reactor. A library's step is one drawn recipe, which gives a
fixed number of graphs. What a step gives depends on the seed and its number alone.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from polysim._core import Batch
from polysim.errors import RecipeError, SimulationError
from polysim.graphs import Graphs, SpeciesTable
from polysim.graphs.labels import LazyTable
from polysim.progress import Report
from polysim.recipe import Library, Recipe
from polysim.recipe.draft import identities
from polysim.recipe.library import Draw
from polysim.recipe.reach import reach
from polysim.simulation.engine import GRAPHS_FOR_LANES, Job, Request, run_reactors, warn_of_unfired

if TYPE_CHECKING:
    import pyarrow

PIECE_WORK = 500_000
"""About the events in one call of the engine."""
_FIRST_WORK, _FIRST_DRAWS = 100_000, 8
_DRAWS_AT_ONCE, _DRAW_WORK = 48, 8 * PIECE_WORK
_BARREN_WORK = 30_000_000
_SUMMED = "graphs", "steps", "events", "work", "examined", "stalled", "polymer_mass", "gel_mass"


class Task(NamedTuple):
    """Some steps in a row, which end early if they have given `max_graphs` graphs."""

    number: int
    first_step: int
    steps: int | None
    """None for the first task, which is short and shows how much a step gives."""
    max_graphs: int


@dataclass(slots=True)
class Tally:
    """The counts of what some steps gave, and of what that took."""

    graphs: int = 0
    steps: int = 0
    events: int = 0
    work: int = 0
    engine_bytes: float = 0
    radical_scale: float = 1
    """The largest."""
    unreacted: dict[int, float] = field(default_factory=dict)
    """Molecules by species number."""
    examined: int = 0
    """Molecules, of which `generate.min_degree` let the graphs through."""
    stalled: int = 0
    """Reactors in which nothing more could react, short of `stop.conversion`."""
    polymer_mass: float = 0
    gel_mass: float = 0
    """These two are of whole reactors, each in proportion to the share that was examined."""
    groups: dict[int, float] = field(default_factory=dict)
    """By species number, the mass of the groups on the unreacted molecules."""

    def add(self, other: "Tally") -> None:
        """Counts further steps in.

        Args:
            other: their tally.
        """
        for name in _SUMMED:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.engine_bytes = max(self.engine_bytes, other.engine_bytes)
        self.radical_scale = max(self.radical_scale, other.radical_scale)
        for species, molecules in other.unreacted.items():
            if molecules:
                self.unreacted[species] = self.unreacted.get(species, 0) + molecules
        for species, mass in other.groups.items():
            self.groups[species] = self.groups.get(species, 0) + mass

    def refuse_if_barren(self, name: object) -> None:
        """Ends a job that would otherwise run for ever.

        Args:
            name: of the recipe, for the message.

        Raises:
            SimulationError: if much work has given no graph at all.
        """
        if self.graphs == 0 and self.steps >= 3 and self.work > _BARREN_WORK:
            raise SimulationError(
                f"{name}: makes no graph; {self.steps:,} reactors in a row gave none. "
                "Check its counts, [stop] and generate.min_degree"
            )


@dataclass(slots=True)
class _Copies:
    """The copies of one reactor."""

    draw: Draw
    species: SpeciesTable
    seed: int
    series: int = 0
    library: str | None = None
    are_few: bool = False
    piece_work: int = PIECE_WORK
    known_sites: tuple[str, ...] = ()

    def __str__(self) -> str:
        draw = self.draw
        return f"{self.library}: {draw.name} with {draw.parameters}" if self.library else draw.name

    def job(self, task: Task, tally: Tally) -> Job:
        """Asks for the next piece of a task.

        Args:
            task: which steps to take.
            tally: of the task so far.

        Returns:
            The engine's job.
        """
        request = Request(
            seed=self.seed,
            series=self.series,
            first_copy=task.first_step + tally.steps,
            max_copies=task.steps - tally.steps if task.steps else _FIRST_WORK,
            max_graphs=task.max_graphs - tally.graphs,
            max_work=self.piece_work if task.steps else _FIRST_WORK,
            fills_lanes=True,
            min_degree=self.draw.alike.spec.generate.min_degree,
            method="alone" if self.are_few else "automatic",
        )
        return Job(self, self.draw.program, request)

    def pieces(
        self, task: Task, tally: Tally, poll: Report, first: tuple[Graphs, Batch] | None = None
    ) -> Iterator[Graphs]:
        """Runs a task.

        Args:
            task: which steps to take.
            tally: starts empty. What the task does is added to it.
            poll: is called now and then with the share of a reactor that is done; it may raise to
                stop.
            first: the outcome of the first job, if that has been run already.

        Yields:
            Its graphs, in parts of bounded size.
        """
        program = self.draw.program
        while tally.graphs < task.max_graphs and tally.steps < (task.steps or 1):
            graphs, batch = (
                first
                or run_reactors([self.job(task, tally)], self.species, poll, self.known_sites)[0]
            )
            first = None
            poll(0)
            warn_of_unfired(self, batch.unfired_feeds)
            counts = len(graphs), batch.copies, batch.events, batch.work, batch.bytes
            tally.add(
                Tally(
                    *counts,
                    program.radical_scale,
                    batch.unreacted,
                    *batch.yields,
                    batch.unreacted_groups,
                )
            )
            tally.refuse_if_barren(self)
            if len(graphs):
                yield graphs


class RecipeSource:
    """The copies of one recipe's reactor.

    Args:
        recipe: to run.
        seed: of the job.
        labelled: whether the graphs get labels, as a data set needs.
    """

    def __init__(self, recipe: Recipe, seed: int, labelled: bool) -> None:
        self.recipe, self.name, self._seed, self._labelled = recipe, recipe.name, seed, labelled
        self.species_table = SpeciesTable.from_rows(identities(recipe))

    def pieces(self, task: Task, tally: Tally, poll: Report) -> Iterator[Graphs]:
        """Runs a task.

        Args:
            task: which steps to take.
            tally: starts empty. What the task does is added to it.
            poll: is called now and then with the share of a reactor that is done; it may raise to
                stop.

        Yields:
            Its graphs, in parts of bounded size.
        """
        recipe = self.recipe
        draw = Draw(self.name, {}, recipe.program, recipe)
        for graphs in _Copies(draw, self.species_table, self._seed).pieces(task, tally, poll):
            if self._labelled:
                graphs.labels = LazyTable(
                    partial(labels_for, len(graphs), recipe, self.name, 0, {})
                )
            yield graphs


class LibrarySource:
    """The recipes that a library draws.

    Args:
        library: to draw from.
        seed: of the job.
        graphs: of the whole job, from which follows how many each draw gives.
    """

    def __init__(self, library: Library, seed: int, graphs: int) -> None:
        self._library, self.name, self._seed = library, library.name, seed
        self.species_table = SpeciesTable.from_rows(library.species)
        self._sites = tuple(library.site_types)
        # A small set still gets a thousand different recipes.
        self._per_draw = library.spec.graphs_per_draw or min(max(graphs // 1000, 1), 1000)

    def pieces(self, task: Task, tally: Tally, poll: Report) -> Iterator[Graphs]:
        """Runs a task.

        Args:
            task: which steps to take.
            tally: starts empty. What the task does is added to it.
            poll: is called now and then with the share of a reactor that is done; it may raise to
                stop.

        Yields:
            Its graphs, draw by draw, with their labels.
        """
        draws = min(task.steps or _FIRST_DRAWS, -(-task.max_graphs // self._per_draw))
        # Python is several times as fast when it does one thing for many draws in a row.
        for start in range(0, draws, _DRAWS_AT_ONCE):
            steps = range(start, min(start + _DRAWS_AT_ONCE, draws))
            plans = [self._plan(task, step) for step in steps]
            jobs = [copies.job(own, Tally()) for copies, own in plans]
            firsts = run_reactors(jobs, self.species_table, poll, self._sites)
            for (copies, own), first in zip(plans, firsts, strict=True):
                draw, drawn, number = copies.draw, Tally(), copies.series - 1
                about = draw.alike, draw.name, number, draw.parameters, draw.program.radical_scale
                for graphs in copies.pieces(own, drawn, poll, first):
                    graphs.labels = LazyTable(partial(labels_for, len(graphs), *about))
                    yield graphs
                drawn.steps = 1
                tally.add(drawn)

    def _plan(self, task: Task, step: int) -> tuple[_Copies, Task]:
        number, are_few = task.first_step + step, self._per_draw < GRAPHS_FOR_LANES
        draw = self._library.draw(self._seed, number)
        wanted = min(self._per_draw, task.max_graphs - step * self._per_draw)
        copies = _Copies(
            draw,
            self.species_table,
            self._seed,
            number + 1,
            self.name,
            are_few,
            _DRAW_WORK,
            self._sites,
        )
        return copies, Task(0, 0, 1 << 62, wanted)


Source = RecipeSource | LibrarySource


def source_for(origin: Recipe | Library, seed: int, graphs: int, labelled: bool = False) -> Source:
    """Turns a recipe or a library into a series of steps.

    Args:
        origin: the recipe or the library.
        seed: of the job.
        graphs: how many the job makes.
        labelled: whether a recipe's graphs get labels. A library's always do.

    Returns:
        The source.

    Raises:
        RecipeError: if no bond can ever form.
    """
    if isinstance(origin, Library):
        return LibrarySource(origin, seed, graphs)
    if not any(reaction.bonds for reaction in reach(origin.spec).live):
        raise RecipeError(
            f"{origin.name}: makes no graph, because no bond can ever form; polysim check shows why"
        )
    return RecipeSource(origin, seed, labelled)


def labels_for(
    graphs: int,
    recipe: Recipe,
    name: str,
    draw: int,
    parameters: dict[str, Any],
    radical_scale: float = 1,
) -> "pyarrow.Table":
    """Labels the graphs of one draw.

    Args:
        graphs: how many there are.
        recipe: gives their architecture and sequence.
        name: for the column `recipe`.
        draw: its number.
        parameters: that were drawn.
        radical_scale: is recorded among the parameters, unless it is 1.

    Returns:
        A row for each graph.
    """
    import pyarrow as pa

    from polysim.graphs.arrow import repeated, to_arrow

    if radical_scale > 1:
        parameters = parameters | {"radical_scale": radical_scale}
    texts = {
        "recipe": name,
        "architecture": recipe.spec.info.architecture,
        "sequence": recipe.spec.info.sequence,
        "parameters": json.dumps(parameters, separators=(",", ":")),
    }
    columns = [
        *(repeated(text, graphs) for text in texts.values()),
        to_arrow(np.full(graphs, draw)),
        pa.nulls(graphs, pa.float64()),
    ]
    return pa.Table.from_arrays(columns, [*texts, "draw", "target"])
