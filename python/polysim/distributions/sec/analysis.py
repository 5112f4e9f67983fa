"""From a file or a trace to a distribution, with a record of what was integrated."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polysim.arrays import Floats
from polysim.display import Facts, Rows, listed
from polysim.distributions.measured import MIN_POINTS, Measured
from polysim.distributions.sec.calibration import Calibration, Span
from polysim.distributions.sec.instruments import read_file
from polysim.distributions.sec.method import Method, needs_calibration
from polysim.distributions.sec.reading import Reading
from polysim.distributions.sec.traces import LEAST_AREA, Trace
from polysim.errors import PolysimError, located, option
from polysim.files import PathLike

_SOLVENT_BELOW = 1000  # g/mol, as the calibration reads it


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Facts):
    """The `distribution` that an SEC file gives, with a record of what was integrated."""

    name: str
    format: str
    distribution: Measured
    trace: Trace | None = None
    baseline: Floats | None = None
    limits: Span | None = None
    detector: str = ""
    """The detector or the column that was read, if the file names it."""
    other_detectors: tuple[str, ...] = ()
    left_out: float = 0
    """The share of the signal within the calibration that was not integrated."""
    notes: tuple[str, ...] = ()
    """What makes the result doubtful. Each is also a warning."""
    calibration: Calibration | None = None
    """The one through which a raw trace was read."""

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            Plain values by name, as JSON takes them.
        """
        about = {"file": self.name, "format": self.format}
        return (
            about
            | self.distribution.to_dict()
            | {"mp": self.distribution.mp, "limits": self.limits}
            | {"detector": self.detector or None, "other_detectors": list(self.other_detectors)}
            | {"left_out": self.left_out, "notes": list(self.notes)}
        )

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        curve = self.distribution
        masses = f"{curve.points[0][0]:,.0f} to {curve.points[0][-1]:,.0f} g/mol"
        times = (
            f", from {self.limits[0]:.4g} to {self.limits[1]:.4g} in the trace"
            if self.limits
            else ""
        )
        others = f"; not read: {listed([*self.other_detectors], 3)}" * bool(self.other_detectors)
        left_out = f"{self.left_out:.1%} of the signal within the calibration"
        return [
            ("File", f"{self.name} ({self.format})"),
            ("Integrated", masses + times),
            ("Averages", f"Mn {curve.mn:,.0f}  Mw {curve.mw:,.0f}  Mz {curve.mz:,.0f} g/mol"),
            ("Dispersity", f"{curve.dispersity:.3f}"),
            ("Peak", f"{curve.mp:,.0f} g/mol"),
            *[("Signal", self.detector + others)] * bool(self.detector or others),
            *[("Left out", left_out)] * bool(self.trace or self.left_out),
        ]


def read(
    path: PathLike,
    method: Method | PathLike | None = None,
    *,
    calibration: Calibration | Sequence[float] | None = None,
    limits: Sequence[float] | None = None,
    baseline: Sequence[float] | None = None,
    mark_houwink: Sequence[float] | None = None,
    detector: str | None = None,
    peak: int | None = None,
    columns: Sequence[str] | None = None,
    x: str | None = None,
    y: str | None = None,
) -> Analysis:
    """Reads an instrument's export, or a table of two columns.

    Args:
        path: the file.
        method: the settings to start from, or the file in which they were saved. Each of the
            arguments below overrides its own.
        calibration: a `Calibration`, or the polynomial of log10 M with the highest power first.
        limits: of the integration, in time or volume. By default, where the peak ends.
        baseline: two times at which the signal is on its baseline.
        mark_houwink: K and a of the standards, then of the sample, with K in one unit.
        detector: a part of its name; by default the refractive index.
        peak: its number in a Shimadzu export.
        columns: the headers of x and y, or their numbers from 1.
        x: what the first column holds: "time", "volume", "mass" or "log-mass".
        y: what the second holds: "dw/dlogM", "dw/dM", "dn/dM", "slices" or "cumulative".

    Returns:
        The distribution, and what was integrated.

    Raises:
        PolysimError: if the file cannot be read, or leaves open something that no setting decides.

    Examples:
        >>> import polysim
        >>> run = polysim.sec.simulate(mn=30_000, mw=45_000, seed=1)
        >>> run.trace.save("trace.csv")
        >>> round(read("trace.csv", calibration=(-0.5, 12)).distribution.mn, -3)
        30000.0
    """
    method = method_from(method).updated(
        calibration, limits, baseline, mark_houwink, detector, peak, columns, x, y
    )
    with located(path):
        reading = read_file(Path(path), method)
        kind, data = reading.format, reading.data
        if isinstance(data, Trace):
            return _integrate(reading, data, method, str(path))
        unused = [
            "calibration",
            "baseline",
            *(["limits"] if kind not in ("WinGPC", "Shimadzu") else []),
        ]
        if given := [name for name in unused if getattr(method, name)]:
            raise PolysimError(f"holds a finished distribution, to which {given[0]} does not apply")
        # A power law stretches log M evenly, so the curve's shape stays.
        curve = Measured(method.true_mass(data.points[0]), data.points[1])
    return _reported(Analysis(str(path), kind, curve, left_out=reading.left_out), reading, method)


def analyze(
    trace: Trace,
    method: Method | PathLike | None = None,
    *,
    calibration: Calibration | Sequence[float] | None = None,
    limits: Sequence[float] | None = None,
    baseline: Sequence[float] | None = None,
    mark_houwink: Sequence[float] | None = None,
) -> Analysis:
    """Integrates a trace that is in memory, as `read` does that of a file.

    Args:
        trace: the detector's signal against time.
        method: the settings to start from, or the file in which they were saved. Each of the
            arguments below overrides its own.
        calibration: a `Calibration`, or the polynomial of log10 M with the highest power first.
        limits: of the integration, in time or volume. By default, where the peak ends.
        baseline: two times at which the signal is on its baseline.
        mark_houwink: K and a of the standards, then of the sample, with K in one unit.

    Returns:
        The distribution, and what was integrated.

    Raises:
        PolysimError: if there is no calibration or no peak, or the peak is cut off.
    """
    method = method_from(method).updated(calibration, limits, baseline, mark_houwink)
    return _integrate(Reading("trace", trace), trace, method, trace.name)


def method_from(method: Method | PathLike | None) -> Method:
    """Loads a method if need be.

    Args:
        method: a method, the file of one, or None for the default.

    Returns:
        The method.
    """
    return method if isinstance(method, Method) else Method.load(method) if method else Method()


def _reported(analysis: Analysis, reading: Reading, method: Method, *notes: str) -> Analysis:
    is_asked = method.limits or method.peak or reading.limits
    if analysis.left_out >= LEAST_AREA and not is_asked:
        notes += (
            f"{analysis.left_out:.1%} of the signal was taken for solvent, an additive or drift; "
            "set the limits to count it",
        )
    for note in notes:
        warnings.warn(f"{analysis.name}: {note}".removeprefix(": "), stacklevel=4)
    detectors = {"detector": reading.detector, "other_detectors": tuple(reading.others)}
    return replace(analysis, notes=notes, **detectors)  # type: ignore[arg-type]


def _integrate(reading: Reading, trace: Trace, method: Method, name: str) -> Analysis:
    calibration, time = method.calibration or trace.calibration, trace.time
    if calibration is None:
        raise PolysimError(f"is a raw trace, which {needs_calibration()}")
    logs = calibration.log_mass(time)
    given, notes = method.limits or reading.limits, []
    inside = (time >= given[0]) & (time <= given[1]) if given else None
    if inside is not None and inside.sum() < MIN_POINTS:
        raise PolysimError(
            f"limits: the trace runs from {time[0]:g} to {time[-1]:g}, "
            "with too few points between them"
        )
    allowed = calibration.covers(time) if inside is None else inside
    extent = trace.extent(allowed, doubtful=(logs < np.log10(_SOLVENT_BELOW)) & (inside is None))
    if cut := trace.cut_ends(extent):
        notes.append(f"the peak is cut off: the trace ends at {cut[0]:g}, above its baseline")
        if inside is None:
            raise PolysimError(
                f"{notes[0]}; export the whole run, or give {option('limits')} to integrate "
                "what there is"
            )
    if inside is None:
        usable = (np.gradient(logs) < 0) & (logs > 1.5) & (logs < 9)
        inside = (time >= extent[0]) & (time <= extent[1]) & usable
    if inside.sum() < MIN_POINTS or not (
        (np.diff(logs[inside]) < 0).all() and logs[inside].max() < 14
    ):
        raise PolysimError(
            "the calibration does not fall steadily across the peak; give its highest power "
            "first, or narrow the limits"
        )
    limits = float(time[inside][0]), float(time[inside][-1])

    # Limits that cut into the peak must not lift the baseline with them.
    whole = min(extent[0], limits[0]), max(extent[1], limits[1])
    if method.baseline:
        baseline = trace.line_through(method.baseline)
    elif reading.baseline is not None and not method.limits:
        baseline = reading.baseline
    else:
        baseline = trace.baseline_under(whole)
    weights = ((trace.signal - baseline) * np.gradient(time))[inside]
    curve = Measured.from_slices(method.true_mass(10 ** logs[inside]), weights)
    if calibration.span:
        beyond = (time[inside] < min(calibration.span)) | (time[inside] > max(calibration.span))
        if (share := weights[beyond].sum() / weights.sum()) > 0.05:
            notes.append(f"{share:.0%} of the peak lies beyond the standards")
    missed = trace.area_beside(limits, calibration.covers(time))
    left_out = missed / (missed + float(weights.sum()))
    analysis = Analysis(name, reading.format, curve, trace, baseline, limits, left_out=left_out)
    return _reported(replace(analysis, calibration=calibration), reading, method, *notes)
