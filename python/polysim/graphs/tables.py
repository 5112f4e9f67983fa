"""The table with one row for each graph."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from polysim.errors import PolysimError
from polysim.graphs.arrow import to_arrow
from polysim.graphs.columnar import MEASURES, ColumnarGraphs


def numbered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Numbers the graphs through all the blocks.

    Args:
        tables: what `table_of` gave for each block.

    Yields:
        Each with a first column `graph`.

    Raises:
        PolysimError: if there are no graphs.
    """
    done = 0
    for table in tables:
        yield table.add_column(0, "graph", to_arrow(np.arange(done, done + len(table))))
        done += len(table)
    if done == 0:
        raise PolysimError("there are no graphs")


def table_of(graphs: ColumnarGraphs, sites: tuple[str, ...]) -> pa.Table:
    """Tabulates one block.

    Args:
        graphs: the block.
        sites: the site types that get a column.

    Returns:
        A row for each graph, with its measures, labels, free sites and composition.
    """
    columns = {name: to_arrow(graphs.measure(name)) for name in MEASURES}
    if graphs.labels is not None:
        columns |= dict(zip(graphs.labels.column_names, graphs.labels.columns, strict=True))
    columns |= {f"free_{s}": to_arrow(graphs.free_sites[s].astype(np.int64)) for s in sites}
    # The prefix keeps a species' name apart from the other columns, and from being a formula.
    counts = map(to_arrow, np.ascontiguousarray(graphs.composition.T))
    columns |= dict(zip((f"n_{name}" for name in graphs.species_table.names), counts, strict=True))
    return pa.Table.from_arrays(list(columns.values()), list(columns))
