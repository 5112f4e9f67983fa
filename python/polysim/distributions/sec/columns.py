"""Plain tables: finding the two columns, and what their headers say that they hold."""

import re
from typing import NamedTuple

import numpy as np

from polysim import tables
from polysim.distributions.base import Floats
from polysim.distributions.measured import Measured
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, unknown
from polysim.tables import Row, Sheet, is_number

# Matched in order, against a header in lower case without spaces or punctuation.
_X_AXES = {
    "": r"dw|dn|fraction|percent|cumul",
    "log-mass": r"^(log|lg)(10)?(m|of)",
    "time": r"time|zeit|volum|elution|retention|^([re]?tr?(min|s)?|min(utes)?|v[er]|v(ol)?ml|ml)$",
    "mass": r"mass|mol.*(weight|wt)|^m[wi]?(k?gmol1?|kda|da|daltons?)?$",
}
_Y_AXES = {
    "": r"d[nx]d(log|ln)|number.*log",
    "cumulative": r"cumul|integral",
    "dw/dlogm": r"(w|fraction).*(log|lg|ln)",
    "dw/dm": r"dwt?f?dm",
    "dn/dm": r"dndm",
}
_DETECTOR = r"signal|intens|response|height|detector|^d?rid?|refract|^uv|absorb|^m?v$|^m?au$|riu"
_UNIT = r"|k?gmol1?|k?da|min|s|ml|m?v|m?au|u?riu|percent"
_WEIGHT = r"(weight|mass|wt)(frac|percent)"


class Block(NamedTuple):
    """Rows of numbers, and the text above them."""

    sheet: Sheet
    headers: list[str]
    above: list[Row]
    rows: list[Row]

    def numbers(self, *columns: int) -> Floats:
        """Text after the last row is a footer. Any other gap or text is an error."""
        rows = list(self.rows)
        while len(rows) > 1 and not is_number(rows[-1].cell(columns[0])):
            if rows[-1].cell(columns[0]) == "" and is_number(rows[-1].cell(columns[-1])):
                break
            rows.pop()
        return tables.numbers(self.sheet, rows, columns)


def key(header: str) -> str:
    return re.sub(r"[^a-z0-9]", "", header.lower().replace("%", "percent"))


def find_block(sheet: Sheet) -> Block | None:
    counts = [sum(map(is_number, row.cells)) for row in sheet.rows]
    start = next((i for i, count in enumerate(counts) if count >= 2), None)
    if start is None:
        return None
    filled = [i for i, cell in enumerate(sheet.rows[start].cells) if is_number(cell)]
    # A spoilt first row must be reported like any other, and not pass for a title.
    if start and any(is_number(sheet.rows[start - 1].cell(i)) for i in filled):
        tables.numbers(sheet, [sheet.rows[start - 1]], filled)
    first, above = sheet.rows[start], sheet.rows[:start]
    # A header names the columns that have numbers. A second line may hold the units.
    titles = [
        row for row in above[-2:] if row.cell(filled[-1]) != "" and not counts[above.index(row)]
    ]
    if sheet.separator == " ":
        titles = [row for row in titles if len(row.cells) == len(first.cells)]
    if titles and not all(re.fullmatch(_UNIT, key(str(cell))) for cell in titles[-1].cells):
        titles = titles[-1:]
    width = max(len(row.cells) for row in (first, *titles))
    headers = [" ".join(str(row.cell(i)) for row in titles).strip() for i in range(width)]
    return Block(sheet, headers, above, sheet.rows[start:])


def read_block(block: Block, method: Method) -> Trace | Measured:
    first, second = _choose_columns(block, method)
    x, y = block.numbers(first, second)
    x_header, y_header = block.headers[first], block.headers[second]
    x_axis = method.x or _kind(x_header, _X_AXES) or ("time" if method.calibration else "")
    if not x_axis:
        raise PolysimError(
            f"the first column{_titled(x_header)} could be time, mass or log mass; "
            "say which with --x time, --x mass or --x log-mass"
        )
    if x_axis in ("time", "volume"):
        return Trace(x, y)

    if x_axis == "log-mass" and not -3 < x.min() <= x.max() < 14:
        raise PolysimError(f"the first column reaches {x.max():g}, so it is not log10 of a mass")
    mass = (10**x if x_axis == "log-mass" else x) * (
        1000 if re.search("kda|kgmol", key(x_header)) else 1
    )
    if x_axis == "mass" and mass.max() < 15:
        raise PolysimError("the masses are all below 15 g/mol; if they are logs, add --x log-mass")
    weighed = (mass != 0) | (y != 0)
    mass, y = mass[weighed], y[weighed]
    y_axis = method.y or _kind(y_header, _Y_AXES) or _unambiguous_y(y_header, mass)
    if not y_axis:
        raise PolysimError(
            f"the second column{_titled(y_header)} could be several things; say which with "
            "--y dw/dlogM, dw/dM, dn/dM, slices (a weight for each row) or cumulative"
        )
    if y_axis == "slices":
        return Measured.from_slices(mass, y)
    if y_axis == "cumulative":
        return Measured.from_cumulative(mass, y)
    return Measured(mass, y * mass ** ["dw/dlogm", "dw/dm", "dn/dm"].index(y_axis))


def _titled(header: str) -> str:
    return f', "{header}",' if header else " has no header, and"


def _kind(header: str, patterns: dict[str, str]) -> str:
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, key(header))), "")


def _unambiguous_y(header: str, mass: Floats) -> str:
    """On an even grid of log M, a slice's weight and a detector's signal are both dw/dlogM."""
    steps = np.diff(np.log(np.unique(mass[mass > 0])))
    is_even = len(steps) > 0 and np.ptp(np.cumsum(steps - steps.mean())) < 0.2 * steps.mean()
    return "dw/dlogm" if is_even and re.search(f"{_DETECTOR}|{_WEIGHT}", key(header)) else ""


def _choose_columns(block: Block, method: Method) -> tuple[int, int]:
    keys = [key(header) for header in block.headers]
    numeric = [i for i, cell in enumerate(block.rows[0].cells) if is_number(cell)]
    if method.columns:
        chosen = []
        for name in method.columns:
            if name.isdecimal() and 1 <= int(name) <= len(keys):
                chosen.append(int(name) - 1)
            elif key(name) in keys:
                chosen.append(keys.index(key(name)))
            else:
                raise PolysimError(unknown("column", name, filter(None, block.headers)))
        return chosen[0], chosen[1]

    xs = [
        i for i in numeric if _kind(block.headers[i], _X_AXES) and not re.search(_WEIGHT, keys[i])
    ]
    if len(numeric) == 2:
        return (numeric[1], numeric[0]) if xs == numeric[1:] else (numeric[0], numeric[1])
    curves = [i for i in numeric if _kind(block.headers[i], _Y_AXES) == "dw/dlogm"]
    masses = [i for i in xs if _kind(block.headers[i], _X_AXES) != "time"]
    if len(curves) == 1 and masses:
        return masses[0], curves[0]
    signals = [i for i in numeric if re.search(_DETECTOR, keys[i])]
    if len(xs) == len(signals) == 1:
        return xs[0], signals[0]
    names = ", ".join(block.headers[i] or str(i + 1) for i in numeric[:12])
    raise PolysimError(
        f"has {len(numeric)} columns of numbers ({names}); choose with --columns X,Y"
    )
