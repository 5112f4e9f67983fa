"""Plots, as matplotlib figures. None needs a screen or changes pyplot's state."""

from polysim.plots.curves import composition_drift, kinetics
from polysim.plots.figure import save
from polysim.plots.fits import fit
from polysim.plots.instruments import chromatogram, spectrum
from polysim.plots.masses import mass_distribution
from polysim.plots.measurements import overlay, sec
from polysim.plots.molecules import molecule
from polysim.plots.networks import against_mn, embeddings, learning_curves, misclassified
from polysim.plots.panels import heat_map, intervals, latent_maps
from polysim.plots.predictions import calibration, confusion, parity, roc
from polysim.plots.speed import scaling

__all__ = [
    "against_mn",
    "calibration",
    "chromatogram",
    "composition_drift",
    "confusion",
    "embeddings",
    "fit",
    "heat_map",
    "intervals",
    "kinetics",
    "latent_maps",
    "learning_curves",
    "mass_distribution",
    "misclassified",
    "molecule",
    "overlay",
    "parity",
    "roc",
    "save",
    "scaling",
    "sec",
    "spectrum",
]
