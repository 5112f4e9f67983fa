"""A smooth curve through a fine histogram, sharp only where the counts can support that."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from polysim.arrays import Floats

_RUNGS = 4
"""Kernel widths for each doubling."""
_BIAS_OVER_NOISE = 1.0
_WINDOW = 3
"""Bias and noise are compared over this many kernel widths."""
_STEEPEST = 0.2
"""How fast the width may change along the axis. A jump would show as a kink."""


def smoothed(shares: Floats, quantum: Floats, least: Floats, most: float) -> Floats:
    """Gaussian smoothing whose width at each place grows until it blurs more than the noise.

    Args:
        shares: the histogram, with room for the tails at both ends.
        quantum: for each bin, the share that one counted item adds.
        least: for each bin, the narrowest kernel, in bins.
        most: the widest kernel, where `least` allows it.

    Returns:
        The smooth shares. Their sum is near that of the given ones.
    """
    rungs = np.arange(int(_RUNGS * np.log2(max(most, least.max(), 2))) + 2)
    widths = 2 * 2 ** (rungs[:, None] / _RUNGS)
    curves = _blurred(shares, widths)
    # Blurring once more changes a curve by about as much as the first blurring did.
    bias = _blurred((_blurred(curves, widths) - curves) ** 2, _WINDOW * widths)
    # An empty stretch could as well have held a few items, so a lone one makes no peak.
    unseen = quantum**2 / widths
    noise = (_blurred(shares * quantum, _WINDOW * widths) + unseen) / (2 * np.sqrt(np.pi) * widths)
    is_too_wide = (bias > _BIAS_OVER_NOISE * noise + 1e-12 * bias.max()) & (widths >= least)
    width = np.where(is_too_wide, widths, np.maximum(most, least)).min(axis=0)

    slope = _STEEPEST * np.arange(len(shares))
    width = np.minimum(
        np.minimum.accumulate(width - slope) + slope,
        np.minimum.accumulate((width + slope)[::-1])[::-1] - slope,
    )
    rung = np.clip(_RUNGS * np.log2(width / 2), 0, rungs[-1])
    blend = _blurred(np.maximum(1 - abs(rung - rungs[:, None]), 0), widths)

    # Smoothing what the curve missed, as a ratio, gives peaks their height back and stays positive.
    ratios = _blurred(shares / np.maximum(curves, 1e-9 * curves.max()), widths)
    curve: Floats = (blend * curves * ratios).sum(axis=0) / blend.sum(axis=0)
    return curve


def _blurred(values: Floats, widths: Floats) -> Floats:
    """A row for each width. By FFT, so that wide kernels cost no more than narrow ones."""
    size = next_fast_len(2 * values.shape[-1], real=True)
    kernels = np.exp(-2 * (np.pi * widths * rfftfreq(size)) ** 2)
    rows: Floats = irfft(rfft(values, size) * kernels, size)[:, : values.shape[-1]]
    return np.maximum(rows, 0)
