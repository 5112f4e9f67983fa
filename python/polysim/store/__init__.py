"""Data sets on disk: Arrow IPC shards and a manifest."""

from polysim.store.dataset import Dataset, open
from polysim.store.writer import write

__all__ = ["Dataset", "open", "write"]
