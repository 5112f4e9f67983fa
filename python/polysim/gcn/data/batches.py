"""Batches of graphs, with one node for each colour."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from polysim.arrays import Floats, Integers, Vectors
from polysim.gcn.data.colours import colour
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import END_MASS, Standardized
from polysim.graphs.storage import ranges

_REFERENCE_MASS = 10_000


class Batch(NamedTuple):
    """Graphs for the network. Nodes are in the order of their graphs."""

    units: Tensor
    """The standardized vector of each distinct unit or molecule; zeros if it has no SMILES."""
    unnamed: Tensor
    """For each unit, the number of its learned vector, or 0 for none."""
    node_unit: Tensor
    patterns: Tensor
    neighbours: Tensor
    """Those of each node in turn."""
    first_neighbour: Tensor
    first_node: Tensor
    node_graph: Tensor
    node_weight: Tensor
    """The share of its graph's mass that a node stands for."""
    node_share: Tensor
    """The same among a copolymer's monomers alone; zero for other units and in a homopolymer."""
    evenness: Tensor
    """Of each graph's comonomers: 1 for equal masses of two, and the root of 4 w for a trace w."""
    mass: Tensor
    shortness: Tensor
    """Falls as 1 / mass, and levels off for oligomers. Zero where the mass is a placeholder."""
    runs: Tensor
    """Each graph's clustering, junctions and end groups."""
    numbers: Tensor
    molecules: Tensor
    """For each graph and each column of SMILES in its context, a row of `units`."""


class Batcher:
    """Makes batches of items. An item is one graph of one sample.

    Args:
        samples: of which number s has the items from `offsets[s]` on.
        inputs: theirs.
        depth: how many bonds away the network looks.
        device: for the batches.
        merge: False keeps a node for every unit.
    """

    def __init__(
        self, samples: Samples, inputs: Standardized, depth: int, device: str, merge: bool = True
    ) -> None:
        items, self.samples, self.device, self.inputs = samples.items, samples, device, inputs
        self.sizes = np.array([len(sample.graphs) for sample in items])
        self.offsets = _offsets(self.sizes)
        self.sample_of = np.repeat(np.arange(len(items)), self.sizes)
        self.weights = np.concatenate([sample.weights for sample in items])
        self.colours, self.graph_of = colour(samples, depth, merge)
        self._node_offsets = _offsets(self.colours.sizes)
        self._arc_offsets = _offsets(self.colours.degrees)[self._node_offsets]
        self._nodes = self.colours.sizes[self.graph_of]

        self._slots = _offsets(np.array([len(sample.units) for sample in items]))
        self._slot_unit = np.array([inputs.number_of_unit[u] for s in items for u in s.units])
        self._most_units = int(np.diff(self._slots).max())
        self._is_comonomer = np.array(
            [unit in s.monomers and len(set(s.monomers)) > 1 for s in items for unit in s.units]
        )
        self._has_mass = np.array([not sample.is_placeholder for sample in items])
        self._slot_mass = np.array([mass for sample in items for mass in sample.unit_masses])
        self._units, self._unnamed, self._numbers = (
            torch.from_numpy(array).to(device) for array in inputs[:3]
        )

    def draw(self, samples: Integers, random: np.random.Generator) -> Integers:
        """Draws graphs by their weights.

        Args:
            samples: their numbers, which may repeat.
            random: the source of chance.

        Returns:
            One item of each.
        """
        places = np.searchsorted(np.cumsum(self.weights), samples + random.random(len(samples)))
        items: Integers = places.clip(self.offsets[samples], self.offsets[samples + 1] - 1)
        return items

    def averaged(self, values: Floats | Vectors) -> Floats:
        """Takes the mean over each sample's graphs.

        Args:
            values: with the items along the last axis but one.

        Returns:
            The same, with the samples there.
        """
        return np.add.reduceat(values * self.weights[:, None], self.offsets[:-1], axis=-2)

    def in_pieces(self, items: Integers, nodes: int = 2048) -> list[Integers]:
        """Cuts items into batches that stay in the processor's cache.

        Args:
            items: their numbers.
            nodes: about how many a batch has.

        Returns:
            The items of each batch.
        """
        piece = np.cumsum(self._nodes[items] + 4) // nodes
        return np.split(items, np.flatnonzero(np.diff(piece)) + 1)

    def __call__(self, items: Integers) -> Batch:
        """Makes a batch.

        Args:
            items: their numbers.

        Returns:
            The batch, on the device.
        """
        samples, graphs, colours = self.sample_of[items], self.graph_of[items], self.colours
        nodes, node_graph = _ranges(self._node_offsets, graphs)
        arcs, arc_graph = _ranges(self._arc_offsets, graphs)
        first_node = _offsets(self._nodes[items])[:-1]
        slots, molecules = (
            self._slots[samples][node_graph] + colours.species[nodes],
            self.inputs.molecules[samples],
        )
        units, places = np.unique(np.append(self._slot_unit[slots], molecules), return_inverse=True)
        masses = self._slot_mass[slots] * colours.counts[nodes]
        mass, mixed = np.bincount(node_graph, masses), masses * self._is_comonomer[slots]
        shares = mixed / np.bincount(node_graph, mixed).clip(min=1e-9)[node_graph]
        of_unit = node_graph * self._most_units + colours.species[nodes]
        of_others = (1 - np.bincount(of_unit, shares)[of_unit]).clip(min=0)

        def moved(array: NDArray[np.generic]) -> Tensor:
            tensor = torch.from_numpy(np.ascontiguousarray(array))
            return tensor.to(self.device, self._units.dtype if tensor.is_floating_point() else None)

        return Batch(
            self._units[moved(units)],
            self._unnamed[moved(units)],
            moved(places[: len(nodes)]),
            moved(colours.patterns[nodes]),
            moved(colours.neighbours[arcs] + first_node[arc_graph]),
            moved(_offsets(colours.degrees[nodes])[:-1]),
            moved(first_node),
            moved(node_graph),
            moved(masses / mass[node_graph]),
            moved(shares),
            moved(np.sqrt(2 * np.bincount(node_graph, shares * of_others))),
            moved(mass / _REFERENCE_MASS),
            moved(self._has_mass[samples] / (1 + mass / END_MASS)),
            moved(colours.runs[graphs]),
            self._numbers[moved(samples)],
            moved(places[len(nodes) :].reshape(molecules.shape)),
        )


def _offsets(sizes: NDArray[np.integer]) -> Integers:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _ranges(offsets: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    """All the positions of the chosen runs, and for each the number of its run among them."""
    sizes = offsets[chosen + 1] - offsets[chosen]
    return ranges(offsets[chosen], sizes), np.repeat(np.arange(len(chosen)), sizes)
