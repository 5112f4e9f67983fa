"""One pass over a data set, in order or shuffled, shared among ranks."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from polysim.errors import PolysimError, whole_number
from polysim.graphs import Graphs
from polysim.graphs.regrouping import mixed, regrouped
from polysim.parallel import map_ahead
from polysim.simulation.engine import chosen_seed

if TYPE_CHECKING:
    from polysim.store.dataset import Dataset

SHUFFLE_BUFFER = 100_000
"""The fewest graphs that are mixed at a time, where the pass has that many."""
# Blocks that are read in the background. With shuffling, about a buffer: 0.3 GB at the most.
_BLOCKS_AHEAD, _BUFFER_AHEAD = 4, 56


def batches(
    dataset: "Dataset",
    size: int,
    shuffle: bool,
    seed: int | None,
    max_nodes: int | None,
    rank: int,
    world_size: int,
) -> Iterator[Graphs]:
    size = whole_number("size", size, 1)
    max_nodes = None if max_nodes is None else whole_number("max_nodes", max_nodes, 1)
    world_size = whole_number("world_size", world_size, 1)
    rank = whole_number("rank", rank, 0, world_size - 1)
    if shuffle and seed is None and world_size > 1:
        raise PolysimError("seed: ranks that shuffle need the same one, or graphs would be lost")
    seed = chosen_seed(seed)

    order = np.flatnonzero(dataset.block_lengths)
    if shuffle:
        order = np.random.default_rng(seed).permutation(order)
    start, stop = share_of(len(dataset), rank, world_size)
    chunks = _stretch(
        dataset, order.tolist(), start, stop, _BUFFER_AHEAD if shuffle else _BLOCKS_AHEAD
    )
    if shuffle:
        chunks = mixed(
            chunks, stop - start, SHUFFLE_BUFFER, np.random.default_rng([seed, rank + 1])
        )
    if max_nodes is not None:
        return regrouped(chunks, itertools.repeat(size), max_nodes)
    return regrouped(chunks, _even_sizes(stop - start, -(-len(dataset) // world_size), size), 2**62)


def share_of(graphs: int, rank: int, world_size: int) -> tuple[int, int]:
    return graphs * rank // world_size, graphs * (rank + 1) // world_size


def batch_count(graphs: int, most_graphs: int, size: int) -> int:
    """As many as the rank with the most graphs has, because training ranks wait for each other."""
    return min(-(-most_graphs // size), graphs)


def _even_sizes(graphs: int, most_graphs: int, size: int) -> Iterator[int]:
    for later in reversed(range(batch_count(graphs, most_graphs, size))):
        yield (taken := min(size, graphs - later))
        graphs -= taken


def _stretch(
    dataset: "Dataset", order: list[int], start: int, stop: int, ahead: int
) -> Iterator[Graphs]:
    """The graphs from `start` up to `stop`, counted through the blocks in that order."""
    lengths = dataset.block_lengths[order]
    begins = np.cumsum(lengths) - lengths
    is_needed = (begins < stop) & (begins + lengths > start)

    def read(place: int) -> Graphs:
        begin = int(begins[place])
        return dataset.block(order[place])[max(start - begin, 0) : stop - begin]

    return map_ahead(read, np.flatnonzero(is_needed).tolist(), ahead)
