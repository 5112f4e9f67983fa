"""A fitted process on disk."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import torch

from polysim.gp.fitting import Fit
from polysim.gp.inputs import Inputs
from polysim.gp.mixtures import find_mixtures
from polysim.gp.process import Member, Process
from polysim.gp.training import Training
from polysim.learning.model_files import Format, Tensors, prefixed, unprefixed
from polysim.schemas import Schema
from polysim.tables.records import Records

if TYPE_CHECKING:
    from polysim.gp.estimator import CategoricalGP

Estimator = TypeVar("Estimator", bound="CategoricalGP")


class _Member(Schema):
    kernel: str
    weight: float
    mean: float
    noise: float
    log_likelihood: float


class _Process(Schema):
    target: str
    is_log: bool
    inputs: Inputs
    members: list[_Member]
    widening: float
    table: dict[str, list[str]]


class _Description(Schema):
    settings: dict[str, Any]
    processes: list[_Process]
    """One for each target. The names of its tensors start with its number."""


def _from_version_1(model: dict[str, Any], tensors: Tensors) -> None:
    process = {key: model.pop(key) for key in list(model) if key != "settings"}
    inputs, records = (
        Inputs.model_validate(process["inputs"]),
        Records(pd.DataFrame(process["table"])),
    )
    process["inputs"]["mixtures"] = find_mixtures(records, list(inputs.ranges))
    model["processes"] = [process | {"is_log": False}]
    for name in list(tensors):
        tensors[f"0.{name}"] = tensors.pop(name)


_FORMAT = Format("polysim Gaussian process", _Description, _from_version_1)


def save(fitted: "CategoricalGP", folder: Path) -> None:
    processes = []
    tensors: Tensors = {}
    for number, model in enumerate(fitted.processes):
        process, own = _stored(model)
        processes.append(process)
        tensors |= prefixed(f"{number}.", own)
    # The descriptors are stored, so the FASTA file's place on this machine need not be.
    settings = fitted.get_params() | {"proteins": fitted.proteins and Path(fitted.proteins).name}
    settings = json.loads(json.dumps(settings, default=lambda value: value.tolist()))
    _FORMAT.save(folder, _Description(settings=settings, processes=processes), tensors)


def load(kind: type[Estimator], folder: Path) -> Estimator:
    stored, tensors = _FORMAT.load(folder)
    first, *further = models = [kind(**stored.settings) for _ in stored.processes]
    for number, (model, process) in enumerate(zip(models, stored.processes, strict=True)):
        _restore(model, process, unprefixed(f"{number}.", tensors))
        model.training.records.name = f"{folder}: its training table"
    first.further_ = further
    return first


def _stored(fitted: "CategoricalGP") -> tuple[_Process, Tensors]:
    training, process = fitted.training, fitted.model_
    tensors = {"x": torch.tensor(training.x), "y": torch.tensor(training.y)}
    members = []
    for name, weight, member in zip(fitted.kernels_, process.weights, process.members, strict=True):
        assert isinstance(member, Member)
        members.append(_Member(kernel=name, weight=weight, **member.fit._asdict()))
        tensors |= {f"{name}.{key}": p.clone() for key, p in member.kernel.state_dict().items()}
    records, numbers = training.records, training.inputs.ranges
    table = {
        name: _in_plain_digits(records, name) if name in numbers else records.labels(name)
        for name in records.headers
    }
    described = _Process(
        target=training.target,
        is_log=training.is_log,
        inputs=training.inputs,
        members=members,
        widening=process.widening,
        table=table,
    )
    return described, tensors


def _in_plain_digits(records: Records, name: str) -> list[str]:
    """Without its file, nothing would say whether 1,250 has a decimal comma."""
    factor, sign = (100, "%") if records.is_percent(name) else (1, "")
    return ["" if np.isnan(x) else f"{factor * x:.15g}{sign}" for x in records.quantities(name)]


def _restore(fitted: "CategoricalGP", stored: _Process, tensors: Tensors) -> None:
    records, rows = (
        Records(pd.DataFrame(stored.table)),
        (tensors["x"].numpy(), tensors["y"].numpy()),
    )
    training = Training(stored.target, records, stored.inputs, *rows, stored.is_log)
    x, y, centre, scale = training.standardized()
    members = []
    for member in stored.members:
        kernel = training.new_kernel(member.kernel, fitted.dimensions)
        kernel.load_state_dict({k: tensors[f"{member.kernel}.{k}"] for k in kernel.state_dict()})
        members.append(Member(kernel, Fit(member.mean, member.noise, member.log_likelihood), x, y))
    weights = [member.weight for member in stored.members]
    fitted.training_, fitted.kernels_ = training, [member.kernel for member in stored.members]
    fitted.model_ = Process(members, weights, stored.widening, centre, scale)
