"""Raw detector traces: finding the polymer's peak and its baseline."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks, peak_widths

from polysim.distributions.base import Floats
from polysim.distributions.sec.calibration import Calibration, Span
from polysim.errors import PolysimError
from polysim.files import PathLike, replacing
from polysim.tables.writing import write_table

NO_PEAK = "the trace has no peak"
_MIN_POINTS = 10
_LESSER_PEAK = 0.05
"""A further peak belongs to the sample if its prominence is this share of the main one's."""


@dataclass(frozen=True, eq=False)
class Trace:
    time: Floats
    """Or volume."""
    signal: Floats
    name: str = ""
    calibration: Calibration | None = None
    """If the file has its own."""

    def __post_init__(self) -> None:
        times, slots = np.unique(np.asarray(self.time, np.float64), return_inverse=True)
        if len(times) < _MIN_POINTS or np.shape(self.signal) != slots.shape:
            raise PolysimError(f"a trace needs a signal at each of {_MIN_POINTS} or more times")
        signal = np.bincount(slots, self.signal) / np.bincount(slots)
        if not np.isfinite([times, signal]).all():
            raise PolysimError("a trace's times and signal must be finite")
        object.__setattr__(self, "time", times)
        object.__setattr__(self, "signal", signal)

    @property
    def noise(self) -> float:
        """A standard deviation, from the median of the second differences."""
        return float(np.median(abs(np.diff(self.signal, 2))) / (0.6745 * np.sqrt(6)))

    def save(self, path: PathLike) -> None:
        """As xlsx if the name ends so, and otherwise as CSV."""
        if str(path).lower().endswith(".xlsx"):
            import pandas as pd

            return write_table(pd.DataFrame({"time": self.time, "signal": self.signal}), path)
        with replacing(path) as draft:
            table = np.column_stack([self.time, self.signal])
            np.savetxt(draft, table, "%.10g", ",", header="time,signal", comments="")

    def standard_peak(self) -> float:
        """When a narrow standard elutes: the first large peak, since solvent peaks come later."""
        after_injection = self.time > 0.1 * self.time[-1]
        peaks, prominences = self._peaks(after_injection)
        top = peaks[prominences >= 0.2 * prominences.max()][0]
        _, _, left, right = peak_widths(self.signal, [top], rel_height=0.1)
        near = slice(min(int(left[0]), top - 1), max(int(right[0]) + 1, top + 1) + 1)
        offsets = self.time[near] - self.time[top]
        a, b, _ = np.polyfit(offsets, self.signal[near], 2)
        return float(self.time[top] + (np.clip(-b / (2 * a), offsets[0], offsets[-1]) if a else 0))

    def extent(self, allowed: NDArray[np.bool_], doubtful: NDArray[np.bool_]) -> Span:
        """From where the first peak in the allowed region rises to where the last has fallen.

        Peaks in the doubtful region count only if there is no large one outside it.
        """
        peaks, prominences = self._peaks(allowed)
        is_large, is_sure = prominences >= _LESSER_PEAK * prominences.max(), ~doubtful[peaks]
        if (is_large & is_sure).any():
            if (is_large & ~is_sure).any():
                warnings.warn(
                    f"a peak at {self.time[peaks[is_large & ~is_sure][0]]:.4g} was taken for "
                    "solvent or an additive; set the limits to count it",
                    stacklevel=4,
                )
            peaks, prominences = peaks[is_sure], prominences[is_sure]
        main, height = peaks[prominences.argmax()], prominences.max()
        peaks = peaks[prominences >= _LESSER_PEAK * height]
        width = peak_widths(self.signal, [main])[0][0]
        # Only a noisy trace is smoothed, and then well within the peak's width.
        blur = width * min(0.15, 30 * self.noise / height)
        level = self.signal - self._rough_baseline()
        level = gaussian_filter1d(level, blur, mode="nearest") if blur > 0.3 else level

        def end(top: int, step: int) -> float:
            side = level[top::step]
            has_turned = (np.diff(side, append=np.inf) > 0) & (side < 0.2 * side[0])
            stops = has_turned | (side <= 2e-5 * height)
            return float(self.time[top::step][stops.argmax() if stops.any() else -1])

        return end(peaks[0], -1), end(peaks[-1], 1)

    def baseline_under(self, span: Span) -> Floats:
        """The line between the peak's ends, unless one end is a valley before the next peak.

        A line up to such a valley would cut into the peak. The whole trace's baseline is taken
        instead, but only if the trace lies on it both before the peak and after.
        """
        line, rough = self.line_through(span), self._rough_baseline()
        before, after = self.time < span[0], self.time > span[1]
        inside, level = ~(before | after), self.signal - rough
        height, ends = level[inside].max(), (line - rough)[inside][[0, -1]]
        is_on = abs(level) <= 0.02 * height + 2 * self.noise
        is_sure = all(is_on[side].sum() > 0.15 * side.sum() for side in (before, after))
        has_valley = ends.max() > 0.02 * height + 2 * self.noise >= abs(ends.min())
        return np.asarray(rough + ends.min()) if is_sure and has_valley else line

    def line_through(self, span: Span) -> Floats:
        """The baseline. Each of its two points is a mean of the signal nearby, against noise."""
        points = []
        for at, outward in zip(span, (-1, 1), strict=True):
            beyond = (self.time - at) * outward
            step = np.median(np.diff(self.time))
            near = (beyond >= -step) & (beyond <= max(0.03 * (span[1] - span[0]), step))
            if not near.any():
                raise PolysimError(f"baseline: the trace has no point at {at:g}")
            # A neighbouring peak must not pull the line away.
            nearest = self.signal[abs(beyond).argmin()]
            near &= abs(self.signal - nearest) <= 5 * self.noise
            near[abs(beyond).argmin()] = True
            points.append((self.time[near].mean(), self.signal[near].mean()))
        (t0, y0), (t1, y1) = points
        if t0 >= t1:
            raise PolysimError("baseline: its two times are too close together")
        return np.asarray(y0 + (y1 - y0) * (self.time - t0) / (t1 - t0))

    def _peaks(self, allowed: NDArray[np.bool_]) -> tuple[NDArray[np.intp], Floats]:
        least = max(10 * self.noise, 1e-3 * np.ptp(self.signal))
        peaks, found = find_peaks(self.signal, prominence=least, width=1.5)
        if not len(peaks):
            raise PolysimError(f"{NO_PEAK} above its noise; check the columns and the detector")
        # Between two dips the baseline itself looks prominent.
        heights = np.minimum(found["prominences"], (self.signal - self._rough_baseline())[peaks])
        keep = allowed[peaks] & (heights >= least)
        if not keep.any():
            raise PolysimError(
                f"{NO_PEAK} where polymer can elute; check the limits, and that the calibration "
                "is in the trace's units, with the highest power first"
            )
        return peaks[keep], heights[keep]

    def _rough_baseline(self) -> Floats:
        """Of the lines through two points, the one that most of the trace lies close to."""
        picks = np.linspace(0, len(self.time) - 1, min(len(self.time), 400)).astype(int)
        t, y = self.time[picks], self.signal[picks]
        first, second = (index * (len(t) - 1) // 24 for index in np.triu_indices(25, 2))
        first, second = first[first < second], second[first < second]
        slopes = (y[second] - y[first]) / (t[second] - t[first])
        distances = abs(y - y[first, None] - slopes[:, None] * (t - t[first, None]))
        best = np.quantile(distances, 0.3, axis=1).argmin()
        return np.asarray(y[first[best]] + slopes[best] * (self.time - t[first[best]]))
