"""The training rows that members do not learn from, and the width of intervals that they show."""

import math
from typing import Any

import numpy as np

from polysim.arrays import Integers
from polysim.gcn.data.columns import LEVEL
from polysim.gcn.data.samples import Samples
from polysim.gcn.model import Model
from polysim.gcn.predictor import combined
from polysim.learning.calibration import widening
from polysim.learning.targets import modelled

_PART_ROWS = 40
_PART_SHARES = (0.04, 0.1)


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


def widenings(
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
        factors.append(widening(misses, LEVEL))
    return factors
