"""Starting shapes: random walks whose cycles are closed. Lengths are in bead diameters."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from polysim.arrays import Floats, Integers
from polysim.graphs.columnar import ColumnarGraphs
from polysim.graphs.dynamics.springs import Springs
from polysim.graphs.dynamics.topology import walk

BOND = 0.97
"""The mean length in a Kremer-Grest melt."""
LONGEST_BOND = 1.3
"""Safely short of 1.5, where that model's FENE spring diverges."""

_UNFOLDING_ROUNDS = 40
_CLOSING_ROUNDS = 12


def shapes(graphs: ColumnarGraphs, random: np.random.Generator) -> Floats:
    """Draws a shape for each molecule.

    Beads may overlap, but no bond is longer than `LONGEST_BOND`.

    Args:
        graphs: the molecules.
        random: the source of random numbers.

    Returns:
        For each unit, a place about its molecule's centre.
    """
    parents = walk(graphs)[1]
    places = _summed(_steps(parents, random), parents)
    if (has_cycles := graphs.cycle_rank > 0).any():
        rows = np.repeat(has_cycles, graphs.units)
        places[rows] = _closed(graphs[has_cycles], places[rows], random)
    centres = np.add.reduceat(places, graphs.node_offsets[:-1]) / graphs.units[:, None]
    return np.asarray(places - np.repeat(centres, graphs.units, 0))


def crowding(graphs: ColumnarGraphs, places: Floats) -> Floats:
    """Measures how dense each molecule is.

    The volume is that of the even ball with the same radius of gyration.

    Args:
        graphs: the molecules.
        places: from `shapes`.

    Returns:
        For each graph, its beads in each unit of volume.
    """
    squares = np.add.reduceat(_dots(places, places), graphs.node_offsets[:-1]) / graphs.units
    return np.asarray(graphs.units / (4 / 3 * np.pi * (5 / 3 * squares + 0.25) ** 1.5))


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def _as_bonds(vectors: Floats) -> Floats:
    return vectors * (BOND / np.sqrt(np.maximum(_dots(vectors, vectors), 1e-24)))[:, None]


def _steps(parents: Integers, random: np.random.Generator) -> Floats:
    """A step that folds back on the one before is drawn again, which gives a melt's stiffness."""
    steps = _as_bonds(random.normal(size=(len(parents), 3)))
    steps[parents == np.arange(len(parents))] = 0
    doubtful = np.arange(len(parents))
    for _ in range(_UNFOLDING_ROUNDS):
        turns = _dots(steps.take(doubtful, 0), steps.take(parents[doubtful], 0))
        if not len(folded := doubtful[turns < -0.5 * BOND**2]):
            break
        steps[folded] = _as_bonds(random.normal(size=(len(folded), 3)))
        is_new = np.zeros(len(parents), bool)
        is_new[folded] = True
        doubtful = np.flatnonzero(is_new | is_new[parents])
    return steps


def _summed(steps: Floats, parents: Integers) -> Floats:
    """Adds up the steps from each root, doubling the reach in each round."""
    while not np.array_equal(above := parents[parents], parents):
        steps += steps.take(parents, 0)
        parents = above
    return steps


def _closed(graphs: ColumnarGraphs, places: Floats, random: np.random.Generator) -> Floats:
    """Keeps each bond's direction and asks for its length, by least squares, over and over."""
    edges, nodes = graphs.global_edges, graphs.total_units
    signs, starts = np.tile([-1.0, 1.0], len(edges)), np.arange(0, edges.size + 1, 2)
    along = csr_array((signs, edges.ravel(), starts), shape=(len(edges), nodes))
    tied = np.zeros(nodes)
    tied[graphs.node_offsets[:-1]] = 1
    springs = Springs(csr_array(along.T @ along + diags_array(tied)), random)
    # The walk's gaps are far larger than the rough solver's errors may be, so it starts afresh.
    wanted, places = _as_bonds(along @ places), np.zeros_like(places)
    bonds = np.zeros_like(wanted)
    for _ in range(_CLOSING_ROUNDS):
        places += springs.displacements(along.T @ (wanted - bonds))
        wanted = _as_bonds(bonds := along @ places)
    longest = np.sqrt(np.maximum.reduceat(_dots(bonds, bonds), graphs.edge_offsets[:-1]))
    shrinking = LONGEST_BOND / np.maximum(longest, LONGEST_BOND)
    return np.asarray(places * np.repeat(shrinking, graphs.units)[:, None])
