"""The graphs that have been found for the target masses. Each is used once."""

import numpy as np

from polysim import _core
from polysim.arrays import Booleans, Floats
from polysim.graphs import Graphs

_WALL = 50
"""A mass seen this often with nothing lighter is the smallest molecule, not the end of a tail."""


class Pool:
    """The best graph so far for each target mass.

    Args:
        targets: in g/mol.
        tolerances: how far each one's graph may be from it, in g/mol.
    """

    def __init__(self, targets: Floats, tolerances: Floats) -> None:
        self.targets, self.tolerances = targets, tolerances
        self.trial_of = np.full(len(targets), -1)
        self.errors = np.full(len(targets), np.inf)
        self._parts: list[Graphs] = []
        self._row_of = np.full(len(targets), -1)
        self._rows = 0
        self._lightest, self._times_seen = np.inf, 0

    @property
    def is_open(self) -> Booleans:
        """For each target, whether it still has no graph."""
        return self._row_of < 0

    @property
    def is_too_small(self) -> Booleans:
        """The targets that even the smallest molecule overshoots, once that is known."""
        return (self.targets + self.tolerances < self._lightest) & (self._times_seen >= _WALL)

    @property
    def aims(self) -> Floats:
        """The masses to look for: the targets, or the smallest molecule's in their place."""
        return np.where(self.is_too_small, self._lightest, self.targets)

    def offer(self, graphs: Graphs, trial: int) -> None:
        """Matches new graphs to targets.

        Open targets choose first. The others then swap if something nearer is left.

        Args:
            graphs: at least one.
            trial: the number of the one that made them.
        """
        self._note_lightest(graphs.mass)
        allowed = np.where(self.is_too_small, 1e-9 * self._lightest, self.tolerances)
        allowed = np.minimum(allowed, self.errors - 1e-9 * self.targets)
        order, by_mass = (
            np.argsort(~self.is_open, kind="stable"),
            np.argsort(graphs.mass, kind="stable"),
        )
        found = _core.match_nearest(self.aims[order], allowed[order], graphs.mass[by_mass])
        winners, chosen = order[found >= 0], by_mass[found[found >= 0]]
        if len(winners):
            self._parts.append(graphs[chosen])
            self._row_of[winners] = self._rows + np.arange(len(winners))
            self._rows += len(winners)
            self.trial_of[winners] = trial
            self.errors[winners] = abs(graphs.mass[chosen] - self.aims[winners])

    def graphs(self) -> Graphs:
        """Copies the chosen graphs, once no target is open.

        Returns:
            One for each target, in their order.
        """
        return Graphs.gather(self._parts, self._row_of)

    def _note_lightest(self, masses: Floats) -> None:
        if masses.min() < self._lightest * (1 - 1e-9):
            # What stood in for the smallest molecule turns out not to be it.
            stand_ins = self.is_too_small
            self._row_of[stand_ins], self.errors[stand_ins] = -1, np.inf
            self._lightest, self._times_seen = masses.min(), 0
        self._times_seen += int((masses <= self._lightest * (1 + 1e-9)).sum())
