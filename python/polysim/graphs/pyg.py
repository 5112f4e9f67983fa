"""Graphs as PyTorch Geometric batches. Needs the `learn` extra."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from polysim import _core
from polysim.arrays import Integers
from polysim.display import listed
from polysim.errors import PolysimError, needs_extra, unknown
from polysim.graphs.columnar import MEASURES, ColumnarGraphs
from polysim.recipe.schema import Architecture, SequenceKind

with needs_extra("learn"):
    import torch
    from torch_geometric.data import Batch, Data

CLASSES: dict[str, tuple[str, ...]] = {
    "architecture": get_args(Architecture),
    "sequence": get_args(SequenceKind),
}
"""What the class labels stand for."""
ROW = "row"
"""The label by which a graph finds its row of `y`, however a pass has shuffled it."""
# `Batch(...)` works this class out anew each time, which takes longer than filling the tensors.
_DATA_BATCH = type(Batch())


class Converter:
    """Turns graphs into tensors, which never share memory with the read-only arrays.

    Args:
        species: the names, in the order of their numbers.
        features: a row for each species, or a row by name, for `x`. One-hot by default.
        labels: each becomes an attribute with a value for each graph, and the first is `y`.
        y: from `own_labels`, to be `y` in place of the first label.

    Raises:
        PolysimError: if a species has no features, or a label is unknown.
    """

    def __init__(
        self,
        species: Sequence[str],
        features: ArrayLike | Mapping[str, ArrayLike] | None = None,
        labels: str | Sequence[str] = (),
        y: torch.Tensor | None = None,
    ) -> None:
        self._y = y
        if isinstance(features, Mapping):
            if missing := [name for name in species if name not in features]:
                raise PolysimError(f'features: there is none for the species "{missing[0]}"')
            features = np.array([features[name] for name in species])
        matrix = np.eye(len(species)) if features is None else np.asarray(features)
        if matrix.ndim != 2 or len(matrix) != len(species):
            raise PolysimError(
                f"features: needs a row for each of the {len(species)} species, "
                f"but its shape is {matrix.shape}"
            )
        rows = torch.tensor(matrix, dtype=torch.get_default_dtype()).contiguous()
        self._dtype, self._rows = rows.dtype, rows.view(torch.uint8).numpy()
        self._labels = [labels] if isinstance(labels, str) else list(labels)
        for name in self._labels:
            if name not in (valid := (*MEASURES, *CLASSES, "draw")):
                raise PolysimError(f"labels: {unknown('label', name, valid)}")

    def batch(self, graphs: ColumnarGraphs) -> Batch:
        """Converts many graphs at once.

        Args:
            graphs: with the converter's species. Without the label `ROW`, they are all that `y`
                has rows for, in order.

        Returns:
            What `Batch.from_data_list` would give, with both directions of each bond.
        """
        x, edge_index, membership = self._joined(graphs)
        ptr = torch.tensor(graphs.node_offsets)
        labels = None if self._y is None else graphs.labels
        rows = np.array(labels[ROW]) if labels and ROW in labels.column_names else None
        values = self._label_values(graphs, rows)
        batch = type.__call__(_DATA_BATCH, x=x, edge_index=edge_index, **values)
        batch.batch, batch.ptr = membership, ptr

        # PyG keeps here what it needs to take a batch apart again.
        each, zeros = torch.arange(len(graphs) + 1), torch.zeros(len(graphs), dtype=torch.long)
        arcs = torch.from_numpy(2 * graphs.edge_offsets)
        batch._num_graphs = len(graphs)
        batch._slice_dict = {"x": ptr, "edge_index": arcs} | dict.fromkeys(values, each)
        batch._inc_dict = {"x": zeros, "edge_index": ptr[:-1]} | dict.fromkeys(values, zeros)
        return batch

    def data(self, graph: ColumnarGraphs, row: int = 0) -> Data:
        """Converts one graph.

        Args:
            graph: a slice that holds only that one.
            row: its number in `y`.

        Returns:
            Its `Data`.
        """
        x, edge_index, _ = self._joined(graph)
        return Data(x=x, edge_index=edge_index, **self._label_values(graph, np.array([row])))

    def _joined(self, graphs: ColumnarGraphs) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """x, edge_index and each node's graph."""
        x, edge_index, membership = map(
            torch.from_numpy, _core.join_for_batch(graphs.spelled, self._rows)
        )
        return x.view(self._dtype), edge_index, membership

    def _label_values(
        self, graphs: ColumnarGraphs, rows: Integers | None
    ) -> dict[str, torch.Tensor]:
        values = {name: _label(graphs, name) for name in self._labels}
        if self._y is not None:
            return values | {"y": self._y if rows is None else self._y[torch.tensor(rows)]}
        return values | {"y": values[self._labels[0]].clone()} if values else {}


def own_labels(
    y: Any, graphs: int, draws: Callable[[], Any], stored: tuple[int, Integers] | None = None
) -> torch.Tensor | None:
    """Checks a user's values, and finds those of each graph.

    Args:
        y: an array or a pandas table, with a row for each graph. A table with a column or an index
            `draw` has a row for each draw instead. None for no values.
        graphs: how many there are.
        draws: gives each graph's draw, or None if they record none.
        stored: for a selection, the graphs in the whole data set and the selected ones' numbers.

    Returns:
        A row for each graph, or None. Whole numbers stay whole, as classes need. A table with one
        column of values gives one dimension.

    Raises:
        PolysimError: if the values are not numbers, or are not one row for each graph or draw.
    """
    if y is None:
        return None
    import pandas as pd

    rows: Any = slice(None)
    if isinstance(y, pd.DataFrame | pd.Series):
        y = pd.DataFrame(y)
        y = y.set_index("draw") if "draw" in y else y
        if y.index.name == "draw":
            rows = _rows_of_draws(y.index, draws())
        if texts := [str(name) for name, kind in y.dtypes.items() if kind.kind not in "biuf"]:
            raise PolysimError(f"y: must hold numbers, unlike {listed(texts)}; number any classes")
        is_whole = y.notna().all(axis=None) and all(kind.kind != "f" for kind in y.dtypes)
        y = y.to_numpy(np.int64 if is_whole else np.float64, na_value=0 if is_whole else np.nan)
        y = y[:, 0] if y.shape[1] == 1 else y
    values = np.asarray(y)
    if values.dtype.kind not in "biuf" or not values.ndim or 0 in values.shape[1:]:
        raise PolysimError("y: must be an array or a pandas table of numbers; number any classes")
    if isinstance(rows, slice) and len(values) != graphs:
        if stored is None or len(values) != stored[0]:
            raise PolysimError(
                f"y: has {len(values):,} rows for {graphs:,} graphs; give a row for each graph, or "
                'a table with a column "draw" and a row for each draw'
            )
        rows = stored[1]
    is_float = values.dtype.kind == "f"
    chosen = np.array(values[rows], np.float64 if is_float else np.int64, order="C")
    return torch.from_numpy(chosen).to(torch.get_default_dtype() if is_float else torch.long)


def _rows_of_draws(index: Any, draws: Any) -> Integers:
    if draws is None:
        raise PolysimError("y: is by draw, and these graphs record none; give a row for each graph")
    if index.has_duplicates:
        raise PolysimError(f"y: has several rows for draw {index[index.duplicated()][0]}")
    rows: Integers = index.get_indexer(draws)
    if (rows < 0).any():
        raise PolysimError(f"y: has no row for draw {draws[rows.argmin()]}")
    return rows


def _label(graphs: ColumnarGraphs, name: str) -> torch.Tensor:
    if name in MEASURES:
        return torch.tensor(graphs.measure(name), dtype=torch.get_default_dtype())
    import pyarrow as pa
    import pyarrow.compute as pc

    if graphs.labels is None or graphs.labels[name].null_count:
        raise PolysimError(f"labels: not all of these graphs record their {name}")
    column = graphs.labels[name]
    codes = pc.index_in(column, pa.array(CLASSES[name])) if name in CLASSES else column
    return torch.tensor(codes.to_numpy(), dtype=torch.long)
