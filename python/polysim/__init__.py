"""From a polymerization recipe to millions of polymer graphs."""

from importlib import import_module
from typing import TYPE_CHECKING

from polysim.errors import DatasetError, ModelError, PolysimError, RecipeError, SimulationError

if TYPE_CHECKING:
    from polysim import distributions as distributions
    from polysim import features as features
    from polysim import gcn as gcn
    from polysim import gp as gp
    from polysim import plots as plots
    from polysim.distributions import maldi as maldi
    from polysim.distributions import sec as sec
    from polysim.ensemble import Ensemble as Ensemble
    from polysim.ensemble import make_ensemble as make_ensemble
    from polysim.ensemble import optimize as optimize
    from polysim.fitting import Fit as Fit
    from polysim.fitting import fit as fit
    from polysim.graphs import Graph as Graph
    from polysim.graphs import Graphs as Graphs
    from polysim.recipe import Library as Library
    from polysim.recipe import Recipe as Recipe
    from polysim.recipe import templates as templates
    from polysim.simulation import Result as Result
    from polysim.simulation import generate as generate
    from polysim.simulation import measure_scaling as measure_scaling
    from polysim.simulation import replicate as replicate
    from polysim.simulation import simulate as simulate
    from polysim.store import Dataset as Dataset
    from polysim.store import open as open
    from polysim.store import write as write
    from polysim.store.pyg import EndlessBatches as EndlessBatches

__version__ = "0.2.0"

# `open` is left out so that a star import does not hide the built-in, and `EndlessBatches` so that
# it does not need torch.
__all__ = [
    "Dataset",
    "DatasetError",
    "Ensemble",
    "Fit",
    "Graph",
    "Graphs",
    "Library",
    "ModelError",
    "PolysimError",
    "Recipe",
    "RecipeError",
    "Result",
    "SimulationError",
    "fit",
    "generate",
    "make_ensemble",
    "measure_scaling",
    "optimize",
    "replicate",
    "simulate",
    "write",
]

# Everything loads on first use, which keeps `import polysim` quick.
_MODULES = {
    "distributions": "distributions",
    "features": "features",
    "gcn": "gcn",
    "gp": "gp",
    "maldi": "distributions.maldi",
    "plots": "plots",
    "sec": "distributions.sec",
    "templates": "recipe.templates",
}
_HOMES = {
    **dict.fromkeys(["Ensemble", "make_ensemble", "optimize"], "ensemble"),
    **dict.fromkeys(["Fit", "fit"], "fitting"),
    **dict.fromkeys(["Graph", "Graphs"], "graphs"),
    **dict.fromkeys(["Library", "Recipe"], "recipe"),
    **dict.fromkeys(
        ["Result", "generate", "measure_scaling", "replicate", "simulate"], "simulation"
    ),
    **dict.fromkeys(["Dataset", "open", "write"], "store"),
    "EndlessBatches": "store.pyg",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            value = import_module(f"polysim.{_MODULES[name]}")
        elif name in _HOMES:
            value = getattr(import_module(f"polysim.{_HOMES[name]}"), name)
        else:
            raise AttributeError(f"module 'polysim' has no attribute {name!r}")
        globals()[name] = value
        return value


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES, *_HOMES})
