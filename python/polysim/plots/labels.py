"""Keeps a figure's labels apart, at whatever size it is drawn."""

import itertools
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Annotation, Text
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

_GAP = 0.25
"""The least room around a tick's label, as a share of its font size."""
_MOST_LINES = 3
_MOST_ROUNDS = 5
_OVERHANG = 0.08
"""The inches by which a title may be longer than its panel."""


class TidyLayout(ConstrainedLayoutEngine):
    """Also wraps long titles, thins out crowded ticks and moves annotations off each other."""

    def __init__(self) -> None:
        super().__init__()
        self._hidden: list[Text] = []

    def execute(self, fig: Figure) -> Any:
        """Lays a figure out, each time that it is drawn.

        Args:
            fig: the figure.

        Returns:
            What matplotlib's constrained layout returns.
        """
        while self._hidden:
            self._hidden.pop().set_visible(True)
        for text in fig.texts:
            _wrap(text, 0.96 * fig.bbox.width)
        # Wrapped titles take room from their panels, so others may then be too long.
        for _ in range(_MOST_ROUNDS):
            grids = super().execute(fig)
            if not sum(map(_wrap_titles, fig.axes)):
                break
        for axes in fig.axes:
            axes.apply_aspect()
            self._hidden += [*_crowded_ticks(axes), *_place_annotations(axes)]
        for text in self._hidden:
            text.set_visible(False)
        return grids


def short(label: str, most: int) -> str:
    """Cuts a label's middle out, because names often differ only at one end.

    Args:
        label: the text.
        most: characters.

    Returns:
        The label, with … where it was cut.
    """
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-((most - 1) // 2) :]}"


def wrapped(label: str, width: int) -> str:
    """Breaks a label into a few lines.

    Args:
        label: the text.
        width: the most characters in a line.

    Returns:
        The lines, shortened if they would be too many.
    """
    if len(label) <= width:
        return label
    return textwrap.fill(short(label, _MOST_LINES * width), width)


def log_axis(axis: Axis) -> None:
    """Makes an axis logarithmic, with round numbers that suit its range.

    Args:
        axis: the x or the y axis of a panel.
    """
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_locator(_RoundLogs())
    axis.set_major_formatter(_Numbers())
    axis.set_minor_locator(LogLocator(subs="auto"))
    axis.set_minor_formatter("")


class _RoundLogs(LogLocator):
    def tick_values(self, vmin: float, vmax: float) -> Any:
        decades = abs(np.log10(vmax / vmin)) if min(vmin, vmax) > 0 else np.inf
        if decades < 1:
            ticks = np.array(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(vmin, vmax))
            return ticks[ticks > 0]
        if decades < 2.5:
            return LogLocator(subs=(1, 2, 5) if decades < 1.8 else (1, 3)).tick_values(vmin, vmax)
        return super().tick_values(vmin, vmax)


class _Numbers(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        low, high = sorted(self.axis.get_view_interval()) if self.axis else (x, x)
        if low > 1e-4 and high < 1e7 and high / low < 10**2.5:
            return f"{x:,.10g}"
        digits, power = f"{x:e}".split("e")
        factor = "" if float(digits) == 1 else rf"{float(digits):g}\times"
        return rf"$\mathdefault{{{factor}10^{{{int(power)}}}}}$"


def _wrap_titles(axes: Axes) -> int:
    """Returns how many were too long for the panel."""
    wide, high = np.array(axes.bbox.size) + _OVERHANG * axes.figure.dpi
    return _wrap(axes.title, wide) + _wrap(axes.xaxis.label, wide) + _wrap(axes.yaxis.label, high)


def _wrap(text: Text, room: float) -> bool:
    """Returns whether it changed."""
    label = text.get_text()
    if not label or (text.get_parse_math() and "$" in label):
        return False
    width, along = max(map(len, label.split("\n"))), int(text.get_rotation() % 180 == 90)
    while width > 8 and (length := text.get_window_extent().size[along]) > room:
        width = max(8, min(width - 1, int(width * room / length)))
        text.set_text(wrapped(label, width))
    return text.get_text() != label


def _box(text: Text) -> Bbox:
    # An annotation's own extent would include its line.
    return Text.get_window_extent(text)


def _crowded_ticks(axes: Axes) -> list[Text]:
    """The labels to leave out. The major ones that stay are evenly spaced."""
    crowded: list[Text] = []
    kept: list[Bbox] = []
    for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
        major, minor = (_shown(axis, is_minor) for is_minor in (False, True))
        boxes = list(major.values())
        step = next(
            step
            for step in itertools.count(1)
            if not any(a.overlaps(b) for a, b in itertools.pairwise(boxes[::step]))
        )
        crowded += [text for number, text in enumerate(major) if number % step]
        for text, box in [*list(major.items())[::step], *minor.items()]:
            if box.count_overlaps(kept):
                crowded.append(text)
            else:
                kept.append(box)
    return crowded


def _shown(axis: Axis, is_minor: bool) -> dict[Text, Bbox]:
    """The labels of the ticks in view, each with the room that it needs."""
    if not axis.get_visible() or (is_minor and isinstance(axis.get_minor_locator(), NullLocator)):
        return {}
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * min(high - low, abs(low) or 1)
    along = int(axis is axis.axes.yaxis)
    gap = _GAP * axis.axes.figure.dpi / 72
    return {
        text: _box(text).padded(gap * float(text.get_fontsize()) * (1 - along), 0)
        for text in axis.get_ticklabels(minor=is_minor)
        if text.get_text() and low - slack <= text.get_position()[along] <= high + slack
    }


def _place_annotations(axes: Axes) -> list[Text]:
    """Moves each to the nearest free place by its point. Returns those that found none."""
    taken: list[Bbox] = []
    homeless: list[Text] = []
    for note in axes.texts:
        if not isinstance(note, Annotation) or note.anncoords != "offset points":
            continue
        note.xyann = (0, 0)
        note.get_window_extent()  # brings its position up to date
        box, pixels = _box(note), axes.figure.dpi / 72
        width, height = np.array(box.size) / pixels + 1
        for line, x in itertools.product(sorted(range(-20, 21), key=abs), (7, -7 - width)):
            moved = box.translated(x * pixels, line * height * pixels)
            if all(axes.bbox.contains(*corner) for corner in moved.get_points()) and (
                not moved.count_overlaps(taken)
            ):
                note.xyann = (x, line * height)
                taken.append(moved)
                break
        else:
            homeless.append(note)
    return homeless
