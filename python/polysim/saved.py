"""A model's folder: safetensors, and a versioned JSON file that says what they mean."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock

from polysim import __version__
from polysim.errors import ModelError, located, needs_extra
from polysim.files import PathLike, replacing
from polysim.schemas import Table, reworded

with needs_extra("learn"):
    import safetensors.torch
    import torch

INDEX = "model.json"
UNFINISHED = "unfinished"
_WEIGHTS = "weights-*.safetensors"
Tensors = dict[str, torch.Tensor]
Description = TypeVar("Description", bound=Table)


class Format(Generic[Description]):
    """The weights are named after their checksum, and the index is replaced last. So whenever
    saving stops, the folder holds a whole model: the old one or the new.
    """

    def __init__(self, name: str, version: int, description: type[Description]) -> None:
        self.name, self.version, self._description = name, version, description

    def save(self, folder: PathLike, description: Description, tensors: Tensors) -> None:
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

    def load(self, folder: PathLike) -> tuple[Description, Tensors]:
        folder = Path(folder)
        with located(folder), reworded(ModelError):
            if not (folder / INDEX).is_file():
                raise ModelError(f"is not a model's folder: it has no {INDEX}")
            index: Any = None
            with suppress(ValueError, RecursionError):
                index = json.loads((folder / INDEX).read_bytes())
            if not isinstance(index, dict) or not isinstance(index.get("format_version"), int):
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
            for path in folder.glob(_WEIGHTS):
                weights = path.read_bytes()
                if hashlib.sha256(weights).hexdigest() == index.get("weights_sha256"):
                    description = self._description.model_validate(index["model"])
                    return description, safetensors.torch.load(weights)
            raise ModelError("its weights are missing or damaged; restore them, or fit again")


def check_model_folder(folder: Path, overwrite: bool) -> None:
    """Before the work, so that none is wasted."""
    if not folder.parent.is_dir():
        raise ModelError(f"{folder}: there is no folder {folder.parent}")
    if (folder / INDEX).exists():
        if not overwrite:
            raise ModelError(f"{folder}: holds a model; choose another name, or add --force")
    elif folder.is_file() or any(
        not path.match(_WEIGHTS) and path.name != UNFINISHED for path in folder.glob("[!.]*")
    ):
        raise ModelError(f"{folder}: exists, and is not a model's folder; choose another name")


def _weights_path(folder: Path, digest: str) -> Path:
    return folder / _WEIGHTS.replace("*", digest[:12])


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
