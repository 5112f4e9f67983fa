"""Spreading a number over several inputs, so that a network can soon learn any curve of it."""

import numpy as np

from polysim.arrays import Floats

_WAVES, _RAMPS = 8, 16
SIZE = _WAVES + _RAMPS
PLAIN = 0.3
"""On a number itself, beside its bases. It alone goes on past the training rows, where a network
that leans on it overshoots."""


def spread(shares: Floats) -> Floats:
    """Expands places within a range. Waves make smooth trends easy, and ramps sharp transitions.

    Args:
        shares: from 0 to 1. Beyond them the result stays as it is at the ends.

    Returns:
        A row of `SIZE` numbers for each, which are near zero on average. NaN gives zeros.
    """
    shares, orders = shares.clip(0, 1)[:, None], np.arange(1, _WAVES + 1)
    waves = np.cos(np.pi * shares * orders) / np.sqrt(orders)
    ramps = (shares * _RAMPS - np.arange(_RAMPS)).clip(0, 1) - 0.5
    return np.nan_to_num(np.hstack([waves, ramps]))
