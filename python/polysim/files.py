"""Writing files so that none is ever seen half written."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]
DRAFTS = ".polysim-*.tmp"


def draft_in(folder: Path) -> Path:
    """A hidden name that no other process will use."""
    return folder / DRAFTS.replace("*", secrets.token_hex(8))


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a path to write, which becomes `path` only if the block ends without an error."""
    target = Path(path)
    draft = draft_in(target.parent)
    try:
        draft.touch()
        yield draft
        flush_to_disk(draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None
    finally:
        if draft.exists():
            draft.unlink()
