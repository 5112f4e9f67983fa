"""A recipe or a library as a numbered series of steps, each of which gives graphs.

A recipe's step is one copy of its reactor. A library's step is one drawn recipe, which gives a
fixed number of graphs. What a step gives depends on the seed and its number alone.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from polysim import _core
from polysim.errors import RecipeError, SimulationError
from polysim.graphs import Graphs, SpeciesTable
from polysim.progress import Report
from polysim.recipe import Library, Recipe
from polysim.recipe.library import identities
from polysim.recipe.reach import bonding_species, reach
from polysim.simulation.engine import Request, run_reactors, warn_of_unfired

if TYPE_CHECKING:
    import pyarrow


PIECE_WORK = 500_000
"""About the events in one call of the engine. Their edges then just fill two huge pages."""
_FIRST_DRAWS = 8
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
    unreacted: Counter[int] = field(default_factory=Counter)
    """Molecules by species number."""

    def add(self, other: "Tally") -> None:
        self.graphs += other.graphs
        self.steps += other.steps
        self.events += other.events
        self.work += other.work
        self.engine_bytes = max(self.engine_bytes, other.engine_bytes)
        self.unreacted.update(other.unreacted)

    def refuse_if_barren(self, name: str) -> None:
        if self.graphs == 0 and self.steps >= 3 and self.work > _BARREN_WORK:
            raise SimulationError(
                f"{name}: makes no graph; {self.steps:,} reactors in a row gave none. "
                "Check its counts, [stop] and generate.min_degree"
            )


class RecipeSource:
    def __init__(
        self,
        recipe: Recipe,
        seed: int,
        table: SpeciesTable | None = None,
        labels: list[int] | None = None,
    ) -> None:
        """A library gives its own table, and the place of each of the recipe's species in it."""
        self.recipe, self.name, self._seed = recipe, recipe.name, seed
        self.species_table = table or SpeciesTable.from_rows(identities(recipe))
        self.series = 0
        self._program = recipe.tables.program(labels) if labels else recipe.program
        bonding = bonding_species(recipe.spec)
        self._bonding = {
            i: labels[i] if labels else i
            for i, name in enumerate(recipe.species)
            if name in bonding
        }

    def pieces(self, task: Task, tally: Tally, poll: Report) -> Iterator[Graphs]:
        """Runs the task, and adds what it did to `tally`, which starts empty."""
        while tally.graphs < task.max_graphs and tally.steps < (task.steps or 1):
            poll(0)
            request = Request(
                seed=self._seed,
                series=self.series,
                first_copy=task.first_step + tally.steps,
                max_copies=task.steps - tally.steps if task.steps else PIECE_WORK,
                max_graphs=task.max_graphs - tally.graphs,
                max_work=PIECE_WORK,
                min_degree=self.recipe.spec.generate.min_degree,
            )
            graphs, batch = run_reactors(self.name, self._program, self.species_table, request, poll)
            warn_of_unfired(self.name, batch.unfired_feeds)
            tally.add(self._tally(len(graphs), batch))
            tally.refuse_if_barren(self.name)
            if len(graphs):
                yield graphs

    def _tally(self, graphs: int, batch: _core.Batch) -> Tally:
        left: Any = {label: n for i, label in self._bonding.items() if (n := batch.unbonded[i])}
        counts = batch.copies, batch.events, batch.work, batch.bytes
        return Tally(graphs, *counts, Counter(left))

    def __reduce__(self) -> tuple[Any, ...]:
        return RecipeSource, (self.recipe, self._seed)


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
            source = RecipeSource(draw.recipe, self._seed, self.species_table, draw.labels)
            source.name = f"{self.name}: {draw.name} with {draw.parameters}"
            source.series = number + 1
            wanted = min(self._per_draw, task.max_graphs - tally.graphs)
            copies, drawn = Task(0, 0, 1 << 32, wanted), Tally()
            for graphs in source.pieces(copies, drawn, poll):
                graphs.labels = labels_for(
                    len(graphs), draw.recipe, draw.name, number, draw.parameters
                )
                yield graphs
            drawn.steps = 1
            tally.add(drawn)


Source = RecipeSource | LibrarySource


def source_for(origin: Recipe | Library, seed: int, graphs: int) -> Source:
    if isinstance(origin, Library):
        return LibrarySource(origin, seed, graphs)
    if not any(reaction.bonds for reaction in reach(origin.spec).live):
        raise RecipeError(
            f"{origin.name}: makes no graph, because no bond can ever form; polysim check shows why"
        )
    return RecipeSource(origin, seed)


def labels_for(
    graphs: int, recipe: Recipe, name: str, draw: int, parameters: dict[str, Any]
) -> "pyarrow.Table":
    import pyarrow as pa

    from polysim.graphs.arrow import repeated, to_arrow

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
