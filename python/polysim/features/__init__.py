"""Descriptors of repeat units and of proteins."""

import lazy_loader

# Lazily, so that the base install needs no scikit-learn, and worker processes start quickly.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "UnitFeaturizer"]
