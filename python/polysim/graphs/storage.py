"""How graphs lie in memory: spelled out unit by unit, or as stretches of like units."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from polysim import _core
from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError
from polysim.resources import memory_limit

Columns = tuple[NDArray[np.uint16], Integers, NDArray[np.int32], Integers, Floats]
"""node_species, node_offsets, edges, edge_offsets and mass."""

_SURELY_FITS = 100e6


class Storage(NamedTuple):
    """The columns of some graphs. Those that are None can be spelled out from the stretches."""

    node_species: NDArray[np.uint16] | None
    node_offsets: Integers
    edges: NDArray[np.int32] | None
    edge_offsets: Integers
    mass: Floats
    stretches: NDArray[np.int32] | None = None
    """Rows that only the core reads."""
    stretch_offsets: Integers | None = None

    def with_species(self) -> Self:
        """Spells `node_species` out, if it fits in memory.

        Returns:
            The same graphs, with that column.
        """
        if self.node_species is not None:
            return self
        _check_room("node_species", int(self.node_offsets[-1]), 2)
        return self._replace(node_species=_core.spell_species(self))

    def with_edges(self) -> Self:
        """Spells `edges` out, if they fit in memory.

        Returns:
            The same graphs, with that column.
        """
        if self.edges is not None:
            return self
        _check_room("edges", int(self.edge_offsets[-1]), 8)
        return self._replace(edges=_core.spell_edges(self))

    def part(self, start: int, stop: int) -> "Storage":
        """Cuts out some graphs in a row.

        Args:
            start: the first.
            stop: the one after the last.

        Returns:
            A view.
        """

        def cut(values: NDArray[Any] | None, offsets: Integers | None) -> Any:
            if offsets is None:
                return None, None
            own = offsets[start : stop + 1]
            return None if values is None else values[own[0] : own[-1]], own - own[0]

        species, node_offsets = cut(self.node_species, self.node_offsets)
        edges, edge_offsets = cut(self.edges, self.edge_offsets)
        stretches = cut(self.stretches, self.stretch_offsets)
        return Storage(
            species, node_offsets, edges, edge_offsets, self.mass[start:stop], *stretches
        )


class Shelf:
    """Several parts, whose graphs are numbered through all of them in turn.

    Args:
        parts: spelled out or as stretches.
    """

    def __init__(self, parts: Sequence[Storage]) -> None:
        if any(part.stretches is None for part in parts):
            parts = [Storage(*part.with_species().with_edges()[:5]) for part in parts]
        else:
            is_mixed = any(part.node_species is not None for part in parts)
            parts = [(p.with_species() if is_mixed else p)._replace(edges=None) for p in parts]
        self._parts = _core.Shelf(parts)

    def take(self, chosen: Integers) -> Storage:
        """Copies graphs.

        Args:
            chosen: their numbers.

        Returns:
            The copy. It stays in stretches if all the parts have them.
        """
        return Storage(*self._parts.take(chosen))


def gather(parts: Sequence[Storage], chosen: Integers) -> Storage:
    """Copies graphs from several parts.

    Args:
        parts: spelled out or as stretches.
        chosen: the graphs' numbers, counted through all the parts in turn.

    Returns:
        The copy.
    """
    return Shelf(parts).take(chosen)


def ranges(starts: NDArray[np.integer], counts: NDArray[np.integer]) -> Integers:
    """Does `arange` for many ranges at once.

    Args:
        starts: of each range.
        counts: their lengths.

    Returns:
        The numbers of all the ranges in turn.
    """
    ends = np.cumsum(counts, dtype=np.int64)
    numbers: Integers = np.repeat(starts - ends + counts, counts) + np.arange(counts.sum())
    return numbers


def _check_room(name: str, rows: int, bytes_in_row: int) -> None:
    needed = rows * bytes_in_row
    if needed > _SURELY_FITS and needed > (limit := memory_limit()):
        raise PolysimError(
            f"{name}: its {rows:,} rows would take {needed / 1e9:.3g} GB of memory, and the limit "
            f"is {limit / 1e9:.3g} GB; ask for those of a slice, or of each of blocks()"
        )
