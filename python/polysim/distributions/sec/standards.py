"""A calibration from narrow standards."""

import itertools
import re
from pathlib import Path

from polysim import tables
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.columns import find_block, key
from polysim.distributions.sec.instruments import read_file
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, located
from polysim.files import PathLike

_UNITS = {"kda": 1e3, "kg/mol": 1e3, "k": 1e3, "mda": 1e6, "m": 1e6, "da": 1.0, "g/mol": 1.0}
_ENDINGS = (".arw", ".asc", ".csv", ".dat", ".gpc", ".tsv", ".txt", ".xlsx")


def data_files(folder: Path) -> list[Path]:
    files = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in _ENDINGS]
    if not (files := [path for path in files if not path.name.startswith((".", "~$"))]):
        raise PolysimError(f"{folder}: has no file that ends in {', '.join(_ENDINGS)}")
    return files


def calibrate(
    standards: PathLike, order: int | None = None, method: Method | None = None
) -> Calibration:
    """From a table of peak times and masses, or from a folder with a trace for each standard.

    A trace's mass is in its sample's name or its file's name, as in PMMA88.5kDa or PS_12400.
    """
    path = Path(standards)
    if not path.is_dir():
        with located(path):
            return _from_table(path, order)
    # Any calibration makes the readers give the raw trace.
    reading = (method or Method()).updated(calibration=(-1, 0))
    points = []
    for file in data_files(path):
        with located(file):
            _, trace = read_file(file, reading)
            if not isinstance(trace, Trace):
                raise PolysimError("is a distribution, and a standard needs a raw trace")
            points.append((trace.standard_peak(), _mass_in(trace.name, file.stem), file.name))
    points.sort()
    for (_, mass, name), (_, later, other) in itertools.pairwise(points):
        if later > mass:
            raise PolysimError(
                f"{path}: {other} is heavier than {name} but its peak comes later; "
                "give a table of peak times and masses instead"
            )
    with located(path):
        return Calibration.fit([p[0] for p in points], [p[1] for p in points], order)


def _mass_in(*names: str) -> float:
    for name in names:
        text = re.sub(r"(?<=\d),(?=\d{3}(?!\d|\s*[km]))", "", name.lower()).replace(",", ".")
        with_unit = re.findall(rf"(\d+(?:\.\d+)?)[ _]*({'|'.join(_UNITS)})(?![a-z])", text)
        bare = [number for number in re.findall(r"\d+(?:\.\d+)?", text) if float(number) >= 100]
        if len(with_unit) == 1:
            return float(with_unit[0][0]) * _UNITS[with_unit[0][1]]
        if not with_unit and len(bare) == 1:
            return float(bare[0])
    raise PolysimError("its name does not give one mass; name it like PMMA88.5kDa or PS_12400")


def _from_table(path: Path, order: int | None) -> Calibration:
    block = next(filter(None, map(find_block, tables.read_sheets(path))), None)
    cells = block.rows[0].cells if block else []
    numeric = [i for i, cell in enumerate(cells) if tables.is_number(cell)]
    if block is None or len(numeric) != 2:
        raise PolysimError("a table of standards needs two columns of numbers: time and mass")
    keys = [key(block.headers[i]) for i in numeric]
    if re.search("time|vol|^r?t|min", keys[1]) or re.search("^m[pwn]?$|mass|mol|da$", keys[0]):
        numeric, keys = numeric[::-1], keys[::-1]
    times, masses = block.numbers(*numeric)
    masses = (10**masses if "log" in keys[1] else masses) * (
        1e3 if re.search("kda|kg", keys[1]) else 1
    )
    if masses.max() < 1500:
        raise PolysimError(
            "the masses are all small; give time, then mass in g/mol, or a header such as kDa"
        )
    return Calibration.fit(times, masses, order)
