"""How a recipe's time and memory grow with the reactor, and how its speed grows with threads."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from polysim.display import Facts, Rows
from polysim.errors import PolysimError, RecipeError, whole_number
from polysim.files import PathLike
from polysim.progress import ProgressOption, reporting
from polysim.recipe import Recipe
from polysim.resources import thread_count
from polysim.simulation.single import simulate
from polysim.simulation.stream import generate

T = TypeVar("T")

_LARGEST_RUN_EVENTS = 3e7


@dataclass(frozen=True)
class SizePoint:
    """The time and the memory that one reactor of this many molecules took."""

    molecules: int
    events: int
    seconds: float
    engine_bytes: float


@dataclass(frozen=True)
class ThreadPoint:
    """The speed at this many threads, and its ratio to that at the fewest."""

    threads: int
    graphs_per_second: float
    speedup: float


@dataclass(frozen=True, repr=False)
class Scaling(Facts):
    """What `measure_scaling` found."""

    recipe: str
    sizes: list[SizePoint]
    threads: list[ThreadPoint]
    exponent: float
    """Of time against molecules, fitted on log axes."""

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            Plain values by name, as JSON takes them.
        """
        return dataclasses.asdict(self)

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        rows = [
            (
                f"{p.molecules:,} molecules",
                f"{1e3 * p.seconds:10,.2f} ms  {1e9 * p.seconds / p.events:7,.1f} ns per event  "
                f"{p.engine_bytes / 1e6:9,.2f} MB",
            )
            for p in self.sizes
        ]
        rows.append(("Exponent", f"time grows as molecules^{self.exponent:.2f}"))
        return rows + [
            (f"Threads: {p.threads}", f"{p.graphs_per_second:,.0f} graphs/s ({p.speedup:.2f} x)")
            for p in self.threads
        ]


def measure_scaling(
    recipe: Recipe | PathLike,
    sizes: Sequence[int] = (),
    threads: Sequence[int] = (),
    *,
    repeats: int = 3,
    progress: ProgressOption = None,
) -> Scaling:
    """Times `simulate` at several sizes, and `generate` at several numbers of threads.

    Args:
        recipe: or the path of one, or the name of a built-in example.
        sizes: in molecules. By default they go up in powers of ten to some ten million events.
        threads: by default, powers of two up to all cores.
        repeats: each time is the best of this many.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The times, the memory and the speeds.

    Raises:
        PolysimError: if the recipe makes no graph, or only one size is given.
    """
    recipe = Recipe.load(recipe)
    repeats = whole_number("repeats", repeats, 1)
    cores = thread_count(None)
    counts = sorted(
        {thread_count(n) for n in threads} or {cores, *(2**i for i in range(cores.bit_length()))}
    )
    trial = simulate(recipe, seed=0, progress=progress)
    if len(trial.graphs) == 0:
        raise PolysimError(f"{recipe.name}: makes no graph, so there is nothing to time")
    asked = sorted({whole_number("sizes", size, 1) for size in sizes})
    recipes = [recipe.scaled(size / recipe.molecules) for size in asked]
    recipes = recipes or _default_sizes(recipe, trial.events)
    if len(recipes) < 2:
        raise PolysimError("sizes: an exponent needs two or more different sizes")
    graphs = len(trial.graphs) * max(4 * counts[-1], int(_LARGEST_RUN_EVENTS / trial.events))

    def run_one(scaled: Recipe) -> SizePoint:
        seconds, result = _best(repeats, lambda: simulate(scaled, seed=0, progress=False))
        return SizePoint(scaled.molecules, max(result.events, 1), seconds, result.engine_bytes)

    def run_many(count: int) -> float:
        return graphs / _best(repeats, lambda: sum(map(len, generate(recipe, graphs, 0, count))))[0]

    points, rates = [], []
    with reporting(progress, "Measuring") as report:
        for scaled in recipes:
            points.append(run_one(scaled))
            report(0.5 * len(points) / len(recipes))
        for count in counts:
            rates.append(run_many(count))
            report(0.5 + 0.5 * len(rates) / len(counts))
    logs = np.log([(point.molecules, point.seconds) for point in points])
    exponent = np.polyfit(logs[:, 0], logs[:, 1], deg=1)[0]
    speeds = [ThreadPoint(n, rate, rate / rates[0]) for n, rate in zip(counts, rates, strict=True)]
    return Scaling(recipe.name, points, speeds, float(exponent))


def _default_sizes(recipe: Recipe, events: int) -> list[Recipe]:
    top = max(0, int(np.log10(_LARGEST_RUN_EVENTS / events)))
    recipes = []
    for power in range(top, top - 4, -1):
        try:
            scaled = recipe.scaled(10.0**power)
        except RecipeError:  # too small to hold every species
            break
        if not scaled.program.refusal:
            recipes.append(scaled)
    return recipes[::-1] if len(recipes) > 1 else [recipe, recipe.scaled(2)]


def _best(repeats: int, work: Callable[[], T]) -> tuple[float, T]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - started)
    return min(times), outcome
