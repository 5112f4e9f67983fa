"""A calibration from narrow standards."""

import itertools
import re
import warnings
from pathlib import Path

from polysim import tables
from polysim.display import listed
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.columns import Block, find_block, grams_per_mole
from polysim.distributions.sec.instruments import read_file
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.reading import key
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, located
from polysim.files import PathLike
from polysim.tables.codes import is_naming

_UNITS = {"kda": 1e3, "kg/mol": 1e3, "k": 1e3, "mda": 1e6, "m": 1e6, "da": 1.0, "g/mol": 1.0}
_ENDINGS = ".arw .asc .cdf .csv .dat .gpc .nc .parquet .tsv .txt .xls .xlsm .xlsx".split()  # noqa: SIM905


def data_files(folder: Path) -> tuple[list[Path], list[str]]:
    """Lists a folder of measurements.

    Args:
        folder: whose hidden files are passed over.

    Returns:
        The files that may hold data, and the names of all else.

    Raises:
        PolysimError: if no file has a known ending.
    """
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$"))]
    files = [path for path in entries if path.suffix.lower() in _ENDINGS and not path.is_dir()]
    if not files:
        raise PolysimError(f"{folder}: has no file that ends in {', '.join(_ENDINGS)}")
    return files, [path.name for path in entries if path not in files]


def calibrate(
    standards: PathLike, order: int | None = None, method: Method | None = None
) -> Calibration:
    """Fits a calibration to the files of narrow standards.

    A trace's mass is in its sample's name or its file's name, as in PMMA88.5kDa or PS_12400.

    Args:
        standards: a table of peak times and masses, or a folder with a trace for each standard.
        order: by default a cubic, or a lower order for fewer than five standards.
        method: says how to read the traces, such as which detector.

    Returns:
        The calibration.

    Raises:
        PolysimError: if a file cannot be read or gives no mass, or a heavier standard elutes later.
    """
    path = Path(standards)
    if not path.is_dir():
        with located(path):
            return _from_table(path, order)
    # Any calibration makes the readers give the raw trace.
    reading = (method or Method()).updated(calibration=(-1, 0))
    points = []
    files, skipped = data_files(path)
    if skipped:
        warnings.warn(f"{path}: not read, for their endings: {listed(skipped, 50)}", stacklevel=2)
    for file in files:
        with located(file):
            trace = read_file(file, reading).data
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


def _time_and_mass(block: Block) -> tuple[int, int]:
    """By their headers, or else they are the two columns that do not only number the rows."""
    numeric, keys = block.numeric_columns(), list(map(key, block.headers))

    def counts_rows(column: int) -> bool:
        values = block.numbers(column, ragged=True)[0]
        is_run = (values == values[0] + range(len(values))).all() and values[0] in (0, 1)
        return is_naming(block.headers[column]) if keys[column] else bool(is_run)

    if len(numeric) > 2:
        numeric = [column for column in numeric if not counts_rows(column)]
    times = [i for i in numeric if re.search("time|vol|^r?t|min|^v[er]", keys[i])]
    masses = [
        i for i in numeric if re.search("^(log(10)?)?m[pwn]?($|k|g|10)|mass|mol|da$", keys[i])
    ]
    masses = [i for i in masses if keys[i].startswith("mp")] or masses
    if len(numeric) == 2:
        is_turned = times == numeric[1:] or masses == numeric[:1]
        return (numeric[1], numeric[0]) if is_turned else (numeric[0], numeric[1])
    if len(times) != 1 or len(masses) != 1:
        raise PolysimError("a table of standards needs one column of times and one of masses")
    return times[0], masses[0]


def _from_table(path: Path, order: int | None) -> Calibration:
    block = next(filter(None, map(find_block, tables.read_sheets(path))), None)
    if block is None:
        raise PolysimError("a table of standards needs two columns of numbers: time and mass")
    columns = _time_and_mass(block)
    (times, masses), header = block.numbers(*columns), block.headers[columns[1]]
    if (is_log := "log" in key(header)) and masses.max() > 14:
        raise PolysimError(f'"{header}" reaches {masses.max():g}, so it is not log10 of a mass')
    masses = (10**masses if is_log else masses) * grams_per_mole(header)
    if masses.max() < 1500:
        raise PolysimError(
            "the masses are all small; give time, then mass in g/mol, or a header such as kDa"
        )
    return Calibration.fit(times, masses, order)
