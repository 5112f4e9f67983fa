"""What a model's folder says about its processes, and how earlier formats are read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polysim.gp.data.encoding import Encoding
from polysim.gp.data.mixtures import find_mixtures
from polysim.learning.model_files import Format, Tensors, check_is_model
from polysim.schemas import Schema
from polysim.tables.records import Records


class StoredMember(Schema):
    """One kernel of a process. The names of its tensors start with its name."""

    kernel: str
    weight: float
    mean: float
    noise: float
    log_likelihood: float


class StoredProcess(Schema):
    """The process of one target."""

    target: str
    is_log: bool
    inputs: Encoding
    members: list[StoredMember]
    widening: float
    table: dict[str, list[str]]

    def records(self) -> Records:
        """Reads the stored table.

        Returns:
            The training rows, with all their columns.
        """
        records = Records(pd.DataFrame(self.table))
        records.name = "the model's training table"
        return records


class Description(Schema):
    """A whole model."""

    settings: dict[str, Any]
    processes: list[StoredProcess]
    """One for each target. The names of its tensors start with its number."""


def stored_table(records: Records, inputs: Encoding) -> dict[str, list[str]]:
    """Spells a table so that it reads alike without its file, which told of decimal commas.

    Args:
        records: the training rows.
        inputs: says which columns are numbers.

    Returns:
        The cells of each column.
    """
    table = {name: records.labels(name) for name in records.headers}
    for name in inputs.ranges:
        factor, sign = (100, "%") if records.is_percent(name) else (1, "")
        values = records.quantities(name)
        table[name] = ["" if np.isnan(x) else f"{factor * x:.15g}{sign}" for x in values]
    return table


def read_for(folder: Path, table: Path, columns: Sequence[str] = ()) -> Records:
    """Reads a table for a saved model, before torch is loaded.

    Args:
        folder: the model's.
        table: a file.
        columns: those that the table must have.

    Returns:
        The table.
    """
    check_is_model(folder)
    records = Records(table, columns).require(*columns)
    records.refuse_faults(in_rows=False)
    return records


def _from_version_1(model: dict[str, Any], tensors: Tensors) -> None:
    process = {key: model.pop(key) for key in list(model) if key != "settings"}
    numeric = list(Encoding.model_validate(process["inputs"]).ranges)
    process["inputs"]["mixtures"] = find_mixtures(Records(pd.DataFrame(process["table"])), numeric)
    model["processes"] = [process | {"is_log": False}]
    for name in list(tensors):
        tensors[f"0.{name}"] = tensors.pop(name)


FORMAT = Format("polysim Gaussian process", Description, _from_version_1)
