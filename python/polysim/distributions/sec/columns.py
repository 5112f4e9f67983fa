"""Plain tables: finding the two columns, and what their headers say that they hold."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polysim import tables
from polysim.arrays import Floats
from polysim.distributions.measured import Measured
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.reading import Reading, choose_detector, from_detector, key
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, option, unknown
from polysim.tables import Row, Sheet, is_number
from polysim.tables.codes import is_naming
from polysim.tables.units import mass_unit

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
_DETECTOR = (
    r"signal|intens|response|height|detector|^d?rid?|refract|^uv|absorb|^m?v$|^m?au$|riu|\dnm"
)
_UNIT = r"|(x?10?e?\d*)?(k?gmol1?|[km]?da|)|min|s|ml|m?v|m?au|[nu]?riu|nm|percent"
_WEIGHT = r"(weight|mass|wt)(frac|percent)"


class Block(NamedTuple):
    """Rows of numbers, and the text above them."""

    sheet: Sheet
    headers: list[str]
    above: list[Row]
    rows: list[Row]

    def numeric_columns(self) -> list[int]:
        """Finds the columns of numbers.

        Returns:
            Those with a number in the first row, or in the middle one.
        """
        rows = self.rows[0], self.rows[len(self.rows) // 2]
        return [i for i in range(len(self.headers)) if any(is_number(r.cell(i)) for r in rows)]

    def doubt(self, columns: Sequence[int]) -> PolysimError:
        """Asks the user to choose two columns.

        Args:
            columns: those that could be meant.

        Returns:
            The error to raise.
        """
        names = ", ".join(self.headers[i] or str(i + 1) for i in columns[:12])
        choice = option("columns", flag="--columns X,Y")
        return PolysimError(
            f"has {len(columns)} columns of numbers ({names}); choose with {choice}"
        )

    def numbers(self, *columns: int, ragged: bool = False) -> Floats:
        """Reads columns.

        Text after the last row is a footer, and any other gap or text is an error.

        Args:
            *columns: their places, from 0.
            ragged: whether the last of them may start later and end earlier than the others.

        Returns:
            A row of numbers for each of the columns.
        """
        rows = list(self.rows)
        if ragged and (own := [i for i, row in enumerate(rows) if row.cell(columns[-1]) != ""]):
            rows = rows[own[0] : own[-1] + 1]
        while len(rows) > 1 and not is_number(rows[-1].cell(columns[0])):
            if rows[-1].cell(columns[0]) == "" and is_number(rows[-1].cell(columns[-1])):
                break
            rows.pop()
        return tables.numbers(self.sheet, rows, columns)


def find_block(sheet: Sheet) -> Block | None:
    """Finds where a sheet's numbers start, and their headers.

    Args:
        sheet: of any table.

    Returns:
        The block. None if no row has two numbers.
    """
    counts = [sum(map(is_number, row.cells)) for row in sheet.rows]
    start = next((i for i, count in enumerate(counts) if count >= 2), None)
    if start is None:
        return None
    filled = [i for i, cell in enumerate(sheet.rows[start].cells) if is_number(cell)]
    # A spoilt first row must be reported like any other, and not pass for a title.
    if start and any(is_number(sheet.rows[start - 1].cell(i)) for i in filled):
        tables.numbers(sheet, [sheet.rows[start - 1]], filled)
    first, above = sheet.rows[start], sheet.rows[:start]
    # A header names the columns that have numbers. A second line may hold their units.
    texts = [row for row in above[-2:] if not counts[above.index(row)]]
    titles = [row for row in texts if row.cell(filled[-1]) != "" and len(set(row.cells)) > 1]
    if sheet.separator == " ":
        titles = [row for row in titles if len(row.cells) == len(first.cells)]
    are_units = bool(texts) and all(re.fullmatch(_UNIT, key(str(c))) for c in texts[-1].cells)
    has_units = len(texts) == 2 and (titles == texts[:1] or (titles == texts and are_units))
    names = texts[0] if has_units else titles[-1] if titles else Row(0, [])
    units = texts[1] if has_units else Row(0, [])
    headers = [
        f"{name} ({units.cell(i)})" if key(str(units.cell(i))) not in ("", key(name)) else name
        for i in range(max(len(row.cells) for row in (first, names)))
        for name in [str(names.cell(i))]
    ]
    return Block(sheet, headers, above, sheet.rows[start:])


def read_block(kind: str, block: Block, method: Method) -> Reading:
    """Reads the curve or the trace in a plain table.

    Args:
        kind: the name of the file's format.
        block: the rows and their headers.
        method: decides what the headers leave open.

    Returns:
        What it holds.
    """
    first, signals, chosen = _choose_columns(block, method)
    x, y = block.numbers(first, signals[chosen], ragged=len(signals) > 1)
    names = [block.headers[column] for column in signals]
    data = _curve(x, y, block.headers[first], names[chosen], method)
    return from_detector(kind, data, names, chosen)


def _curve(x: Floats, y: Floats, x_header: str, y_header: str, method: Method) -> Trace | Measured:
    x_axis = method.x or _kind(x_header, _X_AXES) or ("time" if method.calibration else "")
    logs = option("x", "log-mass")
    if not x_axis:
        raise PolysimError(
            f"the first column{_titled(x_header)} could be time, mass or log mass; "
            f"say which with {option('x', 'time')}, {option('x', 'mass')} or {logs}"
        )
    if x_axis in ("time", "volume"):
        return Trace(x, y)

    if x_axis == "log-mass" and not -3 < x.min() <= x.max() < 14:
        raise PolysimError(f"the first column reaches {x.max():g}, so it is not log10 of a mass")
    mass = (10**x if x_axis == "log-mass" else x) * grams_per_mole(x_header)
    if x_axis == "mass" and mass.max() < 15:
        raise PolysimError(f"the masses are all below 15 g/mol; if they are logs, add {logs}")
    weighed = (mass != 0) | (y != 0)
    mass, y = mass[weighed], y[weighed]
    y_axis = method.y or _kind(y_header, _Y_AXES) or _unambiguous_y(y_header, mass)
    if not y_axis:
        raise PolysimError(
            f"the second column{_titled(y_header)} could be several things; say which with "
            f"{option('y', 'dw/dlogM')}, dw/dM, dn/dM, slices (a weight for each row) or cumulative"
        )
    if y_axis == "slices":
        return Measured.from_slices(mass, y)
    if y_axis == "cumulative":
        return Measured.from_cumulative(mass, y)
    return Measured(mass, y * mass ** ["dw/dlogm", "dw/dm", "dn/dm"].index(y_axis))


def grams_per_mole(header: str) -> float:
    """Reads the unit of a column of masses, or of their logarithms.

    Args:
        header: of the column.

    Returns:
        The factor that turns its masses into g/mol.
    """
    return mass_unit(re.sub(r"(?i)(log|lg)[ _]*(10|₁₀)?", "", header))[1]


def _titled(header: str) -> str:
    return f', "{header}",' if header else " has no header, and"


def _kind(header: str, patterns: dict[str, str]) -> str:
    keys = key(header), key(re.split(r"[(\[/*\u00d7]", header)[0])
    return next((kind for k in keys for kind, form in patterns.items() if re.search(form, k)), "")


def _unambiguous_y(header: str, mass: Floats) -> str:
    """On an even grid of log M, a slice's weight and a detector's signal are both dw/dlogM."""
    steps = np.diff(np.log(np.unique(mass[mass > 0])))
    is_even = len(steps) > 0 and np.ptp(np.cumsum(steps - steps.mean())) < 0.2 * steps.mean()
    return "dw/dlogm" if is_even and re.search(f"{_DETECTOR}|{_WEIGHT}", key(header)) else ""


def named_columns(block: Block, names: Sequence[str]) -> list[int]:
    """Finds the columns that a user has chosen.

    Args:
        block: the rows and their headers.
        names: their headers, or their numbers from 1.

    Returns:
        Their places, from 0.

    Raises:
        PolysimError: if one is not there.
    """
    keys, chosen = [key(header) for header in block.headers], []
    for name in names:
        if name.isdecimal() and 1 <= int(name) <= len(keys):
            chosen.append(int(name) - 1)
        elif key(name) in keys:
            chosen.append(keys.index(key(name)))
        else:
            raise PolysimError(unknown("column", name, filter(None, block.headers)))
    return chosen


def _choose_columns(block: Block, method: Method) -> tuple[int, list[int], int]:
    """The column of x, those that could be y, and which of these is."""
    headers, numeric = block.headers, block.numeric_columns()
    keys = [key(header) for header in headers]
    if method.columns:
        chosen = named_columns(block, method.columns)
        return chosen[0], [chosen[1]], 0

    if len(numeric) > 2 and any(headers):
        numeric = [i for i in numeric if not is_naming(headers[i])]
    xs = [i for i in numeric if _kind(headers[i], _X_AXES) and not re.search(_WEIGHT, keys[i])]
    xs = [i for i in xs if not re.search(_DETECTOR, keys[i])] or xs
    curves = [i for i in numeric if _kind(headers[i], _Y_AXES) == "dw/dlogm"]
    times = [i for i in xs if _kind(headers[i], _X_AXES) == "time"]
    masses = [i for i in xs if i not in times]
    if len(numeric) == 2:
        axes, signals = (
            (numeric[1:], numeric[:1]) if xs == numeric[1:] else (numeric[:1], numeric[1:])
        )
    elif curves and masses:
        axes, signals = masses[:1] if len(curves) == 1 else masses, curves
    else:
        axes, signals = xs, [i for i in numeric if i not in xs]
    # Each signal may have a column of times of its own, but time and volume are not one.
    if len({keys[i] for i in axes}) != 1 or not signals or not (len(numeric) == 2 or any(headers)):
        raise block.doubt(numeric)
    detectors = [i for i in signals if re.search(_DETECTOR, keys[i])]
    if method.detector is None and len(detectors) == 1:
        place = signals.index(detectors[0])
    else:
        place = choose_detector([headers[i] for i in signals], method, or_first=False)
    return max((i for i in axes if i < signals[place]), default=axes[0]), signals, place
