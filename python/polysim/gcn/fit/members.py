"""Training an ensemble, and calibrating its intervals."""

from pathlib import Path

import numpy as np

from polysim.errors import PolysimError
from polysim.gcn.data.domain import Domain, fingerprints, named_units
from polysim.gcn.data.samples import UNNAMED, Samples
from polysim.gcn.data.standardizer import Standardizer
from polysim.gcn.description import Description
from polysim.gcn.fit import transfer
from polysim.gcn.fit.checkpoints import Checkpoints
from polysim.gcn.fit.holdout import held_out_parts, widenings
from polysim.gcn.fit.problem import Problem
from polysim.gcn.fit.trainer import Run, fit
from polysim.gcn.model import Model
from polysim.gcn.nn.network import UNNAMED_UNITS
from polysim.progress import Report


def train_on(
    problem: Problem,
    samples: Samples,
    report: Report,
    out: Path | None = None,
    overwrite: bool = False,
) -> Model:
    model, settings = untrained(problem, samples), problem.settings
    for member in range(settings.members):
        model.networks.append(model.new_network(member))
        if problem.base:
            transfer.copy_weights(problem.base, member, model, model.networks[-1])
    runs = [Run(network.to(problem.device)) for network in model.networks]
    checkpoints = Checkpoints(out, problem, model, runs) if out else None
    if checkpoints:
        checkpoints.restore(overwrite)

    targets, batcher = model.description.targets, model.batcher(samples, problem.device)
    values = np.column_stack([t.standardized(samples.records)[samples.rows] for t in targets])
    parts = held_out_parts(samples, np.isnan(values), settings.members, settings.seed)
    for member, run in enumerate(runs):

        def after_epoch(member: int = member) -> None:
            if checkpoints:
                checkpoints.save_if_due()
            report((member + len(runs[member].history) / settings.epochs) / len(runs))

        held = np.concatenate([part for part, members in parts if member in members])
        fit(run, member, batcher, targets, values, held, settings, after_epoch)
        run.moments = {}

    found = {"widening": widenings(model, samples, parts, problem.device)}
    found["history"] = [run.history for run in runs]  # type: ignore[misc]
    model.description = model.description.model_copy(update=found)
    for network in model.networks:
        network.cpu()
    if out and checkpoints:
        model.save(out)
        checkpoints.remove()
    return model


def untrained(problem: Problem, samples: Samples) -> Model:
    """With every scale taken from these samples, or from the base, and no networks."""
    base, rows = problem.base, samples.rows
    targets = [target.fitted(samples.records, rows, is_target=True) for target in problem.targets]
    context = [column.fitted(samples.records, rows, is_target=False) for column in problem.context]
    unnamed = sorted({u for s in samples.items for u in s.units if u.startswith(UNNAMED)})
    prints = fingerprints(named_units(samples))
    if base:
        if not problem.rescale:
            transfer.check_scales(base, samples, targets, problem.device)
        before = base.description
        targets = [
            new
            if old is None or (problem.rescale and not new.classes)
            else transfer.inherited(new, before.targets[old])
            for new, old in zip(targets, transfer.target_counterparts(targets, base), strict=True)
        ]
        context = [
            new if old is None else transfer.inherited(new, before.context[old])
            for new, old in zip(
                context, transfer.counterparts(context, before.context), strict=True
            )
        ]
        unnamed, prints = [*before.unnamed, *unnamed], np.vstack([base.prints, prints])
    unnamed = list(dict.fromkeys(unnamed))
    if len(unnamed) > UNNAMED_UNITS:
        raise PolysimError(f"a model can learn {UNNAMED_UNITS} units that have no SMILES")
    description = Description(
        settings=problem.settings,
        featurizer=problem.vectors.featurizer,
        targets=targets,
        context=context,
        unnamed=unnamed,
        domain=(base.description.domain if base else Domain()).including(samples),
        rows=len(samples),
        widening=[],
        history=[],
        notes=samples.notes,
        ignored=problem.ignored,
        used=samples.used,
        left_out=samples.left_out,
    )
    scaling = base.standardizer if base else Standardizer.fitted(samples, problem.vectors)
    return Model(description, scaling, np.unique(prints, axis=0), [], problem.vectors)
