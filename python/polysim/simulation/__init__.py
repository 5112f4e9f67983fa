"""Running recipes: one reactor, or as many as it takes to make a number of graphs."""

from polysim.simulation.replicates import Replicates, replicate
from polysim.simulation.result import Result
from polysim.simulation.scaling import measure_scaling
from polysim.simulation.single import simulate
from polysim.simulation.stream import generate

__all__ = ["Replicates", "Result", "generate", "measure_scaling", "replicate", "simulate"]
