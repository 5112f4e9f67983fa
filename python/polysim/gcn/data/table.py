"""Opening what a model learns from or predicts for: a sample table, or a library's graphs."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from polysim.errors import PolysimError
from polysim.features import Featurizer
from polysim.files import PathLike
from polysim.gcn.data.ensembles import Ensembles
from polysim.gcn.data.headers import ColumnUse, open_table
from polysim.gcn.data.libraries import MAX_UNITS, samples_from_graphs
from polysim.gcn.data.polymers import Polymers
from polysim.gcn.data.samples import Samples
from polysim.gcn.settings import Settings
from polysim.graphs import Graphs
from polysim.progress import ProgressOption, part_of, reporting
from polysim.store import Dataset
from polysim.tables.records import Records

SampleSource = PathLike | pd.DataFrame | Dataset | Graphs | Samples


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
    """`check` reads the named columns, so that all faults are reported together."""
    if isinstance(source, Samples | Dataset | Graphs) or (
        not isinstance(source, pd.DataFrame) and Path(source).is_dir()
    ):
        samples = _stored(source, featurizer, settings)
        check(samples.records)
    else:
        records = open_table(source, use.named)
        check(records)
        reader, polymers = Polymers(records, featurizer, use), {}
        with reporting(progress, "Reading") as report:
            for row in range(len(records) if reader.has_units else 0):
                if polymer := reader.read(row):
                    polymers[row] = polymer
                report(row / len(records) / 2)
            records.refuse_faults(in_rows=not skip_faults)
            samples = Ensembles(records, featurizer, settings).build(
                polymers, part_of(report, 1, 2)
            )
        samples.notes += reader.notes(polymers)
        samples.used = list(reader.columns.headers.values())
        taken = {*samples.used, *reader.columns.hidden, *map(records.header, use.named)}
        samples.left_out = [name for name in records.headers if name not in taken]
    samples.records.refuse_faults(in_rows=not skip_faults)
    return samples.take(
        [i for i, row in enumerate(samples.rows) if row not in samples.records.faults]
    )


def _stored(
    source: PathLike | Dataset | Graphs | Samples, featurizer: Featurizer, settings: Settings
) -> Samples:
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
