"""Adjusting a stratified sample so that it has its distribution's Mn and Mw.

A few masses miss the far tail, which carries much of Mw: 20 mid-quantiles of a log-normal with a
dispersity of 1.8 put it 13% low.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq, least_squares
from scipy.special import ndtr, ndtri

from polysim.arrays import Floats
from polysim.errors import PolysimError


def adjusted(
    shares: Floats, quantile: Callable[[Floats], Floats], order: int, mn: float, mw: float
) -> Floats:
    """Turns shares into masses with exactly the given averages.

    Args:
        shares: one from each of equally likely slices.
        quantile: gives the distribution's masses at shares.
        order: 0 for a sample by number, and 1 by weight.
        mn: to reach.
        mw: likewise.

    Returns:
        A mass for each share. A single one is the sample's plain mean.

    Raises:
        PolysimError: if the masses are too few for the dispersity.
    """
    wanted = np.log([mn, mw])
    if len(shares) == 1 or mw / mn < 1 + 1e-9:
        return np.full(len(shares), (mn, mw)[order])

    # First move the shares, not the masses, which leaves peaks and gaps where they are.
    scores = ndtri(shares)

    def logs_at(warp: Floats) -> Floats:
        return np.log(quantile(ndtr(warp[0] + np.exp(warp[1]) * scores)))

    def misses(warp: Floats) -> Floats:
        return _log_averages(logs_at(warp), order) - wanted

    def slopes(warp: Floats) -> Floats:
        # Wide differences, because a discrete distribution's quantiles are flat between steps.
        return np.transpose([misses(warp + h) - misses(warp - h) for h in 0.02 * np.eye(2)]) / 0.04

    logs = logs_at(least_squares(misses, [0.0, 0.0], slopes, bounds=(-1, 1), max_nfev=20).x)
    if np.ptp(logs) < 1e-9:
        logs = logs + 1e-3 * scores

    # What is left, as where masses come in steps, is mended by a stretch on the log scale.
    def excess_spread(stretch: float) -> float:
        return float(np.diff(_log_averages(stretch * (logs - logs.mean()), order) - wanted)[0])

    most = 50 / np.ptp(logs)
    if excess_spread(most) <= 0:
        raise PolysimError(f"{len(shares)} masses are too few for a dispersity of {mw / mn:.3g}")
    logs = brentq(excess_spread, 0, most) * (logs - logs.mean())
    masses: Floats = np.exp(logs + wanted[0] - _log_averages(logs, order)[0])
    return masses


def _log_averages(logs: Floats, order: int) -> Floats:
    """Of Mn and Mw, for masses that were sampled by number (order 0) or by weight (order 1)."""
    masses = np.exp(logs)
    return np.diff(np.log([(masses ** (power - order)).sum() for power in range(3)]))
