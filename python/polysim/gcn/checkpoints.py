"""Saving an unfinished training now and then, so that the same call can carry it on."""

import shutil
import time
from pathlib import Path

from polysim.errors import ModelError
from polysim.gcn.fitting import Run
from polysim.learning.model_files import UNFINISHED, Format, Tensors, prefixed, unprefixed
from polysim.schemas import Schema

SECONDS_BETWEEN = 15.0


class _Progress(Schema):
    job: str
    histories: list[list[tuple[float, float]]]


_FORMAT = Format("polysim unfinished training", _Progress)


class Checkpoints:
    def __init__(self, model_folder: Path, job: str, runs: list[Run]) -> None:
        """`job` is a digest of all that the result depends on."""
        self._folder, self._job, self._runs = model_folder / UNFINISHED, job, runs
        self._saved_at = time.monotonic()

    def restore(self, overwrite: bool) -> None:
        if not (self._folder / "model.json").exists():
            return
        stored, tensors = _FORMAT.load(self._folder)
        if stored.job != self._job:
            if overwrite:
                return
            raise ModelError(
                f"{self._folder.parent}: holds an unfinished training with other data or settings; "
                "choose another name, or add --force"
            )
        for member, (run, history) in enumerate(zip(self._runs, stored.histories, strict=False)):
            run.network.load_state_dict(unprefixed(f"{member}.now.", tensors))
            run.best, run.history = unprefixed(f"{member}.best.", tensors), history
            for name, tensor in unprefixed(f"{member}.moments.", tensors).items():
                parameter, _, moment = name.partition(".")
                run.moments.setdefault(int(parameter), {})[moment] = tensor

    def save_if_due(self) -> None:
        if time.monotonic() < self._saved_at + SECONDS_BETWEEN:
            return
        begun = [run for run in self._runs if run.history]
        tensors: Tensors = {}
        for member, run in enumerate(begun):
            tensors |= prefixed(f"{member}.now.", run.network.state_dict())
            tensors |= prefixed(f"{member}.best.", run.best)
            for parameter, moments in run.moments.items():
                tensors |= prefixed(f"{member}.moments.{parameter}.", moments)
        self._folder.parent.mkdir(exist_ok=True)
        progress = _Progress(job=self._job, histories=[run.history for run in begun])
        _FORMAT.save(self._folder, progress, tensors)
        self._saved_at = time.monotonic()

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
