"""One pass over a data set, in order or shuffled, shared among ranks."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polysim.graphs.storage import gather
from polysim.errors import PolysimError, whole_number
from polysim.graphs import Graphs
from polysim.simulation.engine import chosen_seed

if TYPE_CHECKING:
    from polysim.store.dataset import Dataset

SHUFFLE_BUFFER = 100_000
"""The fewest graphs that are mixed at a time, where the pass has that many."""
_CHUNK_UNITS = 500_000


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
    chunks = _stretch(dataset, order.tolist(), start, stop)
    if shuffle:
        chunks = _mixed(chunks, stop - start, np.random.default_rng([seed, rank + 1]))
    if max_nodes is not None:
        return _cut(chunks, itertools.repeat(size), max_nodes)
    return _cut(chunks, _even_sizes(stop - start, -(-len(dataset) // world_size), size), 2**62)


def share_of(graphs: int, rank: int, world_size: int) -> tuple[int, int]:
    return graphs * rank // world_size, graphs * (rank + 1) // world_size


def batch_count(graphs: int, most_graphs: int, size: int) -> int:
    """As many as the rank with the most graphs has, because training ranks wait for each other."""
    return min(-(-most_graphs // size), graphs)


def _even_sizes(graphs: int, most_graphs: int, size: int) -> Iterator[int]:
    for later in reversed(range(batch_count(graphs, most_graphs, size))):
        yield (taken := min(size, graphs - later))
        graphs -= taken


def _stretch(dataset: "Dataset", order: list[int], start: int, stop: int) -> Iterator[Graphs]:
    """The graphs from `start` up to `stop`, counted through the blocks in that order."""
    lengths = dataset.block_lengths[order].tolist()
    for block, length, end in zip(order, lengths, itertools.accumulate(lengths), strict=True):
        begin = end - length
        if max(begin, start) < min(end, stop):
            yield dataset.block(block)[max(start - begin, 0) : stop - begin]


def _mixed(blocks: Iterator[Graphs], graphs: int, random: np.random.Generator) -> Iterator[Graphs]:
    held: list[Graphs] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        # A remainder that is too small for a buffer of its own joins this one.
        if count == graphs or SHUFFLE_BUFFER <= count <= graphs - SHUFFLE_BUFFER:
            yield from _reordered(held, random.permutation(count))
            held, count, graphs = [], 0, graphs - count


def _reordered(parts: list[Graphs], order: NDArray[np.int64]) -> Iterator[Graphs]:
    """A little at a time, so that the buffer is not held twice."""
    labels = pa.concat_tables([part.labels for part in parts]).take(order)
    columns = [part.storage for part in parts]
    step = max(1, len(order) * _CHUNK_UNITS // sum(part.total_units for part in parts))
    for start in range(0, len(order), step):
        chunk = gather(columns, order[start : start + step])
        yield Graphs(chunk, parts[0].species_table, labels.slice(start, step), parts[0].by_weight)


def _cut(chunks: Iterator[Graphs], sizes: Iterator[int], max_nodes: int) -> Iterator[Graphs]:
    """A batch is a view, unless it spans two chunks."""
    held: list[Graphs] = []
    graphs_left, nodes_left = next(sizes, 0), max_nodes
    for chunk in chunks:
        offsets, start = chunk.node_offsets, 0
        while start < len(chunk):
            fits = int(offsets.searchsorted(offsets[start] + nodes_left, "right")) - 1
            stop = min(start + graphs_left, max(fits, start + (not held)))
            if stop > start:
                held.append(chunk[start:stop])
                graphs_left -= stop - start
                nodes_left -= int(offsets[stop] - offsets[start])
                start = stop
            if graphs_left == 0 or start < len(chunk):
                yield Graphs.joined(held)
                held, graphs_left, nodes_left = [], next(sizes, 0), max_nodes
    if held:
        yield Graphs.joined(held)
