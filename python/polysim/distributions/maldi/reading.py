"""A measured mass spectrum, from a table of m/z and intensity."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import maximum_filter1d

from polysim.arrays import Floats
from polysim.distributions.sec.columns import Block, find_block, named_columns
from polysim.distributions.sec.reading import key
from polysim.distributions.sec.traces import Trace
from polysim.errors import PolysimError, located, option
from polysim.files import PathLike
from polysim.tables import read_sheets
from polysim.tables.codes import is_naming
from polysim.tables.units import mass_unit

_MZ = re.compile(r"mz|mass|^m?(k?da|u|th)$")
_INTENSITY = re.compile(r"intens|height|counts|abund|signal")
_HUMP = 0.2  # of the tallest peak
_WINDOW = 150  # in m/z; wide enough to hold a valley between two oligomers


@dataclass(frozen=True, eq=False)
class Recording:
    """A measured mass spectrum. `read` returns it."""

    name: str
    mz: Floats
    """Ascending."""
    intensity: Floats
    """Above the baseline, if that was taken off."""
    ions: Floats
    """The intensity that counts towards the averages: 0 where there is only noise."""
    is_profile: bool
    """Whether it is the instrument's continuous signal, and not a list of peaks."""
    baseline_share: float = 0
    """The share of the file's intensity that was taken for baseline."""


def read(
    path: PathLike,
    *,
    columns: Sequence[str] | None = None,
    limits: Sequence[float] | None = None,
    baseline: bool = True,
) -> Recording:
    """Reads a profile spectrum or a list of peaks.

    Args:
        path: a table in any form that polysim reads.
        columns: the headers of m/z and intensity, or their numbers from 1, if they are in doubt.
        limits: the lowest and the highest m/z to keep.
        baseline: whether to take off a profile's baseline, which follows the valleys between its
            peaks, and to leave its noise out of the averages.

    Returns:
        The spectrum.

    Raises:
        PolysimError: if the columns are in doubt, a cell is no number, or there is no peak.
    """
    low, high = checked_limits(limits) or (0, np.inf)
    with located(path):
        blocks = [block for sheet in read_sheets(Path(path)) if (block := find_block(sheet))]
        if not blocks:
            raise PolysimError("has no rows of m/z and intensity")
        titled = [b for b in blocks if any(_MZ.search(key(header)) for header in b.headers)]
        if len(titled or blocks) > 1:
            sheets = ", ".join(block.sheet.name for block in titled or blocks)
            raise PolysimError(f"has tables on several sheets ({sheets}); save the one meant alone")
        block = (titled or blocks)[0]
        x, y = _columns(block, columns)
        mz, intensity = block.numbers(x, y)
        if "kda" in key(block.headers[x]):
            mz = mz * mass_unit("kDa")[1]
        if mz.min() <= 0:
            raise PolysimError(f"line {block.rows[mz.argmin()].line}: m/z must be above 0")
        order = np.argsort(mz, kind="stable")
        order = order[(mz[order] >= low) & (mz[order] <= high)]
        if not len(order):
            raise PolysimError(f"limits: its m/z runs only from {mz.min():g} to {mz.max():g}")
        mz, intensity = mz[order], intensity[order]
        is_profile = _is_profile(mz)
        signal, ions = _cleaned(mz, intensity) if is_profile and baseline else (intensity,) * 2
        if not ions.sum() > 0:
            raise PolysimError(
                "has no peak above its baseline; if it has one unresolved hump, add "
                + option("baseline", False)
                if is_profile and baseline
                else "has no intensity above 0"
            )
    floor = intensity - signal
    # A true background only falls, so what rises and falls again may be polymer.
    sides = np.minimum.accumulate(floor), np.minimum.accumulate(floor[::-1])[::-1]
    if (floor - np.maximum(*sides)).max() > _HUMP * signal.max():
        warnings.warn(
            f"{path}: the peaks stand on a hump, which was taken for "
            f"baseline; if it is unresolved polymer, add {option('baseline', False)}",
            stacklevel=2,
        )
    removed = float(floor.sum() / abs(intensity).sum())
    return Recording(str(path), mz, signal, ions, is_profile, removed)


def checked_limits(limits: Sequence[float] | None) -> tuple[float, float] | None:
    """Checks limits of m/z.

    Args:
        limits: two numbers in any order, or None.

    Returns:
        The lower and the higher, or None.

    Raises:
        PolysimError: if they are not two different numbers from 0 up.
    """
    if limits is None:
        return None
    if len(limits) != 2 or not 0 <= min(limits) < max(limits) or not np.isfinite(limits).all():
        raise PolysimError("limits: give the lowest and the highest m/z, such as 500,5000")
    return min(limits), max(limits)


def _columns(block: Block, asked: Sequence[str] | None) -> Sequence[int]:
    if asked:
        if len(asked) != 2:
            raise PolysimError("columns: give two, that of m/z and that of the intensity")
        return named_columns(block, asked)
    numeric, keys = block.numeric_columns(), list(map(key, block.headers))
    if len(numeric) > 2:
        numeric = [i for i in numeric if not is_naming(block.headers[i])]
    xs = [i for i in numeric if _MZ.search(keys[i])]
    ys = [i for i in numeric if _INTENSITY.search(keys[i]) and i not in xs]
    if len(numeric) == 2:
        return numeric[::-1] if xs == numeric[1:] or ys == numeric[:1] else numeric
    # Peak lists have an intensity and a relative one, and those are the same spectrum.
    ys = [i for i in ys if keys[i].startswith("intens")] or ys
    if len(xs) == len(ys) == 1:
        return xs + ys
    raise block.doubt(numeric)


def _is_profile(mz: Floats) -> bool:
    """A profile has close, even steps. Peaks are 1 or more apart, or come in clusters."""
    steps = np.diff(np.unique(mz))
    if len(steps) < 100 or (np.median(steps) > 0.9 and len(steps) < 2000):
        return False
    return bool(np.mean(abs(np.diff(np.log(steps))) < 1) > 0.98)


def _cleaned(mz: Floats, intensity: Floats) -> tuple[Floats, Floats]:
    """The signal above the baseline, and the same with 0 away from its peaks."""
    count = int(np.clip(np.ptp(mz) / _WINDOW, 1, len(mz) // 50))
    windows = np.array_split(np.arange(len(mz)), count)
    centres = [mz[window].mean() for window in windows]
    noises = [Trace(window.astype(np.float64), intensity[window]).noise for window in windows]
    signal = intensity
    # On a slope the floor is that of a window's lower end, which the later rounds put right.
    for _ in range(3):
        floors = list(map(_floor, (signal[window] for window in windows), noises))
        signal = signal - make_interp_spline(centres, floors, min(count - 1, 2))(mz)
    is_peak = maximum_filter1d(signal > 5 * np.interp(mz, centres, noises), 5)
    return signal, signal * is_peak


def _floor(values: Floats, noise: float) -> float:
    """Dropping what stands clear of the median lets it sink to the valleys between the peaks."""
    while len(lower := values[values <= np.median(values) + 3 * noise]) < len(values):
        values = lower
    return float(np.median(values))
