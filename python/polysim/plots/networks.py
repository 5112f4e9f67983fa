"""What a graph network has learned, and where it goes wrong."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from polysim.arrays import Floats
from polysim.errors import PolysimError
from polysim.learning.targets import interval, misses
from polysim.plots.figure import PLAIN, add_legend, colour, legend_beside, new_figure
from polysim.plots.labels import log_axis
from polysim.plots.molecules import MAX_UNITS, draw_molecule
from polysim.plots.predictions import calibration, confusion, parity, roc

if TYPE_CHECKING:
    from polysim.gcn import Evaluation, Model
    from polysim.gcn.data.samples import Samples

_MOST_POINTS = 2000
_MISTAKES = 3


def learning_curves(model: "Model") -> Figure:
    """Draws each member's loss by epoch, on its training rows and on the rows that it held out.

    Args:
        model: a trained graph network.

    Returns:
        The figure.
    """
    figure, (axes,) = new_figure()
    for history in model.description.history:
        epochs, (training, held_out) = np.arange(len(history)) + 1, np.array(history, float).T
        handles = axes.plot(epochs, training, "C0", epochs, held_out, "C1", linewidth=1)
    add_legend(axes, handles, ["training", "held out"])
    axes.set(xlabel="epoch", ylabel="loss")
    log_axis(axes.yaxis)
    return figure


def against_mn(model: "Model", polymer: dict[str, Any] | str, dispersity: float = 1.2) -> Figure:
    """Draws each numeric target against Mn, with 90% intervals.

    Args:
        model: a trained graph network.
        polymer: a repeat unit's SMILES, or a row of a sample table without its masses.
        dispersity: at every Mn.

    Returns:
        The figure.

    Raises:
        PolysimError: if the model has no numeric target, or cannot read the polymer.
    """
    import pandas as pd

    about = model.description
    targets = [target for target in about.targets if not target.classes]
    if not targets:
        raise PolysimError("the model predicts classes only")
    masses = np.geomspace(*(about.domain.mn or (1e3, 1e6)), 40)
    row = {"architecture": "linear"} | (
        {"psmiles": polymer} if isinstance(polymer, str) else polymer
    )
    table = pd.DataFrame(row | {"mn": masses, "dispersity": dispersity})
    found = model.predict(table, progress=False)
    if found[f"{targets[0].name}_pred"].isna().all():
        raise PolysimError(found.iloc[-1, -1])
    figure, panels = new_figure(len(targets))
    for axes, target in zip(panels, targets, strict=True):
        mean, std = found[[f"{target.name}_pred", f"{target.name}_std"]].to_numpy().T
        axes.fill_between(masses, *interval(mean, std, 0.9, target.is_log), alpha=0.2, linewidth=0)
        axes.plot(masses, mean)
        log_axis(axes.xaxis)
        if target.is_log:
            log_axis(axes.yaxis)
        axes.set_xlabel("Mn (g/mol)")
        axes.set_ylabel(target.name, **PLAIN)
    return figure


def embeddings(evaluation: "Evaluation", target: int = 0) -> Figure:
    """Draws t-SNE maps of the first fold's rows: of their features, and of their embeddings.

    Args:
        evaluation: of a graph network.
        target: the number of the one that colours the points.

    Returns:
        The figure.
    """
    from sklearn.manifold import TSNE

    chosen = np.flatnonzero((evaluation.folds == 0) & ~np.isnan(evaluation.truth[:, target]))
    chosen = chosen[:: len(chosen) // _MOST_POINTS + 1]
    samples, model = evaluation.samples.take(chosen), evaluation.first_model
    column, values = evaluation.targets[target], evaluation.truth[chosen, target]
    figure, panels = new_figure(2)
    for axes, title in zip(panels, ("inputs", "embeddings"), strict=True):
        axes.set(title=title, xticks=[], yticks=[])
    if len(chosen) < 2:
        return figure
    for axes, vectors in zip(
        panels, (_mean_inputs(model, samples), model.outputs(samples).embeddings), strict=True
    ):
        layout = TSNE(perplexity=min(30, len(chosen) / 3), init="random", random_state=0)
        x, y = layout.fit_transform(vectors).T
        shades = [colour(int(value)) for value in values] if column.classes else values
        dots = axes.scatter(x, y, 12, shades, linewidths=0, norm="log" if column.is_log else None)
    if column.classes:
        handles = [axes.plot([], [], "o", color=colour(i))[0] for i in range(column.outputs)]
        legend_beside(axes, handles, column.classes)
    else:
        figure.colorbar(dots).set_label(column.name, **PLAIN)
    return figure


def misclassified(evaluation: "Evaluation", target: int = 0) -> Figure:
    """Draws the graphs that were put in a wrong class with the most confidence.

    Args:
        evaluation: of a graph network.
        target: its number.

    Returns:
        The figure.

    Raises:
        PolysimError: if the target has no classes.
    """
    classes, chances = evaluation.targets[target].classes, evaluation.by_graph[target]
    if not classes:
        raise PolysimError(f"{evaluation.targets[target].name} has no classes")
    owners = evaluation.sample_of_graph
    truth, guess = evaluation.truth[owners, target], chances.argmax(axis=1)
    wrong = np.flatnonzero((guess != truth) & ~np.isnan(truth))
    figure, panels = new_figure(_MISTAKES)
    for axes in panels:
        axes.set_axis_off()
    for axes, item in zip(panels, wrong[np.argsort(-chances[wrong].max(axis=1))], strict=False):
        graph = evaluation.samples.graph(owners[item], item - np.searchsorted(owners, owners[item]))
        if len(graph) <= MAX_UNITS:
            draw_molecule(axes, graph)
        title = f"{classes[int(truth[item])]}, taken for {classes[guess[item]]}"
        axes.set_title(f"{title} ({chances[item].max():.0%})", fontsize="medium", **PLAIN)
    figure.suptitle(f"{len(wrong):,} of {len(guess):,} graphs were misclassified")
    return figure


def all_of(evaluation: "Evaluation") -> Iterator[tuple[str, Figure]]:
    """Draws every plot of an evaluation.

    Args:
        evaluation: of a graph network.

    Yields:
        A name for its file, and the figure.
    """
    yield "learning", learning_curves(evaluation.first_model)
    for number, target in enumerate(evaluation.targets):
        end = f"-{number + 1}" if len(evaluation.targets) > 1 else ""
        truth, found = evaluation.truth[:, number], evaluation.by_sample[number]
        yield f"embeddings{end}", embeddings(evaluation, number)
        if target.classes:
            per_graph = (
                target.classes,
                truth[evaluation.sample_of_graph],
                evaluation.by_graph[number],
            )
            yield f"roc{end}", roc(*per_graph)
            yield f"confusion{end}", confusion(*per_graph)
            yield f"misclassified{end}", misclassified(evaluation, number)
        else:
            yield f"parity{end}", parity(truth, found[:, 0], target.name, is_log=target.is_log)
            yield (
                f"calibration{end}",
                calibration(misses(truth, found[:, 0], found[:, 1], target.is_log), 0, 1),
            )


def _mean_inputs(model: "Model", samples: "Samples") -> Floats:
    """Each sample's standardized unit vectors, averaged by its composition."""
    inputs = model.inputs(samples)
    rows = ([inputs.number_of_unit[unit] for unit in s.monomers] for s in samples.items)
    pairs = zip(samples.items, rows, strict=True)
    return np.array([np.dot(sample.composition, inputs.units[own]) for sample, own in pairs])
