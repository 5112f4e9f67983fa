"""Data sets, and endless streams, for PyTorch Geometric. Needs the `learn` extra."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from polysim.errors import needs_extra, whole_number
from polysim.files import PathLike
from polysim.graphs import Graphs
from polysim.graphs.pyg import Converter
from polysim.graphs.regrouping import mixed, regrouped
from polysim.recipe import Library, Recipe, load
from polysim.resources import thread_count
from polysim.simulation.sources import source_for
from polysim.simulation.stream import MAX_GRAPHS, Stream
from polysim.store.batching import Reader

with needs_extra("learn"):
    import torch
    import torch_geometric.data

_MAX_WORKERS = 1024
# A library then draws a recipe for every 100 graphs, so that a buffer holds many.
_AS_FOR_A_SET_OF = 100_000


class GraphDataset(torch_geometric.data.Dataset):  # type: ignore[misc]
    """One `Data` for each graph. Each jump to another block decodes it, so random order is slow.

    Args:
        graphs: how many there are.
        locate: gives the block that holds a graph, and the graph's number in it.
        converter: makes the tensors.
    """

    def __init__(
        self, graphs: int, locate: Callable[[int], tuple[Graphs, int]], converter: Converter
    ) -> None:
        super().__init__()
        self._graphs, self._locate, self._converter = graphs, locate, converter

    def len(self) -> int:
        """Tells PyTorch Geometric the size.

        Returns:
            The number of graphs.
        """
        return self._graphs

    def get(self, idx: int) -> torch_geometric.data.Data:
        """Reads one graph.

        Args:
            idx: its number.

        Returns:
            Its tensors.
        """
        block, row = self._locate(idx)
        return self._converter.data(block[row : row + 1], idx)


class BatchDataset(torch.utils.data.IterableDataset[Any]):
    """Whole batches, which a loader's workers and the ranks share between them.

    Args:
        share: gives the graphs of each batch, for an epoch and a reader.
        converter: makes the tensors.
        seed: is checked here, and kept for a subclass.
        rank: of this process; None to ask `torch.distributed`.
        world_size: the number of ranks, likewise.
    """

    def __init__(
        self,
        share: Callable[[int, Reader], Iterator[Graphs]],
        converter: Converter,
        seed: int,
        rank: int | None,
        world_size: int | None,
    ) -> None:
        self._share = share
        self._converter, self._seed = converter, whole_number("seed", seed, 0, 2**64 - 1)
        self._given, self._inherited = (rank, world_size), (0, 1)
        if world_size is not None:
            self._place()
        # The passes that each worker has begun. Shared, because workers get a copy of this object
        # for each epoch, and would otherwise repeat the first one's order.
        self._passes = torch.zeros(_MAX_WORKERS, dtype=torch.long)
        self._passes.share_memory_()  # type: ignore[no-untyped-call]

    def set_epoch(self, epoch: int) -> None:
        """Sets which pass comes next, as when resuming. Otherwise each takes the next number.

        Args:
            epoch: the number of the pass, from 0.
        """
        self._passes.fill_(whole_number("epoch", epoch, 0))

    def __iter__(self) -> Iterator[torch_geometric.data.Batch]:
        info = torch.utils.data.get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        epoch = int(self._passes[worker])
        # Every slot keeps count, in case the next pass has more workers.
        self._passes[worker::workers] = epoch + 1
        return map(
            self._converter.batch, self._share(epoch, Reader(*self._place(), worker, workers))
        )

    def __getstate__(self) -> dict[str, Any]:
        # A worker that is spawned, and not forked, knows nothing of the process group.
        return vars(self) | {"_inherited": self._group()}

    def _group(self) -> tuple[int, int]:
        """Asked at each pass, since the process group may be made after the batches."""
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return self._inherited

    def _place(self) -> tuple[int, int]:
        pairs = zip(self._given, self._group(), strict=True)
        rank, world_size = (found if given is None else given for given, found in pairs)
        world_size = whole_number("world_size", world_size, 1)
        return whole_number("rank", rank, 0, world_size - 1), world_size


class EndlessBatches(BatchDataset):
    """PyTorch Geometric batches of new graphs, made while the model trains, with nothing on disk.

    Iterate over it, or give it to `DataLoader(batch_size=None)`. It never ends. Each of the
    loader's workers, each rank of `torch.distributed` and each new pass gets graphs of its own.

    Args:
        recipe: a recipe or a library, the path of one, or the name of a built-in example.
        size: the graphs in a batch.
        features: a row for each species, or a row by name, for `x`. One-hot by default.
        labels: each becomes an attribute with a value for each graph, and the first is `y`.
        seed: with the same numbers of workers and ranks, one seed gives the same batches.
        max_nodes: cuts a batch short at this many units. A larger graph comes alone.
        buffer: how many graphs are shuffled together, which mixes a library's recipes.
        threads: that make graphs, in each worker.
        rank: of this process. By default it is taken from `torch.distributed`.
        world_size: the number of ranks, likewise.

    Examples:
        >>> batches = EndlessBatches("living", size=8, labels="mass", buffer=100)
        >>> next(iter(batches)).y.shape
        torch.Size([8])
    """

    def __init__(
        self,
        recipe: Recipe | Library | PathLike,
        size: int = 256,
        *,
        features: Any = None,
        labels: str | Sequence[str] = (),
        seed: int = 0,
        max_nodes: int | None = None,
        buffer: int = 20_000,
        threads: int = 1,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self._origin = load(recipe)
        self.species_table = source_for(self._origin, 0, 1).species_table
        self.species = self.species_table.names
        """The names, in the order of the rows of `features`."""
        super().__init__(
            self._stream, Converter(self.species, features, labels), seed, rank, world_size
        )
        self._size = whole_number("size", size, 1)
        self._buffer = whole_number("buffer", buffer, 1, 10**9)
        self._max_nodes = (
            2**62 if max_nodes is None else whole_number("max_nodes", max_nodes, 1, 2**62)
        )
        self._threads = thread_count(threads)

    def _stream(self, epoch: int, reader: Reader) -> Iterator[Graphs]:
        seeds = np.random.SeedSequence(self._seed, spawn_key=(epoch, reader.rank, reader.worker))
        seed = int(seeds.generate_state(1, np.uint64)[0])
        source = source_for(self._origin, seed, _AS_FOR_A_SET_OF, labelled=True)
        stream = Stream(source, MAX_GRAPHS, seed, self._threads, progress=False)
        shuffled = mixed(stream, MAX_GRAPHS, self._buffer, np.random.default_rng(seed))
        return regrouped(shuffled, itertools.repeat(self._size), self._max_nodes)
