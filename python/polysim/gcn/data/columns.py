"""Targets and context: the columns that a model knows by name."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError
from polysim.features import Featurizer, canonical, is_smiles_column
from polysim.gcn.data import bases
from polysim.learning.targets import Treatment, modelled, prediction_columns, wild
from polysim.schemas import Schema
from polysim.tables.levels import Spelling, read_levels
from polysim.tables.records import Records

MAX_LEVELS = 1000
LEVEL = 0.9
_KNOTS = 17
_BASES_GAIN = 4
"""So that the curve of a condition is learned before chemistry can stand in for it."""


class Column(Schema):
    """Numbers, with the mean and deviation that standardize them; or classes; or molecules."""

    name: str
    classes: list[str] | None = None
    centre: float = 0
    scale: float = 1
    low: float = 0
    high: float = 0
    spelling: Spelling = "refuse"
    is_percent: bool | None = None
    """Whether the training rows had % signs, if that is known."""
    is_log: bool = False
    """Whether the mean and deviation are those of the logarithm."""
    trusted: tuple[float, float] | None = None
    """For a target with wild values, the range of the others."""
    knots: tuple[float, ...] = ()
    """For numbers as context, evenly spaced quantiles of the training rows."""
    is_chemistry: bool = False
    """Whether it is context that holds SMILES."""

    @classmethod
    def of(
        cls,
        records: Records,
        name: str,
        classes: Collection[str],
        spelling: Spelling,
        may_be_chemistry: bool = False,
    ) -> Self:
        """Finds a column's kind and its classes.

        Args:
            records: the table. Bad cells become its faults.
            name: of the column.
            classes: the names of columns that hold classes, whatever they look like.
            spelling: what to do with classes that differ only in case or spaces.
            may_be_chemistry: whether SMILES are read as molecules, and not as classes.

        Returns:
            The column, as yet without a scale.
        """
        name = records.require(name).header(name)
        if name not in map(records.header, classes):
            if records.is_numeric(name):
                records.numbers(name)
                return cls(name=name, is_percent=records.is_percent(name))
            if may_be_chemistry and is_smiles_column(records.text(name)):
                return cls(name=name, is_chemistry=True)
        levels = sorted(set(read_levels(records, name, spelling)) - {""})
        if len(levels) > MAX_LEVELS:
            records.fault(-1, f"{name}: has {len(levels):,} classes; the limit is {MAX_LEVELS:,}")
        if not levels and name in records:
            records.fault(-1, f"{name}: has no values")
        return cls(name=name, classes=levels, spelling=spelling)

    @property
    def is_numeric(self) -> bool:
        """Whether it holds numbers."""
        return self.classes is None and not self.is_chemistry

    @property
    def outputs(self) -> int:
        """As a target: a chance for each class, or a mean and a variance."""
        return 2 if self.classes is None else len(self.classes)

    @property
    def inputs(self) -> int:
        """As context: the width of `as_context`."""
        return 2 + bases.SIZE if self.is_numeric else len(self.classes or ()) or 1

    def treated(self, records: Records, treatment: Treatment) -> Self:
        """Records how a target is learned.

        Args:
            records: the table.
            treatment: whether in logs, and which values are wild.

        Returns:
            The target.
        """
        kept = self.values(records)[~treatment.is_wild]
        trusted = (np.nanmin(kept), np.nanmax(kept)) if treatment.is_wild.any() else None
        return self.model_validate(dict(self) | {"is_log": treatment.is_log, "trusted": trusted})

    def check(self, records: Records, featurizer: Featurizer) -> None:
        """Notes the faults of new rows' context, such as another scale than in training.

        Args:
            records: the table.
            featurizer: which may refuse a molecule.
        """
        records.require(self.name)
        if self.is_chemistry:
            for row, smiles in enumerate(self.molecules(records)):
                with records.checking(row, self.name):
                    if smiles:
                        featurizer.check(smiles)
            return
        self.values(records)
        if self.is_numeric:
            records.check_scale(self.name, self.is_percent, max(abs(self.low), abs(self.high)))

    def fitted(self, records: Records, rows: Integers, *, is_target: bool) -> Self:
        """Takes the scale from some rows alone. A slip in the context does not set it.

        Args:
            records: the table.
            rows: the positions of the training rows.
            is_target: whether it is a target, and not context.

        Returns:
            The column, with its scale.

        Raises:
            PolysimError: if none of the rows has a value.
        """
        values = self.values(records)[rows]
        if not len(known := values[~np.isnan(values)]):
            raise PolysimError(f"{records.name}: no training row has a {self.name}")
        if not self.is_numeric:
            return self
        knots: list[float] = []
        if not is_target:
            known = known[~wild(known)]
            knots = np.unique(np.quantile(known, np.linspace(0, 1, _KNOTS))).tolist()
        own = modelled(known, self.is_log)
        scale = own.std() if np.ptp(own) > 0 else abs(own[0]) or 1
        found = {"centre": own.mean(), "scale": scale, "low": known.min(), "high": known.max()}
        scales = {key: float(value) for key, value in found.items()}
        return self.model_copy(update={**scales, "knots": tuple(knots)})

    def values(self, records: Records) -> Floats:
        """Reads the column.

        Args:
            records: a table that has it.

        Returns:
            Numbers, class numbers with -1 for a new class, or 0 for a molecule. NaN is a gap.
        """
        if self.is_chemistry:
            return np.where(list(map(bool, records.text(self.name))), 0.0, np.nan)
        if self.classes is None:
            values, (low, high) = records.numbers(self.name), self.trusted or (-np.inf, np.inf)
            return np.where((values >= low) & (values <= high), values, np.nan)
        number = {"": np.nan} | {level: i for i, level in enumerate(self.classes)}
        labels = read_levels(records, self.name, self.spelling, self.classes)
        return np.array([number.get(label, -1) for label in labels], dtype=np.float64)

    def molecules(self, records: Records) -> list[str]:
        """Reads a column of SMILES.

        Args:
            records: a table that has it. A bad SMILES becomes one of its faults.

        Returns:
            Each row's canonical SMILES, or "" for a gap or a fault.
        """
        found = [""] * len(records)
        for row, smiles in enumerate(records.text(self.name)):
            with records.checking(row, self.name):
                found[row] = smiles and canonical(smiles)
        return found

    def standardized(self, records: Records) -> Floats:
        """Reads the column on the network's scale.

        Args:
            records: a table that has it.

        Returns:
            Like `values`, but numbers are in standard deviations from the training mean.
        """
        return (modelled(self.values(records), self.is_log) - self.centre) / self.scale

    def as_columns(self, records: Records) -> Floats:
        """Reads a target for a regression.

        Args:
            records: a table that has it.

        Returns:
            A row for each of its rows: the standardized number, or a mark for each class. A gap is
            a row of NaN.
        """
        values = self.standardized(records)[:, None]
        if self.classes is None:
            return values
        return np.where(np.isnan(values), np.nan, values == np.arange(self.outputs))

    def as_context(self, records: Records) -> Floats:
        """Turns the column into inputs.

        Args:
            records: a table that has it.

        Returns:
            A row for each of its rows: a number with a mark for a gap and its smooth bases, a
            mark for each class, or for a molecule only the mark for a gap.
        """
        values = self.values(records)
        if self.is_chemistry:
            return np.isnan(values)[:, None].astype(np.float64)
        if self.classes is not None:
            return np.asarray(values[:, None] == np.arange(self.inputs), dtype=np.float64)
        plain = np.nan_to_num((values - self.centre) / self.scale).clip(-10, 10)
        shares = np.interp(values, self.knots, np.linspace(0, 1, len(self.knots)))
        curves = _BASES_GAIN * bases.spread(shares)
        return np.column_stack([bases.PLAIN * plain, np.isnan(values), curves])

    def as_predictions(self, found: Floats) -> dict[str, Any]:
        """Names what was predicted for a target.

        Args:
            found: rows of class probabilities, or of a mean and a standard deviation.

        Returns:
            Columns for a table, by their headers.
        """
        if not self.classes:
            return prediction_columns(self.name, found[:, 0], found[:, 1], LEVEL, self.is_log)
        chances = {f"{self.name}_p_{c}": p for c, p in zip(self.classes, found.T, strict=True)}
        return {f"{self.name}_pred": np.take(self.classes, found.argmax(axis=1))} | chances
