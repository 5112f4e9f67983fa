"""Reading text, and writing files so that none is ever seen half written."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polysim.errors import PolysimError

PathLike = str | os.PathLike[str]
DRAFTS = ".polysim-*.tmp"

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def read_text(path: Path, max_bytes: int) -> str:
    """Reads a text file. Errors leave its name to the caller.

    Args:
        path: in UTF-8, in UTF-16 with its byte-order mark, or in Windows-1252.
        max_bytes: a larger file is refused.

    Returns:
        The text, with plain line ends.

    Raises:
        PolysimError: if the file is too large, or is not text.
    """
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise PolysimError(f"is larger than the limit of {max_bytes / 1e6:g} MB")
    # SMILES and numbers look like no language, so no text may be rejected as gibberish.
    text = str(from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e9).best())
    if "\0" in text:
        raise PolysimError("is not text in UTF-8, UTF-16 with a byte-order mark or Windows-1252")
    return io.StringIO(text, newline=None).read()


def draft_in(folder: Path) -> Path:
    """Names a file that is still to be written.

    Args:
        folder: where it is to lie.

    Returns:
        A hidden path that no other process will use.
    """
    return folder / DRAFTS.replace("*", secrets.token_hex(8))


def flush_to_disk(path: Path) -> None:
    """Waits until a file would survive a power cut.

    Args:
        path: the file.
    """
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Writes a file so that it appears whole or not at all.

    A link is written through, and a file that is there already keeps its mode.

    Args:
        path: the file to make or to replace.

    Yields:
        A path to write, which becomes `path` only if the block ends without an error.

    Raises:
        PolysimError: if `path` is a folder or a device.
        OSError: if writing fails. It names `path`.
    """
    target = Path(os.path.realpath(path))
    draft = draft_in(target.parent)
    try:
        if target.exists() and not target.is_file():
            raise PolysimError(f"{path}: is not a regular file")
        # Nobody else may read the draft of a file that may be private.
        draft.touch(0o600 if target.exists() else 0o666)
        yield draft
        flush_to_disk(draft)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
