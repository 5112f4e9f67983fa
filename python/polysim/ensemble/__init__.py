"""Graphs at target masses, and recipes for a target Mn, by searching a recipe's ranges."""

from polysim.ensemble.building import make_ensemble
from polysim.ensemble.optimizing import Optimum, optimize
from polysim.ensemble.result import Ensemble

__all__ = ["Ensemble", "Optimum", "make_ensemble", "optimize"]
