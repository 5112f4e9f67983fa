"""One pass over a data set, in order or shuffled, shared among ranks."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim.arrays import Integers
from polysim.errors import PolysimError, whole_number
from polysim.graphs import Graphs
from polysim.graphs.regrouping import mixed, regrouped
from polysim.parallel import map_ahead
from polysim.simulation.engine import chosen_seed

SHUFFLE_BUFFER = 100_000
"""The fewest graphs that are mixed at a time, where the pass has that many."""
# Blocks that are read in the background. With shuffling, about a buffer: 0.3 GB at the most.
_BLOCKS_AHEAD, _BUFFER_AHEAD = 4, 56


class Blocks(NamedTuple):
    """A data set, as far as a pass needs it: each block's number of graphs, and its reader."""

    lengths: Integers
    read: Callable[[int], Graphs]


class Reader(NamedTuple):
    """Which part of a pass is wanted: a rank's, and within that a loader's worker's."""

    rank: int = 0
    world_size: int = 1
    worker: int = 0
    workers: int = 1


def batches(
    blocks: Blocks,
    size: int,
    shuffle: bool,
    seed: int | None,
    max_nodes: int | None,
    epoch: int,
    reader: Reader,
) -> Iterator[Graphs]:
    """Makes one reader's share of one pass.

    The seed alone decides which graphs a reader gets, and the epoch only their order. So readers
    that disagree about the epoch still give each graph once.

    Args:
        blocks: the data set.
        size: the most graphs in a batch.
        shuffle: whether to mix them.
        seed: of the shuffling; drawn if None.
        max_nodes: cuts a batch short at this many units.
        epoch: the number of the pass.
        reader: whose share it is.

    Returns:
        The batches.

    Raises:
        PolysimError: if several ranks shuffle without a seed.
    """
    size = whole_number("size", size, 1)
    max_nodes = None if max_nodes is None else whole_number("max_nodes", max_nodes, 1)
    world_size = whole_number("world_size", reader.world_size, 1)
    rank = whole_number("rank", reader.rank, 0, world_size - 1)
    if shuffle and seed is None and world_size > 1:
        raise PolysimError("seed: ranks that shuffle need the same one, or graphs would be lost")
    seed = chosen_seed(seed)

    order, total = np.flatnonzero(blocks.lengths), int(blocks.lengths.sum())
    if shuffle:
        order = np.random.default_rng(seed).permutation(order)
    first, last = _share_of(total, rank, world_size)
    start, stop = (first + end for end in _share_of(last - first, reader.worker, reader.workers))
    random = np.random.default_rng([seed, rank + 1, reader.worker, epoch]) if shuffle else None
    chunks = _stretch(blocks, order, start, stop, random)
    if random:
        chunks = mixed(chunks, stop - start, SHUFFLE_BUFFER, random)
    if max_nodes is not None:
        return regrouped(chunks, itertools.repeat(size), max_nodes)
    most = -(-total // (world_size * reader.workers))
    return regrouped(chunks, _even_sizes(stop - start, most, size), 2**62)


def _share_of(graphs: int, rank: int, world_size: int) -> tuple[int, int]:
    return graphs * rank // world_size, graphs * (rank + 1) // world_size


def _batch_count(graphs: int, most_graphs: int, size: int) -> int:
    """As many as the rank with the most graphs has, because training ranks wait for each other."""
    return min(-(-most_graphs // size), graphs)


def _even_sizes(graphs: int, most_graphs: int, size: int) -> Iterator[int]:
    for later in reversed(range(_batch_count(graphs, most_graphs, size))):
        yield (taken := min(size, graphs - later))
        graphs -= taken


def _stretch(
    blocks: Blocks,
    order: NDArray[np.intp],
    start: int,
    stop: int,
    random: np.random.Generator | None,
) -> Iterator[Graphs]:
    """The graphs from `start` up to `stop`, counted through the blocks in that order.

    With `random`, those blocks are read in a random order.
    """
    lengths = blocks.lengths[order]
    begins = np.cumsum(lengths) - lengths
    is_needed = (begins < stop) & (begins + lengths > start)

    def read(place: int) -> Graphs:
        begin = int(begins[place])
        return blocks.read(int(order[place]))[max(start - begin, 0) : stop - begin]

    if random:
        return map_ahead(
            read, random.permutation(np.flatnonzero(is_needed)).tolist(), _BUFFER_AHEAD
        )
    return map_ahead(read, np.flatnonzero(is_needed).tolist(), _BLOCKS_AHEAD)
