"""The training rows that members do not learn from at first, and what they show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polysim.arrays import Booleans, Floats, Integers
from polysim.features import fingerprints
from polysim.gcn.data.columns import LEVEL
from polysim.gcn.data.domain import Prints, novelty, similarities
from polysim.gcn.data.samples import Samples
from polysim.gcn.data.standardizer import named_units
from polysim.gcn.kernel.regression import chances
from polysim.gcn.predictor import Predictor, combined
from polysim.learning.calibration import widening
from polysim.learning.folds import group_numbers

_PART_ROWS = 40
_PART_SHARES = (0.04, 0.1)
_FEWEST_GROUPS = 80
_WATCHED_SHARE = 0.04
_MOST_CAUTION = 3
_SHARES_TRIED = 11
_NUMBER_SHARE, _CLASS_SHARE = 0.3, 0.8
"""The kernel's usual largest. The network is nearly sure of a class even when it is wrong, so a
small share would seldom change which class comes first."""


class Holdout(NamedTuple):
    """Which samples each member does not learn from."""

    parts: list[tuple[Integers, list[int]]]
    """Whole polymers, each part with the members that hold it out. They calibrate intervals."""
    watched: Booleans
    """By member and sample, those whose loss can stop training."""
    held: Booleans
    """By member and sample, both kinds."""


class Calibration(NamedTuple):
    """What the held-out rows show of one target."""

    widening: float
    """The factor on its standard deviations."""
    caution: float
    """How fast the log of that factor grows with novelty."""
    kernel_share: float


def hold_out(
    samples: Samples, molecules: Integers, gaps: Booleans, members: int, seed: int
) -> Holdout:
    """Chooses the rows to hold out.

    With two members to a part, their average there is close enough to the ensemble's to calibrate
    it, and every sample still teaches the other members.

    Args:
        samples: the training samples.
        molecules: for each, a row of numbers for the molecules in its context.
        gaps: by sample and target, where there is no value.
        members: of the ensemble.
        seed: of the choice.

    Returns:
        The choice.
    """
    count = members if members > 2 else 1
    share = np.clip(_PART_ROWS / len(samples), *_PART_SHARES) * (2 if count == 1 else 1)
    size = math.ceil(min(share, 0.8 / count) * len(samples))
    random, ways = np.random.default_rng(seed), list(samples.groupings().values())
    # The widest kind of novelty of which the table has many cases, if it has any.
    widest = [group_numbers(list(map(tuple, molecules))), ways.pop(0), ways.pop(0)]
    for groups in [*(way for way in widest if way.max() >= _FEWEST_GROUPS), *ways]:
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
    chosen = [np.flatnonzero(np.floor(part_of) == part) for part in range(count)]
    parts = [
        (
            part if len(part) else np.array([i % len(samples)]),
            [i, (i + 1) % members] if count > 1 else [*range(members)],
        )
        for i, part in enumerate(chosen)
    ]
    held = np.zeros((members, len(samples)), dtype=bool)
    for part, own in parts:
        held[np.ix_(np.array(own), part)] = True
    if len(sizes) > len(samples) / 2:
        return Holdout(parts, held, held)
    # Where a polymer has many rows, its own curves are worth learning long after the loss on new
    # polymers has stopped falling. So single rows decide when to stop.
    chance = np.where(held, 1, random.random(held.shape))
    watched = chance <= np.quantile(chance, max(_WATCHED_SHARE, share / 2), axis=1, keepdims=True)
    return Holdout(parts, watched, held | watched)


def calibrate(
    model: Predictor,
    samples: Samples,
    holdout: Holdout,
    by_kernel: Sequence[Floats],
    inherited: Prints,
    device: str,
) -> list[Calibration]:
    """Sets the kernel's share and the width of intervals from the errors on the held-out parts.

    Args:
        model: whose members have not yet learned from their parts.
        samples: the training samples.
        holdout: the parts.
        by_kernel: for each target, what the kernel gives for a sample without its part, or NaN.
        inherited: the fingerprints that a base model knew.
        device: as torch names it.

    Returns:
        What they show of each target.
    """
    about, found, novel = model.description, [], []
    for part, members in holdout.parts:
        own, rest = samples.take(part), samples.take(np.setdiff1d(np.arange(len(samples)), part))
        found.append([values[members] for values in model.outputs(own, device).by_sample])
        known = np.vstack([inherited, fingerprints(named_units(rest, about.context))])
        novel.append(
            novelty(own, about.context, similarities(named_units(own, about.context), known))
        )
    held, factors = np.concatenate([part for part, _ in holdout.parts]), []
    for target, theirs, *outputs in zip(about.targets, by_kernel, *found, strict=True):
        truth, most = (
            target.as_columns(samples.records)[samples.rows[held]],
            about.settings.kernel_share,
        )
        if target.classes:
            ours = np.vstack([members.mean(axis=0) for members in outputs])
            share, _ = _blended(
                truth - ours, truth - chances(theirs[held]), most or _CLASS_SHARE, 2
            )
            factors.append(Calibration(1.0, 0.0, share))
            continue
        mean, std = np.hstack([combined(members) for members in outputs])
        ours = (mean[:, None] - target.centre) / target.scale
        share, errors = _blended(truth - ours, truth - theirs[held], most or _NUMBER_SHARE, 1)
        misses = errors[:, 0] * target.scale / std
        factors.append(Calibration(*_factors(misses, np.concatenate(novel)), share))
    return factors


def _blended(ours: Floats, theirs: Floats, most: float, power: int) -> tuple[float, Floats]:
    """The share of their errors that makes this power of the blend's least, and those errors."""
    shares, gap = np.linspace(0, most, _SHARES_TRIED), np.nan_to_num(theirs - ours)
    share = min(shares, key=lambda share: np.nansum(abs(ours + share * gap) ** power))
    return float(share), ours + share * gap


def _factors(misses: Floats, novel: Floats) -> tuple[float, float]:
    """The slope is Laplace's likeliest, with a prior that expects new chemistry to be harder."""
    misses, novel = abs(misses[~np.isnan(misses)]), novel[~np.isnan(misses)]
    slopes = np.linspace(0, _MOST_CAUTION, 61)
    scaled = misses * np.exp(-np.outer(slopes, novel))
    cost = len(misses) * np.log(scaled.sum(axis=1) + 1e-9) + slopes * novel.sum()
    best = int((cost + (slopes - 1) ** 2 / (2 * 0.5**2)).argmin())
    return widening(scaled[best], LEVEL), float(slopes[best])
