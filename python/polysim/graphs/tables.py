"""The table with one row for each graph."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from polysim.errors import PolysimError
from polysim.graphs.graphs import Graphs


def graph_tables(blocks: Iterable[Graphs], species: tuple[str, ...]) -> Iterator[pa.Table]:
    """One table for each block. Throws if there is none."""
    done = 0
    for graphs in blocks:
        columns = {
            "graph": np.arange(done, done + len(graphs)),
            "mass": graphs.mass,
            "units": graphs.units,
            "bonds": graphs.bonds,
            "branch_points": graphs.branch_points,
            "cycle_rank": graphs.cycle_rank,
        }
        if graphs.labels is not None:
            columns |= dict(zip(graphs.labels.column_names, graphs.labels.columns, strict=True))
        # The prefix keeps a species' name apart from the other columns, and from being a formula.
        columns |= dict(zip((f"n_{name}" for name in species), graphs.composition.T, strict=True))
        yield pa.table(columns)
        done += len(graphs)
    if done == 0:
        raise PolysimError("there are no graphs")
