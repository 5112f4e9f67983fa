"""Size exclusion chromatography: from instrument files to distributions, and back."""

from polysim.distributions.sec.analysis import Analysis, analyze, read
from polysim.distributions.sec.calibration import Calibration
from polysim.distributions.sec.method import Method
from polysim.distributions.sec.simulated import simulate
from polysim.distributions.sec.standards import calibrate
from polysim.distributions.sec.traces import Trace

__all__ = ["Analysis", "Calibration", "Method", "Trace", "analyze", "calibrate", "read", "simulate"]
