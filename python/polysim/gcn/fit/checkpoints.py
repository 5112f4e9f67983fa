"""Saving an unfinished training now and then, so that the same call can carry it on."""

import hashlib
import shutil
import time
from pathlib import Path
from typing import Any

from polysim.errors import ModelError, option
from polysim.gcn.fit.problem import Problem
from polysim.gcn.fit.trainer import Run
from polysim.gcn.model import Model
from polysim.learning.model_files import UNFINISHED, Format, Tensors, prefixed, unprefixed
from polysim.schemas import Schema

SECONDS_BETWEEN = 15.0


class _Progress(Schema):
    job: str
    histories: list[list[tuple[float, float]]]


_FORMAT = Format("polysim unfinished training", _Progress)


class Checkpoints:
    def __init__(self, model_folder: Path, problem: Problem, model: Model, runs: list[Run]) -> None:
        self._folder, self._job, self._runs = (
            model_folder / UNFINISHED,
            _digest(problem, model),
            runs,
        )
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
                f"choose another name, or add {option('overwrite', True, '--force')}"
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


def _digest(problem: Problem, model: Model) -> str:
    """Of all that training on every sample depends on."""
    digest = hashlib.sha256(model.description.model_dump_json().encode())
    digest.update(repr([(s.units, s.unit_masses) for s in problem.samples.items]).encode())
    arrays: list[Any] = [column for column in problem.samples.pool if column is not None]
    arrays.append(problem.truth)
    arrays += [part for s in problem.samples.items for part in (s.graphs, s.histogram)]
    arrays += [column.values(problem.samples.records) for column in problem.context]
    arrays += [p.detach().cpu().numpy() for n in model.networks for p in n.parameters()]
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()
