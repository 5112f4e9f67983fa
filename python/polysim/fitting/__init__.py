"""Adjusting a recipe's numbers to measurements."""

from polysim.fitting.fitting import fit
from polysim.fitting.result import Estimate, Fit

__all__ = ["Estimate", "Fit", "fit"]
