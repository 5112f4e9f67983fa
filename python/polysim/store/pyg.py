"""Data sets for PyTorch Geometric. Needs the `learn` extra."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polysim.errors import needs_extra, whole_number
from polysim.graphs.pyg import Converter
from polysim.store.dataset import Dataset

with needs_extra("learn"):
    import torch
    import torch_geometric.data

_MAX_WORKERS = 1024


class GraphDataset(torch_geometric.data.Dataset):  # type: ignore[misc]
    """One `Data` for each graph. Each jump to another block decodes it, so random order is slow."""

    def __init__(self, dataset: Dataset, features: Any, labels: str | Sequence[str]) -> None:
        super().__init__()
        self._dataset = dataset
        self._converter = Converter(dataset.species, features, labels)

    def len(self) -> int:
        return len(self._dataset)

    def get(self, idx: int) -> torch_geometric.data.Data:
        block, row = self._dataset.locate(idx)
        return self._converter.data(block[row : row + 1])


class BatchDataset(torch.utils.data.IterableDataset[Any]):
    """Yields whole batches. Iterate over it, or give it to `DataLoader(batch_size=None)`.

    The loader's workers and the ranks of `torch.distributed` share the graphs between them.
    """

    def __init__(
        self,
        dataset: Dataset,
        size: int,
        *,
        features: Any = None,
        labels: str | Sequence[str] = (),
        shuffle: bool = False,
        seed: int = 0,
        max_nodes: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        """`features` and `labels` are `Converter`'s, and the rest are as in `Dataset.batches`."""
        self._dataset, self._size, self._max_nodes = dataset, size, max_nodes
        self._converter = Converter(dataset.species, features, labels)
        self._shuffle, self._seed = shuffle, whole_number("seed", seed, 0, 2**64 - 1)
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            rank = torch.distributed.get_rank() if rank is None else rank
            world_size = world_size or torch.distributed.get_world_size()
        self._world_size = whole_number("world_size", world_size or 1, 1)
        self._rank = whole_number("rank", rank or 0, 0, self._world_size - 1)
        # The passes that each worker has begun. Shared, because workers get a copy of this object
        # for each epoch, and would otherwise repeat the first one's order.
        self._passes = torch.zeros(_MAX_WORKERS, dtype=torch.long)
        self._passes.share_memory_()  # type: ignore[no-untyped-call]

    def set_epoch(self, epoch: int) -> None:
        """Sets which order comes next, as when resuming. Otherwise each pass takes the next."""
        self._passes.fill_(whole_number("epoch", epoch, 0))

    def __iter__(self) -> Iterator[torch_geometric.data.Batch]:
        info = torch.utils.data.get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        epoch = int(self._passes[worker])
        # Every slot keeps count, in case the next pass has more workers.
        self._passes[worker::workers] = epoch + 1
        batches = self._dataset.batches(
            self._size,
            shuffle=self._shuffle,
            seed=int(np.random.SeedSequence([self._seed, epoch]).generate_state(1)[0]),
            max_nodes=self._max_nodes,
            rank=self._rank * workers + worker,
            world_size=self._world_size * workers,
        )
        return map(self._converter.batch, batches)
