"""A simulated SEC measurement whose result has given averages."""

import math
from dataclasses import dataclass

import numpy as np

from polysim.arrays import Floats
from polysim.distributions.base import Distribution
from polysim.distributions.families import from_averages
from polysim.distributions.measured import Measured
from polysim.distributions.sec.analysis import Analysis, analyze
from polysim.distributions.sec.bands import STEP, check_band, spread
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.traces import Trace
from polysim.distributions.sol import check_ranges
from polysim.errors import PolysimError
from polysim.simulation.engine import chosen_seed

_TIME = np.linspace(0, 26, 5201)
_CALIBRATION = (-0.5, 12.0)
_LOGS = np.polyval(_CALIBRATION, _TIME)


@dataclass(frozen=True)
class Simulated:
    """A made-up SEC measurement. `simulate` returns it."""

    true: Distribution
    """The sample, before the column broadens it."""
    trace: Trace
    method: Method
    """Reads the trace as `analysis`."""
    analysis: Analysis
    seed: int

    @property
    def distribution(self) -> Measured:
        """What the trace reads as."""
        return self.analysis.distribution


def simulate(
    mn: float,
    mw: float,
    family: str = "log-normal",
    *,
    broadening: float = 0.02,
    skew: float = 0.0,
    noise: float = 0.0,
    drift: float = 0.0,
    seed: int | None = None,
) -> Simulated:
    """Makes a trace that reads as this Mn and Mw, within 0.1%.

    Args:
        mn: in g/mol.
        mw: likewise.
        family: of the sample: log-normal or schulz-zimm.
        broadening: the standard deviation of the symmetric band, in log10 M.
        skew: the decay length of the band's tail towards low mass, in log10 M.
        noise: its standard deviation, over the peak's height.
        drift: the baseline's rise over the run, over the peak's height.
        seed: of the noise; drawn, and recorded in the result, if not given.

    Returns:
        The trace, the method that reads it, and the sample behind it.

    Raises:
        PolysimError: if a setting is out of range, or the band or the noise rules these averages
            out.

    Examples:
        >>> round(simulate(30_000, 54_000, seed=1).distribution.dispersity, 2)
        1.8
    """
    from_averages(family, mn, mw)  # refuses wrong averages
    check_ranges({"mn": (mn, 500, 1e7), "noise": (noise, 0, 0.05), "drift": (drift, -10, 10)})
    check_band(broadening, skew)
    seed = chosen_seed(seed)
    flaws = noise * np.random.default_rng(seed).normal(size=len(_TIME)) + drift * _TIME / _TIME[-1]

    # The band multiplies the weight average of M^k by exp(k^2 sigma^2 / 2) / (1 + k tau).
    sigma, tau = broadening * math.log(10), skew * math.log(10)
    swell = math.exp(sigma**2 / 2)
    guess = np.array([mn * swell / (1 - tau), mw * (1 + tau) / swell])
    if guess[1] < guess[0]:
        raise PolysimError(
            f"this band alone gives a dispersity of {swell**2 / (1 - tau**2):.4f}, above Mw / Mn; "
            "lower the broadening or the skew"
        )
    clean = _broadened(from_averages(family, *guess), broadening, skew)
    start, end = _TIME[(clean > max(noise / 10, 1e-6)) & (_LOGS > 0)][[0, -1]].tolist()
    method = Method().updated(calibration=_CALIBRATION, limits=(start, end), baseline=(start, end))

    # Limits and noise have no closed form, so the sample is corrected until the reading is right.
    for _ in range(100):
        true = from_averages(family, guess[0], max(guess))
        trace = Trace(_TIME, _broadened(true, broadening, skew) + flaws, "simulated")
        analysis = analyze(trace, method)
        misses = np.array([mn / analysis.distribution.mn, mw / analysis.distribution.mw])
        if abs(misses - 1).max() < 2e-4:
            return Simulated(true, trace, method, analysis, seed)
        guess *= misses**0.8
    raise PolysimError("no sample reads as these averages through such noise; lower the noise")


def _broadened(sample: Distribution, broadening: float, skew: float) -> Floats:
    edges = 10 ** np.append(_LOGS + STEP / 2, _LOGS[-1] - STEP / 2)
    return spread(-np.diff(sample.cdf(edges, "weight")), broadening, skew)
