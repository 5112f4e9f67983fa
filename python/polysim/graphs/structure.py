"""How the units are arranged: composition, dyads, blocks, branches and cycles."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from polysim.display import Facts, Rows, listed
from polysim.graphs.graphs import Graphs


@dataclass(frozen=True, repr=False)
class Structure(Facts):
    """Of all molecules with a bond, sol and gel alike."""

    composition: dict[str, float]
    """Mole fractions of the units."""
    dyads: dict[tuple[str, str], float]
    """The share of bonds between each two species, named in the order of `species`."""
    block_lengths: dict[str, dict[int, int]]
    """By species, how many blocks have each length. A block is a connected run of one species."""
    degrees: dict[int, int]
    """How many units have each number of bonds."""
    cycle_ranks: dict[int, int]
    """How many graphs have each number of independent cycles."""
    degree_of_branching: float
    """Frey's 2D / (2D + L), from the units that carry two or more onward bonds, and one."""

    @property
    def branch_points(self) -> int:
        return sum(units for degree, units in self.degrees.items() if degree > 2)

    @property
    def mean_block_length(self) -> dict[str, float]:
        return {
            name: sum(length * n for length, n in blocks.items()) / sum(blocks.values())
            for name, blocks in self.block_lengths.items()
        }

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {
            "dyads": [{"species": pair, "fraction": share} for pair, share in self.dyads.items()],
            "mean_block_length": self.mean_block_length,
            "branch_points": self.branch_points,
        }

    def facts(self) -> Rows:
        def largest_first(values: dict[str, float], style: str) -> str:
            ranked = sorted(values.items(), key=lambda item: -item[1])
            return listed([f"{name} {value:{style}}" for name, value in ranked])

        with_cycles = sum(graphs for rank, graphs in self.cycle_ranks.items() if rank)
        highest = max(self.cycle_ranks, default=0)
        return [
            ("Composition", largest_first(self.composition, ".1%")),
            ("Dyads", largest_first({"-".join(pair): x for pair, x in self.dyads.items()}, ".1%")),
            ("Mean block length", largest_first(self.mean_block_length, ",.2f")),
            ("Branch points", f"{self.branch_points:,}"),
            ("Degree of branching", f"{self.degree_of_branching:.3f}"),
            ("Graphs with cycles", f"{with_cycles:,}; the highest cycle rank is {highest:,}"),
        ]


def analyze(blocks: Iterable[Graphs], species: tuple[str, ...]) -> Structure:
    width = len(species)
    units, dyads, runs, degrees, outward, inward, ranks = (Counter[int]() for _ in range(7))
    for graphs in blocks:
        kinds, nodes = graphs.node_species.astype(np.int64), len(graphs.node_species)
        first, last = graphs.global_edges.T
        a, b = kinds[first], kinds[last]
        _tally(units, kinds)
        _tally(dyads, np.minimum(a, b) * width + np.maximum(a, b))
        _tally(ranks, graphs.cycle_rank)

        leaving, arriving = np.bincount(first, minlength=nodes), np.bincount(last, minlength=nodes)
        _tally(outward, leaving)
        _tally(inward, arriving)
        _tally(degrees, leaving + arriving)

        alike = a == b
        links = coo_array((np.ones(alike.sum()), (first[alike], last[alike])), (nodes, nodes))
        count, run_of = connected_components(links, directed=False)
        run_species = np.empty(count, dtype=np.int64)
        run_species[run_of] = kinds
        _tally(runs, np.bincount(run_of) * width + run_species)

    block_lengths: dict[str, dict[int, int]] = {species[s]: {} for s in sorted(units)}
    for code, count in sorted(runs.items()):
        block_lengths[species[code % width]][code // width] = count
    all_units, all_bonds = units.total(), dyads.total()
    return Structure(
        {species[s]: n / all_units for s, n in sorted(units.items())},
        {
            (species[c // width], species[c % width]): n / all_bonds
            for c, n in sorted(dyads.items())
        },
        block_lengths,
        dict(sorted(degrees.items())),
        dict(sorted(ranks.items())),
        _degree_of_branching(outward, inward, degrees),
    )


def _tally(counter: Counter[int], values: NDArray[np.int64]) -> None:
    if values.max() < 4 * len(values):
        counts = np.bincount(values)
        distinct = np.flatnonzero(counts)
        counts = counts[distinct]
    else:
        distinct, counts = np.unique(values, return_counts=True)
    counter.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def _degree_of_branching(
    outward: Counter[int], inward: Counter[int], degrees: Counter[int]
) -> float:
    # In AB2 a unit has one bond at most on its A side, so the other side counts its onward bonds,
    # rightly even at the focal unit. Molecules with no such direction are judged by degree.
    if max(degrees, default=0) <= 2:
        return 0.0
    if max(inward) <= 1 or max(outward) <= 1:
        onward = outward if max(inward) <= 1 else inward
    else:
        onward = Counter({degree - 1: units for degree, units in degrees.items()})
    dendritic = sum(units for bonds, units in onward.items() if bonds >= 2)
    return 2 * dendritic / (2 * dendritic + onward[1])
