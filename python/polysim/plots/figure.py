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

from polysim.errors import PolysimError, unknown
from polysim.files import PathLike, replacing

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For users' text, in which a $ is no formula."""


class NotebookFigure(Figure):
    """Shows in a notebook even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(panels: int = 1, height: float = 4.0, columns: int = 6) -> tuple[Figure, list[Axes]]:
    columns = min(panels, columns)
    rows = math.ceil(panels / columns)
    size = (6.8 if panels == 1 else 4.1 * columns, height * rows)
    figure = NotebookFigure(size, layout="constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(panels)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def colour(number: int) -> Any:
    """Ten strong colours, and then their pale forms."""
    return matplotlib.colormaps["tab20"](2 * number % 20 + number // 10 % 2)


def add_legend(axes: Axes, handles: Sequence[Any], labels: Iterable[str], **options: Any) -> None:
    """Labels are users' text, so a leading _ hides nothing."""
    legend = axes.legend(handles, ["x"] * len(handles), frameon=False, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)


def image_format(path: PathLike) -> str:
    kind = Path(path).suffix.lower().lstrip(".")
    kinds = FigureCanvasBase.get_supported_filetypes()
    if kind not in kinds:
        raise PolysimError(f"{path}: {unknown('image format', kind, kinds)}")
    return kind


def save(figure: Figure, path: PathLike) -> None:
    """In the format that the name's ending says. An earlier file stays whole on failure."""
    kind = image_format(path)
    with replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=150)
