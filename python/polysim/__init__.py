"""From a polymerization recipe to millions of polymer graphs."""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# A star import neither hides the built-in `open`, nor needs torch or loads whole packages.
_PACKAGES = {"distributions", "features", "gcn", "gp", "maldi", "plots", "sec", "templates"}
__all__ = sorted(set(_names) - _PACKAGES - {"EndlessBatches", "open"})
