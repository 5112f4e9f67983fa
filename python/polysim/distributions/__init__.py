"""Molar mass distributions: from averages, from theory, and from SEC files."""

import lazy_loader

from polysim.distributions.base import Distribution
from polysim.distributions.families import (
    Discrete,
    Flory,
    LogNormal,
    Poisson,
    SchulzZimm,
    from_averages,
)
from polysim.distributions.measured import Measured
from polysim.distributions.mixture import Mixture

__getattr__, _, _ = lazy_loader.attach(__name__, ["maldi", "sec"])

__all__ = [
    "Discrete",
    "Distribution",
    "Flory",
    "LogNormal",
    "Measured",
    "Mixture",
    "Poisson",
    "SchulzZimm",
    "from_averages",
]
