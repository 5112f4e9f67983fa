"""The part of a simulated sample that dissolves, which is all that an instrument sees."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from polysim.arrays import Floats
from polysim.display import Rows
from polysim.errors import PolysimError
from polysim.files import PathLike
from polysim.graphs import Graphs, Population
from polysim.progress import ProgressOption
from polysim.recipe import Recipe
from polysim.simulation import simulate

Sample = Population | Recipe | PathLike


class Means(NamedTuple):
    """Molar mass averages, in g/mol."""

    mn: float
    mw: float
    mz: float

    @classmethod
    def of(cls, mass: Floats, molecules: Floats) -> Self:
        """For that many `molecules` of each `mass`."""
        sums = [float(molecules @ mass**order) for order in range(4)]
        return cls(sums[1] / sums[0], sums[2] / sums[1], sums[3] / sums[2])

    @property
    def dispersity(self) -> float:
        """Mw / Mn."""
        return self.mw / self.mn

    def to_dict(self) -> dict[str, float]:
        """The three averages and the dispersity."""
        return self._asdict() | {"dispersity": self.dispersity}

    def __str__(self) -> str:
        return "Mn {:,.0f}  Mw {:,.0f}  Mz {:,.0f} g/mol  dispersity {:.3f}".format(
            *self, self.dispersity
        )


@dataclass(frozen=True, eq=False)
class Sol:
    """A simulated sample after its gel and its unreacted monomer have been taken out."""

    graphs: Population
    """The whole sample, gel included."""
    true: Means
    """The sol's real averages."""
    gel_fraction: float
    """The share of the polymer's mass that stays on the filter."""

    @classmethod
    def of(cls, source: Sample, seed: int | None, progress: ProgressOption) -> Self:
        """From any graphs, or from a recipe that is run with that `seed`."""
        if isinstance(source, Population):
            if seed is not None:
                raise PolysimError("a seed goes with a recipe, and these graphs are already made")
        elif isinstance(source, str | os.PathLike) and Path(source).is_dir():
            raise PolysimError(f"{source}: is a folder; open a data set with polysim.open first")
        else:
            source = simulate(source, seed, progress=progress)
        sol = source.summary(progress=progress).polymer
        if math.isnan(sol.mn):
            cause = "is all gel, which is filtered out" if len(source) else "has no polymer"
            raise PolysimError(f"the sample {cause}, so an instrument would show nothing")
        return cls(source, Means(sol.mn, sol.mw, sol.mz), sol.gel_fraction)

    def map(self, function: Any, progress: ProgressOption, title: str) -> Iterator[Any]:
        """Calls `function` with each block's sol, and how many molecules each graph stands for."""

        def work(block: Graphs) -> Any:
            sol = block[~is_gel] if (is_gel := block.is_gel).any() else block
            molecules = 1 / sol.mass if self.graphs.by_weight else np.ones(len(sol))
            return function(sol, molecules) if len(sol) else None

        return (part for part in self.graphs.map_blocks(work, progress, title) if part is not None)

    def to_dict(self) -> dict[str, Any]:
        """What the sample is, for JSON."""
        return {
            "graphs": len(self.graphs),
            "seed": getattr(self.graphs, "seed", None),
            "gel_filtered_out": self.gel_fraction,
            "true": self.true.to_dict(),
        }

    def facts(self) -> Rows:
        """What the sample is, for people."""
        seed = getattr(self.graphs, "seed", None)
        sample = f"{len(self.graphs):,} graphs" + f", seed {seed}" * (seed is not None)
        gel = f"{self.gel_fraction:.1%} of the polymer's mass is filtered out; the rest is shown"
        return [
            ("Sample", f"{sample} (unreacted monomer not counted)"),
            *[("Gel", gel)] * bool(self.gel_fraction),
            ("True", str(self.true)),
        ]


def check_ranges(settings: Mapping[str, tuple[float, float, float]]) -> None:
    """Each of the `settings` has, under its name, its value, its lowest and its highest."""
    for name, (value, low, high) in settings.items():
        if not low <= value <= high:
            raise PolysimError(f"{name} must lie between {low:g} and {high:g}, not {value:g}")


def binned(places: Floats, weights: Floats, length: int) -> Floats:
    """Shares each of the `weights` between the two bins around its place, which keeps the mean.

    What lies outside the bins from 0 to `length` - 1 is dropped.
    """
    inside = (places >= 0) & (places < length - 1)
    part, whole = np.modf(places[inside])
    below, weights = whole.astype(np.int64), weights[inside]
    return np.bincount(
        np.append(below, below + 1), np.append(weights * (1 - part), weights * part), length
    ).astype(np.float64)
