"""How the units are arranged: composition, dyads, blocks, branches and cycles."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polysim import _core
from polysim.arrays import Integers
from polysim.display import Facts, Rows, listed
from polysim.graphs.columnar import ColumnarGraphs


@dataclass(frozen=True, repr=False)
class Structure(Facts):
    """How the units are arranged, in all molecules with a bond, sol and gel alike."""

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
    ring_fraction: float
    """The share of graphs that are one cycle with nothing hanging from it."""

    @property
    def branch_points(self) -> int:
        """How many units have more than two bonds."""
        return sum(units for degree, units in self.degrees.items() if degree > 2)

    @property
    def mean_block_length(self) -> dict[str, float]:
        """By species, the units in a block, averaged over the blocks."""
        return {
            name: sum(length * n for length, n in blocks.items()) / sum(blocks.values())
            for name, blocks in self.block_lengths.items()
        }

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            Plain values by name, as JSON takes them.
        """
        return dataclasses.asdict(self) | {
            "dyads": [{"species": pair, "fraction": share} for pair, share in self.dyads.items()],
            "mean_block_length": self.mean_block_length,
            "branch_points": self.branch_points,
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """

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
            *[("Rings", f"{self.ring_fraction:.2%} of the graphs")] * bool(self.ring_fraction),
        ]


class Arrangement(NamedTuple):
    """Of one block. Each array has rows of two numbers and of how often they occur together."""

    dyads: Integers
    blocks: Integers
    degrees: Integers
    cycle_ranks: Integers
    """A graph's rank, and 1 if it is a ring."""


def count_parts(graphs: ColumnarGraphs) -> Arrangement:
    """Counts the arrangement of one block.

    Args:
        graphs: the block.

    Returns:
        Its dyads, blocks, degrees and cycle ranks.
    """
    keys, counts = np.unique(2 * graphs.cycle_rank + graphs.is_ring, return_counts=True)
    return Arrangement(
        *_core.arrangement(graphs.spelled), np.stack([*divmod(keys, 2), counts], axis=1)
    )


def analyze(parts: Iterable[Arrangement], species: tuple[str, ...]) -> Structure:
    """Adds the blocks' counts up.

    Args:
        parts: what `count_parts` gave for each.
        species: the names, in the order of their numbers.

    Returns:
        The structure of all the graphs together.
    """
    totals = Arrangement(*[np.zeros((0, 3), np.int64)] * 4)
    parts = iter(parts)
    while some := list(itertools.islice(parts, 256)):
        totals = Arrangement(*map(_added_up, zip(totals, *some, strict=True)))

    block_lengths: dict[str, dict[int, int]] = {}
    units, degrees, outward, inward = (Counter[int]() for _ in range(4))
    for kind, length, count in totals.blocks.tolist():
        block_lengths.setdefault(species[kind], {})[length] = count
        units[kind] += length * count
    for leaving, arriving, count in totals.degrees.tolist():
        degrees[leaving + arriving] += count
        outward[leaving] += count
        inward[arriving] += count
    ranks = Counter[int]()
    for rank, _, count in totals.cycle_ranks.tolist():
        ranks[rank] += count
    totals.dyads[:, :2].sort(axis=1)
    all_units, all_bonds = units.total(), int(totals.dyads[:, 2].sum())
    return Structure(
        {species[kind]: n / all_units for kind, n in units.items()},
        {(species[a], species[b]): n / all_bonds for a, b, n in _added_up([totals.dyads]).tolist()},
        block_lengths,
        dict(sorted(degrees.items())),
        dict(ranks),
        _degree_of_branching(outward, inward, degrees),
        int(totals.cycle_ranks[:, 1] @ totals.cycle_ranks[:, 2]) / max(ranks.total(), 1),
    )


def _added_up(parts: Sequence[Integers]) -> Integers:
    """One row for each pair of numbers, in ascending order."""
    rows = np.concatenate(parts)
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    starts = np.flatnonzero(np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1))
    return np.column_stack([rows[starts, :2], np.add.reduceat(rows[:, 2], starts)])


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
