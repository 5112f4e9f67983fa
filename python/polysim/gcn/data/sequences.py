"""Copolymers made from a homopolymer's graphs, so that a new composition needs no reactor.

Where all monomers are equally reactive, a reactor's topology does not depend on which is which.
Its charge is then dealt to the units in random order, which is exactly a random copolymer. The
blocks of a linear chain have the same lengths, so sorting each chain gives a block copolymer.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from polysim.arrays import Integers
from polysim.graphs.storage import Storage


class Order(NamedTuple):
    """How monomers are put on a homopolymer's units."""

    first: int
    """The homopolymer's species, which is also the first monomer's."""
    pattern: tuple[int, ...]
    """Which monomer each entry of `fractions` is, as in (0, 1, 0) for ABA."""
    fractions: tuple[float, ...]
    in_blocks: bool
    seed: int


def with_orders(graphs: Storage, ensembles: Sequence[tuple[int, Order | None]]) -> Storage:
    """Turns ensembles of a homopolymer into copolymers.

    Args:
        graphs: spelled out, with the units of a linear chain in their order along it.
        ensembles: for each in turn, how many graphs it has, and its order or None to leave it.

    Returns:
        The graphs with other species. Their masses are still the homopolymer's.
    """
    species, start = np.array(graphs.node_species), 0
    for count, order in ensembles:
        offsets, start = graphs.node_offsets[start : start + count + 1], start + count
        if order is None:
            continue
        places = offsets[0] + np.flatnonzero(species[offsets[0] : offsets[-1]] == order.first)
        ends = np.cumsum(order.fractions) / sum(order.fractions) * len(places)
        charge = np.repeat(np.arange(len(ends)), np.diff(ends.round().astype(int), prepend=0))
        parts = charge[_shuffle(len(places), order.seed)]
        if order.in_blocks:
            chains = np.searchsorted(offsets, places, "right") * len(ends)
            parts = np.sort(parts + chains) - chains
        species[places] = order.first + np.take(order.pattern, parts)
    return graphs._replace(node_species=species)


@lru_cache(maxsize=1)
def _shuffle(count: int, seed: int) -> Integers:
    return np.random.default_rng(seed).permutation(count)
