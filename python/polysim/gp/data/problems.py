"""The measured rows that a process is fitted to."""

import warnings
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError, option, whole_number
from polysim.features.proteins import by_any_name, describe_proteins, read_fasta
from polysim.gp.data.columns import Roles, choose_roles, notes_on
from polysim.gp.data.encoding import Encoding, Proteins
from polysim.gp.data.measurements import read_measurements, target_names
from polysim.gp.data.molecules import Molecules
from polysim.gp.settings import Settings
from polysim.learning.folds import Deal, deal_folds
from polysim.learning.targets import modelled, treat, wild_input
from polysim.resources import memory_limit
from polysim.tables.records import Records, TableLike, as_list

MAX_ROWS = 5000


class Training(NamedTuple):
    """The rows that one process learns from."""

    target: str
    records: Records
    """All columns are kept, since a ranking groups by names that are not inputs."""
    inputs: Encoding
    x: Floats
    y: Floats
    is_log: bool
    """Whether the process is one of the logarithm of y."""
    is_yes_no: bool
    """Whether every measurement is 1, for yes, or 0."""

    def standardized(self) -> tuple[Floats, float, float]:
        """Puts the measurements on the process's scale.

        Returns:
            Values with a mean of 0 and a deviation of 1, then the centre and the scale that undo
            that.
        """
        y = modelled(self.y, self.is_log)
        centre = float(y.mean())
        scale = float(y.std()) if np.ptp(y) > 0 else abs(centre) or 1.0
        return (y - centre) / scale, centre, scale


class Problem(NamedTuple):
    """A checked table, from any part of which a `Training` can be made."""

    target: str
    records: Records
    y: Floats
    is_log: bool
    roles: Roles
    optional: list[str]
    settings: Settings
    proteins: Proteins | None

    @property
    def measured(self) -> Integers:
        """The positions of the rows that have a measurement."""
        return np.flatnonzero(~np.isnan(self.y))

    @property
    def is_yes_no(self) -> bool:
        """Whether every measurement is 1 or 0."""
        return bool(np.isin(self.y[self.measured], (0, 1)).all())

    def inputs_of(self, records: Records) -> Encoding:
        """Learns how to encode the inputs.

        Args:
            records: all or some rows of the table.

        Returns:
            An encoding that has seen no other row.
        """
        proteins = self.proteins and _scaled(self.proteins, records)
        return Encoding.learn(records, self.roles, self.optional, self.settings.spelling, proteins)

    def training(self, rows: Integers) -> Training:
        """Encodes a part of the table.

        Args:
            rows: positions among `measured`.

        Returns:
            Those rows, ready for a fit.
        """
        records = self.records.take(rows)
        inputs = self.inputs_of(records)
        x = inputs.encode(records).x
        return Training(self.target, records, inputs, x, self.y[rows], self.is_log, self.is_yes_no)


def deal(problem: Problem, folds: int | str, group: list[str], repeats: int) -> list[Deal]:
    """Deals the measured rows into folds.

    Args:
        problem: the table and its target.
        folds: how many to make, or the column that gives them.
        group: columns whose rows stay in one fold. With none, rows with the same inputs do.
        repeats: how often to deal.

    Returns:
        One deal for each repeat.

    Raises:
        PolysimError: if the folds cannot be made as asked.
    """
    if whole_number("repeats", repeats, 1, 1000) > 1 and isinstance(folds, str):
        raise PolysimError("folds from a column are used as given, with no repeats")
    records, rows = problem.records, problem.measured
    random = np.random.default_rng(problem.settings.seed)
    x = problem.inputs_of(records).encode(records).x[rows]
    usual = {"inputs": np.unique(x, axis=0, return_inverse=True)[1].ravel()}
    return [
        deal_folds(records, rows, folds, group=group, usual_groups=usual, fewest=2, random=random)
        for _ in range(int(repeats))
    ]


def read_problems(
    settings: Settings,
    table: TableLike,
    y: Any,
    reserved: Collection[str] = (),
    sheet: str | None = None,
) -> list[Problem]:
    """Checks a table for fitting. What is left out is told in warnings.

    Args:
        settings: the choices of the user.
        table: the rows.
        y: as for `CategoricalGP.fit`.
        reserved: columns that have another use.
        sheet: which to read, if the table is a workbook.

    Returns:
        One problem for each target, all with the same inputs.

    Raises:
        PolysimError: if a setting, a column or a cell is wrong, or the table is too large or too
            small.
    """
    settings.check()
    records = Records.of(table, [*settings.named, *target_names(y), *reserved], sheet).require(
        *reserved
    )
    targets = read_measurements(records, y, settings.failed)
    measured = max(int((~np.isnan(values)).sum()) for values in targets.values())
    if measured > MAX_ROWS:
        raise PolysimError(
            f"{records.name}: has {measured:,} measured rows, and exact inference is limited to "
            f"{MAX_ROWS:,}; average the repeats, or fit a part"
        )
    proteins = _proteins(settings, records) if settings.proteins else None
    reserved = [*reserved, *([proteins.column] if proteins else [])]
    roles = choose_roles(records, settings, targets, reserved)
    if both := set(map(records.header, targets)) & {*roles.names, *map(records.header, reserved)}:
        raise PolysimError(f'"{both.pop()}" is a target, so it cannot be an input too')
    notes = notes_on(records, roles.left_out)
    if not roles.names and not proteins:
        cause = "; ".join(["has no column that could be an input", *notes])
        raise PolysimError(f"{records.name}: {cause}")
    needed = 8 * measured**2 * (12 + 4 * (len(roles.names) - len(roles.numeric)))
    if needed > memory_limit():
        raise PolysimError(f"{records.name}: exact inference would take {needed / 1e9:.1f} GB")

    optional = [records.header(name) for name in as_list(settings.optional)]
    if strays := set(optional) - set(roles.names):
        raise PolysimError(f'"{strays.pop()}" is named as optional, but is not an input')
    if settings.kernel == "lmgp":
        optional = [name for name in roles.names if name in optional or "" in records.labels(name)]
    problems, shared = [], (roles, optional, settings, proteins)
    for target, values in targets.items():
        scale = "linear" if set(values[~np.isnan(values)]) == {0, 1} else settings.target_scale
        how = treat(records, target, values, scale, settings.keep_outliers)
        notes += how.notes
        if gaps := np.isnan(values).sum():
            notes.append(f"{gaps} rows have no {target} and are left out")
        kept = np.where(how.is_wild, np.nan, values)
        problems.append(Problem(target, records, kept, how.is_log, *shared))
    if any(name not in records for name in (*roles.names, *target_names(y))):
        records.refuse_faults(in_rows=False)
    problems[0].inputs_of(records).encode(records)
    if records.faults:
        _add_remedies(records, roles, optional)
    records.refuse_faults()
    for problem in problems:
        if len(problem.measured) < 2:
            raise PolysimError(
                f"{records.name}: a fit needs at least two rows with a {problem.target}"
            )
    for name in roles.numeric:
        notes += wild_input(records, name)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return problems


def _add_remedies(records: Records, roles: Roles, optional: list[str]) -> None:
    if any("" in records.labels(name) for name in roles.names if name not in optional):
        remedy = f"name inputs that only some rows have with {option('optional')}"
        records.fault(-1, f"has empty cells; {remedy}")
    for name in roles.smiles:
        Molecules.learn(alone := records.take(range(len(records))), name)
        if alone.faults:
            remedy = f"mend the others, or add {option('chemistry', False)} to take all for names"
            records.fault(-1, f"{name}: most cells are SMILES; {remedy}")


def _proteins(settings: Settings, records: Records) -> Proteins:
    assert settings.proteins
    sequences = read_fasta(settings.proteins)
    known = by_any_name(sequences)

    def matches(column: str) -> int:
        return sum(cell.casefold() in known for cell in records.text(column))

    column = records.header(settings.protein_column or max(records.headers, key=matches))
    if not settings.protein_column and not matches(column):
        raise PolysimError(f"{records.name}: no column holds the names in {settings.proteins}")
    records.require(column)
    table = describe_proteins(sequences, settings.descriptors)
    return Proteins(column=column, descriptors={str(n): [*row] for n, row in table.iterrows()})


def _scaled(proteins: Proteins, records: Records) -> Proteins:
    known = by_any_name(proteins.descriptors)
    present = {known.get(name.casefold()) for name in records.text(proteins.column)}
    vectors = np.array(list(proteins.descriptors.values()))
    seen = vectors[[name in present for name in proteins.descriptors]]
    seen = seen if len(seen) > 1 else vectors
    vectors = (vectors - seen.min(axis=0)) / np.maximum(np.ptp(seen, axis=0), 1e-9)
    scaled = dict(zip(proteins.descriptors, vectors.clip(-1e3, 1e3).tolist(), strict=True))
    return Proteins(column=proteins.column, descriptors=scaled)
