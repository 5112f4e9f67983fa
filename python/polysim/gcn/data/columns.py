"""Targets and context: the columns that a model knows by name."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError
from polysim.learning.targets import Treatment, modelled, prediction_columns, wild
from polysim.schemas import Schema
from polysim.tables.levels import Spelling, read_levels
from polysim.tables.records import Records

MAX_LEVELS = 1000
LEVEL = 0.9


class Column(Schema):
    """Numbers, with the mean and deviation that standardize them, or classes."""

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

    @classmethod
    def of(cls, records: Records, name: str, classes: Collection[str], spelling: Spelling) -> Self:
        """Its kind and its classes. Bad cells become faults."""
        name = records.require(name).header(name)
        if records.is_numeric(name) and name not in map(records.header, classes):
            records.numbers(name)
            return cls(name=name, is_percent=records.is_percent(name))
        levels = sorted(set(read_levels(records, name, spelling)) - {""})
        if len(levels) > MAX_LEVELS:
            records.fault(-1, f"{name}: has {len(levels):,} classes; the limit is {MAX_LEVELS:,}")
        if not levels and name in records:
            records.fault(-1, f"{name}: has no values")
        return cls(name=name, classes=levels, spelling=spelling)

    def treated(self, records: Records, treatment: Treatment) -> Self:
        """As a target that is learned in that way."""
        kept = self.values(records)[~treatment.is_wild]
        trusted = (np.nanmin(kept), np.nanmax(kept)) if treatment.is_wild.any() else None
        return self.model_validate(dict(self) | {"is_log": treatment.is_log, "trusted": trusted})

    def check_scale(self, records: Records) -> None:
        """Notes a fault if the table writes it on another scale than the training rows did."""
        if self.classes is None:
            records.check_scale(self.name, self.is_percent, max(abs(self.low), abs(self.high)))

    def fitted(self, records: Records, rows: Integers, *, is_target: bool) -> Self:
        """With what these rows alone show. A slip in the context does not set its scale."""
        values = self.values(records)[rows]
        if not len(known := values[~np.isnan(values)]):
            raise PolysimError(f"{records.name}: no training row has a {self.name}")
        if self.classes is not None:
            return self
        if not is_target:
            known = known[~wild(known)]
        own = modelled(known, self.is_log)
        scale = own.std() if np.ptp(own) > 0 else abs(own[0]) or 1
        found = {"centre": own.mean(), "scale": scale, "low": known.min(), "high": known.max()}
        return self.model_copy(update={key: float(value) for key, value in found.items()})

    def values(self, records: Records) -> Floats:
        """Numbers, or class numbers with -1 for a new class. NaN is a gap."""
        if self.classes is None:
            values, (low, high) = records.numbers(self.name), self.trusted or (-np.inf, np.inf)
            return np.where((values >= low) & (values <= high), values, np.nan)
        number = {"": np.nan} | {level: i for i, level in enumerate(self.classes)}
        labels = read_levels(records, self.name, self.spelling, self.classes)
        return np.array([number.get(label, -1) for label in labels], dtype=np.float64)

    def standardized(self, records: Records) -> Floats:
        return (modelled(self.values(records), self.is_log) - self.centre) / self.scale

    @property
    def size(self) -> int:
        """Both as context and as a target: a number comes with a gap mark or with a variance."""
        return 2 if self.classes is None else len(self.classes)

    def as_predictions(self, found: Floats) -> dict[str, Any]:
        """A table's columns, from rows of class probabilities or of a mean and a deviation."""
        if not self.classes:
            return prediction_columns(self.name, found[:, 0], found[:, 1], LEVEL, self.is_log)
        chances = {f"{self.name}_p_{c}": p for c, p in zip(self.classes, found.T, strict=True)}
        return {f"{self.name}_pred": np.take(self.classes, found.argmax(axis=1))} | chances

    def as_context(self, records: Records) -> Floats:
        values = self.standardized(records)
        if self.classes is None:
            return np.column_stack([np.nan_to_num(values).clip(-10, 10), np.isnan(values)])
        return np.asarray(values[:, None] == np.arange(self.size), dtype=np.float64)
