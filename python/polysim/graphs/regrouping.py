"""A stream of graphs in other portions, or in another order."""

from collections.abc import Iterable, Iterator

import numpy as np

from polysim.graphs.graphs import Graphs

_CHUNK_UNITS = 500_000


def mixed(
    parts: Iterable[Graphs], graphs: int, buffer: int, random: "np.random.Generator"
) -> Iterator[Graphs]:
    """Shuffles a stream.

    Args:
        parts: the stream.
        graphs: how many it holds in all.
        buffer: the fewest that are shuffled together.
        random: the source of random numbers.

    Yields:
        The same graphs, in other parts and another order.
    """
    held: list[Graphs] = []
    count = 0
    for part in parts:
        held.append(part)
        count += len(part)
        # A remainder that is too small for a buffer of its own joins this one.
        if count == graphs or buffer <= count <= graphs - buffer:
            # A little at a time, so that the buffer is not held twice.
            step = max(1, count * _CHUNK_UNITS // sum(part.total_units for part in held))
            yield from Graphs.gather_in_steps(held, random.permutation(count), step)
            held, count, graphs = [], 0, graphs - count


def regrouped(chunks: Iterable[Graphs], sizes: Iterator[int], max_nodes: int) -> Iterator[Graphs]:
    """Cuts a stream into batches.

    Args:
        chunks: the stream.
        sizes: the graphs for each batch in turn.
        max_nodes: cuts a batch short at this many units. A larger graph comes alone.

    Yields:
        The batches. Each is a view, unless it spans two chunks.
    """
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
