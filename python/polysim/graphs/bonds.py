"""What the engine knows of a graph beyond its edges: their kinds, and whether it is the gel."""

import bisect
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from polysim import _core
from polysim.arrays import Booleans, Integers
from polysim.graphs.labels import LazyTable
from polysim.graphs.storage import Columns, ranges
from polysim.recipe.kinds import ANY, KindRule

_NO_RUNS = np.zeros((0, 4), np.int32)
_BY_CYCLE_RANK = -1


class Bonding:
    """A rule for each graph, and the runs of its edges that the rule does not cover.

    Args:
        rules: of the recipes that made the graphs.
        rule_of: for each graph, an index into those.
        runs: rows of a graph, its first edge in the run, their number and their kind, by graph. A
            row with a negative kind has a unit, a number of groups on it, and their role.
        gels: for each graph, 1 if it is a gel and 0 if not, or -1 if its cycle rank tells.
    """

    def __init__(
        self,
        rules: Sequence[KindRule],
        rule_of: NDArray[np.int32],
        runs: NDArray[np.int32],
        gels: NDArray[np.int8],
    ) -> None:
        self.rules, self.rule_of, self.runs, self.gels = tuple(rules), rule_of, runs, gels

    @staticmethod
    def of_one_recipe(
        rule: KindRule, graphs: int, runs: NDArray[np.int32] | None, gels: NDArray[np.uint8] | None
    ) -> "Bonding":
        """Wraps what the engine gives, which leaves out what it has no need for.

        Args:
            rule: the recipe's.
            graphs: how many there are.
            runs: as in the class, if there are any.
            gels: for each graph, 1 if it is a gel; None if the cycle ranks tell.

        Returns:
            Their record.
        """
        flags = np.full(graphs, _BY_CYCLE_RANK, np.int8) if gels is None else gels.view(np.int8)
        return Bonding(
            [rule], np.zeros(graphs, np.int32), _NO_RUNS if runs is None else runs, flags
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The kinds of all the rules."""
        return kinds_of(self.rules)

    def is_gel(self, cycle_rank: Integers) -> Booleans:
        """Tells the gels from the sol.

        Args:
            cycle_rank: of each graph.

        Returns:
            For each graph, whether it is a gel.
        """
        return np.where(self.gels < 0, cycle_rank >= _core.GEL_CYCLE_RANK, self.gels > 0)

    def edge_kind(self, columns: Columns) -> NDArray[np.uint16]:
        """Spells the rules and the runs out.

        Args:
            columns: those of the same graphs.

        Returns:
            For each edge, an index into `names`.
        """
        species, node_offsets, edges, edge_offsets, _ = columns
        numbers = {name: number for number, name in enumerate(self.names)}
        own = np.array([numbers[name] for rule in self.rules for name in rule.names] or [0])
        starts = np.cumsum([0, *(len(rule.names) for rule in self.rules)])
        usual = own[np.minimum(starts[:-1] + [rule.usual for rule in self.rules], len(own) - 1)]
        bonds = np.diff(edge_offsets)
        kinds: NDArray[np.uint16] = np.repeat(usual.astype(np.uint16)[self.rule_of], bonds)

        pairs = [(r, *pair) for r, rule in enumerate(self.rules) for pair in rule.pairs]
        if pairs:
            rule, first, second, kind = np.array(sorted(pairs)).T
            keys = rule << 32 | first << 16 | second
            ends = species[edges + np.repeat(node_offsets[:-1], bonds)[:, None]].astype(np.int64)
            base = np.repeat(self.rule_of.astype(np.int64) << 32, bonds) | ends[:, 1]
            for wanted in (base | ANY << 16, base | ends[:, 0] << 16):
                found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
                is_there = keys[found] == wanted
                kinds[is_there] = own[starts[rule] + kind][found[is_there]]
        graph, edge, count, kind = self.runs[self.runs[:, 3] >= 0].T
        places = ranges(edge_offsets[graph] + edge, count)
        kinds[places] = np.repeat(own[starts[self.rule_of[graph]] + kind], count)
        return kinds

    def carriers(self) -> dict[str, NDArray[np.int32]]:
        """Finds the first graph's groups that can move or react.

        Returns:
            By site type, the unit of each.
        """
        rule, rows = self.rules[self.rule_of[0]], self.runs[self.runs[:, 0] == 0]
        found = ((group.site, rows[rows[:, 3] == group.role]) for group in rule.groups)
        return {site: np.repeat(own[:, 1], own[:, 2]) for site, own in found if len(own)}

    def slice(self, start: int, rows: int | None) -> "Bonding":
        """Cuts out some graphs in a row.

        Args:
            start: the first.
            rows: how many; None for all that follow.

        Returns:
            Their record.
        """
        rule_of, runs = self.rule_of[start:][:rows], self.runs
        if len(runs) and len(rule_of) < len(self.rule_of):
            low, high = (bisect.bisect_left(runs[:, 0], g) for g in (start, start + len(rule_of)))
            runs = runs[low:high] - np.array([start, 0, 0, 0], np.int32)
        return Bonding(self.rules, rule_of, runs, self.gels[start:][:rows])

    def taken(self, rows: Integers) -> "Bonding":
        """Copies some graphs.

        Args:
            rows: their numbers.

        Returns:
            Their record.
        """
        low, high = (self.runs[:, 0].searchsorted(rows, side) for side in ("left", "right"))
        runs = self.runs[ranges(low, high - low)]
        runs[:, 0] = np.repeat(np.arange(len(rows)), high - low)
        return Bonding(self.rules, self.rule_of[rows], runs, self.gels[rows])

    @staticmethod
    def joined(parts: Sequence["Bonding"]) -> "Bonding":
        """Puts records together, and keeps each rule once.

        Args:
            parts: the records.

        Returns:
            One for the graphs of all the parts in turn.
        """
        if len(parts) == 1:
            return parts[0]
        numbers: dict[KindRule, int] = {}
        rule_of, runs, start = [], [_NO_RUNS], 0
        for part in parts:
            own = [numbers.setdefault(rule, len(numbers)) for rule in part.rules]
            rule_of.append(np.array(own, np.int32)[part.rule_of])
            if len(part.runs):
                runs.append(part.runs + np.array([start, 0, 0, 0], np.int32))
            start += len(part.rule_of)
        gels = np.concatenate([part.gels for part in parts])
        return Bonding(list(numbers), np.concatenate(rule_of), np.concatenate(runs), gels)


Bonds: TypeAlias = Bonding | LazyTable[Bonding] | None
BOND_KINDS = "bonds' kinds"
"""What `recorded` calls them."""


def kinds_of(rules: Sequence[KindRule]) -> tuple[str, ...]:
    """Gathers the names of the kinds of bond.

    Args:
        rules: of one recipe or of several.

    Returns:
        Each name once, in the order in which they come.
    """
    return tuple({name: None for rule in rules for name in (*rule.known, *rule.names)})
