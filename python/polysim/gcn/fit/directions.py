"""Telling whether a value rises or falls steadily within groups of rows."""

from itertools import combinations

import numpy as np

from polysim.arrays import Booleans, Floats, Integers

_PIECES = 3
_CLEAR, _AGAINST = 3, 2
"""In standard errors: a trend over the whole range, and a piece that speaks against it."""
_FEWEST_SPARE_ROWS = _PIECES**2 + 1
_ROUNDS = 20
_TYPICAL = 3.5
"""An error of this many medians halves a row's weight."""
_JOINT = 0.75
"""Two inputs act jointly if their products bring the mean error below this share."""


def directions(levels: Floats, values: Floats, groups: Integers) -> Integers:
    """Fits a broken line for each input, with an offset for each group and Cauchy's weights.

    Args:
        levels: by row and input. Only their order counts.
        values: by row, with NaN for a gap.
        groups: each row's number of a group.

    Returns:
        By row and input, 1 or -1 if the values clearly rise or fall with the input, no third of
        its range says otherwise, and it acts jointly with no other; else 0. A group whose own rows
        go the other way gets 0.
    """
    known, found = ~np.isnan(values), np.zeros(levels.shape, np.int64)
    used = known & (np.bincount(groups, known)[groups] > 1)
    numbers, owners = np.unique(groups[used], return_inverse=True)
    spare = int(used.sum()) - len(numbers) - levels.shape[1] * _PIECES
    if spare < _FEWEST_SPARE_ROWS:
        return found
    ramps = np.array([*map(_ramps, levels[used].T)])
    rises, covariance, within = _fitted(np.vstack([*ramps, values[used]]), owners, spare)
    errors = within[-1] - rises @ within[:-1]
    for number in np.flatnonzero(~_act_jointly(ramps, errors, owners, spare)):
        own = slice(number * _PIECES, (number + 1) * _PIECES)
        sign, spread = np.sign(rises[own].sum()), covariance[own, own]
        is_clear = abs(rises[own].sum()) > _CLEAR * np.sqrt(spread.sum())
        if is_clear and (sign * rises[own] > -_AGAINST * np.sqrt(spread.diagonal())).all():
            line, effect = sign * within[own].sum(axis=0), rises[own] @ within[own]
            is_against = np.bincount(owners, line * (effect + errors)) < -1e-9
            found[:, number] = sign * ~np.isin(groups, numbers[is_against])
    return found


def _ramps(levels: Floats) -> Floats:
    """Each rises from 0 to 1 over its share of the distinct levels."""
    ranks = np.unique(levels, return_inverse=True)[1]
    pieces: Floats = ranks / max(ranks.max(), 1) * _PIECES - np.arange(_PIECES)[:, None]
    return pieces.clip(0, 1)


def _fitted(table: Floats, groups: Integers, spare: int) -> tuple[Floats, Floats, Floats]:
    """The last row's slopes on the others, their covariance, and the table less its offsets."""
    weights = np.ones(len(groups))
    for _ in range(_ROUNDS):
        within = _less_offsets(table, groups, weights)
        ramps, weighted = within[:-1], within[:-1] * weights
        # The ridge gives a large error to what the rows cannot tell apart.
        inverse = np.linalg.inv(weighted @ ramps.T + 1e-6 * np.eye(len(ramps)))
        rises = inverse @ weighted @ within[-1]
        errors = within[-1] - rises @ ramps
        weights = 1 / (1 + (errors / (_TYPICAL * np.median(abs(errors)) + 1e-6)) ** 2)
    return rises, inverse * (weights @ errors**2 / spare + 1e-12), within


def _act_jointly(ramps: Floats, errors: Floats, groups: Integers, spare: int) -> Booleans:
    found, weights = np.zeros(len(ramps), bool), np.ones(len(groups))
    for first, second in combinations(range(len(ramps)), 2):
        table = np.vstack(
            [*(ramps[first, :, None] * ramps[second]), *ramps[[first, second]], errors]
        )
        within = _less_offsets(table, groups, weights)
        left = within[-1] - np.linalg.lstsq(within[:-1].T, within[-1], rcond=None)[0] @ within[:-1]
        by_chance = np.sqrt(1 - _PIECES**2 / spare)
        found[[first, second]] |= abs(left).mean() < _JOINT * by_chance * abs(errors).mean()
    return found


def _less_offsets(table: Floats, groups: Integers, weights: Floats) -> Floats:
    shares = weights / np.bincount(groups, weights)[groups]
    return np.array([own - np.bincount(groups, shares * own)[groups] for own in table])
