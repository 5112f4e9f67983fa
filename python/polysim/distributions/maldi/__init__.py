"""MALDI mass spectra: of simulated molecules by end group, and from measured tables."""

from polysim.distributions.maldi.predicted import Spectrum, predict
from polysim.distributions.maldi.reading import Recording, read

__all__ = ["Recording", "Spectrum", "predict", "read"]
