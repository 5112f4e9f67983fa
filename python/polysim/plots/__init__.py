"""Plots, as matplotlib figures. None needs a screen or changes pyplot's state."""

from polysim.plots.curves import composition_drift, kinetics, mass_distribution
from polysim.plots.figure import save
from polysim.plots.measurements import overlay, sec
from polysim.plots.molecules import molecule
from polysim.plots.speed import scaling

__all__ = [
    "composition_drift",
    "kinetics",
    "mass_distribution",
    "molecule",
    "overlay",
    "save",
    "scaling",
    "sec",
]
