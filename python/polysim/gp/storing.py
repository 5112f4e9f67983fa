"""A fitted process on disk."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
import torch

from polysim.gp.fitting import Fit
from polysim.gp.inputs import Inputs
from polysim.gp.process import Member, Process
from polysim.gp.training import Training
from polysim.saved import Format
from polysim.schemas import Table
from polysim.tables.records import Records

if TYPE_CHECKING:
    from polysim.gp.estimator import CategoricalGP

Estimator = TypeVar("Estimator", bound="CategoricalGP")


class _Member(Table):
    kernel: str
    weight: float
    mean: float
    noise: float
    log_likelihood: float


class _Description(Table):
    settings: dict[str, Any]
    target: str
    inputs: Inputs
    members: list[_Member]
    widening: float
    table: dict[str, list[str]]


_FORMAT = Format("polysim Gaussian process", 1, _Description)


def save(fitted: "CategoricalGP", folder: Path) -> None:
    training, process = fitted.training, fitted.model_
    tensors = {"x": torch.tensor(training.x), "y": torch.tensor(training.y)}
    members = []
    for name, weight, member in zip(fitted.kernels_, process.weights, process.members, strict=True):
        assert isinstance(member, Member)
        members.append(_Member(kernel=name, weight=weight, **member.fit._asdict()))
        tensors |= {f"{name}.{key}": p.clone() for key, p in member.kernel.state_dict().items()}
    # The descriptors are stored, so the FASTA file's place on this machine need not be.
    settings = fitted.get_params() | {"proteins": fitted.proteins and Path(fitted.proteins).name}
    description = _Description(
        settings=json.loads(json.dumps(settings, default=lambda value: value.tolist())),
        target=training.target,
        inputs=training.inputs,
        members=members,
        widening=process.widening,
        table={name: training.records.labels(name) for name in training.records.headers},
    )
    _FORMAT.save(folder, description, tensors)


def load(kind: type[Estimator], folder: Path) -> Estimator:
    stored, tensors = _FORMAT.load(folder)
    fitted, records = kind(**stored.settings), Records(pd.DataFrame(stored.table))
    records.name = f"{folder}: its training table"
    training = Training(
        stored.target, records, stored.inputs, tensors["x"].numpy(), tensors["y"].numpy()
    )
    x, y, centre, scale = training.standardized()
    members = []
    for member in stored.members:
        kernel = training.new_kernel(member.kernel, fitted.dimensions)
        kernel.load_state_dict({k: tensors[f"{member.kernel}.{k}"] for k in kernel.state_dict()})
        members.append(Member(kernel, Fit(member.mean, member.noise, member.log_likelihood), x, y))
    weights = [member.weight for member in stored.members]
    fitted.training_, fitted.kernels_ = training, [member.kernel for member in stored.members]
    fitted.model_ = Process(members, weights, stored.widening, centre, scale)
    return fitted
