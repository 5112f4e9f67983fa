"""A GSD file of one frame, for HOOMD-blue."""

from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

import numpy as np

from polysim.errors import needs_extra
from polysim.graphs.dynamics.beads import Beads, Box
from polysim.graphs.species import SpeciesTable


def library() -> ModuleType:
    """Imports gsd, or says how to install it.

    Returns:
        The module `gsd.hoomd`.
    """
    with needs_extra("hoomd"):
        import gsd.hoomd
    module: ModuleType = gsd.hoomd
    return module


def write_gsd(path: Path, box: Box, parts: Iterable[Beads], species: SpeciesTable) -> None:
    """Writes beads for HOOMD-blue.

    The format takes each column whole, so the frame is built in memory.

    Args:
        path: the file to write.
        box: that the parts fill.
        parts: from `box.fill`.
        species: each becomes a particle type.
    """
    frame = library().Frame()
    beads = Beads(*map(np.concatenate, zip(*parts, strict=True)))
    half = np.float32(box.half_width)
    frame.configuration.box = [2 * half] * 3 + [0] * 3
    # In single precision, a place just inside a wide box may round onto its face.
    frame.particles.position = np.minimum(beads.places.astype(np.float32), np.nextafter(half, 0))
    frame.particles.image = beads.images
    frame.particles.mass = np.array(species.masses, np.float32)[beads.types]
    frame.bonds.group, frame.angles.group = beads.bonds, beads.angles
    for table, names, types in (
        (frame.particles, species.names, beads.types),
        (frame.bonds, box.bond_types, beads.bond_types),
        (frame.angles, box.angle_types, beads.angle_types),
    ):
        # gsd reads names as UTF-8, but from strings it writes only ASCII.
        table.N, table.types, table.typeid = len(types), [n.encode() for n in names], types
    frame.log["particles/molecule"] = beads.molecules.astype(np.uint32)
    with library().open(path, "w") as file:
        file.append(frame)
