"""From a table's cells to the rows that the kernels take."""

import warnings
import zlib
from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError, option, unknown
from polysim.features.proteins import by_any_name
from polysim.gp.data.columns import Roles
from polysim.gp.data.mixtures import Mixture, find_mixtures
from polysim.gp.data.molecules import Molecules
from polysim.learning.folds import group_numbers
from polysim.learning.targets import wild
from polysim.schemas import Schema
from polysim.tables.levels import Spelling, read_levels
from polysim.tables.records import Records

MAX_LEVELS = 1000
Shape = tuple[int, tuple[float, ...] | None]


class Span(Schema):
    """A numeric input. Its training values are scaled to run from 0 to 1."""

    column: str
    low: float
    high: float

    def scaled(self, values: Floats) -> Floats:
        """Scales values as the training values were.

        Args:
            values: in the units of the table.

        Returns:
            Numbers that lie between 0 and 1 within the training range.
        """
        # A constant column says nothing about other values; they count as far away.
        return (values - self.low) / (self.high - self.low or abs(self.low) or 1)


class Levels(Schema):
    """A categorical or ordinal input."""

    column: str
    levels: list[str]
    """Nominal ones in order of appearance, so that renaming them changes nothing."""
    values: list[float] | None = None
    """For an ordinal factor: the levels as numbers, or their ranks."""
    is_numeric: bool = False

    @property
    def shape(self) -> Shape:
        """The number of levels, and for an ordinal factor where each lies between 0 and 1."""
        if not self.values or len(self.values) < 2:
            return len(self.levels), None
        shifted = np.subtract(self.values, self.values[0])
        return len(self.levels), tuple((shifted / shifted[-1]).tolist())


class Proteins(Schema):
    """An input that names proteins, whose sequences are known."""

    column: str
    descriptors: dict[str, list[float]]
    """Scaled to run from 0 to 1 over the proteins in the training rows."""


class Encoded(NamedTuple):
    """Rows as the kernels take them."""

    x: Floats
    flags: list[str]
    """For each row, what in it lies outside the training rows."""


class View(NamedTuple):
    """The encoded columns that one kernel sees."""

    columns: Integers
    numeric: int
    blocks: list[int]
    factors: list[Shape]


class Encoding(Schema):
    """How each input becomes numbers, as learned from the training rows."""

    spans: list[Span]
    proteins: Proteins | None
    factors: list[Levels]
    optional: list[str]
    """Columns that only some rows have. A numeric or ordinal one gets a factor that says which."""
    spelling: Spelling
    percentages: list[str] | None = None
    """The columns that had % signs, if that is known."""
    molecules: list[Molecules] = Field(default_factory=list)
    mixtures: list[Mixture] = Field(default_factory=list)
    left_out: dict[str, str] = Field(default_factory=dict)
    """The training table's other columns, each with the reason."""

    @classmethod
    def learn(
        cls,
        records: Records,
        roles: Roles,
        optional: Collection[str],
        spelling: Spelling,
        proteins: Proteins | None,
    ) -> Self:
        """Finds the ranges and the levels of the inputs.

        Args:
            records: the training rows.
            roles: which columns are inputs.
            optional: those that only some rows have.
            spelling: what to do with levels that differ only in case or spaces.
            proteins: their descriptors, already scaled.

        Returns:
            The encoding.

        Raises:
            PolysimError: if a factor has too many levels.
        """
        spans = []
        for name in roles.numeric:
            values = _known(records.numbers(name))
            values = values[~wild(values)]  # or one slip would squeeze all others into a point
            spans.append(Span(column=name, low=values.min(), high=values.max()))
        factors = [
            Levels(column=name, levels=list(dict.fromkeys(read_levels(records, name, spelling))))
            for name in roles.categorical
        ]
        factors += [_ordinal(records, *entry, spelling) for entry in roles.ordinal.items()]
        for factor in factors:
            if len(factor.levels) > MAX_LEVELS:
                raise PolysimError(
                    f'{records.name}: "{factor.column}" has {len(factor.levels):,} levels, and '
                    f"the limit is {MAX_LEVELS:,}"
                )
        numbers = [*roles.numeric, *(factor.column for factor in factors if factor.is_numeric)]
        return cls(
            spans=spans,
            proteins=proteins,
            factors=factors,
            molecules=[Molecules.learn(records, name) for name in roles.smiles],
            optional=[*optional],
            spelling=spelling,
            percentages=[name for name in numbers if records.is_percent(name)],
            mixtures=find_mixtures(records, numbers),
            left_out=roles.left_out,
        )

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Of each column that is read as numbers."""
        ranges = {span.column: (span.low, span.high) for span in self.spans}
        ordered = [factor for factor in self.factors if factor.is_numeric]
        return ranges | {f.column: (f.values[0], f.values[-1]) for f in ordered if f.values}

    @property
    def numeric_columns(self) -> list[str]:
        """The part of `columns` that holds no codes."""
        names = [span.column for span in self.spans]
        if self.proteins:
            names += [self.proteins.column] * len(next(iter(self.proteins.descriptors.values())))
        return names + [own.column for own in self.molecules for _ in range(sum(own.widths))]

    @property
    def names(self) -> list[str]:
        """The table's columns that are inputs."""
        return list(dict.fromkeys(self.columns))

    @property
    def columns(self) -> list[str]:
        """For each column of the encoded rows, the table's column that it comes from."""
        return [*self.numeric_columns, *(factor.column for factor in self.factors), *self._marked]

    @property
    def named_molecules(self) -> dict[int, int]:
        """The encoded column of each factor that is chemistry too, and its number of levels."""
        smiles, start = [own.column for own in self.molecules], len(self.numeric_columns)
        return {i: len(f.levels) for i, f in enumerate(self.factors, start) if f.column in smiles}

    def view(self, by_chemistry: bool) -> View:
        """Decides how to read the inputs that are both levels and molecules.

        Levels learn more of a molecule that was often measured, and chemistry more of a new one.
        One kernel with both would do worse at each.

        Args:
            by_chemistry: whether to read them as molecules.

        Returns:
            The columns for a kernel.
        """
        names, start, codes = self.columns, len(self.numeric_columns), self.named_molecules
        twice = set() if by_chemistry else {names[column] for column in codes}
        factors = [i for i in range(start, len(names)) if not (by_chemistry and i in codes)]
        numeric = [i for i in range(start) if names[i] not in twice]
        blocks = [width for m in self.molecules if m.column not in twice for width in m.widths]
        shapes = [factor.shape for factor in self.factors] + [(2, None)] * len(self._marked)
        columns = np.array(numeric + factors, dtype=np.int64)
        return View(
            columns, len(numeric) - sum(blocks), blocks, [shapes[i - start] for i in factors]
        )

    def encode(self, records: Records, absent: Collection[str] = ()) -> Encoded:
        """Encodes a table. Bad cells become its faults.

        Args:
            records: the table.
            absent: inputs that it need not have.

        Returns:
            The rows, and their flags.
        """
        records.require(*(c for c in self.names if c not in absent and c not in self.optional))
        flags: list[list[str]] = [[] for _ in range(len(records))]
        for name, ends in self.ranges.items():
            was_percent = None if self.percentages is None else name in self.percentages
            records.check_scale(name, was_percent, max(map(abs, ends)))
        for mixture in self.mixtures:
            for row, flag in mixture.flags(records).items():
                flags[row].append(flag)
        parts = []
        for span in self.spans:
            values = span.scaled(records.numbers(span.column, gaps=span.column in self.optional))
            is_far = abs(values - 0.5) > 0.6 if span.high > span.low else abs(values) > 1e-9
            for row in np.flatnonzero(is_far).tolist():
                flags[row].append(f"{span.column} is outside {span.low:g} to {span.high:g}")
            parts.append(np.nan_to_num(values, nan=0.5).clip(-1e3, 1e3))
        if self.proteins:
            parts += list(self._descriptors(records, self.proteins).T)
        for own in self.molecules:
            parts.append(own.encode(records, flags))
            self._refuse_gaps(records, own.column)
        parts += [self._codes(records, factor, flags) for factor in self.factors]
        for name in self._marked:
            is_text = name not in self.ranges
            gaps = np.equal(records.text(name), "") if is_text else np.isnan(records.numbers(name))
            parts.append(gaps.astype(np.float64))
        return Encoded(np.column_stack(parts), ["; ".join(flag) for flag in flags])

    @property
    def _marked(self) -> list[str]:
        nominal = [factor.column for factor in self.factors if factor.values is None]
        return [name for name in self.optional if name not in nominal]

    def _refuse_gaps(self, records: Records, name: str) -> None:
        if name in records and name not in self.optional:
            for row in np.flatnonzero(np.equal(records.labels(name), "")):
                records.fault(row, f"{name}: a value is missing")

    def _descriptors(self, records: Records, proteins: Proteins) -> Floats:
        known = {a: proteins.descriptors[n] for a, n in by_any_name(proteins.descriptors).items()}
        vectors = np.zeros((len(records), len(next(iter(known.values())))))
        for row, name in enumerate(records.text(proteins.column)):
            if name.casefold() in known:
                vectors[row] = known[name.casefold()]
            elif proteins.column in records:
                cause = unknown("protein", name, proteins.descriptors)
                records.fault(row, f"{proteins.column}: not in the FASTA file: {cause}")
        return vectors

    def _codes(self, records: Records, factor: Levels, flags: list[list[str]]) -> Floats:
        name, count, may_lack = factor.column, len(factor.levels), factor.column in self.optional
        if factor.is_numeric and factor.values:
            values = records.numbers(name, gaps=may_lack)
            labels, known = records.labels(name), factor.values
            # A new value gets a code between its neighbours', or a little beyond the last.
            beyond = (values - values.clip(known[0], known[-1])) / (np.ptp(known) or 1)
            codes = np.interp(values, known, np.arange(count)) + np.arctan(beyond) / np.pi
            codes = np.nan_to_num(codes, nan=count // 2)
            is_new = codes % 1 != 0
        else:
            labels = read_levels(records, name, self.spelling, factor.levels)
            number = {level: code for code, level in enumerate(factor.levels)}
            if factor.values:
                number[""] = count // 2
            # A new level's code follows from its name, so that it is the same in every table.
            codes = np.array([number.get(n, count + zlib.crc32(n.encode())) for n in labels], float)
            is_new = codes >= count
            self._refuse_gaps(records, name)
        for row in np.flatnonzero(is_new).tolist():
            flags[row].append(f'{name} "{labels[row]}" was not in the training rows')
        return np.asarray(codes)


def row_numbers(x: Floats) -> Integers:
    """Tells which encoded rows are the same, to rounding.

    Args:
        x: the rows.

    Returns:
        One number for equal rows, in order of appearance.
    """
    return group_numbers([row.tobytes() for row in x.round(9) + 0])


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)


def _ordinal(records: Records, name: str, order: list[str] | None, spelling: Spelling) -> Levels:
    if not order and records.share_of_numbers(name) > 0.5:
        values = np.unique(_known(records.numbers(name))).tolist()
        levels = [f"{value:.15g}" for value in values]
        return Levels(column=name, levels=levels, values=values, is_numeric=True)
    labels = read_levels(records, name, spelling, order or ())
    if not order:
        if name in records:
            how = option("ordinal", {name: ["low", "high"]}, "--level-order")
            warnings.warn(
                f'"{name}" is taken as unordered; give its order with {how}', stacklevel=2
            )
        return Levels(column=name, levels=list(dict.fromkeys(labels)))
    for row, label in enumerate(labels):
        if label and label not in order:
            records.fault(row, f"{name}: not in the given order: {unknown('level', label, order)}")
    return Levels(column=name, levels=order, values=list(range(len(order))))
