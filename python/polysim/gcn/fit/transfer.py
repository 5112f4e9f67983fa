"""Starting from a trained model."""

from collections.abc import Sequence

import numpy as np
import torch

from polysim.arrays import Floats
from polysim.errors import ModelError, option
from polysim.gcn.data.columns import Column
from polysim.gcn.data.samples import Samples
from polysim.gcn.model import Model
from polysim.gcn.nn.network import Network
from polysim.gcn.options import Changes
from polysim.gcn.settings import FIXED_BY_A_BASE, Settings
from polysim.learning.targets import TargetScale, modelled
from polysim.tables.rows import column_key

_ROWS_COMPARED = 200
_KELVIN = 273.15
_FINE_TUNING = {"learning_rate": 1.5e-4, "epochs": 30, "dropout": 0}
"""Gentle, so that what the base knows of rare chemistry survives."""


def settings_for(base: Model, changes: Changes, rescale: bool) -> Settings:
    earlier = base.description.settings
    kept = {name: getattr(earlier, name) for name in (*FIXED_BY_A_BASE, "graphs", "by")}
    settings = (
        Settings().updated(kept | ({} if rescale else _FINE_TUNING)).updated(changes._asdict())
    )
    for name in FIXED_BY_A_BASE:
        if getattr(settings, name) != kept[name]:
            raise ModelError(f"fine-tuning keeps the model's {name}, {kept[name]}")
    return settings


def counterparts(columns: Sequence[Column], earlier: Sequence[Column]) -> list[int | None]:
    """For each column, the base's of that name and kind."""
    known = {(column_key(c.name), c.classes is None): i for i, c in enumerate(earlier)}
    return [known.get((column_key(column.name), column.classes is None)) for column in columns]


def target_counterparts(targets: Sequence[Column], base: Model) -> list[int | None]:
    """A lone number follows a lone number even under another name, such as tg_C after tg_K."""
    both = [*targets, *base.description.targets]
    if len(both) == 2 and not any(target.classes for target in both):
        return [0]
    return counterparts(targets, base.description.targets)


def target_scales(
    targets: Sequence[Column], base: Model | None, asked: TargetScale
) -> list[TargetScale]:
    """For each target, the base's scale if it has a counterpart, or else the one `asked` for."""
    scales: list[TargetScale] = [asked] * len(targets)
    for place, number in enumerate(target_counterparts(targets, base) if base else ()):
        if base and number is not None and not targets[place].classes:
            scales[place] = "log" if base.description.targets[number].is_log else "linear"
            if asked not in ("auto", scales[place]):
                raise ModelError(
                    f"the model's target scale is {scales[place]}; add {option('rescale', True)}"
                )
    return scales


def inherited(column: Column, earlier: Column) -> Column:
    """With the base's scale, or with the base's classes first."""
    if column.classes:
        classes = list(dict.fromkeys([*(earlier.classes or ()), *column.classes]))
        return column.model_copy(update={"classes": classes})
    span = {"low": min(column.low, earlier.low), "high": max(column.high, earlier.high)}
    return column.model_copy(update={"centre": earlier.centre, "scale": earlier.scale} | span)


def check_scales(base: Model, samples: Samples, targets: Sequence[Column], device: str) -> None:
    """Stops if the base's predictions for these rows are not on the scale of their values."""
    pairs = zip(targets, target_counterparts(targets, base), strict=True)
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


def copy_weights(base: Model, member: int, model: Model, network: Network) -> None:
    """What the base lacks, such as a new class or a new context column, keeps its fresh weights."""
    old, new = base.networks[member].state_dict(), network.state_dict()
    with torch.no_grad():
        for name in new:
            if not name.startswith(("heads.", "context")):
                new[name].copy_(old[name])
        for head, earlier in enumerate(target_counterparts(model.description.targets, base)):
            for name, weights in old.items():
                if name.startswith(f"heads.{earlier}."):
                    new[name.replace(f".{earlier}.", f".{head}.", 1)][: len(weights)] = weights
        context, before = model.description.context, base.description.context
        rows = old["context"].split([column.size for column in before]) if before else ()
        places = new["context"].split([column.size for column in context]) if context else ()
        for place, earlier in zip(places, counterparts(context, before), strict=True):
            if earlier is not None:
                place[: len(rows[earlier])] = rows[earlier]
