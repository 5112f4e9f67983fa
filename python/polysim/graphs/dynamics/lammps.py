"""A LAMMPS data file, for `atom_style full`."""

import json
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from polysim.graphs.dynamics.beads import Beads, Box
from polysim.graphs.lines import write_lines
from polysim.graphs.species import SpeciesTable

_SECTIONS = "Atoms # full", "Bonds", "Angles"


def write_data(path: Path, box: Box, parts: Iterable[Beads], species: SpeciesTable) -> None:
    """Writes beads for LAMMPS.

    Args:
        path: the file to write.
        box: that the parts fill.
        parts: from `box.fill`.
        species: each becomes an atom type.
    """
    with ExitStack() as stack:
        # The header needs the counts, so the sections wait on disk until those are known.
        sections = [stack.enter_context(TemporaryFile(dir=path.parent)) for _ in _SECTIONS]
        bonds = angles = 0
        for part in parts:
            numbers = [_from_one(column) for column in (part.ids, part.molecules, part.types)]
            _write_rows(sections[0], *numbers, "0", *part.places.T, *part.images.T)
            bonds = _write_terms(sections[1], bonds, part.bond_types, part.bonds)
            angles = _write_terms(sections[2], angles, part.angle_types, part.angles)
        with path.open("wb") as file:
            file.write(_header(box, species).encode())
            for title, section in zip(_SECTIONS, sections, strict=True):
                if section.tell():  # LAMMPS refuses an empty one
                    file.write(f"\n{title}\n\n".encode())
                    section.seek(0)
                    shutil.copyfileobj(section, file)


def _from_one(numbers: Any) -> Any:
    return np.add(numbers, 1, dtype=np.int64)


def _write_rows(file: IO[bytes], *columns: Any) -> None:
    spaced = [part for column in columns for part in (column, " ")]
    write_lines(file, *spaced[:-1], "\n")


def _write_terms(file: IO[bytes], done: int, types: Any, beads: Any) -> int:
    _write_rows(file, np.arange(len(types)) + done + 1, _from_one(types), *_from_one(beads.T))
    return done + len(types)


def _header(box: Box, species: SpeciesTable) -> str:
    """Names are quoted comments, since type labels cannot be any text and few readers know them.

    The title is the only place for the bonds' names that no reader takes for a keyword.
    """
    types = f"bond types {json.dumps(box.bond_types)}, angle types {json.dumps(box.angle_types)}"
    masses = enumerate(zip(species.masses, species.names, strict=True), 1)
    lines = [
        f"# polysim, seed {box.seed}, {types}",
        "",
        f"{box.beads} atoms",
        f"{box.bonds} bonds",
        f"{box.angles} angles",
        f"{len(species.names)} atom types",
        f"{len(box.bond_types)} bond types",
        f"{len(box.angle_types)} angle types",
        "",
        *(f"{-box.half_width} {box.half_width} {axis}lo {axis}hi" for axis in "xyz"),
        "",
        "Masses",
        "",
        *(f"{number} {mass} # {json.dumps(name)}" for number, (mass, name) in masses),
    ]
    return "\n".join(lines) + "\n"
