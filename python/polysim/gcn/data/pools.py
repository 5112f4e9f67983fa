"""Graphs from the engine, shared between all the rows whose topology is the same.

Which graph a row gets depends on that row and the seed alone, never on the other rows.
"""

import math
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from polysim.arrays import Floats, Integers
from polysim.ensemble.space import Space
from polysim.ensemble.trials import Laboratory, Trial
from polysim.errors import SimulationError
from polysim.graphs import Graphs, SpeciesTable
from polysim.recipe import Recipe, templates
from polysim.recipe.draft import identities
from polysim.recipe.templates import architectures as usual
from polysim.recipe.templates import shapes
from polysim.simulation.engine import GRAPHS_FOR_LANES, Job, Request, run_reactors

_RUNG = math.log(1.06)
_FEWEST_MOLECULES = 26
"""Of any ingredient, for its share to round by under 2%."""
_LONGEST = 2_000_000
_SWEEP = 128


class Shape(NamedTuple):
    """All that a template's topology depends on, apart from length."""

    architecture: str
    sequence: str
    pattern: tuple[int, ...]
    """Which monomer each entry of `fractions` is, as in (0, 1, 0) for ABA."""
    fractions: tuple[float, ...]
    arguments: tuple[tuple[str, float], ...] = ()
    """For the template, such as its arms."""

    @property
    def others(self) -> tuple[str, ...]:
        """The species that come before the monomers."""
        junction = {
            "branched": ("brancher",),
            "crosslinked": ("crosslinker",),
            "dendrimer": ("brancher",),
        }
        first = "core" if self.architecture in ("star", "dendrimer") else "initiator"
        return (first, *junction.get(self.architecture, ()))


def rounded_fractions(fractions: tuple[float, ...]) -> tuple[float, ...]:
    """Rounds a composition, so that rows can share a pool.

    Args:
        fractions: of the monomers.

    Returns:
        Each to 1%, or to two figures where that is finer, and at least 0.0001.
    """
    return tuple(round(f, 2) if f > 0.1 else max(float(f"{f:.2g}"), 1e-4) for f in fractions)


def from_template(
    shape: Shape, units: Floats, seed: int
) -> Iterator[tuple[Integers, Graphs, Integers]]:
    """Makes graphs of about the wanted sizes, from reactors on a ladder of lengths.

    Args:
        shape: their topology.
        units: for each request, how many units its graph should have.
        seed: of the reactors.

    Yields:
        For each rung, the requests that it serves, its graphs, and the graph for each request.
    """
    is_broad = shape.architecture in ("branched", "crosslinked")
    # Only molecules that join several chains count as cross-linked.
    lengths = units / (3 if shape.architecture == "crosslinked" else 1)
    arguments = dict(shape.arguments)
    shortest, longest = _lengths_of(shape)
    lengths = lengths.clip(shortest, longest).round()
    rungs = np.exp((np.log(lengths) / _RUNG).round() * _RUNG).round()
    rungs = rungs.clip(lengths.clip(max=max(shortest, 8)))
    junctions = arguments.get("branching") or arguments.get("crosslinker") or 0.05
    order = np.argsort(rungs, kind="stable")
    for served in np.split(order, np.flatnonzero(np.diff(rungs[order])) + 1):
        length = int(rungs[served[0]])
        rarest = min(*shape.fractions, max(junctions, 1e-4) if is_broad else 1)
        rarest /= shortest if shape.architecture == "comb" else 1
        # Long chains of one reactor differ too little in length to need many to choose from.
        chains = min(128, 10**7 // length) if is_broad else min(24, 100_000 // length)
        chains = max(chains, 2, math.ceil(1.1 * _FEWEST_MOLECULES / length / rarest))
        recipe = templates.living(
            [f"*{'C' * (monomer + 1)}*" for monomer in shape.pattern],
            architecture=shape.architecture,
            sequence=shape.sequence,
            composition=[share / sum(shape.fractions) for share in shape.fractions],
            length=length,
            chains=chains,
            **arguments,
        )
        series = zlib.crc32(repr((shape, length)).encode())
        graphs = _sol(recipe, seed, series, 100 if is_broad else min(chains, 100))
        used, chosen = np.unique(nearest(graphs.units, units[served] + 1), return_inverse=True)
        yield served, graphs[used], chosen


def _lengths_of(shape: Shape) -> tuple[float, float]:
    """The least and the most units that its template can give to one initiator."""
    arguments = dict(shape.arguments)
    if shape.architecture == "star":
        return 2 * min(arguments.get("arms", 4), 1000), _LONGEST
    if shape.architecture == "cyclic":
        return 10, shapes.LONGEST_RING / 1.06
    if shape.architecture == "dendrimer":
        generations = int(min(arguments.get("generations", usual.USUAL_GENERATIONS), 20))
        parts = shapes.segments(int(arguments.get("arms", usual.DENDRIMER_ARMS)), generations)
        return parts * math.ceil(len(shape.pattern) / (generations + 1)), parts * 1500 // (
            generations + 1
        )
    if shape.architecture == "comb":
        backbone = shape.fractions[0] if shape.sequence == "block" else usual.USUAL_BACKBONE
        least = max(1 / arguments.get("grafting", usual.USUAL_GRAFTING), len(shape.pattern))
        return math.ceil(1.1 * least / backbone), _LONGEST
    return 2, _LONGEST


def as_written(recipe: Recipe, seed: int) -> Graphs:
    """Runs a recipe as it stands.

    Args:
        recipe: the one to run.
        seed: of the reactors.

    Returns:
        Enough of its own molecules to show their distribution, without any gel.
    """
    return _sol(recipe, seed, 0, 2000)


def swept(recipe: Recipe, seed: int) -> Graphs:
    """Runs a recipe all over its `[search]` ranges.

    Args:
        recipe: the one to run.
        seed: of the points in the ranges, and of the reactors.

    Returns:
        Molecules from those runs and from the recipe as written: one for each 0.2% of mass.
    """
    parts, lab = [as_written(recipe, seed)], Laboratory(Space(recipe), seed, bool)

    def take(_: Trial, graphs: Graphs) -> bool:
        parts.append(_thinned(graphs))
        return False

    if len(lab.space):
        for point in qmc.Sobol(len(lab.space), seed=seed).random(_SWEEP):
            lab.run(point, 2e4, min_degree=recipe.spec.generate.min_degree, take=take)
    return _thinned(Graphs.gather(parts))


def nearest(values: NDArray[np.int64] | Floats, wanted: Floats) -> Integers:
    """Matches sizes by their ratio.

    Args:
        values: the positive sizes to choose from, in any order.
        wanted: the sizes to match.

    Returns:
        For each wanted size, the position of the value that is nearest on a log scale.
    """
    order = np.argsort(values, kind="stable")
    middles = np.sqrt(values[order][1:] * values[order][:-1].astype(np.float64))
    return order[np.searchsorted(middles, wanted)]


def _thinned(graphs: Graphs) -> Graphs:
    return graphs[np.unique((np.log(graphs.mass) / 0.002).round(), return_index=True)[1]]


def _sol(recipe: Recipe, seed: int, series: int, graphs: int) -> Graphs:
    """That many graphs, or as many as a few seconds' work gives."""
    request = Request(
        seed=seed,
        series=series,
        max_copies=1 << 20,
        max_graphs=graphs,
        max_work=10**8,
        method="alone" if graphs < GRAPHS_FOR_LANES else "automatic",
        min_degree=recipe.spec.generate.min_degree,
    )
    species = SpeciesTable.from_rows(identities(recipe))
    ((made, _),) = run_reactors([Job(recipe.name, recipe.program, request)], species, None)
    if made.is_gel.all():
        raise SimulationError(f"{recipe.name}: makes no graph that is not a gel")
    return made[~made.is_gel] if made.is_gel.any() else made
