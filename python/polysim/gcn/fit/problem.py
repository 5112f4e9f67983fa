"""What to learn, from which samples: read and checked before any training."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polysim.arrays import Floats
from polysim.display import listed
from polysim.errors import ModelError, PolysimError, option
from polysim.features import Featurizer, featurizer
from polysim.gcn.data.columns import Column
from polysim.gcn.data.headers import ColumnUse, leaking
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import UnitVectors, named_units
from polysim.gcn.data.table import SampleSource, read_samples
from polysim.gcn.fit import transfer
from polysim.gcn.model import Model
from polysim.gcn.nn.devices import checked_device
from polysim.gcn.options import Changes, Reading, Start, Task
from polysim.gcn.settings import Settings
from polysim.learning.targets import treat, wild_input
from polysim.progress import ProgressOption, reporting
from polysim.tables.records import Records, as_list

FEWEST_ROWS = 4


@dataclass
class Problem:
    """Checked samples, from any part of which a model can be trained."""

    samples: Samples
    targets: list[Column]
    context: list[Column]
    settings: Settings
    vectors: UnitVectors
    base: Model | None
    rescale: bool
    device: str
    use: ColumnUse

    @property
    def truth(self) -> Floats:
        """A row for each sample and a column for each target, with NaN for a gap."""
        values = [target.values(self.samples.records) for target in self.targets]
        return np.column_stack(values)[self.samples.rows]


def read_problem(
    table: SampleSource,
    task: Task,
    reading: Reading,
    start: Start,
    changes: Changes,
    progress: ProgressOption,
    also: Sequence[str] = (),
) -> Problem:
    """Reads and checks all that a training needs. What it assumes is told in warnings.

    Args:
        table: a sample table, or a library's graphs.
        task: the columns to learn and to learn from.
        reading: how to find the polymers.
        start: the features or the base model, and the device.
        changes: to the usual settings.
        progress: whether to show it.
        also: further columns that must be there, such as the folds.

    Returns:
        The problem.

    Raises:
        ModelError: if the options do not go with the base model.
    """
    base = Model.load(start.base) if isinstance(start.base, str | os.PathLike) else start.base
    settings = (
        transfer.settings_for(base, changes, start.rescale)
        if base
        else Settings().updated(changes._asdict())
    )
    checked_device(start.device)
    if base and start.features is not None:
        raise ModelError("fine-tuning keeps the features of the model that it starts from")
    source = "rdkit" if start.features is None else start.features
    vectors = base.vectors if base else UnitVectors(featurizer(source))
    names, inherited = as_list(task.target), base.description.context if base else []
    given = [*as_list(task.context), *(column.name for column in inherited)]
    ignored = list(dict.fromkeys([*leaking(names), *(base.description.ignored if base else ())]))
    use = ColumnUse([*names, *given, *also], given, ignored, reading.columns or {}, reading.sheet)

    def columns(records: Records) -> tuple[list[Column], list[Column], list[str]]:
        targets, context = _named_columns(records, task, base, vectors.featurizer)
        notes = _treat(records, task, targets, None if start.rescale else base)
        notes += [note for c in context if c.is_numeric for note in wild_input(records, c.name)]
        records.require(*also)
        return targets, context, notes

    samples = read_samples(
        table,
        vectors.featurizer,
        settings,
        use,
        columns,
        skip_faults=reading.skip_bad_rows,
        progress=progress,
    )
    samples = _without_bad_rows(samples)
    targets, context, notes = columns(samples.records)
    samples.records.refuse_faults()
    samples = _measured(samples, targets, notes)
    for note in [*samples.notes, *(f"skipped {line}" for line in samples.skipped)]:
        warnings.warn(note, stacklevel=3)
    with reporting(progress, "Describing units") as report:
        vectors(named_units(samples, context), report)
    return Problem(
        samples, targets, context, settings, vectors, base, start.rescale, start.device, use
    )


def _without_bad_rows(samples: Samples) -> Samples:
    """They leave the table too, so that they decide no scale, class or fold."""
    records = samples.records
    if not records.faults:
        return samples
    if len(samples) < FEWEST_ROWS:
        records.refuse_faults()
    return replace(
        samples,
        records=records.take(samples.rows),
        items=[sample._replace(row=row) for row, sample in enumerate(samples.items)],
        skipped=records.faults_by_line(),
    )


def _named_columns(
    records: Records, task: Task, base: Model | None, features: Featurizer
) -> tuple[list[Column], list[Column]]:
    """The targets and the context. Bad cells become faults of `records`."""
    names, given = ([*map(records.header, as_list(n))] for n in (task.target, task.context))
    if not names or len({*names, *given}) < len(names) + len(given):
        raise PolysimError("name at least one target, and no column twice")
    known = {records.header(c.name): c for c in (base.description.context if base else ())}
    for name, earlier in known.items():
        if name in names:
            raise ModelError(f'"{name}" is an input of the model, so it cannot be a target')
        if earlier.is_numeric:
            earlier.check(records, features)
    records.require(*(classes := as_list(task.classes)))
    targets = [Column.of(records, name, classes, task.spelling) for name in names]
    for target in targets:
        if len(target.classes or ()) == 1 and not base:
            records.fault(-1, f"{target.name}: has only one class")
    context: list[Column] = []
    for name in dict.fromkeys([*given, *known]):
        column = known.get(name)
        if not column or not column.is_chemistry:
            may_be_chemistry = features.reads_chemistry and not column
            column = Column.of(records, name, classes, task.spelling, may_be_chemistry)
        if column.is_chemistry:
            column.check(records, features)
        context.append(column)
    return targets, context


def _treat(records: Records, task: Task, targets: list[Column], base: Model | None) -> list[str]:
    """Settles in place how each number is learned, and returns the notes on that."""
    notes = []
    for number, scale in enumerate(transfer.target_scales(targets, base, task.target_scale)):
        if (target := targets[number]).classes is None:
            how = treat(records, target.name, target.values(records), scale, task.keep_outliers)
            targets[number] = target.treated(records, how)
            notes += how.notes
    return notes


def _measured(samples: Samples, targets: list[Column], notes: list[str]) -> Samples:
    # A row whose only value is wild teaches nothing, but is still predicted when held out.
    untreated = [target.model_copy(update={"trusted": None}) for target in targets]
    is_gap = np.isnan([t.values(samples.records)[samples.rows] for t in untreated]).all(axis=0)
    samples = samples.take(np.flatnonzero(~is_gap))
    samples.notes = [*samples.notes, *notes]
    if is_gap.any():
        samples.notes.append(f"{is_gap.sum():,} rows have no target, and are left out")
    if unused := samples.left_out:
        samples.notes.append(
            f"not inputs, unless {option('context')} names them: {listed(unused, 50)}"
        )
    if len(samples) < FEWEST_ROWS:
        raise PolysimError(
            f"{samples.records.name}: training needs {FEWEST_ROWS} rows with a target"
        )
    return samples
