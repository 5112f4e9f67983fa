"""Graphs as beads and springs in a periodic box, in parts of bounded size."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim.arrays import Floats, Integers
from polysim.errors import PolysimError
from polysim.graphs.columnar import ColumnarGraphs
from polysim.graphs.dynamics.coordinates import crowding, shapes
from polysim.graphs.dynamics.topology import ANGLE_TYPES, angles_of

_TICKS = 10_000
"""In a bead's diameter. Places are wrapped as whole numbers, so none is rounded out of the box."""
_NARROWEST_BOX = 3
"""Twice the longest FENE bond. In less, a bond could join the wrong periodic image."""
_WIDEST_BOX = 10**6
_MOST_CROWDING = 20
"""Beads in each unit of volume. Gels that started denser overstretched FENE bonds in LAMMPS."""


class Beads(NamedTuple):
    """Some whole molecules. Beads and molecules are numbered from 0, through the whole box."""

    ids: Integers
    molecules: Integers
    types: NDArray[np.uint16]
    places: Floats
    images: Integers
    bonds: Integers
    bond_types: NDArray[np.uint16]
    angles: Integers
    angle_types: NDArray[np.uint8]


class Box:
    """A periodic cube about the origin, which counts what `fill` has put into it.

    Args:
        beads: how many it is to hold.
        density: beads in each cubed bead diameter.
        seed: of the shapes and places.
        angles: whether to list them.
    """

    def __init__(self, beads: int, density: float, seed: int, angles: bool) -> None:
        if not beads:
            raise PolysimError("there are no graphs to put into a box")
        if not 0 < density < math.inf:
            raise PolysimError(f"density must be a number above 0, not {density:g}")
        width = (beads / density) ** (1 / 3)
        if not _NARROWEST_BOX <= width <= _WIDEST_BOX:
            cure = "raise it" if width > _WIDEST_BOX else "lower it, or export more graphs"
            raise PolysimError(
                f"a density of {density:g} puts {beads:,} beads into a box {width:.3g} wide, "
                f"which must be from {_NARROWEST_BOX} to {_WIDEST_BOX:,}; {cure}"
            )
        self._half = round(width * _TICKS / 2)
        self.half_width = self._half / _TICKS
        self.density, self.seed, self._has_angles = density, seed, angles
        self.molecules = self.beads = self.bonds = self.angles = 0
        self.bond_types: tuple[str, ...] = ("bond",)
        self.angle_types = ANGLE_TYPES if angles else ()
        self._most_crowded = 0.0, 0

    def fill(self, parts: Iterable[ColumnarGraphs]) -> Iterator[Beads]:
        """Puts molecules in at random places, and warns of one that is too dense to relax.

        Args:
            parts: the graphs.

        Yields:
            The beads of each part.
        """
        random = np.random.default_rng(self.seed)
        for graphs in parts:
            yield self._added(graphs, random)
        density, units = self._most_crowded
        if density > _MOST_CROWDING:
            warnings.warn(
                f"a molecule of {units:,} units starts at a density of {density:,.0f}: it is too "
                "tightly linked to spread out with bonds of one bead's length, and may not relax; "
                "use a smaller reactor, or more units between the junctions",
                stacklevel=1,
            )

    def to_dict(self) -> dict[str, Any]:
        """Describes what has been put in.

        Returns:
            The counts, the box's width, the settings and the names of the bond and angle types.
        """
        names = "beads", "bonds", "angles", "density", "seed", "bond_types", "angle_types"
        return {name: getattr(self, name) for name in names} | {"box": 2 * self.half_width}

    def _added(self, graphs: ColumnarGraphs, random: np.random.Generator) -> Beads:
        nodes, edges = graphs.total_units, graphs.global_edges
        is_spring = edges[:, 0] != edges[:, 1]  # both programs refuse a bead bonded to itself
        edges, kinds = edges[is_spring], self._kinds(graphs)[is_spring]
        angles, angle_types = angles_of(edges if self._has_angles else edges[:0], nodes)

        places = shapes(graphs, random)
        densities = crowding(graphs, places)
        worst = densities.argmax()
        self._most_crowded = max(self._most_crowded, (densities[worst], graphs.units[worst]))
        centres = random.integers(2 * self._half, size=(len(graphs), 3))
        ticks = np.rint(places * _TICKS).astype(np.int64) + np.repeat(centres, graphs.units, 0)
        images, ticks = np.divmod(ticks, 2 * self._half)

        beads = Beads(
            np.arange(nodes) + self.beads,
            graphs.node_graph + self.molecules,
            graphs.node_species,
            (ticks - self._half) / _TICKS,
            images,
            edges + self.beads,
            kinds,
            angles + self.beads,
            angle_types,
        )
        self.molecules += len(graphs)
        self.beads += nodes
        self.bonds += len(edges)
        self.angles += len(angles)
        return beads

    def _kinds(self, graphs: ColumnarGraphs) -> NDArray[np.uint16]:
        try:
            self.bond_types = graphs.bond_kinds or self.bond_types
        except PolysimError:  # a data set of format 1 did not record them
            return np.zeros(len(graphs.edges), np.uint16)
        return graphs.edge_kind
