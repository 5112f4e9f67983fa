"""The exports of SEC instruments. Each reader returns a curve or a trace, never stated averages."""

import itertools
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polysim import tables
from polysim.distributions.base import Floats
from polysim.distributions.measured import Measured
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.columns import Block, find_block, key, read_block
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, unknown
from polysim.tables import Row, Sheet, is_number

Sections = dict[str, list[Row]]


def read_file(path: Path, method: Method) -> tuple[str, Trace | Measured]:
    """The format's name, and the data. With a calibration in `method`, a raw trace is preferred."""
    sheets = tables.read_sheets(path)
    for sheet in sheets:
        if sections := _sections(sheet, r"(raw|elu|mwd)start\s*:?"):
            return "WinGPC", _wingpc(sheet, sections, method)
        sections = _sections(sheet, r"\[(.*\(.*\))\]")
        if any(name.startswith(("lc chromatogram", "gpc slice")) for name in sections):
            return "Shimadzu", _shimadzu(sheet, sections, method)

    if path.suffix.lower() == ".arw" or _is_empower(sheets[0]):
        return "Waters", _waters(sheets[0])
    blocks = [block for block in map(find_block, sheets) if block]
    for block in blocks:
        keys = [key(header) for header in block.headers]
        if "logmconventional" in keys and "weightfractionlogm" in keys and not method.columns:
            logs, heights = block.numbers(
                keys.index("logmconventional"), keys.index("weightfractionlogm")
            )
            return "Polymer Char", Measured(10 ** logs[logs > 0], heights[logs > 0])
    blocks = [block for block in blocks if len(block.rows) >= 5] or blocks
    if not blocks:
        raise PolysimError("has no two columns of numbers, and is no SEC export that polysim knows")
    if len(blocks) > 1:
        names = ", ".join(block.sheet.name for block in blocks)
        raise PolysimError(f"has numbers on several sheets ({names}); save the one meant by itself")

    block = blocks[0]
    if path.suffix.lower() == ".gpc":
        method = method.updated(x=method.x or "mass", y=method.y or "dw/dlogm")
        return "RepTate", read_block(block, method)
    return "table", read_block(block, method)


def _sections(sheet: Sheet, title: str) -> Sections:
    sections: Sections = {}
    rows: list[Row] = []
    for row in sheet.rows:
        if match := re.fullmatch(title, first := str(row.cell(0)).lower()):
            rows = sections.setdefault(match[1], [])
        elif re.fullmatch(r"\[.*\]|\w+stop\s*:?", first):
            rows = []
        else:
            rows.append(row)
    return sections


def _table(sheet: Sheet, rows: list[Row], *needed: str) -> Block:
    """The rows under the header that has the needed columns."""
    for i, row in enumerate(rows):
        headers = [str(cell) for cell in row.cells]
        if set(needed) <= set(map(key, headers)) and rows[i + 1 :]:
            return Block(sheet, headers, rows[:i], rows[i + 1 :])
    place = f"line {rows[0].line}: " if rows else ""
    raise PolysimError(f"{place}a table is empty, or lacks the columns {', '.join(needed)}")


def _named(block: Block, *names: str) -> Floats:
    keys = [key(header) for header in block.headers]
    return block.numbers(*map(keys.index, names))


def _detector(names: Sequence[str], method: Method) -> int:
    """The one asked for, or else the refractive index, or else the first."""
    if not names:
        raise PolysimError("has no detector's signal; export the slices or the chromatogram too")
    if method.detector is None:
        return next((i for i, name in enumerate(names) if re.search(r"(?i)\bd?rid?\b", name)), 0)
    for i, name in enumerate(names):
        if key(method.detector) in key(name):
            return i
    raise PolysimError(unknown("detector", method.detector, names))


def _wingpc(sheet: Sheet, sections: Sections, method: Method) -> Trace | Measured:
    def signal(block: Block) -> int:
        others = r"volume|time|molarmass|integral.*|"
        columns = [i for i, name in enumerate(block.headers) if not re.fullmatch(others, key(name))]
        return columns[_detector([block.headers[i] for i in columns], method)]

    for name, rows in sections.items():
        stops = (row for row in sheet.rows if key(str(row.cell(0))) == f"{name}stop")
        if rows and next(stops, None) is None:
            raise PolysimError(
                f"line {rows[-1].line}: the file is cut off in its {name.upper()} part"
            )
    if method.calibration or sections.keys() == {"raw"}:
        block = _table(sheet, sections.get("raw") or sections.get("elu", []))
        return Trace(*block.numbers(0, signal(block)))
    if "mwd" in sections and not method.limits:
        block = _table(sheet, sections["mwd"], "molarmass")
        return Measured(*block.numbers(0, signal(block)))
    block = _table(sheet, sections.get("elu", []), "molarmass")
    # Outside its limits WinGPC leaves the mass blank.
    block = block._replace(rows=[row for row in block.rows if row.cell(1) != ""])
    volume, mass, height = block.numbers(0, 1, signal(block))
    return _slices(volume, mass, height, method)


def _slices(time: Floats, mass: Floats, height: Floats, method: Method) -> Measured:
    start, end = method.limits or (-np.inf, np.inf)
    inside = (time >= start) & (time <= end) & (mass > 0)
    return Measured.from_slices(mass[inside], height[inside])


def _shimadzu(sheet: Sheet, sections: Sections, method: Method) -> Trace | Measured:
    def of_kind(kind: str) -> Sections:
        return {
            name[len(kind) + 1 : -1]: rows
            for name, rows in sections.items()
            if name.startswith(kind)
        }

    slices = {name: rows for name, rows in of_kind("gpc slice data table").items() if len(rows) > 2}
    uses_slices = slices and not method.calibration
    found = slices if uses_slices else of_kind("lc chromatogram")
    # A section gives only "Detector A". The configuration says what kind that is.
    settings = {key(str(row.cell(0))): row.cells[1:] for row in sheet.rows[:300]}
    kinds = dict(
        zip(settings.get("detectorid", ()), settings.get("detectorname", ()), strict=False)
    )
    titles = [
        " ".join(
            [name, *(str(kind) for id_, kind in kinds.items() if id_ and str(id_).lower() in name)]
        )
        for name in found
    ]
    name = list(found)[_detector(titles, method)]
    curves = of_kind("gpc calibration curve table")
    curve = next((rows for of, rows in curves.items() if name.startswith(of) and len(rows) > 3), [])
    standards = _shimadzu_standards(sheet, curve) if curve else None

    if uses_slices:
        block = _table(sheet, found[name], "peak", "rtime", "mw", "height")
        peak, time, mass, height = _named(block, "peak", "rtime", "mw", "height")
        chosen = _polymer_peaks(peak, time, mass, height, standards, method)
        return _slices(time[chosen], mass[chosen], height[chosen], method)
    block = _table(sheet, found[name], "intensity")
    order = re.match(r"\d", str(settings.get("calibrationcurve", [""])[0]))
    own = (
        None
        if standards is None or method.calibration
        else Calibration.fit(*standards, order and int(order[0]))
    )
    time, height = block.numbers(0, 1)
    return Trace(time, height, calibration=own)


def _shimadzu_standards(sheet: Sheet, rows: list[Row]) -> tuple[Floats, Floats]:
    block = _table(sheet, rows, "mw")
    active = [row for row in block.rows if is_number(row.cell(0)) and row.cell(5) != "OFF"]
    times, masses = block._replace(rows=active).numbers(1, 2)
    return times, masses


def _polymer_peaks(
    peak: Floats,
    time: Floats,
    mass: Floats,
    height: Floats,
    standards: tuple[Floats, Floats] | None,
    method: Method,
) -> "np.typing.NDArray[np.bool_]":
    """The largest peak whose top lies among the standards, and those that are fused to it."""
    numbers = np.unique(peak)
    if method.peak and method.peak not in numbers:
        raise PolysimError(f"peak: there is no peak {method.peak}; the last is {numbers[-1]:g}")
    if method.peak or method.limits:
        return peak == method.peak if method.peak else np.full(len(peak), True)
    lightest, heaviest = (
        (300, 2e7) if standards is None else (standards[1].min(), standards[1].max())
    )
    tops = {n: mass[peak == n][height[peak == n].argmax()] for n in numbers}
    likely = [n for n, top in tops.items() if lightest <= top <= heaviest]
    if not likely:
        raise PolysimError("has no peak within its calibration; choose one with --peak")
    step = np.median(np.diff(time))
    groups: list[list[float]] = []
    for n in likely:
        if groups and time[peak == n].min() - time[peak == groups[-1][-1]].max() < 2.5 * step:
            groups[-1].append(n)
        else:
            groups.append([n])
    areas = np.array([height[np.isin(peak, group)].sum() for group in groups])
    if (areas > 0.05 * areas.max()).sum() > 1:
        listing = ", ".join(f"{n:g} at {tops[n]:,.0f} g/mol" for n in likely)
        raise PolysimError(
            f"several peaks could be the polymer ({listing}); choose one with --peak, or several "
            "with --limits"
        )
    if len(groups) > 1:
        warnings.warn("small peaks within the calibration were left out", stacklevel=2)
    return np.isin(peak, groups[areas.argmax()])


def _is_empower(sheet: Sheet) -> bool:
    """It writes this field as one word. A table's own "Sample name" line has a space."""
    return any("SampleName" in row.cells for row in sheet.rows[:100])


def _sample_name(rows: list[Row]) -> str:
    """Empower writes its fields one to a line, or as a line of names over a line of values."""
    for row, below in itertools.pairwise(rows):
        keys = [key(str(cell)) for cell in row.cells if cell != ""]
        if "samplename" in keys:
            is_pair = keys[0] == "samplename" and len(keys) == 2 and not _is_field(keys[1])
            return str(row.cell(1) if is_pair else below.cell(keys.index("samplename")))
    return ""


def _is_field(name: str) -> bool:
    return bool(re.match("channel|vial|injection|sample(set|type)|date|system|instrument", name))


def _waters(sheet: Sheet) -> Trace:
    is_data = [all(is_number(c) or c == "" for c in row.cells) for row in sheet.rows]
    # Fields can be numbers too, but not two of them alone on a line.
    start = next((i for i, row in enumerate(sheet.rows) if is_data[i] and row.cell(1) != ""), 0)
    block = Block(sheet, [], sheet.rows[:start], sheet.rows[start:])
    time, height = block.numbers(0, 1)
    return Trace(time, height, _sample_name(sheet.rows))
