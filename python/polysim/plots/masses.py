"""Mass distributions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from polysim.arrays import Floats
from polysim.errors import PolysimError, located
from polysim.graphs import Population
from polysim.graphs.averages import Averages, Summary
from polysim.plots.figure import PLAIN, add_legend, colour, legend_below, new_figure
from polysim.plots.labels import log_axis, short
from polysim.plots.runs import Several, check_count, earlier_states, legend_names, named
from polysim.plots.smoothing import smoothed
from polysim.progress import ProgressOption

_FINE_BINS = 2048
_SPLIT = 15
"""Each fine bin is read as so many parts."""
_TAIL = 0.004
"""The share of a curve's weight that may lie beyond each end of the axis, before the margin."""
_LEAST_DECADES = 0.2
_WIDEST_STEP = 0.1
"""In decades. Monomer and dimer lie further apart, but blurring more would invent lighter ones."""


class _Curve(NamedTuple):
    """dw/dlogM in even bins of log10 M."""

    edges: Floats
    heights: Floats
    is_smooth: bool

    def draw(self, axes: Axes, number: int, is_filled: bool = False) -> Artist:
        shade = colour(number)
        if not self.is_smooth:
            return axes.stairs(
                self.heights,
                10**self.edges,
                fill=is_filled,
                color=shade,
                alpha=0.55 if is_filled else 1,
                linewidth=0 if is_filled else 1.5,
            )
        masses = 10 ** ((self.edges[:-1] + self.edges[1:]) / 2)
        if is_filled:
            axes.fill_between(masses, self.heights, color=shade, alpha=0.2, linewidth=0)
        return axes.plot(masses, self.heights, color=shade)[0]

    def ends(self) -> Floats:
        below = np.cumsum(self.heights) / self.heights.sum()
        first, last = np.searchsorted(below, [_TAIL, 1 - _TAIL])
        return np.array([self.edges[first], self.edges[last + 1]])


def mass_distribution(
    polymer: Several[Population],
    bins: int | None = None,
    *,
    unreacted: bool = False,
    by_site: str | None = None,
    times: Sequence[float] = (),
    conversions: Sequence[float] = (),
    progress: ProgressOption = None,
) -> Figure:
    """The sol's dw/dlogM, as a smooth curve of unit area for each run.

    Args:
        polymer: a result, graphs or a data set; or several, in a list or in a dict by label.
        bins: draws a histogram with so many bins, and no smooth curve.
        unreacted: whether unreacted monomer counts.
        by_site: a site type. The graphs that have one free, and the others, each get a curve.
        times: shows each result as it was at these times. The run is repeated for each.
        conversions: likewise, at these conversions.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        A figure of one panel. A single distribution has its Mn and Mw marked, and several have them
        in the legend.

    Raises:
        PolysimError: if there are too many curves, or the options do not go together.

    Examples:
        >>> import polysim
        >>> figure = mass_distribution(polysim.simulate("living", seed=1))
        >>> polysim.plots.save(figure, "masses.png")
    """
    if unreacted and by_site:
        raise PolysimError("a split by site is of the graphs, so it cannot count unreacted monomer")
    runs = named(polymer)
    for _, run in runs:
        if not isinstance(run, Population):
            kind = type(run).__name__
            raise PolysimError(f"polymer: must be a result, graphs or a data set, not a {kind}")
    runs = [(name, run) for name, (_, run) in zip(legend_names(runs), runs, strict=True)]
    times, conversions = np.ravel(times).tolist(), np.ravel(conversions).tolist()
    moments = len(times) + len(conversions)
    check_count(len(runs) * max(moments, 1))
    if by_site and len(runs) * max(moments, 1) > 1:
        raise PolysimError("a split by site is of one run at one time")
    if moments:
        runs = [
            (f"{name}, {moment}" if len(runs) > 1 else moment, state)
            for name, run in runs
            for moment, state in earlier_states(run, times, conversions, progress)
        ]

    summaries = [run.summary() for _, run in runs]
    curves = []
    for (name, run), summary in zip(runs, summaries, strict=True):
        with located(name):
            curves.append(_curve(run, summary, bins, unreacted))
    figure, (axes,) = new_figure()
    note = f"unreacted monomer {'counted' if unreacted else 'not counted'}"
    if len(runs) > 1:
        handles = [curve.draw(axes, number) for number, curve in enumerate(curves)]
        labels = [_entry(n, s, unreacted) for (n, _), s in zip(runs, summaries, strict=True)]
        legend_below(figure, handles, labels, width=80)
        has_gel = any(summary.gel_fraction for summary in summaries)
        title = f"Sol only, {note}" if has_gel else note.capitalize()
    else:
        ((name, run),), (summary,) = runs, summaries
        averages = _averages(summary, unreacted)
        curves[0].draw(axes, 0, is_filled=True)
        parts = _split(axes, run, by_site, bins) if by_site else {}
        marks = {
            f"Mn {averages.text('mn')}": axes.axvline(averages.mn, color="black", ls=":", lw=1),
            f"Mw {averages.text('mw')}": axes.axvline(averages.mw, color="black", ls="--", lw=1),
        } | parts
        add_legend(axes, list(marks.values()), marks)
        gel = f"Sol only (gel fraction {summary.gel_fraction:.2f}). " * bool(summary.gel_fraction)
        moment = f"{name}. " * bool(moments)
        title = f"{moment}{gel}Dispersity {averages.text('dispersity')}, {note}"
    axes.set_title(title, fontsize="medium", **PLAIN)

    ends = [curve.ends() for curve in curves]
    # Mn can lie far out in the tail of the weight.
    low = min(np.min(ends), *(np.log10(_averages(s, unreacted).mn) for s in summaries))
    high = np.max(ends)
    margin = max(0.08 * (high - low), (_LEAST_DECADES - (high - low)) / 2)
    log_axis(axes.xaxis)
    axes.set(xlabel="Molar mass (g/mol)", xlim=(10 ** (low - margin), 10 ** (high + margin)))
    axes.set(ylabel="dw / dlog M", ylim=(0, None))
    return figure


def _averages(summary: Summary, unreacted: bool) -> Averages:
    return (unreacted and summary.with_unreacted) or summary.polymer


def _entry(name: str, summary: Summary, unreacted: bool) -> str:
    mn, mw, dispersity = map(_averages(summary, unreacted).text, ("mn", "mw", "dispersity"))
    gel = f", gel {summary.gel_fraction:.2f}" * bool(summary.gel_fraction)
    return f"{short(name, 120)}: Mn {mn}, Mw {mw}, Đ {dispersity}{gel}"


def _split(axes: Axes, polymer: Population, site: str, bins: int | None) -> dict[str, Artist]:
    """Draws each part with its share of the area. Returns the curves by their labels."""
    parts = [(part, part.summary()) for part in polymer.split_by(site)]
    weights = [_sol_weight(*part) for part in parts]
    marks = {}
    for number, word in enumerate(("with", "without")):
        if share := weights[number] / sum(weights):
            curve = _curve(*parts[number], bins, unreacted=False)
            line = curve._replace(heights=share * curve.heights).draw(axes, number + 1)
            marks[f"{word} {site}, {share:.1%} by mass"] = line
    return marks


def _sol_weight(polymer: Population, summary: Summary) -> float:
    if polymer.by_weight or not len(polymer):
        return len(polymer)
    whole = sum(block.mass.sum() for block in polymer.blocks())
    return float(whole * (1 - summary.polymer.gel_fraction))


def _curve(polymer: Population, summary: Summary, bins: int | None, unreacted: bool) -> _Curve:
    table = polymer.mass_distribution(
        _SPLIT * _FINE_BINS if bins is None else bins, unreacted=unreacted
    )
    low, high = np.log10([table["low"].iloc[0], table["high"].iloc[-1]])
    if bins is not None:
        return _Curve(np.linspace(low, high, len(table) + 1), table["dw_dlogm"].to_numpy(), False)

    step, room = (high - low) / _FINE_BINS, _FINE_BINS
    edges = low + step * np.arange(-room, _FINE_BINS + room + 1)
    masses = 10 ** (edges[1:] - step / 2)
    # Bins with sharp edges would beat against the steps between whole numbers of units.
    finest = np.pad(table["weight_fraction"].to_numpy(), _SPLIT * room)
    shares = _SPLIT * gaussian_filter1d(finest, 0.7 * _SPLIT)[_SPLIT // 2 :: _SPLIT]
    sol = summary.polymer if summary.polymer.mn > 0 else _averages(summary, unreacted)
    graphs = max(summary.graphs, 1)
    # The share of the weight that one graph of each mass carries.
    quantum = (np.ones_like(masses) if polymer.by_weight else masses / sol.mn) / graphs
    if not polymer.by_weight and summary.polymer.mn > 0:
        unit = sol.mn * graphs / (1 - sol.gel_fraction) / summary.units
    else:
        unit = sol.mw * graphs / max(summary.units, 1)
    # Half a unit evens out the steps between whole numbers of units. Chance alone makes a peak
    # of n units √n wide, so a fifth of that blurs no real one.
    blur = np.maximum(0.55 * unit, 0.2 * np.sqrt(unit * masses))
    least = np.minimum(blur / (masses * np.log(10)), _WIDEST_STEP) / step
    spread = np.sqrt(np.cov(np.arange(len(shares)), aweights=shares, ddof=0))
    most = min(float(spread), room / 4)
    heights = smoothed(shares, quantum, np.minimum(least, room / 4), most)
    return _Curve(edges, heights / heights.sum() / step, True)
