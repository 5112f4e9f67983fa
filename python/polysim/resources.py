"""The cores and the memory that this process may use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from polysim.errors import whole_number

MAX_THREADS = 1024
_MEMORY_SHARE = 0.8
_SYSTEM = Path("/")
_QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
"""These two are for version 2 of Linux's control groups, and then for version 1."""


def thread_count(threads: int | None) -> int:
    """Decides how many threads to use.

    Args:
        threads: as the user gave them, or None.

    Returns:
        Those, or by default the cores of the machine, container or Dask worker.
    """
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    worker = _dask_worker()
    return min([cores, *_cpu_quotas(), *([worker.state.nthreads] if worker else [])])


def memory_limit() -> float:
    """Finds how much memory the work may take.

    Returns:
        Bytes: most of what is free, within the limits of a container, a job or a Dask worker.
    """
    import psutil

    free = [psutil.virtual_memory().available, *_room_in_groups()]
    if (worker := _dask_worker()) and (limit := worker.memory_manager.memory_limit):
        # Its threads share it, and each may begin a task at the same moment.
        free += [limit - psutil.Process().memory_info().rss, limit / worker.state.nthreads]
    return float(_MEMORY_SHARE * max(min(free), 0))


def _dask_worker() -> Any:
    """The one whose task is calling, if any."""
    if get_worker := getattr(sys.modules.get("distributed"), "get_worker", None):
        with suppress(ValueError):
            return get_worker()
    return None


def _cpu_quotas() -> Iterator[int]:
    for folder in _control_groups("cpu"):
        for names in _QUOTA_FILES:
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _room_in_groups() -> Iterator[int]:
    """Going over one of these gets the process killed, with no error to catch."""
    for folder in _control_groups("memory"):
        for limit_file, use_file, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                yield (limit := int((folder / limit_file).read_text()))
                used = int((folder / use_file).read_text())
                with suppress(OSError):
                    # Cached files count as used, but give way.
                    stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    used -= sum(int(stat.get(f"{prefix}{k}active_file", 0)) for k in ("", "in"))
                yield limit - used


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's groups, and of all that hold them."""
    with suppress(OSError):
        for line in (_SYSTEM / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = _SYSTEM / "sys/fs/cgroup" / (controller if controllers else "")
                group = Path(path.lstrip("/"))
                yield from (root / folder for folder in (group, *group.parents))
