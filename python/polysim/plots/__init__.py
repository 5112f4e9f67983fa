"""Plots, as matplotlib figures. None needs a screen or changes pyplot's state."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
