"""Gaussian processes with categorical inputs: predicting, ranking and choosing what to make."""

import lazy_loader

from polysim.errors import needs_extra

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = needs_extra("learn")(_load)
