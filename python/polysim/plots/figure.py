"""What all plots share."""

import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from polysim.errors import PolysimError, unknown
from polysim.files import PathLike, replacing
from polysim.plots.labels import TidyLayout, short, wrapped

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For users' text, in which a $ is no formula."""


class _NotebookFigure(Figure):
    """Shows in a notebook even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(panels: int = 1, height: float = 4.0, columns: int = 6) -> tuple[Figure, list[Axes]]:
    """Starts a figure whose labels keep apart.

    Args:
        panels: how many.
        height: of each, in inches.
        columns: the most panels in a row.

    Returns:
        The figure and its panels.
    """
    columns = min(panels, columns)
    rows = math.ceil(panels / columns)
    size = (6.8 if panels == 1 else 4.1 * columns, height * rows)
    figure = _NotebookFigure(size, layout=TidyLayout())
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def colour(number: int) -> Any:
    """Picks from ten strong colours, and then from their pale forms.

    Args:
        number: of the curve, from 0.

    Returns:
        The colour, as RGBA.
    """
    return matplotlib.colormaps["tab20"](2 * number % 20 + number // 10 % 2)


def add_legend(axes: Axes, handles: Sequence[Any], labels: Iterable[str]) -> None:
    """Puts a legend inside a panel.

    Args:
        axes: the panel.
        handles: what is drawn for each entry.
        labels: are users' text, and are shown as they are.
    """
    _legend(axes, handles, labels, 36)


def _legend(
    owner: Axes | Figure, handles: Sequence[Any], labels: Iterable[str], width: int, **options: Any
) -> Legend:
    """Labels are users' text, so a leading _ hides nothing. They wrap at `width` characters."""
    legend = owner.legend(handles, ["x"] * len(handles), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=wrapped(label, width), **PLAIN)
    return legend


def legend_beside(axes: Axes, handles: Sequence[Any], labels: Iterable[str]) -> None:
    """Puts a legend to the right of a panel, in as many columns as it needs. The figure grows.

    Args:
        axes: the panel.
        handles: what is drawn for each entry.
        labels: are users' text, and are shown as they are.
    """
    figure, labels = axes.get_figure(root=True), list(labels)
    assert figure
    corner: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "width": 24}
    box = _legend(axes, handles, labels, **corner).get_window_extent()
    if (columns := math.ceil(box.height / (0.9 * axes.bbox.height))) > 1:
        box = _legend(axes, handles, labels, ncols=columns, **corner).get_window_extent()
    figure.set_figwidth(figure.get_figwidth() + max(box.width / figure.dpi - 1.6, 0))


def legend_below(
    figure: Figure, handles: Sequence[Any], labels: Iterable[str], *, width: int = 60
) -> None:
    """Puts a legend under the panels, in as many columns as fit. The figure grows.

    Args:
        figure: that holds them.
        handles: what is drawn for each entry.
        labels: are users' text, and are shown as they are.
        width: the characters at which a label wraps.
    """
    labels = list(labels)
    for columns in range(min(len(handles), 4), 0, -1):
        legend = _legend(figure, handles, labels, width, loc="outside lower center", ncols=columns)
        box = legend.get_window_extent()
        if columns == 1 or box.width < figure.bbox.width:
            break
        legend.remove()
    wide, high = box.width / figure.dpi, box.height / figure.dpi
    figure.set_size_inches(max(figure.get_figwidth(), wide + 0.2), figure.get_figheight() + high)


def name_columns(axes: Axes, names: Sequence[str]) -> None:
    """Labels the places 0, 1, 2 along x. Names that would not fit side by side stand upright.

    Args:
        axes: the panel.
        names: one for each place.
    """
    names = [short(str(name), 24) for name in names]
    is_upright = len(names) * (max(map(len, names)) + 1) > 40
    size = "small" if is_upright else "medium"
    axes.set_xticks(range(len(names)), names, rotation=90 * is_upright, size=size, **PLAIN)


def image_format(path: PathLike) -> str:
    """Reads an image's format from its name.

    Args:
        path: the image.

    Returns:
        Its ending, such as "png".

    Raises:
        PolysimError: if matplotlib cannot write that.
    """
    kind = Path(path).suffix.lower().lstrip(".")
    kinds = FigureCanvasBase.get_supported_filetypes()
    if kind not in kinds:
        raise PolysimError(f"{path}: {unknown('image format', kind, kinds)}")
    return kind


def save(figure: Figure, path: PathLike) -> None:
    """Writes a figure. An earlier file stays whole on failure.

    Args:
        figure: from any of the plots.
        path: its ending chooses the format, such as .png, .svg or .pdf.

    Raises:
        PolysimError: if the ending is unknown.
    """
    kind = image_format(path)
    with replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=150)
