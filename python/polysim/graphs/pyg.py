"""Graphs as PyTorch Geometric batches. Needs the `learn` extra."""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from polysim import _core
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
# `Batch(...)` works this class out anew each time, which takes longer than filling the tensors.
_DATA_BATCH = type(Batch())


class Converter:
    """Turns graphs into tensors, which never share memory with the read-only arrays.

    Args:
        species: the names, in the order of their numbers.
        features: a row for each species, or a row by name, for `x`. One-hot by default.
        labels: each becomes an attribute with a value for each graph, and the first is `y`.

    Raises:
        PolysimError: if a species has no features, or a label is unknown.
    """

    def __init__(
        self,
        species: Sequence[str],
        features: ArrayLike | Mapping[str, ArrayLike] | None = None,
        labels: str | Sequence[str] = (),
    ) -> None:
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
            graphs: with the converter's species.

        Returns:
            What `Batch.from_data_list` would give, with both directions of each bond.
        """
        x, edge_index, membership = self._joined(graphs)
        ptr = torch.tensor(graphs.node_offsets)
        values = self._label_values(graphs)
        batch = type.__call__(_DATA_BATCH, x=x, edge_index=edge_index, **values)
        batch.batch, batch.ptr = membership, ptr

        # PyG keeps here what it needs to take a batch apart again.
        each, zeros = torch.arange(len(graphs) + 1), torch.zeros(len(graphs), dtype=torch.long)
        arcs = torch.from_numpy(2 * graphs.edge_offsets)
        batch._num_graphs = len(graphs)
        batch._slice_dict = {"x": ptr, "edge_index": arcs} | dict.fromkeys(values, each)
        batch._inc_dict = {"x": zeros, "edge_index": ptr[:-1]} | dict.fromkeys(values, zeros)
        return batch

    def data(self, graph: ColumnarGraphs) -> Data:
        """Converts one graph.

        Args:
            graph: a slice that holds only that one.

        Returns:
            Its `Data`.
        """
        x, edge_index, _ = self._joined(graph)
        return Data(x=x, edge_index=edge_index, **self._label_values(graph))

    def _joined(self, graphs: ColumnarGraphs) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """x, edge_index and each node's graph."""
        x, edge_index, membership = map(
            torch.from_numpy, _core.join_for_batch(graphs.spelled, self._rows)
        )
        return x.view(self._dtype), edge_index, membership

    def _label_values(self, graphs: ColumnarGraphs) -> dict[str, torch.Tensor]:
        values = {name: _label(graphs, name) for name in self._labels}
        return values | {"y": values[self._labels[0]].clone()} if values else {}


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
