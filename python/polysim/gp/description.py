"""What a model's folder says about its processes, and how earlier formats are read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from polysim.gp.data.encoding import Encoding
from polysim.gp.data.mixtures import find_mixtures
from polysim.learning.model_files import Format, Tensors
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
    is_yes_no: bool = False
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

    @property
    def inputs(self) -> Encoding:
        """Those of the first target. All targets have the same columns."""
        return self.processes[0].inputs

    @property
    def outcomes(self) -> dict[str, bool]:
        """For each target, whether it is a yes or no."""
        return {own.target: own.is_yes_no for own in self.processes}

    def require(self, *columns: str | None) -> Self:
        """Refuses columns that the training table lacks.

        Args:
            *columns: their names. None is skipped.

        Returns:
            This description.
        """
        self.processes[0].records().require(*filter(None, columns)).refuse_faults()
        return self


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


def read_for(
    stored: Description,
    table: Path,
    sheet: str | None,
    by: Sequence[str] = (),
    over: str | None = None,
) -> Records:
    """Reads a table for a saved model, and refuses it if a column is missing. Needs no torch.

    Args:
        stored: the model.
        table: a file.
        sheet: which to read, if it is a workbook.
        by: columns that the table must have beside the inputs.
        over: the column of a panel. Which inputs the table then needs is only known later.

    Returns:
        The table.
    """
    needed = [name for name in stored.inputs.names if name not in stored.inputs.optional]
    records = Records(table, stored.inputs.names, sheet=sheet).require(
        *by, *(() if over else needed)
    )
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
