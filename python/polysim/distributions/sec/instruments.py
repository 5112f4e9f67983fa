"""The exports of SEC instruments. Each reader returns a curve or a trace, never stated averages."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from polysim import tables
from polysim.arrays import Booleans, Floats
from polysim.distributions.measured import Measured
from polysim.distributions.sec.andi import read_andi
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.columns import Block, find_block, read_block
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.reading import Reading, choose_detector, from_detector, key
from polysim.distributions.sec.tosoh import read_tosoh
from polysim.distributions.sec.traces import LEAST_AREA, Trace
from polysim.errors import PolysimError, option
from polysim.tables import Row, Sheet, is_number

Sections = dict[str, list[Row]]


def read_file(path: Path, method: Method) -> Reading:
    """Recognizes a file's format, and reads it.

    Args:
        path: the file.
        method: with a calibration in it, a raw trace is preferred to a finished curve.

    Returns:
        What it holds.

    Raises:
        PolysimError: if it has no two columns of numbers, or has them on several sheets.
    """
    if path.suffix.lower() in (".cdf", ".nc"):
        return read_andi(path, method)
    sheets = tables.read_sheets(path)
    for sheet in sheets:
        if sections := _sections(sheet, r"(raw|elu|mwd)start\s*:?"):
            return _wingpc(sheet, sections, method)
        sections = _sections(sheet, r"\[(.*\(.*\))\]")
        if any(name.startswith(("lc chromatogram", "gpc slice")) for name in sections):
            return _shimadzu(sheet, sections, method)
        if tosoh := read_tosoh(sheet, method):
            return tosoh

    if sheets and (path.suffix.lower() == ".arw" or _is_empower(sheets[0])):
        return _waters(sheets[0], method)
    blocks = [block for block in map(find_block, sheets) if block]
    for block in blocks:
        keys = [key(header) for header in block.headers]
        if "logmconventional" in keys and "weightfractionlogm" in keys and not method.columns:
            logs, heights = block.numbers(
                keys.index("logmconventional"), keys.index("weightfractionlogm")
            )
            return Reading("Polymer Char", Measured(10 ** logs[logs > 0], heights[logs > 0]))
    blocks = [block for block in blocks if len(block.rows) >= 5] or blocks
    if not blocks:
        raise PolysimError("has no two columns of numbers, and is no SEC export that polysim knows")
    if len(blocks) > 1:
        names = ", ".join(block.sheet.name for block in blocks)
        raise PolysimError(f"has numbers on several sheets ({names}); save the one meant by itself")

    block = blocks[0]
    if path.suffix.lower() == ".gpc":
        method = method.updated(x=method.x or "mass", y=method.y or "dw/dlogm")
        return read_block("RepTate", block, method)
    is_astra = any("differential refractive index data" in name for name in block.headers)
    return read_block("Wyatt ASTRA" if is_astra else "table", block, method)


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


def _wingpc(sheet: Sheet, sections: Sections, method: Method) -> Reading:
    def read(block: Block, make: Callable[..., Trace | Measured], *axes: int) -> Reading:
        others = r"volume|time|molarmass|integral.*|"
        columns = [i for i, name in enumerate(block.headers) if not re.fullmatch(others, key(name))]
        names = [block.headers[i] for i in columns]
        chosen = choose_detector(names, method)
        return from_detector("WinGPC", make(*block.numbers(*axes, columns[chosen])), names, chosen)

    for name, rows in sections.items():
        stops = (row for row in sheet.rows if key(str(row.cell(0))) == f"{name}stop")
        if rows and next(stops, None) is None:
            raise PolysimError(
                f"line {rows[-1].line}: the file is cut off in its {name.upper()} part"
            )
    if method.calibration or sections.keys() == {"raw"}:
        block = _table(sheet, sections.get("raw") or sections.get("elu", []))
        return read(block, Trace, 0)
    if "mwd" in sections and not method.limits:
        block = _table(sheet, sections["mwd"], "molarmass")
        return read(block, Measured, 0)
    block = _table(sheet, sections.get("elu", []), "molarmass")
    # Outside its limits WinGPC leaves the mass blank.
    block = block._replace(rows=[row for row in block.rows if row.cell(1) != ""])
    shares = []

    def within_limits(volume: Floats, mass: Floats, height: Floats) -> Measured:
        curve, left_out = _slices(volume, mass, height, mass > 0, mass > 0, method)
        shares.append(left_out)
        return curve

    return read(block, within_limits, 0, 1)._replace(left_out=shares[0])


def _slices(
    time: Floats, mass: Floats, height: Floats, chosen: Booleans, possible: Booleans, method: Method
) -> tuple[Measured, float]:
    """The `chosen` slices within the limits, and the share of the `possible` ones left out."""
    start, end = method.limits or (-np.inf, np.inf)
    inside = chosen & (time >= start) & (time <= end) & (mass > 0)
    curve = Measured.from_slices(mass[inside], height[inside])
    missed = max(height[possible & ~inside].sum(), 0)
    return curve, float(missed / (missed + abs(height[inside].sum())))


def _shimadzu(sheet: Sheet, sections: Sections, method: Method) -> Reading:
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
    detector = choose_detector(titles, method)
    name = list(found)[detector]
    curves = of_kind("gpc calibration curve table")
    curve = next((rows for of, rows in curves.items() if name.startswith(of) and len(rows) > 3), [])
    standards = _shimadzu_standards(sheet, curve) if curve else None

    if uses_slices:
        block = _table(sheet, found[name], "peak", "rtime", "mw", "height")
        peak, time, mass, height = _named(block, "peak", "rtime", "mw", "height")
        span = (300, 2e7) if standards is None else (standards[1].min(), standards[1].max())
        tops = {n: mass[peak == n][height[peak == n].argmax()] for n in np.unique(peak)}
        likely = {n: top for n, top in tops.items() if span[0] <= top <= span[1]}
        chosen = _polymer_peaks(peak, time, height, likely, method)
        made, left_out = _slices(time, mass, height, chosen, np.isin(peak, [*likely]), method)
        return from_detector("Shimadzu", made, titles, detector)._replace(left_out=left_out)
    block = _table(sheet, found[name], "intensity")
    order = re.match(r"\d", str(settings.get("calibrationcurve", [""])[0]))
    own = (
        None
        if standards is None or method.calibration
        else Calibration.fit(*standards, order and int(order[0]))
    )
    time, height = block.numbers(0, 1)
    return from_detector("Shimadzu", Trace(time, height, calibration=own), titles, detector)


def _shimadzu_standards(sheet: Sheet, rows: list[Row]) -> tuple[Floats, Floats]:
    block = _table(sheet, rows, "mw")
    active = [row for row in block.rows if is_number(row.cell(0)) and row.cell(5) != "OFF"]
    times, masses = block._replace(rows=active).numbers(1, 2)
    return times, masses


def _polymer_peaks(
    peak: Floats, time: Floats, height: Floats, likely: dict[float, float], method: Method
) -> Booleans:
    """The largest of the `likely` peaks, given with their top masses, and those fused to it."""
    numbers = np.unique(peak)
    if method.peak and method.peak not in numbers:
        raise PolysimError(f"peak: there is no peak {method.peak}; the last is {numbers[-1]:g}")
    if method.peak or method.limits:
        return peak == method.peak if method.peak else np.full(len(peak), True)
    if not likely:
        raise PolysimError(f"has no peak within its calibration; choose one with {option('peak')}")
    step = np.median(np.diff(time))
    groups: list[list[float]] = []
    for n in likely:
        if groups and time[peak == n].min() - time[peak == groups[-1][-1]].max() < 2.5 * step:
            groups[-1].append(n)
        else:
            groups.append([n])
    areas = np.array([height[np.isin(peak, group)].sum() for group in groups])
    if (areas > LEAST_AREA * areas.max()).sum() > 1:
        listing = ", ".join(f"{n:g} at {likely[n]:,.0f} g/mol" for n in likely)
        raise PolysimError(
            f"several peaks could be the polymer ({listing}); choose one with {option('peak')}, "
            f"or several with {option('limits')}"
        )
    return np.isin(peak, groups[areas.argmax()])


def _is_empower(sheet: Sheet) -> bool:
    """It writes this field as one word. A table's own "Sample name" line has a space."""
    return any("SampleName" in row.cells for row in sheet.rows[:100])


def _field(rows: list[Row], name: str) -> str:
    """Empower writes its fields one to a line, or as a line of names over a line of values."""
    for row, below in itertools.pairwise(rows):
        keys = [key(str(cell)) for cell in row.cells if cell != ""]
        if name in keys:
            is_pair = keys[0] == name and len(keys) == 2 and not _is_field(keys[1])
            return str(row.cell(1) if is_pair else below.cell(keys.index(name)))
    return ""


def _is_field(name: str) -> bool:
    return bool(
        re.match("channel|vial|injection|sample(set|type|name)|date|system|instrument", name)
    )


def _waters(sheet: Sheet, method: Method) -> Reading:
    is_data = [all(is_number(c) or c == "" for c in row.cells) for row in sheet.rows]
    # Fields can be numbers too, but not two of them alone on a line.
    start = next((i for i, row in enumerate(sheet.rows) if is_data[i] and row.cell(1) != ""), 0)
    block = Block(sheet, [], sheet.rows[:start], sheet.rows[start:])
    time, height = block.numbers(0, 1)
    # Empower's channels have names such as 410, so only a name that it lacks is refused.
    channel = _field(block.above, "channel")
    if method.detector and key(method.detector) not in key(channel):
        choose_detector([""], method)
    return Reading("Waters", Trace(time, height, _field(sheet.rows, "samplename")), channel)
