"""The one way in which shards become a data set. It can be stopped at any moment.

Shards are written under hidden names. The process that holds the folder's lock gives them their
names, in order, and lists them in the manifest.
"""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from polysim.errors import DatasetError, PolysimError
from polysim.files import DRAFTS, flush_to_disk
from polysim.progress import ProgressOption, reporting
from polysim.store.folder import check_same_job, stored_manifest
from polysim.store.manifest import FINISHED, UNFINISHED, Manifest, Shard
from polysim.store.shards import fault_of

Written = tuple[Shard, str | None]
"""A shard, and its hidden name if it is new."""


class Found(NamedTuple):
    """What a folder holds of a job: its manifest, the sound shards by name, and if that is all."""

    manifest: Manifest
    intact: dict[str, Shard]
    is_finished: bool


def examine(folder: Path, asked: Manifest, progress: ProgressOption) -> Found:
    """Checks what a folder holds, once its lock has been taken.

    Args:
        folder: the data set's.
        asked: the job that is to be written there.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        What is there; for an empty folder, `asked` with no shard.
    """
    # Another writer may have come and gone before the lock was taken.
    stored, intact = stored_manifest(folder) or asked, {}
    check_same_job(folder, stored, asked)
    with reporting(bool(stored.shards) and progress, "Checking") as report:
        for number, shard in enumerate(stored.shards):
            if fault_of(folder, shard) is None:
                intact[shard.file] = shard
            report(number / len(stored.shards))
    is_sound = stored.is_whole and len(intact) == len(stored.shards)
    return Found(stored, intact, is_sound and (folder / FINISHED).exists())


def commit(
    folder: Path,
    manifest: Manifest,
    intact: Mapping[str, Shard],
    written: Iterable[Written],
    is_flushed: bool = False,
) -> None:
    """Names and lists shards as they come, and then marks the data set as finished.

    Args:
        folder: whose lock is held.
        manifest: of the job.
        intact: the shards that are there already. They stay listed if this is stopped.
        written: all the job's shards in order. It is first read once the folder is marked as
            unfinished.
        is_flushed: whether new shards are already safe on the disk.

    Raises:
        DatasetError: if the disk fails. The same job can then be carried on.
    """
    shards = dict(intact)

    def save() -> float:
        # Returns when to save next, so that a long manifest takes little of the time.
        started = time.monotonic()
        listed = tuple(sorted(shards.values(), key=lambda shard: (len(shard.file), shard.file)))
        manifest.model_copy(update={"shards": listed}).save(folder / UNFINISHED)
        return time.monotonic() + min(20 * (time.monotonic() - started), 60)

    if (folder / FINISHED).exists():
        (folder / FINISHED).replace(folder / UNFINISHED)
    for stale in folder.glob(DRAFTS):
        stale.unlink(missing_ok=True)
    save_at = save()
    used: dict[str, Shard] = {}
    try:
        for shard, draft in written:
            if draft:
                if not is_flushed:
                    flush_to_disk(folder / draft)
                (folder / draft).replace(folder / shard.file)
            shards[shard.file] = used[shard.file] = shard
            if draft and time.monotonic() >= save_at:
                save_at = save()
    except BaseException as error:
        with suppress(OSError):
            save()
        if isinstance(error, PolysimError) and not any(s.graphs for s in shards.values()):
            # Nothing is worth keeping, so leave the folder free for the mended recipe.
            for name in (*shards, UNFINISHED):
                (folder / name).unlink()
        if isinstance(error, OSError):
            raise DatasetError(
                f"{folder}: {error.strerror or error}; when that is mended, the same command "
                "carries on"
            ) from None
        raise
    shards = used
    save()
    (folder / UNFINISHED).replace(folder / FINISHED)
