"""Size exclusion chromatography: from instrument files to distributions, and back."""

from polysim.distributions.sec.analysis import Analysis, analyze, read
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.predicted import Chromatogram, predict
from polysim.distributions.sec.simulated import simulate
from polysim.distributions.sec.standards import calibrate
from polysim.distributions.sec.traces import Trace

__all__ = [
    "Analysis",
    "Calibration",
    "Chromatogram",
    "Method",
    "Trace",
    "analyze",
    "calibrate",
    "predict",
    "read",
    "simulate",
]
