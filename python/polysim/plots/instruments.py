"""What an instrument would show of a simulation, with the measured file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polysim.plots.figure import PLAIN, colour, legend_below, new_figure
from polysim.plots.labels import short
from polysim.plots.measurements import label_masses

if TYPE_CHECKING:
    from polysim.distributions.maldi import Spectrum
    from polysim.distributions.sec import Chromatogram
    from polysim.distributions.sol import Sol


def chromatogram(result: "Chromatogram") -> Figure:
    """The simulated SEC curve over the measured one.

    Args:
        result: from `polysim.sec.predict`.

    Returns:
        A figure whose legend has the averages of both curves.
    """
    figure, (axes,) = new_figure(height=4.0)
    curves = {"Simulated": result.distribution}
    handles: list[Any] = [*axes.plot(*result.distribution.points, color=colour(0))]
    axes.fill_between(*result.distribution.points, color=colour(0), alpha=0.15, linewidth=0)
    if result.measured:
        curves[_file(result.measured.name)] = result.measured.distribution
        handles += axes.plot(*result.measured.distribution.points, color="black", linewidth=1.2)
    label_masses(axes, "weight")
    ends = np.array([curve.quantile([2e-4, 1 - 2e-4], "weight") for curve in curves.values()])
    axes.set(xlim=(ends.min() / 1.1, ends.max() * 1.1))
    axes.set_xlabel(f"{result.axis[0].upper()}{result.axis[1:]} (g/mol)")
    labels = [f"{name}: {_averages(curve)}" for name, curve in curves.items()]
    legend_below(figure, handles, labels, width=90)
    _mention_gel(figure, result.sol)
    return figure


def spectrum(result: "Spectrum") -> Figure:
    """The simulated MALDI spectrum in a colour for each series, with the measured one mirrored.

    Args:
        result: from `polysim.maldi.predict`.

    Returns:
        A figure with the whole spectrum, and below it a few repeat units at its tallest peak.
    """
    figure, (whole, detail) = new_figure(2, height=3.1, columns=1)
    figure.set_figwidth(8)
    mz, recording = result.mz, result.measured
    seen = _bulk(mz, result.intensity)
    if recording:
        seen = np.append(seen, _bulk(recording.mz, recording.ions))
    margin = 0.03 * np.ptp(seen) + 5
    handles = _draw(whole, result, max(seen.min() - margin, 0), seen.max() + margin, 0.6)

    top, peaks = mz[result.intensity.argmax()], result.peaks
    repeat = peaks["mass"] @ peaks["share"] / max(peaks["units"] @ peaks["share"], 1)
    reach = max(1.3 * repeat, 5 * top / result.resolution)
    _draw(detail, result, top - reach, top + reach, 1.0)
    whole.axvspan(top - reach, top + reach, color="0.94", zorder=0, linewidth=0)
    detail.set_xlabel(f"m/z of {result.ion}")

    labels = [
        f"{short(name, 80)} ({100 * share:.3g}%)"
        for name, share in zip(result.curves, result.series["share"], strict=True)
    ]
    whole.set_title(f"Simulated: {_averages(result.averages)}", fontsize="medium")
    if recording:
        labels.append(f"{_file(recording.name)}: {_averages(result.measured_averages)}")
    labels += ["sum of the series"] * (len(result.curves) > 1)
    legend_below(figure, handles, labels, width=90)
    _mention_gel(figure, result.sol)
    return figure


def _draw(axes: Axes, result: "Spectrum", low: float, high: float, width: float) -> list[Any]:
    shown = slice(*result.mz.searchsorted([low, high]))
    handles: list[Any] = []
    for number, curve in enumerate(result.curves.values()):
        # Rarer series lie on top, where their flat stretches would hide the others' feet.
        heights = np.where(curve[shown] > 0, curve[shown], np.nan)
        handles += axes.plot(result.mz[shown], heights, color=colour(number), linewidth=width)
    if recording := result.measured:
        inside = (recording.mz >= low) & (recording.mz <= high)
        at, down = recording.mz[inside], -recording.intensity[inside] / recording.intensity.max()
        if recording.is_profile:
            handles += axes.plot(at, down, color="black", linewidth=width)
        else:
            handles.append(axes.vlines(at, 0, down, color="black", linewidth=width))
    if len(result.curves) > 1:
        whole = result.intensity[shown]
        handles += axes.plot(result.mz[shown], whole, color="0.75", linewidth=width, zorder=1.5)
    axes.axhline(0, color="0.6", linewidth=0.5)
    axes.set(xlim=(low, high), ylim=(-1.05 if recording else 0, 1.05), ylabel="Relative intensity")
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    return handles


def _bulk(mz: np.ndarray, ions: np.ndarray) -> np.ndarray:
    """The range that holds all but the outermost few ions in a thousand."""
    totals = ions.clip(0).cumsum()
    return np.asarray(mz[totals.searchsorted(totals[-1] * np.array([1e-3, 0.998]))])


def _averages(of: Any) -> str:
    return f"Mn {of.mn:,.0f}, Mw {of.mw:,.0f}, Đ {of.dispersity:.3f}"


def _file(name: str) -> str:
    return f"Measured, {short(Path(name).name, 32)}"


def _mention_gel(figure: Figure, sol: "Sol") -> None:
    if sol.gel_fraction:
        text = f"The simulated gel, {sol.gel_fraction:.1%} of the polymer, is filtered out."
        figure.suptitle(text, fontsize="medium", **PLAIN)
