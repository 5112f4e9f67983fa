"""Batches of graphs, with one node for each colour."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from polysim import _core
from polysim.arrays import Integers
from polysim.gcn.data.samples import Samples
from polysim.graphs.storage import gather, ranges

PATTERNS = 11
"""Features of a node that come from its graph and not from its chemistry."""
_REFERENCE_MASS = 10_000
_END_MASS = 3000


class Batch(NamedTuple):
    units: Tensor
    """The standardized vector of each distinct unit; zeros if it has no SMILES."""
    unnamed: Tensor
    """For each unit, the number of its learned vector, or 0 for none."""
    node_unit: Tensor
    patterns: Tensor
    edge_index: Tensor
    node_graph: Tensor
    node_weight: Tensor
    """The share of its graph's mass that a node stands for."""
    mass: Tensor
    shortness: Tensor
    """Falls as 1 / mass, and levels off for oligomers. Zero where the mass is a placeholder."""
    histogram: Tensor
    context: Tensor


class Standardized(NamedTuple):
    """Standardized, by unit and by sample."""

    units: NDArray[np.float32]
    unnamed: Integers
    histogram: NDArray[np.float32]
    context: NDArray[np.float32]
    number_of_unit: dict[str, int]


class Batcher:
    """An item is one graph of one sample. Sample s has the items from `offsets[s]` on."""

    def __init__(
        self, samples: Samples, inputs: Standardized, depth: int, device: str, merge: bool = True
    ) -> None:
        items, self.samples, self.device = samples.items, samples, device
        self.sizes = np.array([len(sample.graphs) for sample in items])
        self.offsets = _offsets(self.sizes)
        self.sample_of = np.repeat(np.arange(len(items)), self.sizes)
        self.weights = np.concatenate([sample.weights for sample in items])
        used, self._graph_of = np.unique(
            np.concatenate([s.graphs for s in items]), return_inverse=True
        )
        colours, self._nodes, self._arcs, self._arc_offsets = _core.refine_colours(
            gather([samples.pool], used).with_species().with_edges(), depth, merge
        )
        self._species, self._counts = colours[:, 0], colours[:, 1]
        self._patterns = _patterns(colours, self._nodes)
        self.nodes = np.diff(self._nodes)[self._graph_of]

        self._slots = _offsets(np.array([len(sample.units) for sample in items]))
        self._slot_unit = np.array([inputs.number_of_unit[u] for s in items for u in s.units])
        self._has_mass = np.array([not sample.is_placeholder for sample in items])
        self._slot_mass = np.concatenate([sample.unit_masses for sample in items])
        self._units, self._unnamed, self._histogram, self._context = (
            torch.from_numpy(array).to(device) for array in inputs[:4]
        )

    def draw(self, samples: Integers, random: np.random.Generator) -> Integers:
        """One item of each of these samples, by their weights."""
        places = np.searchsorted(np.cumsum(self.weights), samples + random.random(len(samples)))
        items: Integers = places.clip(self.offsets[samples], self.offsets[samples + 1] - 1)
        return items

    def in_pieces(self, items: Integers, nodes: int = 8192) -> list[Integers]:
        piece = np.cumsum(self.nodes[items] + 4) // nodes
        return np.split(items, np.flatnonzero(np.diff(piece)) + 1)

    def __call__(self, items: Integers) -> Batch:
        samples, graphs = self.sample_of[items], self._graph_of[items]
        nodes, node_graph = _ranges(self._nodes, graphs)
        arcs, arc_graph = _ranges(self._arc_offsets, graphs)
        # torch-geometric needs int64, and torch must never be handed read-only memory.
        edge_index = self._arcs[arcs].T + _offsets(self.nodes[items])[arc_graph]
        slots = self._slots[samples][node_graph] + self._species[nodes]
        units, node_unit = np.unique(self._slot_unit[slots], return_inverse=True)
        masses = self._slot_mass[slots] * self._counts[nodes]
        mass = np.bincount(node_graph, masses)

        def moved(array: NDArray[np.generic]) -> Tensor:
            tensor = torch.from_numpy(np.ascontiguousarray(array))
            return tensor.to(self.device, self._units.dtype if tensor.is_floating_point() else None)

        return Batch(
            self._units[moved(units)],
            self._unnamed[moved(units)],
            moved(node_unit),
            moved(self._patterns[nodes]),
            moved(edge_index),
            moved(node_graph),
            moved(masses / mass[node_graph]),
            moved(mass / _REFERENCE_MASS),
            moved(self._has_mass[samples] / (1 + mass / _END_MASS)),
            self._histogram[moved(samples)],
            self._context[moved(samples)],
        )


def _offsets(sizes: Integers) -> Integers:
    return np.concatenate([[0], np.cumsum(sizes)])


def _ranges(offsets: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    """All the positions of the chosen runs, and for each the number of its run among them."""
    sizes = offsets[chosen + 1] - offsets[chosen]
    return ranges(offsets[chosen], sizes), np.repeat(np.arange(len(chosen)), sizes)


def _patterns(colours: NDArray[np.int32], offsets: Integers) -> NDArray[np.float32]:
    """The degree, being an end group, the unlike neighbours, and the share of other species.

    The last two are zero throughout a linear homopolymer, so a network that has seen only those
    takes no notice of them until it is fine-tuned.
    """
    species, count, degree, unlike = colours.T
    graph = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    inner = count * (degree > 1)
    kind = np.unique(graph << 16 | species, return_inverse=True)[1]
    share = np.bincount(kind, inner)[kind] / np.maximum(np.bincount(graph, inner)[graph], 1)
    others = np.where(degree > 1, 1 - share, 0)
    surprise = np.where(degree > 1, unlike / np.maximum(degree, 1), 0) - others
    columns = [degree == 1, degree == 3, degree == 4, degree > 4, np.log(np.maximum(degree, 1) / 2)]
    columns += [
        (degree == 1) & (share == 0),
        unlike == 1,
        unlike == 2,
        unlike > 2,
        2 * others,
        2 * surprise,
    ]
    return np.column_stack(columns).astype(np.float32)
