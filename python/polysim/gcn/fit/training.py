"""From a problem to a trained model."""

from pathlib import Path

import numpy as np
import torch

from polysim.arrays import Floats
from polysim.errors import PolysimError
from polysim.features import fingerprints
from polysim.gcn.data.batches import Batcher
from polysim.gcn.data.domain import Domain, Prints
from polysim.gcn.data.samples import UNNAMED, Samples
from polysim.gcn.data.standardizer import AVERAGES, DETAILS, Standardizer, named_units
from polysim.gcn.description import Description
from polysim.gcn.fit import transfer
from polysim.gcn.fit.checkpoints import Checkpoints
from polysim.gcn.fit.holdout import Holdout, calibrate, hold_out
from polysim.gcn.fit.problem import Problem
from polysim.gcn.fit.trainer import Run, Trainer
from polysim.gcn.fit.trends import Trends
from polysim.gcn.kernel.fitting import MOST_ROWS, fit_regression
from polysim.gcn.kernel.points import Points, numbers_of
from polysim.gcn.kernel.regression import Regression, summed
from polysim.gcn.model import Model
from polysim.gcn.nn.devices import seeded
from polysim.gcn.nn.network import UNNAMED_UNITS, Network
from polysim.progress import Report


def train_on(
    problem: Problem,
    samples: Samples,
    report: Report,
    out: Path | None = None,
    overwrite: bool = False,
) -> Model:
    """Trains a model.

    Args:
        problem: what to learn.
        samples: those of its samples to learn from.
        report: takes the share that is done.
        out: a folder for the model, and for the state of the training until it is done.
        overwrite: whether another training's state there may be dropped.

    Returns:
        The model, on the CPU.
    """
    model, settings, device = untrained(problem, samples), problem.settings, problem.device
    targets, batcher = model.description.targets, model.batcher(samples, device)
    _silence_constants(model.network, batcher)
    if problem.base:
        transfer.copy_weights(problem.base, model)
    run = Run(model.network.to(device))
    checkpoints = Checkpoints(out, problem, model, run) if out else None
    if checkpoints:
        checkpoints.restore(overwrite)

    def after_epoch() -> None:
        if checkpoints:
            checkpoints.save_if_due()
        report(len(run.history) / settings.epochs)

    values = np.column_stack([t.standardized(samples.records)[samples.rows] for t in targets])
    molecules, gaps = batcher.inputs.molecules, np.isnan(values)
    holdout = hold_out(samples, molecules, gaps, settings.members, settings.seed)
    trends = Trends.of(batcher, model.description.context, targets, values)
    model.description = model.description.model_copy(update={"trends": trends.named(targets)})
    regressions, by_kernel = _regressions(problem, model, batcher, holdout)
    paces = transfer.PACES if problem.base and not problem.rescale else {}
    Trainer(run, batcher, targets, values, settings, paces, trends).fit(
        holdout,
        lambda: calibrate(model, samples, holdout, by_kernel, _inherited(problem), device),
        after_epoch,
    )
    widening, caution, shares = map(list, zip(*run.calibration, strict=True))
    history = [*map(list, zip(*run.history, strict=True))]
    found = {"widening": widening, "caution": caution, "kernel_shares": shares, "history": history}
    model.description = model.description.model_copy(update=found)
    model.regressions = [own.only(np.array(shares) > 0) for own in regressions if any(shares)]
    model.network.cpu().eval().zero_grad()
    if out and checkpoints:
        model.save(out)
        checkpoints.remove()
    return model


def untrained(problem: Problem, samples: Samples) -> Model:
    """Starts a model, with every scale taken from some samples or from the base.

    Args:
        problem: what to learn.
        samples: those of its samples to learn from.

    Returns:
        A model with random weights.

    Raises:
        PolysimError: if too many units have no SMILES.
    """
    base, rows, settings = problem.base, samples.rows, problem.settings
    targets = [target.fitted(samples.records, rows, is_target=True) for target in problem.targets]
    context = [column.fitted(samples.records, rows, is_target=False) for column in problem.context]
    unnamed = sorted({u for s in samples.items for u in s.units if u.startswith(UNNAMED)})
    units = named_units(samples, context)
    if base:
        if not problem.rescale:
            transfer.check_scales(base, samples, targets, problem.device)
        targets, context = transfer.on_base_scales(base, targets, context, problem.rescale)
        unnamed = list(dict.fromkeys([*base.description.unnamed, *unnamed]))
        scales = base.standardizer.including(units, problem.vectors)
    else:
        scales = Standardizer.fitted(samples, units, problem.vectors)
    if len(unnamed) > UNNAMED_UNITS:
        raise PolysimError(f"a model can learn {UNNAMED_UNITS} units that have no SMILES")
    description = Description(
        settings=settings,
        featurizer=problem.vectors.featurizer,
        targets=targets,
        context=context,
        unnamed=unnamed,
        domain=(base.description.domain if base else Domain()).including(samples),
        rows=len(samples),
        widening=[],
        caution=[],
        kernel_shares=[],
        history=[],
        notes=samples.notes,
        ignored=list(problem.use.ignored),
        chosen=dict(problem.use.chosen),
        used=samples.used,
        left_out=samples.left_out,
        skipped=samples.skipped,
    )
    with seeded(settings.seed):
        network = Network(settings, len(scales.used), context, targets)
    prints = np.unique(np.vstack([_inherited(problem), fingerprints(units)]), axis=0)
    return Model(description, scales, prints, network, problem.vectors)


def _regressions(
    problem: Problem, model: Model, batcher: Batcher, holdout: Holdout
) -> tuple[list[Regression], list[Floats]]:
    """The base's and a new one, and what they give together for the held-out parts."""
    about, featurizer, samples = model.description, problem.vectors.featurizer, batcher.samples
    values = [target.as_columns(samples.records)[samples.rows] for target in about.targets]
    is_wanted = np.ones(len(values), bool)
    earlier: list[Regression] = []
    if problem.base and not problem.rescale:
        earlier, is_wanted = transfer.regressions_of(problem.base, model)
    if len(samples) > MOST_ROWS or about.settings.kernel_share == 0 or not is_wanted.any():
        return [], [np.full(own.shape, np.nan) for own in values]
    points = Points.of(batcher, about.context)
    known = summed(earlier, points) if earlier else [*map(np.zeros_like, values)]
    missed = [
        np.where(wanted, own - part, np.nan)
        for own, part, wanted in zip(values, known, is_wanted, strict=True)
    ]
    counts = int((model.standardizer.used >= featurizer.size - featurizer.counts).sum())
    parts = [part for part, _ in holdout.parts]
    # A sharp curve would tell studies apart by their temperatures, and so go against the trend.
    gentle = [numbers_of(about.context, about.trends.get(t.name, ())) for t in about.targets]
    with seeded(about.settings.seed):
        new, unseen = fit_regression(points, counts, missed, parts, gentle)
    return [*earlier, new], [*map(np.add, known, unseen)]


def _inherited(problem: Problem) -> Prints:
    return problem.base.prints if problem.base else fingerprints([])


def _silence_constants(network: Network, batcher: Batcher) -> None:
    """What training never varies gets no weight, so that it adds no noise when a new row does."""
    with torch.no_grad():
        for layer, inputs in (
            (network.details, batcher.inputs.numbers[:, :DETAILS]),
            (network.numbers, batcher.inputs.numbers[:, DETAILS + AVERAGES :]),
            (network.runs, batcher.colours.runs),
        ):
            layer.weight[:, torch.from_numpy(np.ptp(inputs, axis=0) < 1e-6)] = 0
