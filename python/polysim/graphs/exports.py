"""Files for other tools: which formats there are, what each takes, and what writes it."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from polysim.errors import PolysimError, located, unknown, whole_number
from polysim.files import PathLike, replacing
from polysim.graphs.averages import Sizes
from polysim.graphs.columnar import ColumnarGraphs
from polysim.graphs.graphml import write_graphml
from polysim.graphs.species import SpeciesTable
from polysim.progress import ProgressOption, reporting
from polysim.tables.writing import ENDINGS, write_table

_TITLE = "Exporting"
_UNITS_AT_ONCE = 1 << 17


class _Exportable(Protocol):
    """What the writers need of a `Population`."""

    species_table: SpeciesTable

    def __len__(self) -> int: ...
    def blocks(self) -> Iterator[ColumnarGraphs]: ...
    def _sizes(self) -> Iterator[Sizes]: ...
    def _tables(self, progress: ProgressOption, title: str) -> Iterator[Any]: ...


@dataclass(frozen=True)
class _Export:
    source: _Exportable
    progress: ProgressOption
    density: float = 0.85
    seed: int = 0
    angles: bool = True
    names: Mapping[str, str] = field(default_factory=dict)

    def parts(self) -> Iterator[ColumnarGraphs]:
        with reporting(self.progress, _TITLE) as report:
            done = 0
            for block in self.source.blocks():
                for part in block.pieces(_UNITS_AT_ONCE):
                    yield part
                    report((done := done + len(part)) / len(self.source))

    def species(self) -> SpeciesTable:
        table = self.source.species_table
        for old, new in self.names.items():
            if old not in table.names:
                raise PolysimError(f"names: {unknown('species', old, table.names)}")
            if not (isinstance(new, str) and new and new.isprintable()):
                raise PolysimError(f'names: "{old}" needs a name of printable text, not {new!r}')
        return table._replace(names=tuple(self.names.get(name, name) for name in table.names))


class Format(NamedTuple):
    """What a kind of file holds, the options of `export` that it takes, and its writer."""

    contents: str
    options: tuple[str, ...] = ()
    write: Callable[[_Export, Path], dict[str, Any] | None] | None = None
    """None for a table."""


def export_format(path: PathLike, options: Mapping[str, Any]) -> Format:
    """Finds the format that a file's ending stands for.

    Args:
        path: the file to write.
        options: those of `Population.export` by name, with None for one that is not given.

    Returns:
        The format.

    Raises:
        PolysimError: if there is none, or it does not take an option that is given.
    """
    name = Path(path).name.lower()
    if not (ending := next((known for known in FORMATS if name.endswith(known)), None)):
        raise PolysimError(f"{path}: {unknown('file ending', Path(name).suffix, FORMATS)}")
    for option, value in options.items():
        if value is not None and option not in FORMATS[ending].options:
            takers = ", ".join(known for known, kind in FORMATS.items() if option in kind.options)
            raise PolysimError(f"{path}: the option {option} is only for {takers}")
    if ending == ".gsd":
        from polysim.graphs.dynamics.hoomd import library

        library()  # so that no run is wasted for want of it
    return FORMATS[ending]


def export(
    source: _Exportable, path: PathLike, progress: ProgressOption, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Does the work of `Population.export`.

    Args:
        source: the graphs.
        path: the file to write.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.
        options: those of `Population.export` by name, with None for one that is not given.

    Returns:
        What `Population.export` returns.
    """
    write, about = export_format(path, options).write, None
    if write is None:
        write_table(source._tables(progress, _TITLE), path)
    else:
        given = {name: value for name, value in options.items() if value is not None}
        with replacing(path) as draft, located(path):
            about = write(_Export(source, progress, **given), draft)
    return {"out": str(path), "graphs": len(source)} | (about or {})


def _graphml(asked: _Export, path: Path) -> None:
    with path.open("wb") as file:
        write_graphml(file, asked.parts(), asked.species())


def _npz(asked: _Export, path: Path) -> None:
    from scipy.sparse import save_npz

    with path.open("wb") as file:
        save_npz(file, ColumnarGraphs.gather(list(asked.parts())).to_scipy())


def _smi(asked: _Export, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for graphs in asked.parts():
            file.write("\n".join(graphs.to_smiles()) + "\n")


def _lammps(asked: _Export, path: Path) -> dict[str, Any]:
    from polysim.graphs.dynamics.lammps import write_data

    return _beads(asked, path, write_data)


def _hoomd(asked: _Export, path: Path) -> dict[str, Any]:
    from polysim.graphs.dynamics.hoomd import write_gsd

    return _beads(asked, path, write_gsd)


def _beads(asked: _Export, path: Path, write: Callable[..., None]) -> dict[str, Any]:
    from polysim.graphs.dynamics.beads import Box

    species, seed = asked.species(), whole_number("seed", asked.seed, 0, 2**64 - 1)
    if len(set(species.names)) < len(species.names):
        raise PolysimError("names: each species is a type of bead, and needs a name of its own")
    box = Box(
        sum(sizes.units for sizes in asked.source._sizes()), asked.density, seed, asked.angles
    )
    write(path, box, box.fill(asked.parts()), species)
    return box.to_dict() | {"bead_types": species.names}


def _polyply(asked: _Export, path: Path) -> None:
    from polysim.graphs.dynamics.polyply import write_polyply

    write_polyply(path, asked.parts(), asked.species().names)
    if len(asked.source) > 1:
        warnings.warn(
            f"polyply takes a file for one molecule, and this one holds {len(asked.source):,}; "
            "for gen_coords, export each graph by itself",
            stacklevel=1,
        )


_FOR_BEADS = "density", "seed", "angles", "names"

FORMATS = dict.fromkeys(ENDINGS, Format("A table with a row for each graph")) | {
    ".graphml": Format("One graph whose components are the molecules", (), _graphml),
    ".npz": Format("The adjacency matrix, for SciPy", (), _npz),
    ".smi": Format("A SMILES for each molecule", (), _smi),
    ".data": Format("Beads and springs in a periodic box, for LAMMPS", _FOR_BEADS, _lammps),
    ".gsd": Format("Beads and springs in a periodic box, for HOOMD-blue", _FOR_BEADS, _hoomd),
    ".polyply.json": Format("The graph of residues, for polyply and GROMACS", ("names",), _polyply),
}
"""By the ending of the file's name."""
