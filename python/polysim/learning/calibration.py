"""Setting the width of intervals from the errors on held-out rows."""

import numpy as np
from scipy.special import ndtri

from polysim.arrays import Floats

_FEWEST_FOR_A_QUANTILE = 10


def widening(misses: Floats, level: float) -> float:
    """Finds how much wider a model's intervals must be.

    Args:
        misses: the errors on held-out rows, in standard deviations. NaN is a gap.
        level: the share of new rows that an interval is to hold.

    Returns:
        The factor on the standard deviations.
    """
    misses = abs(misses[~np.isnan(misses)])
    if len(misses) < _FEWEST_FOR_A_QUANTILE:
        # A normal is assumed, and its doubtful width padded.
        return float(np.sqrt((misses @ misses + 8) / (len(misses) + 1)))
    reach = np.quantile(misses, min(level * (1 + 1 / len(misses)), 1))
    return float(reach / ndtri(0.5 + level / 2))
