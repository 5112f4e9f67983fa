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
        """Averages masses.

        Args:
            mass: in g/mol.
            molecules: how many have each.

        Returns:
            The averages.
        """
        sums = [float(molecules @ mass**order) for order in range(4)]
        return cls(sums[1] / sums[0], sums[2] / sums[1], sums[3] / sums[2])

    @property
    def dispersity(self) -> float:
        """Mw / Mn."""
        return self.mw / self.mn

    def to_dict(self) -> dict[str, float]:
        """Describes it for scripts.

        Returns:
            The three averages and the dispersity.
        """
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
        """Filters a sample.

        Args:
            source: any graphs, or a recipe to run.
            seed: for a recipe.
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.

        Returns:
            The sol.

        Raises:
            PolysimError: if there is none, or a seed is given with graphs.
        """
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
        """Applies a function to each block's sol, on all cores.

        Args:
            function: takes the graphs, and how many molecules each stands for.
            progress: True shows progress and False does not; None shows it in a terminal or a
                notebook. A function is called with the share that is done.
            title: of the progress bar.

        Returns:
            What it returns, for the blocks that have any sol.
        """

        def work(block: Graphs) -> Any:
            sol = block[~is_gel] if (is_gel := block.is_gel).any() else block
            molecules = 1 / sol.mass if self.graphs.by_weight else np.ones(len(sol))
            return function(sol, molecules) if len(sol) else None

        return (part for part in self.graphs.map_blocks(work, progress, title) if part is not None)

    def to_dict(self) -> dict[str, Any]:
        """Describes the sample for scripts.

        Returns:
            Its size, seed, gel fraction and true averages.
        """
        return {
            "graphs": len(self.graphs),
            "seed": getattr(self.graphs, "seed", None),
            "gel_filtered_out": self.gel_fraction,
            "true": self.true.to_dict(),
        }

    def facts(self) -> Rows:
        """Describes the sample for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        seed = getattr(self.graphs, "seed", None)
        sample = f"{len(self.graphs):,} graphs" + f", seed {seed}" * (seed is not None)
        gel = f"{self.gel_fraction:.1%} of the polymer's mass is filtered out; the rest is shown"
        return [
            ("Sample", f"{sample} (unreacted monomer not counted)"),
            *[("Gel", gel)] * bool(self.gel_fraction),
            ("True", str(self.true)),
        ]


def check_ranges(settings: Mapping[str, tuple[float, float, float]]) -> None:
    """Checks an instrument's settings.

    Args:
        settings: under each one's name, its value, its lowest and its highest.

    Raises:
        PolysimError: naming the first that is out of range.
    """
    for name, (value, low, high) in settings.items():
        if not low <= value <= high:
            raise PolysimError(f"{name} must lie between {low:g} and {high:g}, not {value:g}")


def binned(places: Floats, weights: Floats, length: int) -> Floats:
    """Shares each weight between the two bins around its place, which keeps the mean.

    Args:
        places: in bins. What lies outside 0 to `length` - 1 is dropped.
        weights: one for each place.
        length: how many bins there are.

    Returns:
        The sum in each bin.
    """
    inside = (places >= 0) & (places < length - 1)
    part, whole = np.modf(places[inside])
    below, weights = whole.astype(np.int64), weights[inside]
    return np.bincount(
        np.append(below, below + 1), np.append(weights * (1 - part), weights * part), length
    ).astype(np.float64)
