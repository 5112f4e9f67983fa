"""Taking hold of an output folder: a new one, or one that holds the same job."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from polysim.errors import DatasetError
from polysim.files import DRAFTS
from polysim.store.manifest import FINISHED, UNFINISHED, Manifest

_LOCK = ".polysim.lock"


def stored_manifest(folder: Path) -> Manifest | None:
    """Looks what an output folder holds.

    Args:
        folder: the output folder.

    Returns:
        Its manifest, finished or not. None for a folder that is free to use.

    Raises:
        DatasetError: if it holds something else, or is a file.
    """
    for name in (FINISHED, UNFINISHED):
        if (folder / name).exists():
            return Manifest.read(folder / name)
    if folder.exists() and not folder.is_dir():
        raise DatasetError(f"{folder}: is a file, not a folder")
    for entry in folder.iterdir() if folder.exists() else ():
        if entry.name not in (_LOCK, UNFINISHED) and not entry.match(DRAFTS):
            raise DatasetError(
                f"{folder}: holds {entry.name} and is not a polysim data set; choose a new or "
                "empty folder"
            )
    return None


def check_same_job(folder: Path, stored: Manifest, asked: Manifest) -> None:
    """Keeps a job from writing into another's data set.

    Args:
        folder: the output folder.
        stored: the manifest that is there.
        asked: that of the job at hand.

    Raises:
        DatasetError: if their recipes, target masses, seeds or numbers of graphs differ.
    """
    # As text, because the order of a recipe's species matters.
    if json.dumps(stored.recipe) != json.dumps(asked.recipe):
        difference = f"another recipe ({stored.name}, as it was then)"
    elif _wish(stored) != _wish(asked):
        difference = "other target masses" if stored.ensemble else "no target masses"
    elif stored.seed != asked.seed:
        difference = f"another seed, {stored.seed}"
    elif stored.graphs != asked.graphs:
        difference = f"another number of graphs, {stored.graphs:,}"
    else:
        return
    raise DatasetError(f"{folder}: holds a data set with {difference}; choose another folder")


def _wish(manifest: Manifest) -> object:
    return manifest.ensemble and manifest.ensemble.model_dump(exclude={"report"})


def check_same_engine(folder: Path, stored: Manifest, asked: Manifest) -> None:
    """Keeps a data set from mixing the graphs of two versions of polysim.

    Args:
        folder: the output folder.
        stored: the manifest that is there.
        asked: that of the job at hand.

    Raises:
        DatasetError: if this version would give other graphs or masses.
    """
    if (stored.stream_version, stored.species) != (asked.stream_version, asked.species):
        raise DatasetError(
            f"{folder}: was begun by polysim {stored.polysim_version}, whose graphs or masses "
            "differ from this installation's; finish it with that one, or choose another folder"
        )


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Makes a folder if need be, and holds its lock.

    The system frees the lock when its process dies, so a killed job never blocks the next.

    Args:
        folder: the output folder.

    Yields:
        Nothing. Drafts that the block leaves behind are removed.

    Raises:
        DatasetError: if another process holds the lock.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise DatasetError(f"{folder}: another process is writing this data set") from None
    try:
        yield
    finally:
        for draft in folder.glob(DRAFTS):
            draft.unlink(missing_ok=True)
        lock.release()
