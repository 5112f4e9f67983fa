"""Opening what a model learns from or predicts for: a sample table, or a library's graphs."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeGuard

from polysim.errors import PolysimError
from polysim.features import Featurizer
from polysim.gcn.data.ensembles import Ensembles
from polysim.gcn.data.headers import ColumnUse, find_roles, open_table
from polysim.gcn.data.libraries import MAX_UNITS, samples_from_graphs
from polysim.gcn.data.polymers import Polymers
from polysim.gcn.data.samples import Samples
from polysim.gcn.settings import Settings
from polysim.graphs import Graphs
from polysim.progress import ProgressOption, part_of, reporting
from polysim.store import Dataset
from polysim.tables.records import Records, TableLike

SampleSource = TableLike | Dataset | Graphs | Samples


def is_table(source: object) -> TypeGuard[TableLike]:
    """Tells a sample table from graphs.

    Args:
        source: of samples.

    Returns:
        Whether it is a DataFrame or a file.
    """
    is_folder = isinstance(source, str | os.PathLike) and Path(source).is_dir()
    return not is_folder and not isinstance(source, Samples | Dataset | Graphs)


def read_samples(
    source: SampleSource,
    featurizer: Featurizer,
    settings: Settings,
    use: ColumnUse,
    check: Callable[[Records], object],
    *,
    skip_faults: bool = False,
    progress: ProgressOption = False,
) -> Samples:
    """Reads samples, and makes their graphs.

    Args:
        source: a sample table, a library's graphs, or samples that were read before.
        featurizer: which may refuse a unit.
        settings: with the number of graphs, how they are sampled, and the seed.
        use: what is said of the columns.
        check: reads the named columns, so that all faults are reported together.
        skip_faults: whether a bad row is left out. Its fault stays in the samples' records.
        progress: whether to show it.

    Returns:
        The samples of the rows that have no fault.
    """
    if not is_table(source):
        samples = _stored(source, featurizer, settings)
        check(samples.records)
    else:
        records = open_table(source, use)
        check(records)
        roles = find_roles(records, use)
        reader = Polymers(records, featurizer, roles)
        with reporting(progress, "Reading") as report:
            polymers = reader.read(part_of(report, 0, 2))
            records.refuse_faults(in_rows=not skip_faults)
            maker = Ensembles(records, featurizer, settings)
            samples = maker.build(polymers, part_of(report, 1, 2))
        samples.notes = reader.notes(polymers)
        samples.used = [header for header in records.headers if header in roles.headers.values()]
        taken = {*samples.used, *roles.hidden, *map(records.header, use.named)}
        samples.left_out = [name for name in records.headers if name not in taken]
    samples.records.refuse_faults(in_rows=not skip_faults)
    faults = samples.records.faults
    return samples.take([i for i, sample in enumerate(samples.items) if sample.row not in faults])


def _stored(source: Any, featurizer: Featurizer, settings: Settings) -> Samples:
    if isinstance(source, Samples):
        return source
    if isinstance(source, Graphs):
        return samples_from_graphs(source, "graphs", featurizer, settings)
    dataset = source if isinstance(source, Dataset) else Dataset(source)
    blocks, units = [], 0
    for block in dataset.blocks():
        blocks.append(block)
        if (units := units + block.total_units) > MAX_UNITS:
            raise PolysimError(f"{dataset.path}: has more than the limit of {MAX_UNITS:,} units")
    return samples_from_graphs(Graphs.joined(blocks), str(dataset.path), featurizer, settings)
