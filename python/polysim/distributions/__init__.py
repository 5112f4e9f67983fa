"""Molar mass distributions: from averages, from theory, and from SEC files."""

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
