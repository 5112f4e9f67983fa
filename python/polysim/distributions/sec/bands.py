"""How a column spreads molecules of one size."""

import numpy as np
from scipy.signal import fftconvolve
from scipy.stats import exponnorm, norm

from polysim.arrays import Floats
from polysim.distributions.sol import check_ranges

STEP = 0.0025
"""Between the slices that are spread, in log10 M."""


def check_band(broadening: float, skew: float) -> None:
    """Checks that `spread` can resolve a band.

    Args:
        broadening: the standard deviation of the band's Gaussian, in log10 M.
        skew: the decay length of its tail towards low mass, in log10 M.

    Raises:
        PolysimError: if either number is out of range.
    """
    check_ranges({"broadening": (broadening, 0.005, 0.5), "skew": (skew, 0, 0.2)})


def spread(weights: Floats, broadening: float, skew: float) -> Floats:
    """Broadens a distribution as a column does.

    Args:
        weights: in slices from heavy to light, `STEP` apart.
        broadening: the standard deviation of the band's Gaussian, in log10 M.
        skew: the decay length of its tail towards low mass, in log10 M.

    Returns:
        The signal in the same slices, with a peak of 1.
    """
    lags = STEP * np.arange(-1500, 1501)
    band = (
        exponnorm.pdf(lags, skew / broadening, 0, broadening)
        if skew
        else norm.pdf(lags, 0, broadening)
    )
    signal = fftconvolve(weights, band, "same")
    return np.asarray(signal / signal.max())
