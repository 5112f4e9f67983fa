"""Molar mass averages and distributions of the sol, and the share of gel."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polysim import _core
from polysim.arrays import Booleans, Floats, Integers
from polysim.display import Facts, Rows, rounded_to
from polysim.errors import PolysimError, whole_number

if TYPE_CHECKING:
    import pandas

Unreacted = list[tuple[float, float]] | None
"""(mass, molecules) for each species, where that is known."""

_FINE = 100_000
_AVERAGES = {
    "mn": (-1, 1, 0, 0),
    "mw": (0, -1, 1, 0),
    "mz": (0, 0, -1, 1),
    "dispersity": (1, -2, 1, 0),
}
"""Each is a product of these powers of the moments 0 to 3."""


class Sizes(NamedTuple):
    """What the averages need of a block: each graph's mass and gel flag, and the totals."""

    mass: Floats
    is_gel: Booleans
    units: int
    bonds: int


@dataclass(frozen=True)
class Averages:
    """Of the sol, in g/mol. They are NaN if it is empty."""

    mn: float
    mw: float
    mz: float
    dispersity: float
    gel_fraction: float
    """The gel's share of the mass that is counted."""
    errors: dict[str, float] = field(default_factory=dict, repr=False, compare=False)
    """By average, its standard error if the molecules were independent. It decides how many
    digits are printed; replicates give the true one."""

    def text(self, name: str) -> str:
        """Prints an average with the digits that so many molecules support.

        Args:
            name: "mn", "mw", "mz" or "dispersity".

        Returns:
            The text.
        """
        most = 3 if name == "dispersity" else 1
        return rounded_to(getattr(self, name), self.errors.get(name, 0), most)

    def __str__(self) -> str:
        if math.isnan(self.mn):
            return "no molecules"
        return "Mn {}  Mw {}  Mz {} g/mol  dispersity {}".format(*map(self.text, _AVERAGES))


@dataclass(frozen=True, repr=False)
class Summary(Facts):
    """The counts and the molar mass averages of some graphs.

    `polymer` leaves out unreacted monomer. `with_unreacted` counts it, and is None where its amount
    is not known.
    """

    graphs: int
    units: int
    bonds: int
    polymer: Averages
    """Unreacted monomer is not counted."""
    with_unreacted: Averages | None

    @property
    def gel_fraction(self) -> float:
        """By mass. As in Flory's theory, unreacted monomer is sol, where its amount is known."""
        return (self.with_unreacted or self.polymer).gel_fraction

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            Plain values by name. The averages at the top are `polymer`'s, and NaN becomes None.
        """

        def plain(averages: Averages) -> dict[str, float | None]:
            values = ((name, getattr(averages, name)) for name in (*_AVERAGES, "gel_fraction"))
            return {name: None if math.isnan(value) else value for name, value in values}

        return {
            "graphs": self.graphs,
            "units": self.units,
            "bonds": self.bonds,
            **plain(self.polymer),
            "averages_of": "the sol, unreacted monomer not counted",
            "gel_fraction": self.gel_fraction,
            "gel_fraction_of_polymer": self.polymer.gel_fraction,
            "with_unreacted": self.with_unreacted and plain(self.with_unreacted),
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        rows = [("Graphs", f"{self.graphs:,}, with {self.units:,} units and {self.bonds:,} bonds")]
        part = "Sol" if self.gel_fraction else "Polymer"
        counted = "counted" if self.with_unreacted else "not counted"
        if self.gel_fraction:
            rows.append(
                ("Gel fraction", f"{self.gel_fraction:.3f} by mass (unreacted monomer {counted})")
            )
        rows.append((part, f"{self.polymer}  (unreacted monomer not counted)"))
        if self.with_unreacted and self.with_unreacted != self.polymer:
            rows.append(
                (f"{part} and monomer", f"{self.with_unreacted}  (unreacted monomer counted)")
            )
        return rows


@dataclass(frozen=True, repr=False)
class Split(Facts):
    """The averages of the graphs that have a free site of one type, and of the others."""

    site: str
    having: Summary
    lacking: Summary

    def to_dict(self) -> dict[str, Any]:
        """Describes it for scripts.

        Returns:
            The summaries `with` and `without` the site, each with its `share` of the graphs.
        """
        total = max(self.having.graphs + self.lacking.graphs, 1)
        return {"site": self.site} | {
            key: part.to_dict() | {"share": part.graphs / total}
            for key, part in {"with": self.having, "without": self.lacking}.items()
        }

    def facts(self) -> Rows:
        """Describes it for people.

        Returns:
            Pairs of a label and a text, as they are printed.
        """
        total = max(self.having.graphs + self.lacking.graphs, 1)
        rows = []
        for key, part in {"With": self.having, "Without": self.lacking}.items():
            share = part.graphs / total
            percent = rounded_to(100 * share, 100 * math.sqrt(share * (1 - share) / total), 2)
            rows.append(
                (f"{key} {self.site}", f"{part.graphs:,} graphs, {percent}%: {part.polymer}")
            )
        return rows


def sizes_of(
    mass: Floats,
    units: Integers,
    bonds: Integers,
    is_gel: NDArray[Any] | None = None,
) -> Sizes:
    """Gathers what the averages need from a block's columns.

    Args:
        mass: of each graph.
        units: likewise.
        bonds: likewise.
        is_gel: likewise. Without it, their cycle ranks tell.

    Returns:
        The block's sizes.
    """
    gels = bonds - units + 1 >= _core.GEL_CYCLE_RANK if is_gel is None else is_gel != 0
    return Sizes(mass, gels, int(units.sum()), int(bonds.sum()))


def summarize(parts: Iterable[Sizes], unreacted: Unreacted, by_weight: bool) -> Summary:
    """Works out the averages in one pass.

    Args:
        parts: the sizes of each block.
        unreacted: the mass and the molecules of each unreacted species; None if they are not known.
        by_weight: whether each graph stands for an equal weight of polymer.

    Returns:
        The counts, and the averages without and with unreacted monomer.
    """
    graphs = units = bonds = 0
    # Row 0 sums what each graph stands for, times the powers of its mass. Row 1 has its square.
    gel_mass, sums = 0.0, np.zeros((2, 7))
    for part in parts:
        graphs, units, bonds = graphs + len(part.mass), units + part.units, bonds + part.bonds
        gel_mass += part.mass[part.is_gel].sum()
        sol = part.mass[~part.is_gel]
        molecules = _molecules(sol, by_weight)
        sums[0] += (moments := _power_sums(molecules, sol))
        sums[1] += _power_sums(1 / sol**2, sol) if by_weight else moments
    with_unreacted = None
    if unreacted is not None:
        extra = sum(molecules * mass ** np.arange(7) for mass, molecules in unreacted)
        with_unreacted = _averages(sums + extra, gel_mass)
    return Summary(graphs, units, bonds, _averages(sums, gel_mass), with_unreacted)


def _power_sums(weights: Floats, mass: Floats) -> list[float]:
    """The `weights` are used up."""
    return [weights.sum(), *(np.multiply(weights, mass, out=weights).sum() for _ in range(6))]


def _molecules(mass: Floats, by_weight: bool) -> Floats:
    """How many each graph stands for."""
    return 1 / mass if by_weight else np.ones(len(mass))


def _averages(sums: Floats, gel_mass: float) -> Averages:
    moments = sums[0, :4]
    gel_fraction = float(gel_mass and gel_mass / (gel_mass + moments[1]))
    if not moments[0]:
        return Averages(math.nan, math.nan, math.nan, math.nan, gel_fraction)
    mn, mw, mz = (moments[1:] / moments[:-1]).tolist()
    slopes = np.array(list(_AVERAGES.values())) / moments
    products = sums[1][np.add.outer(range(4), range(4))]
    errors = np.sqrt(abs((slopes @ products * slopes).sum(axis=1))) * (mn, mw, mz, mw / mn)
    return Averages(mn, mw, mz, mw / mn, gel_fraction, dict(zip(_AVERAGES, errors, strict=True)))


def mass_distribution(
    parts: Callable[[], Iterable[Sizes]],
    unreacted: Unreacted,
    by_weight: bool,
    bins: int,
    heaviest_unit: float,
) -> "pandas.DataFrame":
    """Sorts the sol into bins of log mass.

    Args:
        parts: gives the sizes of each block. It is called twice.
        unreacted: the mass and the molecules of each unreacted species; None if they are not known.
        by_weight: whether each graph stands for an equal weight of polymer.
        bins: how many.
        heaviest_unit: its mass, which tells a step between two lengths from a gap.

    Returns:
        The table that `Population.mass_distribution` describes.

    Raises:
        PolysimError: if there is no sol, or `unreacted` is None.
    """
    import pandas

    if unreacted is None:
        raise PolysimError("only a result or a whole data set knows its unreacted monomer")
    bins = whole_number("bins", bins, 1, 1_000_000)

    def masses() -> Iterable[tuple[Floats, Floats]]:
        for part in parts():
            yield (sol := part.mass[~part.is_gel]), _molecules(sol, by_weight)
        yield from ((np.array([mass]), np.array([molecules])) for mass, molecules in unreacted)

    bounds = [(mass.min(), mass.max()) for mass, _ in masses() if mass.size]
    if not bounds:
        raise PolysimError("there is no sol, so no mass distribution")
    fine = np.linspace(np.log10(np.min(bounds)) - 1e-6, np.log10(np.max(bounds)) + 1e-6, _FINE + 1)
    sums = np.zeros((2, _FINE))
    for mass, molecules in masses():
        slots = np.searchsorted(fine, np.log10(mass)) - 1
        sums += [np.bincount(slots, share, _FINE) for share in (molecules, molecules * mass)]
    sums = sums[:, sums[0] > 0]
    cells = _cells(sums[1] / sums[0], heaviest_unit)
    edges = np.linspace(cells[0], cells[-1], bins + 1)
    below = np.repeat(np.cumsum(np.pad(sums, [(0, 0), (1, 0)]), axis=1), 2, axis=1)[:, 1:-1]
    number, weight = (np.diff(np.interp(edges, cells, row)) for row in below)
    return pandas.DataFrame(
        {
            "mass": 10 ** ((edges[:-1] + edges[1:]) / 2),
            "low": 10 ** edges[:-1],
            "high": 10 ** edges[1:],
            "number_fraction": number / number.sum(),
            "weight_fraction": weight / weight.sum(),
            "dw_dlogm": weight / weight.sum() / np.diff(edges),
        }
    )


def _cells(masses: Floats, heaviest_unit: float) -> Floats:
    """log10 of the two ends of the range that each of these ascending masses stands for.

    Masses come in steps of one unit, and bins that hold two steps or three would look like a comb.
    So each reaches halfway to its neighbours, unless the gap is too wide to be one of those.
    """
    halves = np.diff(masses) / 2
    is_step = halves <= np.maximum(2 * heaviest_unit, 0.01 * masses[1:])
    below, above = (
        np.pad(np.where(is_step, halves, np.nan), pad, constant_values=np.nan)
        for pad in [(1, 0), (0, 1)]
    )
    mirrored = np.minimum(np.fmin(below, above), masses / 2)
    mirrored = np.where(np.isnan(mirrored), np.minimum(heaviest_unit, masses / 2) / 2, mirrored)
    below, above = (np.where(np.isnan(side), mirrored, side) for side in (below, above))
    return np.maximum.accumulate(np.log10([masses - below, masses + above]).T.ravel())
