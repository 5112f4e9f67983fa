"""SEC measurements, and ensembles laid over the distribution that they follow."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polysim.plots.figure import add_legend, colour, new_figure
from polysim.plots.labels import log_axis

if TYPE_CHECKING:
    from polysim.distributions import Distribution
    from polysim.distributions.sec import Analysis
    from polysim.ensemble import Ensemble


def sec(analysis: "Analysis") -> Figure:
    """Shows what was integrated in an SEC file.

    Args:
        analysis: from `polysim.sec.read`.

    Returns:
        A figure with the distribution, after the trace with its baseline and limits if there is
        one.
    """
    trace, curve = analysis.trace, analysis.distribution
    figure, panels = new_figure(1 if trace is None else 2)
    if trace is not None and analysis.limits and analysis.baseline is not None:
        inside = (trace.time >= analysis.limits[0]) & (trace.time <= analysis.limits[1])
        time, baseline = trace.time[inside], analysis.baseline[inside]
        handles = [
            *panels[0].plot(trace.time, trace.signal, color="black", linewidth=0.8),
            *panels[0].plot(time, baseline, color=colour(3)),
            panels[0].fill_between(
                time, baseline, trace.signal[inside], color=colour(0), alpha=0.4
            ),
        ]
        add_legend(panels[0], handles, ["signal", "baseline", "integrated"])
        panels[0].set(xlabel="Elution time or volume", ylabel="Detector signal")

    axes = panels[-1]
    axes.fill_between(*curve.points, color=colour(0), alpha=0.4)
    marks = [
        axes.axvline(m, color="black", linestyle=s) for m, s in ((curve.mn, ":"), (curve.mw, "--"))
    ]
    add_legend(axes, marks, [f"Mn {curve.mn:,.0f}", f"Mw {curve.mw:,.0f}"])
    label_masses(axes, "weight")
    figure.suptitle(
        f"{analysis.name}: dispersity {curve.dispersity:.3f}", parse_math=False, fontsize="medium"
    )
    return figure


def overlay(ensemble: "Ensemble") -> Figure:
    """Lays an ensemble's masses over the distribution that was asked for.

    Args:
        ensemble: from `polysim.make_ensemble`.

    Returns:
        A figure with one panel by number and one by weight.
    """
    figure, panels = new_figure(2)
    asked, achieved = ensemble.distribution, ensemble.report["achieved"]
    masses = ensemble.graphs.mass
    molecules = 1 / masses if ensemble.by_weight else np.ones(len(masses))
    low, high = masses.min() / 1.3, masses.max() * 1.3
    edges = np.geomspace(low, high, int(np.clip(np.sqrt(len(masses)), 8, 60)) + 1)
    for axes, by, weights in zip(
        panels, ("number", "weight"), (molecules, molecules * masses), strict=True
    ):
        heights = np.histogram(np.log10(masses), np.log10(edges), weights=weights, density=True)[0]
        bars = axes.stairs(heights, edges, fill=True, color=colour(0), alpha=0.5)
        handles = [*axes.plot(*_curve(asked, low, high, by), color="black"), bars]
        label_masses(axes, by)
    labels = [
        f"asked: Mn {asked.mn:,.0f}, Mw {asked.mw:,.0f}",
        f"{len(masses):,} graphs: Mn {achieved['mn']:,.0f}, Mw {achieved['mw']:,.0f}",
    ]
    figure.legend(handles, labels, loc="outside upper center", ncols=2, frameon=False)
    return figure


def _curve(distribution: "Distribution", low: float, high: float, by: str) -> list[np.ndarray]:
    masses = np.geomspace(low, high, 600)
    return [
        masses,
        distribution.dw_dlogm(masses) * (distribution.mn / masses if by == "number" else 1),
    ]


def label_masses(axes: Axes, by: str) -> None:
    """Gives a panel a logarithmic axis of mass, and an axis of density.

    Args:
        axes: the panel.
        by: "number" or "weight".
    """
    ylabel = "dn / dlog M" if by == "number" else "dw / dlog M"
    axes.set(xlabel="Molar mass (g/mol)", ylabel=ylabel, ylim=(0, None))
    log_axis(axes.xaxis)
