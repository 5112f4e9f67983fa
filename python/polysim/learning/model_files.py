"""A model's folder: safetensors, and a versioned JSON file that says what they mean."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from filelock import FileLock

from polysim import __version__
from polysim.errors import ModelError, located, option
from polysim.files import PathLike, replacing
from polysim.schemas import Schema, reworded

if TYPE_CHECKING:
    import torch

INDEX = "model.json"
UNFINISHED = "unfinished"
_WEIGHTS = f"weights-{'[0-9a-f]' * 12}.safetensors"
_OURS = re.compile(rb'{\s*"format": "polysim ')
Tensors = dict[str, "torch.Tensor"]
Migration = Callable[[dict[str, Any], Tensors], None]
Description = TypeVar("Description", bound=Schema)


class Format(Generic[Description]):
    """How one kind of model is saved and loaded.

    The weights are named after their checksum, and the index is replaced last. So whenever saving
    stops, the folder holds a whole model: the old one or the new.

    Args:
        name: of the kind, as the index states it. It starts with "polysim ".
        description: the schema of what such a model says of itself.
        *migrations: the first turns version 1 into version 2 in place, and so on.
    """

    def __init__(self, name: str, description: type[Description], *migrations: Migration) -> None:
        self.name, self.version = name, 1 + len(migrations)
        self._description, self._migrations = description, migrations

    def save(self, folder: PathLike, description: Description, tensors: Tensors) -> None:
        """Writes a model, in place of any that the folder holds.

        Args:
            folder: the model's. It is made if need be, but its parent must exist.
            description: what the model says of itself.
            tensors: its weights, by name.

        Raises:
            ModelError: if the folder has no parent, or holds something other than a model.
        """
        import safetensors.torch

        folder = Path(folder)
        check_model_folder(folder, overwrite=True)
        weights = safetensors.torch.save({n: t.cpu().contiguous() for n, t in tensors.items()})
        content = description.model_dump(mode="json")
        digest = hashlib.sha256(weights).hexdigest()
        index = {
            "format": self.name,
            "format_version": self.version,
            "polysim": __version__,
            "weights_sha256": digest,
            "model_sha256": _digest(content),
            "model": content,
        }
        folder.mkdir(exist_ok=True)
        with FileLock(folder / ".lock"):
            with replacing(_weights_path(folder, digest)) as draft:
                draft.write_bytes(weights)
            with replacing(folder / INDEX) as draft:
                draft.write_text(json.dumps(index, indent=1), encoding="utf-8")
            for stale in set(folder.glob(_WEIGHTS)) - {_weights_path(folder, digest)}:
                stale.unlink()

    def describe(self, folder: PathLike) -> Description:
        """Reads what a model says of itself, without its weights or torch.

        Args:
            folder: the model's.

        Returns:
            The description, in today's form.
        """
        return self._migrated(folder, self._checked_index(Path(folder)), {})

    def load(self, folder: PathLike) -> tuple[Description, Tensors]:
        """Reads a model.

        Args:
            folder: the model's.

        Returns:
            The description and the tensors, in today's form.

        Raises:
            ModelError: if it is damaged, too new or of another kind.
        """
        import safetensors.torch

        index = self._checked_index(Path(folder))
        for path in Path(folder).glob(_WEIGHTS):
            weights = path.read_bytes()
            if hashlib.sha256(weights).hexdigest() == index.get("weights_sha256"):
                tensors = safetensors.torch.load(weights)
                return self._migrated(folder, index, tensors), tensors
        raise ModelError(
            f"{folder}: its weights are missing or damaged; restore them, or fit again"
        )

    def _migrated(self, folder: PathLike, index: dict[str, Any], tensors: Tensors) -> Description:
        with located(folder), reworded(ModelError):
            for migrate in self._migrations[index["format_version"] - 1 :]:
                migrate(index["model"], tensors)
            return self._description.model_validate(index["model"])

    def _checked_index(self, folder: Path) -> dict[str, Any]:
        check_is_model(folder)
        with located(folder):
            index = _index(folder)
            if not isinstance(index.get("format_version"), int) or index["format_version"] < 1:
                raise ModelError(f"{INDEX} is damaged; restore it from a copy, or fit again")
            if index.get("format") != self.name:
                raise ModelError(f"holds a {index.get('format')!s:.50}, not a {self.name}")
            if index["format_version"] > self.version:
                raise ModelError(
                    f"has format version {index['format_version']}, which is newer than this "
                    f"polysim reads ({self.version}); upgrade polysim"
                )
            if _digest(index.get("model")) != index.get("model_sha256"):
                raise ModelError(f"{INDEX} is damaged or was edited; restore it, or fit again")
        return index


def check_is_model(folder: Path) -> None:
    """Refuses at once what cannot be loaded.

    Args:
        folder: that should hold a model.

    Raises:
        ModelError: if it has no index.
    """
    if not (folder / INDEX).is_file():
        raise ModelError(f"{folder}: is not a model's folder: it has no {INDEX}")


def stored_names(folder: Path, key: str) -> list[str]:
    """Reads the names of a model's columns at once, so that a wrong one can be refused early.

    Args:
        folder: the model's.
        key: of a list of columns in its description.

    Returns:
        The names; none if the model is damaged or of another kind, which loading it will tell.
    """
    check_is_model(folder)
    with suppress(KeyError, TypeError):
        return [str(column["name"]) for column in _index(folder)["model"][key]]
    return []


def check_model_folder(folder: Path, overwrite: bool) -> None:
    """Checks that a model can be saved. Call it before the work, so that none is wasted.

    Args:
        folder: where the model will go.
        overwrite: whether it may replace a model that is there.

    Raises:
        ModelError: if the folder has no parent, holds something other than polysim's model, or
            holds a model that may not be replaced.
    """
    if not folder.parent.is_dir():
        raise ModelError(f"{folder}: there is no folder {folder.parent}")
    if (folder / INDEX).exists():
        # The format comes first, so it shows even in an index that was cut short.
        with (folder / INDEX).open("rb") as file:
            if not _OURS.match(file.read(100)) and "polysim" not in _index(folder):
                raise ModelError(f"{folder}: its {INDEX} is not polysim's; choose another name")
        if not overwrite:
            force = option("overwrite", True, "--force")
            raise ModelError(f"{folder}: holds a model; choose another name, or add {force}")
    elif folder.is_file() or any(
        not path.match(_WEIGHTS) and path.name != UNFINISHED for path in folder.glob("[!.]*")
    ):
        raise ModelError(f"{folder}: exists, and is not a model's folder; choose another name")


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    """Marks tensors as those of one part of a model.

    Args:
        prefix: of that part.
        tensors: by name.

    Returns:
        The tensors, with the prefix before each name.
    """
    return {prefix + name: tensor for name, tensor in tensors.items()}


def unprefixed(prefix: str, tensors: Tensors) -> Tensors:
    """Picks out the tensors of one part of a model.

    Args:
        prefix: of that part.
        tensors: by name.

    Returns:
        Those whose names have the prefix, without it.
    """
    return {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}


def _index(folder: Path) -> dict[str, Any]:
    """Empty if it is damaged."""
    with suppress(ValueError, RecursionError):
        if isinstance(index := json.loads((folder / INDEX).read_bytes()), dict):
            return index
    return {}


def _weights_path(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest[:12]}.safetensors"


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
