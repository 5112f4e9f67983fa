"""The sites that each graph still has free, such as a living end."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from polysim.arrays import Integers
from polysim.errors import PolysimError, unknown
from polysim.graphs.labels import LazyTable

Counts = NDArray[np.int32]


class UnknownSiteError(PolysimError, KeyError):
    """A site type that the recipe lacks."""

    __str__ = PolysimError.__str__


class FreeSites(Mapping[str, Counts]):
    """By site type, how many are free on each graph. The arrays are read-only.

    Args:
        carried: the site types that a graph can have.
        counts: a row for each graph, and a column for each of those.
        known: further site types of the recipe, of which every graph has none.
    """

    def __init__(self, carried: Sequence[str], counts: Counts, known: Sequence[str] = ()) -> None:
        counts.setflags(write=False)
        self.carried, self.counts, self.known = tuple(carried), counts, tuple(known)

    def __getitem__(self, site: str) -> Counts:
        if site in self.carried:
            return self.counts[:, self.carried.index(site)]
        if site not in self.known:
            raise UnknownSiteError(unknown("site type", site, self))
        return np.broadcast_to(np.int32(0), len(self.counts))

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self.known + self.carried))

    def __len__(self) -> int:
        return len({*self.known, *self.carried})

    def __repr__(self) -> str:
        return f"<FreeSites of {len(self.counts):,} graphs: {', '.join(self.carried) or 'none'}>"

    def slice(self, start: int, rows: int | None) -> "FreeSites":
        """Cuts out some graphs in a row.

        Args:
            start: the first.
            rows: how many; None for all that follow.

        Returns:
            A view of their counts.
        """
        return FreeSites(self.carried, self.counts[start:][:rows], self.known)

    def taken(self, rows: Integers) -> "FreeSites":
        """Copies some graphs.

        Args:
            rows: their numbers.

        Returns:
            Their counts.
        """
        return FreeSites(self.carried, self.counts[rows], self.known)

    def of_graph(self, number: int) -> dict[str, int]:
        """Lists one graph's free sites.

        Args:
            number: of the graph.

        Returns:
            The counts by site type, for the types of which it has any.
        """
        pairs = zip(self.carried, self.counts[number].tolist(), strict=True)
        return {site: count for site, count in pairs if count}

    @staticmethod
    def joined(parts: Sequence["FreeSites"]) -> "FreeSites":
        """Puts counts together.

        Args:
            parts: whose site types may differ.

        Returns:
            The rows of all the parts in turn, with the site types of any.
        """
        if len(parts) == 1:
            return parts[0]
        carried = list(dict.fromkeys(site for part in parts for site in part.carried))
        known = [site for sites in dict.fromkeys(part.known for part in parts) for site in sites]
        counts = np.zeros((sum(len(part.counts) for part in parts), len(carried)), np.int32)
        start = 0
        for part in parts:
            columns = [carried.index(site) for site in part.carried]
            counts[start : (start := start + len(part.counts)), columns] = part.counts
        return FreeSites(carried, counts, list(dict.fromkeys(known)))


Sites: TypeAlias = FreeSites | LazyTable[FreeSites] | None
FREE_SITES = "free sites"
"""What `recorded` calls them."""
