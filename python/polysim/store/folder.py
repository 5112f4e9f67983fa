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
    """None for a folder that is free to use. Throws if it holds something else."""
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
    if (stored.stream_version, stored.species) != (asked.stream_version, asked.species):
        raise DatasetError(
            f"{folder}: was begun by polysim {stored.polysim_version}, whose graphs or masses "
            "differ from this installation's; finish it with that one, or choose another folder"
        )


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, so a killed job never blocks the next."""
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
