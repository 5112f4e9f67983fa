"""From graphs to the distinct ions that they give, each with its formula and its end groups."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polysim.arrays import Floats
from polysim.display import listed
from polysim.distributions.maldi.isotopes import Element, monoisotopic
from polysim.distributions.maldi.parts import ELECTRON, HYDROGEN, SAME_MASS, Part, ends_of
from polysim.distributions.sol import Sol
from polysim.graphs import Graphs
from polysim.progress import ProgressOption

# A recipe gives only the mass of what a condensation splits off.
_LEAVING = ("O", "N", "CO", "CCO", "OCCO", "Cl", "Br", "CC(=O)O", "Oc1ccccc1", "O=C=O")


class Ions(NamedTuple):
    """The distinct ions of a sample. `table` and `atoms` have a row for each."""

    table: pd.DataFrame
    """`end_groups`, `units`, `mass`, `monoisotopic_mz`, `average_mz` and `share`."""
    elements: list[Element]
    atoms: Floats
    notes: list[str]


def ions_of(sol: Sol, adduct: Part, caps: Mapping[str, str], progress: ProgressOption) -> Ions:
    """Works out the ions that a sample gives.

    Args:
        sol: the sample.
        adduct: what each molecule gains.
        caps: by site type, a SMILES for what each such free site gains.
        progress: True shows progress and False does not; None shows it in a terminal or a notebook.
            A function is called with the share that is done.

    Returns:
        The ions, with notes of what was assumed.
    """
    species, sites = sol.graphs.species_table, sol.graphs.carried_sites
    groups, asked, usual, hidden, bonded = ends_of(sol.graphs, caps)
    own = dict(zip(species.names, map(Part.of, species.smiles, species.masses), strict=True))
    units = list((own | bonded).values())
    stars = np.array([hidden.get(name, unit.stars) for name, unit in (own | bonded).items()])
    rows, molecules = _distinct(sol, progress)
    composition, free, (bonds, is_ring, mass) = (
        rows[:, : len(units)],
        rows[:, len(units) : -3],
        rows[:, -3:].T,
    )
    named = [
        *zip(species.names, units, composition.T, strict=True),
        *((site, group, free[:, sites.index(site)]) for site, group in groups.items()),
    ]
    parts = [(part, count) for _, part, count in named if count.any()]
    has_stars = ~composition[:, stars == 0].any(axis=1)
    of_parts = sum(part.mass * count for part, count in parts)
    # A unit in its bonded form has already lost what the graph's mass may still hold.
    is_rebuilt = has_stars & composition[:, np.isin(species.names, list(bonded))].any(axis=1)
    mass = np.where(is_rebuilt, of_parts, mass)
    rest = mass - of_parts
    lost = np.where(abs(rest) < SAME_MASS, 0, -rest / np.maximum(bonds, 1))
    is_explained = lost == 0
    for leaving in map(Part.of, _LEAVING):
        matches = abs(lost - leaving.mass) < SAME_MASS
        parts.append((leaving._replace(stars=0), -bonds * matches))
        is_explained |= matches

    # Each bond takes two *, and each group or cap one. Without every * the ends cannot be counted.
    taken = free[:, [sites.index(site) for site in (*groups, *asked, *usual)]].sum(axis=1)
    is_countable = is_explained & has_stars
    capping = [(cap, free[:, sites.index(site)]) for site, cap in asked.items()]
    capping += [(cap, free[:, sites.index(s)] * is_countable) for s, cap in usual.items() if cap]
    capping.append((HYDROGEN, (composition @ stars - 2 * bonds - taken).clip(0) * is_countable))
    added = [(Part.of(cap), count) for cap, count in capping]
    mass = mass + sum(cap.mass * count for cap, count in added)

    parts += [*added, (adduct, np.ones(len(mass)))]
    known = [(part, count) for part, count in parts if part.atoms and count.any()]
    elements = sorted({element for part, _ in known for element in part.atoms})
    counts = np.array([count for _, count in known]).T
    atoms = (counts @ [[part.atoms[e] for e in elements] for part, _ in known]).clip(0)
    average = mass + adduct.mass - np.sign(adduct.mass) * ELECTRON
    exact = average - counts @ [part.mass for part, _ in known] + atoms @ monoisotopic(elements)

    is_end = (stars == 1) | (composition.max(axis=0) <= 2)
    is_end &= (stars == 1) | composition[:, ~is_end].any()
    ends = np.column_stack([is_ring, composition[:, is_end], free])
    names = [*np.array(species.names)[is_end], *(f"free {site}" for site in sites)]
    table = pd.DataFrame(
        {
            "end_groups": _labels(ends, names),
            "units": composition[:, ~is_end].sum(axis=1).astype(np.int64),
            "mass": mass,
            "monoisotopic_mz": exact,
            "average_mz": average,
            "share": molecules / molecules.sum(),
        }
    )
    vague = [name for name, part, count in named if count.any() and part.mass and not part.atoms]
    vague += ["what the recipe adds or splits off"] * (not is_explained.all())
    notes = [
        f"no formula is known for {listed(vague)}, so that part counts with its average mass and "
        "no isotopes"
    ] * bool(vague)
    if used := list(dict.fromkeys(cap for cap, count in capping if count.any())):
        notes.append(f"open ends are capped with {listed(used)}")
    if (~is_countable & (composition @ stars > 0)).any():
        notes.append(
            "open ends cannot be counted without a * for each, so only given caps are added"
        )
    return Ions(table, elements, atoms, notes)


def _distinct(sol: Sol, progress: ProgressOption) -> tuple[Floats, Floats]:
    """Rows of composition, free sites, bonds, ring and mass, and the molecules that have each."""
    sites = sol.graphs.carried_sites

    def tally(graphs: Graphs, molecules: Floats) -> Floats:
        free = (graphs.free_sites[site] for site in sites)
        shape = graphs.bonds, graphs.is_ring, graphs.mass.round(6)
        return _merged(np.column_stack([graphs.composition, *free, *shape, molecules]))

    held: list[Floats] = []
    for part in sol.map(tally, progress, "Ionizing"):
        held.append(part)
        if sum(map(len, held)) > 2 * len(held[0]):
            held = [_merged(np.concatenate(held))]
    rows = _merged(np.concatenate(held))
    return rows[:, :-1], rows[:, -1]


def _merged(rows: Floats) -> Floats:
    """Rows that differ only in the last column become one, with its sum."""
    numbers, firsts = _numbered(rows[:, :-1])
    return np.column_stack([rows[firsts, :-1], np.bincount(numbers, rows[:, -1])])


def _numbered(rows: Floats) -> tuple["np.typing.NDArray[np.intp]", "np.typing.NDArray[np.intp]"]:
    """For each row a number that equal rows share, and for each number one such row."""
    keys = pd.util.hash_pandas_object(pd.DataFrame(rows[:, rows.any(axis=0)]).assign(_=0), False)
    _, firsts, numbers = np.unique(keys.to_numpy(), return_index=True, return_inverse=True)
    return numbers, firsts


def _labels(ends: Floats, names: list[str]) -> Any:
    """For rows that say whether a molecule is a ring, and then count each of the `names`."""
    numbers, firsts = _numbered(ends)

    def label(row: Floats) -> str:
        words = [
            f"{n:.0f} " * (n != 1) + name
            for name, n in zip(names, row[1:].tolist(), strict=True)
            if n
        ]
        return " + ".join(["ring"] * int(row[0]) + words) or "no end group"

    return pd.Categorical(list(map(label, ends[firsts])))[numbers]
