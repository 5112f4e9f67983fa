"""The SEC curve that simulated molecules would give, beside a measured one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from polysim.arrays import Floats
from polysim.display import Facts, Rows
from polysim.distributions.base import Distribution
from polysim.distributions.measured import Measured
from polysim.distributions.sec.analysis import Analysis, method_from, read
from polysim.distributions.sec.bands import STEP, check_band, spread
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.method import Method, needs_calibration
from polysim.distributions.sec.traces import Trace
from polysim.distributions.sol import Means, Sample, Sol, binned, check_ranges
from polysim.errors import PolysimError
from polysim.files import PathLike
from polysim.graphs import Graphs
from polysim.progress import ProgressOption

if TYPE_CHECKING:
    import pandas

_HEAVIEST, _LIGHTEST = 13.0, -2.0
_LOGS = np.arange(_HEAVIEST, _LIGHTEST, -STEP)
_VISIBLE = 1e-10  # of the peak; the convolution's rounding lies far below


@dataclass(frozen=True, repr=False, eq=False)
class Chromatogram(Facts):
    """A simulated SEC curve, with the measured one. `predict` returns it."""

    sol: Sol
    """The sample, with its `true` averages and the `gel_fraction` that was filtered out."""
    distribution: Measured
    """The curve as the instrument would report it."""
    measured: Analysis | None
    """The file beside it."""
    method: Method
    """With the Mark-Houwink constants and the calibration that were used."""
    universal: bool
    broadening: float
    skew: float
    branching_exponent: float
    g_factor: float | None
    """The sol's mean by weight. None if `branching_exponent` is 0."""

    @property
    def axis(self) -> str:
        """What the masses of both curves mean."""
        if self.method.mark_houwink and not self.universal:
            return "the standards' molar mass"
        return "molar mass of the sample's linear chains"

    @property
    def overlap(self) -> float | None:
        """The area that the two curves share, from 0 to 1. None without a measured file."""
        if self.measured is None:
            return None
        curves = self.distribution, self.measured.distribution
        edges = np.union1d(*(curve.knots() for curve in curves))
        return float(np.minimum(*(curve.histogram("weight", edges) for curve in curves)).sum())

    @property
    def within_limits(self) -> Means | None:
        """The simulated averages over the masses that the measured file was integrated for.

        None without a file, or if under a thousandth of the simulated weight lies there.
        """
        if self.measured is None:
            return None
        curve, ends = self.distribution, self.measured.distribution.points[0][[0, -1]]
        shares = np.array([np.ptp(curve.share_below(ends, order)) for order in range(4)])
        if shares[1] < 1e-3:
            return None
        sums = shares * [curve.moment(order) for order in range(4)]
        return Means(*(sums[1:] / sums[:-1]).tolist())

    def trace(self) -> Trace:
        """Shows the curve as the detector would.

        Returns:
            The signal against time, with a peak of 1.

        Raises:
            PolysimError: if the method has no calibration.
        """
        if (calibration := self.method.calibration) is None:
            raise PolysimError(f"a trace against time {needs_calibration()}")
        masses, heights = self.distribution.points
        logs = np.log10(self.method.standard_mass(masses) if self.universal else masses)
        # A stretch of baseline on each side lets the trace be read like a measured one.
        time = calibration.times_between(logs[0] - 0.3, logs[-1] + 0.3)
        at = calibration.log_mass(time)
        signal = np.interp(at, logs, heights, left=0, right=0) * -np.gradient(at)
        return Trace(time, signal / signal.max(), "simulated", calibration)

    def table(self) -> "pandas.DataFrame":
        """Lists the curves point by point.

        Returns:
            `mass`, `dw_dlogm` and, with a file, `measured_dw_dlogm`. Each curve has unit area.
        """
        import pandas

        curves = {"dw_dlogm": self.distribution}
        if self.measured:
            curves["measured_dw_dlogm"] = self.measured.distribution
        ends = np.log10([curve.points[0][[0, -1]] for curve in curves.values()])
        mass = 10 ** np.arange(ends.min(), ends.max(), STEP)
        return pandas.DataFrame({"mass": mass} | {n: c.dw_dlogm(mass) for n, c in curves.items()})

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            The settings and all the averages, as JSON takes them.
        """
        within = self.within_limits
        return self.sol.to_dict() | {
            "axis": self.axis,
            "broadening": self.broadening,
            "skew": self.skew,
            "mark_houwink": self.method.mark_houwink,
            "branching_exponent": self.branching_exponent,
            "g_factor": self.g_factor,
            "simulated": self.distribution.to_dict() | {"mp": self.distribution.mp},
            "simulated_within_limits": within and within.to_dict(),
            "measured": self.measured and self.measured.to_dict(),
            "overlap": self.overlap,
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        rows = [*self.sol.facts(), ("Simulated", _averages(self.distribution))]
        if self.measured:
            low, high = self.measured.distribution.points[0][[0, -1]]
            if (within := self.within_limits) and not np.allclose(
                within, [self.distribution.mn, self.distribution.mw, self.distribution.mz], 1e-3
            ):
                rows.append(("  within limits", str(within)))
            rows += [
                ("Measured", _averages(self.measured.distribution)),
                ("File", f"{self.measured.name}, with limits of {low:,.0f} and {high:,.0f} g/mol"),
                ("Overlap", f"{self.overlap:.1%} of the area"),
            ]
        assumed = ", which the standards are taken to be"
        rows.append(("Axis", self.axis + assumed * (self.method.mark_houwink is None)))
        rows.append(("Band", f"broadening {self.broadening:g} and skew {self.skew:g} in log10 M"))
        if self.g_factor is not None and self.g_factor < 0.9995:
            shrinking = f"which scales the viscosity by g^{self.branching_exponent:g}"
            rows.append(("Branching", f"mean g {self.g_factor:.3f} by weight, {shrinking}"))
        return rows


def predict(
    source: Sample,
    measured: PathLike | None = None,
    method: Method | PathLike | None = None,
    *,
    broadening: float = 0.05,
    skew: float = 0.0,
    mark_houwink: Sequence[float] | None = None,
    universal: bool = False,
    branching_exponent: float = 0.75,
    seed: int | None = None,
    progress: ProgressOption = None,
    calibration: Calibration | Sequence[float] | None = None,
    limits: Sequence[float] | None = None,
    baseline: Sequence[float] | None = None,
    detector: str | None = None,
    peak: int | None = None,
    columns: Sequence[str] | None = None,
    x: str | None = None,
    y: str | None = None,
) -> Chromatogram:
    """What SEC with a concentration detector would show of a sample's sol.

    A molecule elutes with the standard that has the same K M^(1 + a) g^branching_exponent.

    Args:
        source: a result, graphs, an opened data set, or a recipe to run.
        measured: an SEC file to compare with.
        method: how to read that file, as for `read`. Mark-Houwink constants in it are used for the
            simulation too, and imply `universal`.
        broadening: the standard deviation of the column's band, in log10 M.
        skew: the decay length of the band's tail towards low mass, in log10 M.
        mark_houwink: K and a of the standards, then of the sample, with K in one unit. Without them
            the standards are linear chains of the sample's polymer, with a = 0.7.
        universal: whether both curves are converted from the standards' masses to the sample's.
        branching_exponent: branches and rings scale the intrinsic viscosity by the g factor to this
            power. 0 ignores them.
        seed: for a recipe.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.
        calibration: for the measured file, as for `read`, and for `Chromatogram.trace`.
        limits: for the measured file, as for `read`.
        baseline: likewise.
        detector: likewise.
        peak: likewise.
        columns: likewise.
        x: likewise.
        y: likewise.

    Returns:
        The simulated curve, with the measured one if there is a file.

    Raises:
        PolysimError: if a setting or the file is wrong, or the sample has no sol.

    Examples:
        >>> seen = predict("living", broadening=0.1, seed=1)
        >>> seen.distribution.dispersity > seen.sol.true.dispersity + 0.04
        True
    """
    check_band(broadening, skew)
    check_ranges({"branching_exponent": (branching_exponent, 0, 2)})
    reading = method_from(method).updated(
        calibration, limits, baseline, None, detector, peak, columns, x, y
    )
    universal = universal or reading.mark_houwink is not None
    column = reading.updated(mark_houwink=mark_houwink)
    if universal and column.mark_houwink is None:
        raise PolysimError("a universal calibration needs the Mark-Houwink constants")
    analysis = None if measured is None else read(measured, column if universal else reading)
    column = column.updated(calibration=analysis.calibration if analysis else None)
    power = branching_exponent / (1 + (column.mark_houwink[3] if column.mark_houwink else 0.7))

    def slices(graphs: Graphs, molecules: Floats) -> Floats:
        g = graphs.g_factor if power else np.ones(len(graphs))
        logs = np.log10(column.standard_mass(graphs.mass * g**power))
        if not _LIGHTEST + 1 < logs.min() <= logs.max() < _HEAVIEST - 1:
            raise PolysimError(
                "molecules would elute below 0.1 or above 1e12 g/mol; check their masses, and "
                "that both Mark-Houwink K are in one unit"
            )
        weights = molecules * graphs.mass
        return np.append(binned((_HEAVIEST - logs) / STEP, weights, len(_LOGS)), weights @ g)

    sol = Sol.of(source, seed, progress)
    sums = sum(sol.map(slices, progress, "Eluting"), np.zeros(len(_LOGS) + 1))
    signal = spread(sums[:-1], broadening, skew)
    first, last = np.flatnonzero(signal > _VISIBLE)[[0, -1]]
    masses = 10 ** _LOGS[first : last + 1]
    curve = Measured(
        column.true_mass(masses) if universal else masses, signal[first : last + 1].clip(0)
    )
    g_factor = float(sums[-1] / sums[:-1].sum()) if power else None
    return Chromatogram(
        sol, curve, analysis, column, universal, broadening, skew, branching_exponent, g_factor
    )


def _averages(curve: Distribution) -> str:
    return f"{Means(curve.mn, curve.mw, curve.mz)}  peak {curve.mp:,.0f}"
