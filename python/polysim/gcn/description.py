"""What a stored model says of itself, and how one of an earlier format is brought up to date."""

from typing import Any

import torch

from polysim.features import Featurizer, canonical, stereo
from polysim.gcn.data.columns import Column
from polysim.gcn.data.domain import Domain
from polysim.gcn.settings import Settings
from polysim.learning.model_files import Format, Tensors
from polysim.schemas import Schema


class Description(Schema):
    settings: Settings
    featurizer: Featurizer
    targets: list[Column]
    context: list[Column]
    unnamed: list[str]
    """The units that have a learned vector."""
    domain: Domain
    rows: int
    widening: list[float]
    """For each target, the factor that makes mean ± 1.645 std cover 90% of held-out rows."""
    history: list[list[tuple[float, float]]]
    """For each member and epoch, the training loss and the held-out loss."""
    notes: list[str]
    ignored: list[str]
    """The roles that do not shape the graphs, since they would give a target away."""
    used: list[str]
    left_out: list[str]
    """Of the training table's columns."""


def _from_version_1(model: dict[str, Any], tensors: Tensors) -> None:
    """Changes both in place. What version 1 did not read gets no weight."""
    features = model["featurizer"]
    if features["kind"] == "rdkit":
        for name, tensor in tensors.items():
            if name.endswith(("unit_centre", "unit_scale", "unit_encoder.0.weight")):
                filling = float(name == "unit_scale")
                tensors[name] = torch.nn.functional.pad(tensor, (0, stereo.COLUMNS), value=filling)
    if vectors := features["vectors"]:
        vectors |= {canonical(key): vectors[key] for key in vectors if "@" in key}
    model["domain"]["has_geometry"] = True  # it was not recorded, and had its columns
    model |= {"ignored": [], "used": [], "left_out": []}


FORMAT = Format("polysim graph network", Description, _from_version_1)
