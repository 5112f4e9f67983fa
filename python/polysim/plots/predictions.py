"""How predictions compare with what was measured."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import ndtri

from polysim.plots.figure import PLAIN, colour, legend_below, name_columns, new_figure
from polysim.plots.labels import log_axis, short


def parity(measured: ArrayLike, predicted: ArrayLike, name: str, *, is_log: bool = False) -> Figure:
    """Plots predicted against measured values.

    Args:
        measured: a value for each row. Rows with NaN are left out.
        predicted: likewise.
        name: of the quantity, for the axes.
        is_log: whether the axes are logarithmic.

    Returns:
        A figure with the mean absolute error in its title.
    """
    points = np.array([measured, predicted], dtype=np.float64)
    x, y = points[:, ~np.isnan(points).any(axis=0)]
    figure, (axes,) = new_figure(height=5)
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    axes.plot(ends, ends, color="0.6", linewidth=1)
    if is_log:
        log_axis(axes.xaxis)
        log_axis(axes.yaxis)
    axes.scatter(x, y, 14, alpha=float(np.clip(25 / len(x) ** 0.5, 0.15, 0.9)), linewidths=0)
    axes.set_xlabel(f"measured {name}", **PLAIN)
    axes.set_ylabel(f"predicted {name}", **PLAIN)
    error = f"{abs(np.log10(x / y)).mean():.3g} decades" if is_log else f"{abs(x - y).mean():.3g}"
    axes.set_title(f"{len(x):,} rows, MAE {error}", fontsize="medium")
    axes.set_aspect("equal", "datalim")
    return figure


def calibration(measured: ArrayLike, predicted: ArrayLike, std: ArrayLike) -> Figure:
    """Plots the share of rows inside an interval against the share that it claims.

    Args:
        measured: a value for each row. Rows with NaN are left out.
        predicted: likewise.
        std: each prediction's standard deviation.

    Returns:
        A figure in which honest intervals follow the diagonal.
    """
    misses = abs(np.subtract(measured, predicted)) / np.asarray(std)
    misses, claimed = np.sort(misses[~np.isnan(misses)]), np.linspace(0, 0.99, 100)
    figure, (axes,) = new_figure(height=5)
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=1)
    axes.plot(claimed, np.searchsorted(misses, ndtri(0.5 + claimed / 2)) / len(misses))
    axes.set(xlabel="claimed coverage", ylabel="observed coverage", aspect="equal")
    return figure


def roc(classes: Sequence[str], truth: ArrayLike, chances: ArrayLike) -> Figure:
    """Plots the ROC curve of each class against the rest.

    Args:
        classes: their names.
        truth: for each row, the number of its class.
        chances: for each row, the predicted chance of each class.

    Returns:
        A figure with the area under each curve in its legend.
    """
    from sklearn.metrics import auc, roc_curve

    truth, chances = np.asarray(truth, dtype=np.float64), np.asarray(chances)
    truth, chances = truth[~np.isnan(truth)], chances[~np.isnan(truth)]
    figure, (axes,) = new_figure(height=5)
    handles, labels = [], []
    for number, name in enumerate(classes):
        if (truth == number).std():
            false, true, _ = roc_curve(truth == number, chances[:, number])
            handles += axes.plot(false, true, color=colour(number))
            labels.append(f"{name}, AUC {auc(false, true):.3f}")
    if handles:
        legend_below(figure, handles, labels)
    axes.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    return figure


def confusion(classes: Sequence[str], truth: ArrayLike, chances: ArrayLike) -> Figure:
    """Plots, for each true class, the shares that were taken for each class.

    Args:
        classes: their names.
        truth: for each row, the number of its class.
        chances: for each row, the predicted chance of each class.

    Returns:
        A figure with the true classes as rows.
    """
    edges = np.arange(len(classes) + 1)
    counts = np.histogram2d(np.asarray(truth), np.argmax(chances, axis=1), [edges, edges])[0]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, (axes,) = new_figure(height=5)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    size = min(10, 70 / len(classes))
    for (row, column), share in np.ndenumerate(shares if len(classes) <= 12 else []):
        shade = "white" if share > 0.5 else "black"
        text = f"{share:.1%}" if len(classes) <= 6 else f"{share:.0%}"
        axes.text(column, row, text, ha="center", va="center", color=shade, size=size)
    name_columns(axes, classes)
    axes.set_yticks(edges[:-1], [short(name, 24) for name in classes], **PLAIN)
    axes.set(xlabel="predicted", ylabel="true")
    return figure
