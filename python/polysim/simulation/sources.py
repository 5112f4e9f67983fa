"""A recipe or a library as a numbered series of steps, each of which gives graphs.

A recipe's step is one copy of its reactor. A library's step is one drawn recipe, which gives a
fixed number of graphs. What a step gives depends on the seed and its number alone.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from polysim.errors import RecipeError, SimulationError
from polysim.graphs import Graphs, SpeciesTable
from polysim.graphs.labels import LazyTable
from polysim.progress import Report
from polysim.recipe import Library, Recipe
from polysim.recipe.draft import identities
from polysim.recipe.library import Draw
from polysim.recipe.reach import reach
from polysim.simulation.engine import Request, run_reactors, warn_of_unfired

if TYPE_CHECKING:
    import pyarrow

PIECE_WORK = 500_000
"""About the events in one call of the engine."""
_FIRST_WORK, _FIRST_DRAWS = 100_000, 8
_BARREN_WORK = 30_000_000


@dataclass(frozen=True)
class Task:
    number: int
    first_step: int
    steps: int | None
    """None for the first task, which is short and shows how much a step gives."""
    max_graphs: int


@dataclass
class Tally:
    graphs: int = 0
    steps: int = 0
    events: int = 0
    work: int = 0
    engine_bytes: float = 0
    radical_scale: float = 1
    """The largest."""
    unreacted: dict[int, float] = field(default_factory=dict)
    """Molecules by species number."""

    def add(self, other: "Tally") -> None:
        self.graphs += other.graphs
        self.steps += other.steps
        self.events += other.events
        self.work += other.work
        self.engine_bytes = max(self.engine_bytes, other.engine_bytes)
        self.radical_scale = max(self.radical_scale, other.radical_scale)
        for species, molecules in other.unreacted.items():
            self.unreacted[species] = self.unreacted.get(species, 0) + molecules

    def refuse_if_barren(self, name: object) -> None:
        if self.graphs == 0 and self.steps >= 3 and self.work > _BARREN_WORK:
            raise SimulationError(
                f"{name}: makes no graph; {self.steps:,} reactors in a row gave none. "
                "Check its counts, [stop] and generate.min_degree"
            )


class RecipeSource:
    def __init__(self, recipe: Recipe, seed: int, labelled: bool) -> None:
        self.recipe, self.name, self._seed, self._labelled = recipe, recipe.name, seed, labelled
        self.species_table = SpeciesTable.from_rows(identities(recipe))

    def pieces(self, task: Task, tally: Tally, poll: Report) -> Iterator[Graphs]:
        """Runs the task, and adds what it did to `tally`, which starts empty."""
        recipe = self.recipe
        draw = Draw(self.name, {}, recipe.program, range(len(recipe.species)), recipe)
        for graphs in _copies(
            self.name, draw, self.species_table, self._seed, 0, task, tally, poll
        ):
            if self._labelled:
                graphs.labels = LazyTable(
                    partial(labels_for, len(graphs), recipe, self.name, 0, {})
                )
            yield graphs


class LibrarySource:
    def __init__(self, library: Library, seed: int, graphs: int) -> None:
        self._library, self.name, self._seed = library, library.name, seed
        self.species_table = SpeciesTable.from_rows(library.species)
        # A small set still gets a thousand different recipes.
        self._per_draw = library.spec.graphs_per_draw or min(max(graphs // 1000, 1), 1000)

    def pieces(self, task: Task, tally: Tally, poll: Report) -> Iterator[Graphs]:
        while tally.graphs < task.max_graphs and tally.steps < (task.steps or _FIRST_DRAWS):
            number = task.first_step + tally.steps
            draw = self._library.draw(self._seed, number)
            copies = Task(0, 0, 1 << 62, min(self._per_draw, task.max_graphs - tally.graphs))
            name, drawn = _DrawName(self.name, draw), Tally()
            for graphs in _copies(
                name, draw, self.species_table, self._seed, number + 1, copies, drawn, poll
            ):
                scale = draw.program.radical_scale
                about = len(graphs), draw.alike, draw.name, number, draw.parameters, scale
                graphs.labels = LazyTable(partial(labels_for, *about))
                yield graphs
            drawn.steps = 1
            tally.add(drawn)


@dataclass
class _DrawName:
    """Is put into words only if a message needs it."""

    library: str
    draw: Draw

    def __str__(self) -> str:
        return f"{self.library}: {self.draw.name} with {self.draw.parameters}"


def _copies(
    name: object,
    draw: Draw,
    species: SpeciesTable,
    seed: int,
    series: int,
    task: Task,
    tally: Tally,
    poll: Report,
) -> Iterator[Graphs]:
    """The task's copies of one reactor."""
    program = draw.program
    while tally.graphs < task.max_graphs and tally.steps < (task.steps or 1):
        poll(0)
        request = Request(
            seed=seed,
            series=series,
            first_copy=task.first_step + tally.steps,
            max_copies=task.steps - tally.steps if task.steps else _FIRST_WORK,
            max_graphs=task.max_graphs - tally.graphs,
            max_work=PIECE_WORK if task.steps else _FIRST_WORK,
            fills_lanes=True,
            min_degree=draw.alike.spec.generate.min_degree,
        )
        graphs, batch = run_reactors(name, program, species, request, poll)
        warn_of_unfired(name, batch.unfired_feeds)
        counts = len(graphs), batch.copies, batch.events, batch.work, batch.bytes
        unreacted = _unreacted(draw.labels, batch.unbonded, program.model.can_bond)
        tally.add(Tally(*counts, program.radical_scale, unreacted))
        tally.refuse_if_barren(name)
        if len(graphs):
            yield graphs


def _unreacted(
    labels: Sequence[int], unbonded: list[float], can_bond: list[bool]
) -> dict[int, float]:
    return {label: n for label, n, can in zip(labels, unbonded, can_bond, strict=True) if n and can}


Source = RecipeSource | LibrarySource


def source_for(origin: Recipe | Library, seed: int, graphs: int, labelled: bool = False) -> Source:
    """A library's graphs always have labels, and a recipe's only if asked."""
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
