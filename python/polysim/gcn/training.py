"""Training an ensemble, and calibrating its intervals."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri

from polysim.arrays import Integers
from polysim.files import PathLike
from polysim.gcn import transfer
from polysim.gcn.checkpoints import Checkpoints
from polysim.gcn.columns import LEVEL
from polysim.gcn.fitting import Run, fit
from polysim.gcn.job import Job
from polysim.gcn.model import Model, combined
from polysim.gcn.reading import Source
from polysim.gcn.samples import Samples
from polysim.learning.model_files import check_model_folder
from polysim.learning.targets import modelled
from polysim.progress import ProgressOption, Report, reporting

_PART_ROWS = 40
_PART_SHARES = (0.04, 0.1)


def train(
    table: Source,
    target: str | Sequence[str],
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: ProgressOption = None,
    **options: Any,
) -> Model:
    """Learns one or several columns of a sample table, or labels of a library's data set.

    Args:
        out: a folder for the model. If training is interrupted, the same call carries on.
        overwrite: whether to replace a model in `out`.
        options: any field of `Settings`, and these:
            `context`, columns that are inputs too;
            `classes`, columns of numbers to take as classes;
            `features`, as for `polysim.features.featurizer`;
            `base`, a model to fine-tune, with `rescale` if the target's scale is meant to differ;
            `spelling`, for levels that differ only in case: "refuse", "merge" or "keep";
            `target_scale`, "linear", "log", or "auto" for logs if a target spans decades;
            `keep_outliers`, to learn even from values that lie far from all others;
            `device`, such as "cuda".
    """
    if out is not None:
        check_model_folder(Path(out), overwrite)
    job = Job.read(table, target, progress=progress, **options)
    with reporting(progress, "Training") as report:
        return train_on(job, job.samples, report, None if out is None else Path(out), overwrite)


def train_on(
    job: Job, samples: Samples, report: Report, out: Path | None = None, overwrite: bool = False
) -> Model:
    model, settings = job.untrained(samples), job.settings
    for member in range(settings.members):
        model.networks.append(model.new_network(member))
        if job.base:
            transfer.copy_weights(job.base, member, model, model.networks[-1])
    runs = [Run(network.to(job.device)) for network in model.networks]
    checkpoints = Checkpoints(out, job.digest(model), runs) if out else None
    if checkpoints:
        checkpoints.restore(overwrite)

    targets, batcher = model.description.targets, model.batcher(samples, job.device)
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

    found = {"widening": _widening(model, samples, parts, job.device)}
    found["history"] = [run.history for run in runs]  # type: ignore[misc]
    model.description = model.description.model_copy(update=found)
    for network in model.networks:
        network.cpu()
    if out and checkpoints:
        model.save(out)
        checkpoints.remove()
    return model


def held_out_parts(
    samples: Samples, gaps: Any, members: int, seed: int
) -> list[tuple[Integers, list[int]]]:
    """Small parts of the training samples, each with the members that do not learn from it.

    A member stops early on its parts. With two members to a part, their average there is close
    enough to the ensemble's to calibrate it, and every sample still teaches the other members.
    """
    count = members if members > 2 else 1
    share = np.clip(_PART_ROWS / len(samples), *_PART_SHARES) * (2 if count == 1 else 1)
    size = math.ceil(min(share, 0.8 / count) * len(samples))
    random = np.random.default_rng(seed)
    # Whole polymers, as far as that leaves enough small ones to choose from.
    for groups in list(samples.groupings().values())[1:]:
        sizes = np.bincount(groups)
        small = random.permutation(np.flatnonzero(sizes <= max(size // 3, 1)))
        if sizes[small].sum() >= count * size:
            break
    rank = np.full(len(sizes), np.inf)
    rank[small] = np.cumsum(sizes[small]) - sizes[small]
    part_of = rank[groups] / size
    # A target that few rows have must not lose them all to the held-out parts.
    for missing in gaps.T:
        if (part_of[~missing] < count).all() and (~missing).sum() < len(samples) / 2:
            part_of[np.flatnonzero(~missing)[::2]] = np.inf
    parts = [np.flatnonzero(np.floor(part_of) == part) for part in range(count)]
    parts = [part if len(part) else np.array([i % len(samples)]) for i, part in enumerate(parts)]
    if count == 1:
        return [(parts[0], list(range(members)))]
    return [(part, [i, (i + 1) % members]) for i, part in enumerate(parts)]


def _widening(
    model: Model, samples: Samples, parts: list[tuple[Integers, list[int]]], device: str
) -> list[float]:
    outputs = [model.outputs(samples.take(part), device, members=own) for part, own in parts]
    held = samples.rows[np.concatenate([part for part, _ in parts])]
    factors = []
    for number, target in enumerate(model.description.targets):
        if target.classes:
            factors.append(1.0)
            continue
        mean, std = np.hstack([combined(output.by_sample[number]) for output in outputs])
        misses = abs(modelled(target.values(samples.records)[held], target.is_log) - mean) / std
        misses = misses[~np.isnan(misses)]
        if len(misses) < 10:
            # Too few for a quantile, so a normal is assumed, and its doubtful width padded.
            factors.append(float(np.sqrt((misses @ misses + 8) / (len(misses) + 1))))
        else:
            reach = np.quantile(misses, min(LEVEL * (1 + 1 / len(misses)), 1))
            factors.append(float(reach / ndtri(0.5 + LEVEL / 2)))
    return factors
