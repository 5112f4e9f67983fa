"""What a row of the verification claims, and measures that several rows share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polysim import Graphs, Recipe, Result

STYRENE, ACRYLATE = "*CC(*)c1ccccc1", "*CC(*)C(=O)OC"
Measure = Callable[[Result], float]


@dataclass(frozen=True)
class Claim:
    quantity: str
    theory: float
    measure: Measure
    allowance: float = 0.0
    """Relative."""
    is_least: bool = False
    """Whether theory only says that the measure is larger."""


@dataclass(frozen=True)
class Case:
    name: str
    recipe: Recipe
    claims: list[Claim]
    conversions: tuple[float, ...] = ()
    times: tuple[float, ...] = ()
    reactors: int = 1
    """For each seed. A small reactor is cheap, and needs more runs to show its error."""
    most_seeds: int = 10**9


def lengths(graphs: Graphs, *monomers: str) -> np.ndarray:
    return graphs.composition[:, [graphs.species.index(name) for name in monomers]].sum(axis=1)


def dispersity(sizes: np.ndarray) -> float:
    return float((sizes**2.0).mean() / sizes.mean() ** 2)


def with_monomers(result: Result) -> np.ndarray:
    return np.append(result.graphs.units, np.ones(sum(result.unreacted.values())))
