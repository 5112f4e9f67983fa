"""Bringing a stored graph network up to the present format."""

from typing import Any

import torch

from polysim.features import canonical, stereo
from polysim.learning.model_files import Tensors


def from_version_1(model: dict[str, Any], tensors: Tensors) -> None:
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
