"""How a column spreads molecules of one size."""

import numpy as np
from scipy.signal import fftconvolve
from scipy.stats import exponnorm, norm

from polysim.arrays import Floats
from polysim.distributions.sol import check_ranges

STEP = 0.0025
"""Between the slices that are spread, in log10 M."""


def check_band(broadening: float, skew: float) -> None:
    """Raises a PolysimError for a `broadening` or a `skew` that `spread` cannot resolve."""
    check_ranges({"broadening": (broadening, 0.005, 0.5), "skew": (skew, 0, 0.2)})


def spread(weights: Floats, broadening: float, skew: float) -> Floats:
    """The signal, with a peak of 1, from the `weights` in slices from heavy to light.

    The band is a Gaussian of width `broadening` with an exponential tail `skew`, in log10 M.
    """
    lags = STEP * np.arange(-1500, 1501)
    band = (
        exponnorm.pdf(lags, skew / broadening, 0, broadening)
        if skew
        else norm.pdf(lags, 0, broadening)
    )
    signal = fftconvolve(weights, band, "same")
    return np.asarray(signal / signal.max())
