"""Raw detector traces: finding the polymer's peak and its baseline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, label, uniform_filter1d
from scipy.signal import find_peaks, peak_widths

from polysim.arrays import Booleans, Floats
from polysim.distributions.sec.calibration import Calibration, Span
from polysim.errors import PolysimError
from polysim.files import PathLike

NO_PEAK = "the trace has no peak"
_MIN_POINTS = 10
_LESSER_PEAK = 0.05
"""A further peak belongs to the sample if its prominence is this share of the main one's."""
LEAST_AREA = 0.01
"""Or if it has this share of the area."""
_CLEAR = 5
"""How many times the baseline's wander a low, broad signal must rise."""


@dataclass(frozen=True, eq=False)
class Trace:
    """A detector's signal against time. The points are sorted, and repeated times averaged."""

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

    @cached_property
    def noise(self) -> float:
        """The signal's noise.

        Returns:
            A standard deviation, from the median of the second differences.
        """
        return float(np.median(abs(np.diff(self.signal, 2))) / (0.6745 * np.sqrt(6)))

    def save(self, path: PathLike) -> None:
        """Writes a table of `time` and `signal`.

        Args:
            path: its ending chooses the kind of table.
        """
        import pandas as pd

        from polysim.tables.writing import write_table

        write_table(pd.DataFrame({"time": self.time.round(10), "signal": self.signal}), path)

    def standard_peak(self) -> float:
        """Finds when a narrow standard elutes.

        Returns:
            The time of the first large peak, since solvent peaks come later.
        """
        after_injection = self.time > 0.1 * self.time[-1]
        peaks, prominences = self._peaks(after_injection)
        top = peaks[prominences >= 0.2 * prominences.max()][0]
        _, _, left, right = peak_widths(self.signal, [top], rel_height=0.1)
        near = slice(min(int(left[0]), top - 1), max(int(right[0]) + 1, top + 1) + 1)
        offsets = self.time[near] - self.time[top]
        a, b, _ = np.polyfit(offsets, self.signal[near], 2)
        return float(self.time[top] + (np.clip(-b / (2 * a), offsets[0], offsets[-1]) if a else 0))

    def extent(self, allowed: Booleans, doubtful: Booleans) -> Span:
        """Finds the polymer's peaks.

        Args:
            allowed: for each time, whether polymer can elute then.
            doubtful: for each time, whether a peak there counts only if there is no large one
                elsewhere.

        Returns:
            The times at which the first peak rises and the last has fallen.
        """
        peaks, prominences = self._peaks(allowed)
        is_large, is_sure = prominences >= _LESSER_PEAK * prominences.max(), ~doubtful[peaks]
        if (is_large & is_sure).any():
            peaks, prominences = peaks[is_sure], prominences[is_sure]
        main, height = peaks[prominences.argmax()], prominences.max()
        # A peak that is low beside the noise is found later, by its area.
        peaks = peaks[prominences >= min(max(_LESSER_PEAK * height, 60 * self.noise), height)]
        width = peak_widths(self.signal, [main])[0][0]
        # Only a noisy trace is smoothed, and then well within the peak's width.
        blur = width * min(0.15, 30 * self.noise / height)
        level = self.signal - self._rough_baseline
        level = gaussian_filter1d(level, blur, mode="nearest") if blur > 0.3 else level

        def end(top: int, step: int) -> int:
            side = level[top::step]
            has_turned = (np.diff(side, append=np.inf) > 0) & (side < 0.2 * side[0])
            stops = has_turned | (side <= 2e-5 * height)
            return top + step * int(stops.argmax() if stops.any() else len(side) - 1)

        first, last = end(peaks[0], -1), end(peaks[-1], 1)
        least = LEAST_AREA * self._areas[first : last + 1].sum()
        is_polymer = allowed & ~doubtful
        first, last = (self._widened(*at, is_polymer, least) for at in ((first, -1), (last, 1)))
        return float(self.time[first]), float(self.time[last])

    def area_beside(self, span: Span, allowed: Booleans) -> float:
        """Measures what an integration leaves out.

        Args:
            span: where the peak starts and ends.
            allowed: for each time, whether polymer can elute then.

        Returns:
            The area of all that rises clearly above the baseline, where allowed, outside the span.
        """
        first, last = np.searchsorted(self.time, span).clip(max=len(self.time) - 1)
        area = 0.0
        for end, step in ((first, -1), (last, 1)):
            level, wander = self._beyond(end, step)
            counts = (level > _CLEAR * wander) & allowed[end::step]
            area += self._areas[end::step][1:][counts[1:]].sum()
        return max(float(area), 0)

    def cut_ends(self, span: Span) -> list[float]:
        """Looks whether a peak is cut off.

        Args:
            span: where the peak starts and ends.

        Returns:
            The times of those ends of the trace at which it has not come down to the baseline.
        """
        inside = np.flatnonzero((self.time >= span[0]) & (self.time <= span[1]))
        # A trace with no baseline to show has its rough one along a flank.
        chord = np.interp(self.time, self.time[[0, -1]], self.signal[[0, -1]])
        ends = set()
        for level in (self.signal - self._rough_baseline, self.signal - chord):
            top = inside[level[inside].argmax()]
            height, reach = level[top], max(int((level[inside] > level[top] / 2).sum()) // 8, 1)
            noise = 5 * self.noise / np.sqrt(reach)
            for end, path in ((0, level[: top + 1]), (-1, level[top:][::-1])):
                at_end, further_in = path[:reach].mean(), path[: 2 * reach][-reach:].mean()
                is_raised = max(at_end / 4, further_in - at_end) > 0.005 * height + noise
                dip = (np.maximum.accumulate(path) - path).max()
                is_reached = (
                    inside[end] % (len(level) - 1) == 0 or dip < 0.02 * height + 8 * self.noise
                )
                if is_raised and is_reached:
                    ends.add(float(self.time[end]))
        return sorted(ends)

    @cached_property
    def _areas(self) -> Floats:
        return np.asarray((self.signal - self._rough_baseline) * np.gradient(self.time))

    def _beyond(self, end: int, step: int) -> tuple[Floats, float]:
        """The smoothed level from that point outward, and how far the baseline itself wanders."""
        level, blur = self.signal - self._rough_baseline, len(self.time) / 200
        wander = np.quantile(abs(gaussian_filter1d(level, blur, mode="reflect")), 0.3) / 0.385
        least = max(self.noise / np.sqrt(3.5 * max(blur, 0.3)), 1e-5 * np.ptp(self.signal))
        return gaussian_filter1d(level[end::step], blur, mode="reflect"), max(wander, least)

    def _widened(self, end: int, step: int, is_polymer: Booleans, least: float) -> int:
        """Past the furthest low peak or shoulder beyond that `end` with an area of `least`."""
        level, wander = self._beyond(end, step)
        parts, count = label(level > _CLEAR * wander)
        areas = self._areas[end::step]
        for part in range(count, 0, -1):
            own = np.flatnonzero(parts == part)
            # A peak of solvent may stand on the same rise.
            valleys = own[find_peaks(-level[own], prominence=_CLEAR * wander)[0]]
            for hill in reversed(np.split(own, np.searchsorted(own, valleys))):
                top, side = hill[level[hill].argmax()], level[hill[-1] :]
                # A tail must be larger than a peak, since columns make small ones themselves.
                is_large = areas[hill].sum() >= least * (1 if top > 0 and own[0] > 0 else 3)
                # A rise that falls into the solvent's dip is a step in the baseline.
                is_step = side[: len(hill) // 2 + 1].min() < -level[top]
                if is_polymer[end + step * top] and is_large and not is_step:
                    # Its foot lies hidden in the noise.
                    is_off = abs(side[1 : len(hill) // 5]) > _CLEAR * wander
                    return end + step * int(hill[-1] + np.append(is_off, True).argmax())
        return end

    def baseline_under(self, span: Span) -> Floats:
        """Draws the line between the peak's ends, unless one is a valley before the next peak.

        A line up to such a valley would cut into the peak. The whole trace's baseline is taken
        instead, but only if the trace lies on it both before the peak and after.

        Args:
            span: where the peak starts and ends.

        Returns:
            The baseline at each time.
        """
        line, rough = self._steadied(self.line_through(span), span), self._rough_baseline
        before, after = self.time < span[0], self.time > span[1]
        inside, level = ~(before | after), self.signal - rough
        height, ends = level[inside].max(), (line - rough)[inside][[0, -1]]
        is_on = abs(level) <= 0.02 * height + 2 * self.noise
        is_sure = all(is_on[side].sum() > 0.15 * side.sum() for side in (before, after))
        has_valley = ends.max() > 0.02 * height + 2 * self.noise >= abs(ends.min())
        if self.cut_ends(span):
            return rough
        return np.asarray(rough + ends.min()) if is_sure and has_valley else line

    def _steadied(self, line: Floats, span: Span) -> Floats:
        """Fits the `line` anew to all the quiet trace beside the `span`, if that is straight.

        Noise at two points tilts a line enough to move Mw by several percent.
        """
        first, last = np.searchsorted(self.time, span).clip(max=len(self.time) - 1)
        window, quiet = max((last - first) // 30, 4), []
        for end, step in ((first, -1), (last, 1)):
            side = np.arange(len(self.time))[end::step][: (last - first) // 2]
            level = uniform_filter1d((self.signal - line)[side], window, mode="reflect")
            is_off = abs(level) > 5 * self.noise / np.sqrt(window)
            quiet.append(side[: max(np.append(is_off, True).argmax() - window * is_off.any(), 0)])
        if min(map(len, quiet)) < window:
            return line
        points = np.concatenate(quiet)
        fit = np.polynomial.Polynomial.fit(self.time[points], self.signal[points], 1)
        return np.asarray(fit(self.time))

    def line_through(self, span: Span) -> Floats:
        """Draws a baseline through two points. Each is a mean of the signal nearby, against noise.

        Args:
            span: their times.

        Returns:
            The baseline at each time.

        Raises:
            PolysimError: if the trace has no point at one, or they are too close together.
        """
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

    def _peaks(self, allowed: Booleans) -> tuple[NDArray[np.intp], Floats]:
        least = max(10 * self.noise, 1e-3 * np.ptp(self.signal))
        peaks, found = find_peaks(self.signal, prominence=least, width=1.5)
        if not len(peaks):
            raise PolysimError(f"{NO_PEAK} above its noise; check the columns and the detector")
        # Between two dips the baseline itself looks prominent.
        heights = np.minimum(found["prominences"], (self.signal - self._rough_baseline)[peaks])
        keep = allowed[peaks] & (heights >= least)
        if not keep.any():
            raise PolysimError(
                f"{NO_PEAK} where polymer can elute, or the peak is cut off on both sides; check "
                "the limits, and that the calibration is in the trace's units, with the highest "
                "power first"
            )
        return peaks[keep], heights[keep]

    @cached_property
    def _rough_baseline(self) -> Floats:
        """Of the lines through two points, the one that most of the trace lies close to."""
        picks = np.linspace(0, len(self.time) - 1, min(len(self.time), 400)).astype(int)
        t, y = self.time[picks], self.signal[picks]
        first, second = (index * (len(t) - 1) // 24 for index in np.triu_indices(25, 2))
        first, second = first[first < second], second[first < second]
        slopes = (y[second] - y[first]) / (t[second] - t[first])
        distances = abs(y - y[first, None] - slopes[:, None] * (t - t[first, None]))
        spreads = np.quantile(distances, 0.3, axis=1)
        best = spreads.argmin()
        line = y[first[best]] + slopes[best] * (self.time - t[first[best]])
        # If the peak fills the trace, that line lies across its feet, and the ends are better.
        below = (line - self.signal)[[0, -1]]
        chord = np.interp(self.time, t[[0, -1]], y[[0, -1]])
        is_filled = spreads[best] > 2 * self.noise and (self.signal > chord - 6 * self.noise).all()
        is_filled &= below.min() > 2 * self.noise and below.max() < 0.05 * np.ptp(y)
        return np.asarray(chord if is_filled else line)
