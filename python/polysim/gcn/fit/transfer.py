"""Starting from a trained model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import pad

from polysim.arrays import Booleans, Floats
from polysim.errors import ModelError, option
from polysim.gcn.data.columns import Column
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import NUMBERS
from polysim.gcn.kernel.regression import Regression
from polysim.gcn.model import Model
from polysim.gcn.options import Changes
from polysim.gcn.settings import FIXED_BY_A_BASE, Settings
from polysim.learning.model_files import unprefixed
from polysim.learning.targets import TargetScale, modelled
from polysim.tables.rows import column_key

_ROWS_COMPARED = 200
_KELVIN = 273.15
_FINE_TUNING = {"learning_rate": 1e-3, "epochs": 30, "kernel_share": 0.5}
"""Gentle, so that what the base knows of rare chemistry survives. The kernel follows the new rows
closely and forgets nothing, so it may count for more."""
PACES = {"averages": 20.0, "numbers": 3.0, "molecules": 3.0, "details": 0.0}
"""On that rate. The base may never have had masses or context, so they are learned faster; but a
curve of mass that could follow each of a few new rows would no longer rise or fall steadily."""


def settings_for(base: Model, changes: Changes, rescale: bool) -> Settings:
    """Chooses the settings for fine-tuning.

    Args:
        base: the model to start from.
        changes: that the user asked for.
        rescale: whether the target is another property, which needs the usual training.

    Returns:
        The settings.

    Raises:
        ModelError: if a change is to the network's shape.
    """
    earlier = base.description.settings
    kept = {name: getattr(earlier, name) for name in (*FIXED_BY_A_BASE, "graphs", "by")}
    settings = (
        Settings().updated(kept | ({} if rescale else _FINE_TUNING)).updated(changes._asdict())
    )
    for name in FIXED_BY_A_BASE:
        if getattr(settings, name) != kept[name]:
            raise ModelError(f"fine-tuning keeps the model's {name}, {kept[name]}")
    return settings


def target_scales(
    targets: Sequence[Column], base: Model | None, asked: TargetScale
) -> list[TargetScale]:
    """Decides which targets are learned in logs.

    Args:
        targets: of the new training.
        base: the model whose scales are kept, if any.
        asked: by the user.

    Returns:
        For each target, the base's scale if it has a counterpart, or else the one asked for.

    Raises:
        ModelError: if the two differ.
    """
    scales: list[TargetScale] = [asked] * len(targets)
    for place, number in enumerate(_target_counterparts(targets, base) if base else ()):
        if base and number is not None and not targets[place].classes:
            scales[place] = "log" if base.description.targets[number].is_log else "linear"
            if asked not in ("auto", scales[place]):
                remedy = option("rescale", True)
                raise ModelError(f"the model's target scale is {scales[place]}; add {remedy}")
    return scales


def on_base_scales(
    base: Model, targets: Sequence[Column], context: Sequence[Column], rescale: bool
) -> tuple[list[Column], list[Column]]:
    """Gives columns the scales of the base's, or the base's classes first.

    Args:
        base: the model to start from.
        targets: of the new training.
        context: likewise.
        rescale: whether numeric targets keep their own scales.

    Returns:
        The targets and the context.
    """
    before = base.description
    pairs = zip(targets, _target_counterparts(targets, base), strict=True)
    return [
        new
        if old is None or (rescale and not new.classes)
        else _inherited(new, before.targets[old])
        for new, old in pairs
    ], [
        new if old is None else _inherited(new, before.context[old])
        for new, old in zip(context, _counterparts(context, before.context), strict=True)
    ]


def copy_weights(base: Model, model: Model) -> None:
    """Gives a new model the weights of its base, so that it starts with the same predictions.

    New inputs get no weight. A new class or target keeps its random ones.

    Args:
        base: the model to start from.
        model: whose network is changed.
    """
    old, new = base.network.state_dict(), model.network.state_dict()
    context, before = model.description.context, base.description.context
    with torch.no_grad():
        for name, weights in new.items():
            if name.startswith(("molecules.", "numbers.weight", "first.weight")):
                weights.zero_()
            elif not name.startswith("heads."):
                weights.copy_(old[name])
        new["first.weight"][:, _known_features(base, model)] = old["first.weight"].cpu()
        rows, places = (
            weights["numbers.weight"].split([NUMBERS, *(column.inputs for column in columns)], 1)
            for weights, columns in ((old, before), (new, context))
        )
        for place, earlier in zip(places, [-1, *_counterparts(context, before)], strict=True):
            if earlier is not None:
                place[:, : rows[earlier + 1].shape[1]] = rows[earlier + 1]
        molecules = [[c for c in columns if c.is_chemistry] for columns in (context, before)]
        heads = _target_counterparts(model.description.targets, base)
        for kind, numbers in (("heads", heads), ("molecules", _counterparts(*molecules))):
            for number, earlier in enumerate(numbers):
                for name, weights in unprefixed(f"{kind}.{earlier}.", old).items():
                    new[f"{kind}.{number}.{name}"][..., : weights.shape[-1]] = weights


def regressions_of(base: Model, model: Model) -> tuple[list[Regression], Booleans]:
    """Fits the base's kernel regressions to a new model's features and targets.

    Args:
        base: the model to start from.
        model: the new one.

    Returns:
        The regressions, and for each target whether a kernel may go on learning it. One that had
        to start afresh would pull every polymer that only the base knows towards the mean.
    """
    before, about = base.description, model.description
    shapes = [[(column_key(c.name), c.inputs) for c in own.context] for own in (before, about)]
    has_context = shapes[0] == shapes[1][: len(shapes[0])]
    earlier = _target_counterparts(about.targets, base)
    is_kept = np.array(
        [n is not None and has_context and before.kernel_shares[n] > 0 for n in earlier]
    )
    numbers = [number or 0 for number in earlier]
    # A new class follows the base's. A target without a counterpart takes only the shape.
    widths = [len(target.classes or [target]) for target in about.targets]
    regressions = [
        own._replace(
            space=own.space.widened(_known_features(base, model), len(model.standardizer.used)),
            parameters=own.parameters[numbers],
            weights=[
                pad(own.weights[n], (0, width - own.weights[n].shape[1]))
                for n, width in zip(numbers, widths, strict=True)
            ],
        ).only(is_kept)
        for own in base.regressions
    ]
    return regressions * bool(is_kept.any()), is_kept | [number is None for number in earlier]


def check_scales(base: Model, samples: Samples, targets: Sequence[Column], device: str) -> None:
    """Compares the base's predictions for the new rows with their values.

    Args:
        base: the model to start from.
        samples: of the new training.
        targets: likewise.
        device: as torch names it.

    Raises:
        ModelError: if they are on another scale.
    """
    pairs = zip(targets, _target_counterparts(targets, base), strict=True)
    for target, number in pairs:
        if number is None or target.classes:
            continue
        values = target.values(samples.records)[samples.rows]
        known = np.flatnonzero(~np.isnan(values))
        known = known[:: len(known) // _ROWS_COMPARED + 1]
        members = base.outputs(samples.take(known), device).by_sample[number]
        (mean, std), earlier = base.consensus(number, members).T, base.description.targets[number]
        own, theirs = (modelled(part, earlier.is_log) for part in (values[known], mean))
        if guess := _other_scale(own, theirs, std / mean if earlier.is_log else std, earlier):
            raise ModelError(
                f"{samples.records.name}: {target.name} is on another scale than the model's "
                f"{earlier.name}: its median is {np.median(values[known]):.4g}, where the model "
                f"expects {np.median(mean):.4g} ({guess}). Convert it, or add "
                f"{option('rescale', True)} if it is meant to differ"
            )


def _known_features(base: Model, model: Model) -> torch.Tensor:
    """Where the features that the base reads lie among the new model's."""
    return torch.from_numpy(np.searchsorted(model.standardizer.used, base.standardizer.used))


def _counterparts(columns: Sequence[Column], earlier: Sequence[Column]) -> list[int | None]:
    """For each column, the base's of that name and kind."""
    keys = [(column_key(c.name), c.is_numeric, c.is_chemistry) for c in (*earlier, *columns)]
    known = {key: number for number, key in enumerate(keys[: len(earlier)])}
    return [known.get(key) for key in keys[len(earlier) :]]


def _target_counterparts(targets: Sequence[Column], base: Model) -> list[int | None]:
    """A lone number follows a lone number even under another name, such as tg_C after tg_K."""
    both = [*targets, *base.description.targets]
    if len(both) == 2 and not any(target.classes for target in both):
        return [0]
    return _counterparts(targets, base.description.targets)


def _inherited(column: Column, earlier: Column) -> Column:
    if column.classes:
        classes = list(dict.fromkeys([*(earlier.classes or ()), *column.classes]))
        return column.model_copy(update={"classes": classes})
    span = {"low": min(column.low, earlier.low), "high": max(column.high, earlier.high)}
    kept = {name: getattr(earlier, name) for name in ("centre", "scale", "knots")}
    return column.model_copy(update=kept | span)


def _other_scale(values: Floats, mean: Floats, std: Floats, earlier: Column) -> str:
    offset = float(np.median(values - mean))
    if abs(offset) > max(min(3 * float(np.median(std)), 2 * earlier.scale), 0.75 * earlier.scale):
        if abs(abs(offset) - _KELVIN) < 80:
            return "°C after kelvin?" if offset < 0 else "kelvin after °C?"
        return "another unit?"
    if earlier.is_log:
        return ""
    ratio = (abs(values).mean() + 1e-300) / (abs(mean).mean() + 1e-300)
    return "" if 1 / 8 < ratio < 8 else "another unit?"
