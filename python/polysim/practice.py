"""Made-up tables to try the learners on. They follow simple laws, and are no measurements."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polysim.features import canonical
from polysim.files import replacing
from polysim.graphs import Graphs
from polysim.tables.writing import write_table

# Round figures for the Tg of long chains, in kelvin.
_UNITS = {
    "*CC(*)c1ccccc1": 375,
    "*CC(*)c1ccc(C)cc1": 385,
    "*CC(*)(C)C(=O)OC": 380,
    "*CC(*)(C)C(=O)OCC": 340,
    "*CC(*)(C)C(=O)OCCCC": 295,
    "*CC(*)C(=O)OC": 285,
    "*CC(*)C(=O)OCC": 250,
    "*CC(*)C(=O)OCCCC": 220,
}
_MONOMERS = ("cationic", "anionic", "hydrophobic", "neutral")
_PROTEINS = {"acidic": (-1, 0.3), "basic": (1, 0.2), "greasy": (0, 1), "mixed": (-0.4, 0.6)}
"""Each with its charge and its hydrophobicity."""


def samples(rows: int = 120, seed: int = 0) -> pd.DataFrame:
    """Makes up homopolymers and random copolymers.

    Args:
        rows: how many.
        seed: of the random choices and the noise.

    Returns:
        Each one's units, weight fractions, Mn and dispersity, with a noisy Tg from the laws of Fox
        and of Flory and Fox.
    """
    random, smiles = np.random.default_rng(seed), np.array([*_UNITS])
    first, second = random.integers(len(smiles), size=(2, rows))
    share = np.where(first == second, 1, random.choice([0.25, 0.5, 0.75, 1], rows))
    mn = np.exp(random.uniform(np.log(3e3), np.log(1e5), rows)).round(-2)
    limits = np.array([*_UNITS.values()])
    tg = _law(share / limits[first] + (1 - share) / limits[second], mn)
    return pd.DataFrame(
        {
            "psmiles_1": smiles[first],
            "fraction_1": share,
            "psmiles_2": np.where(share < 1, smiles[second], ""),
            "fraction_2": 1 - share,
            "fraction_basis": "weight",
            "mn": mn,
            "dispersity": random.uniform(1.05, 1.6, rows).round(2),
            "tg_K": (tg + random.normal(0, 3, rows)).round(1),
        }
    )


def true_tg(graphs: Graphs) -> float:
    """Works out what the law behind `samples` gives for a polymer that was made.

    Args:
        graphs: its molecules, of the table's monomers. End groups count only towards Mn.

    Returns:
        The glass transition temperature in kelvin, without noise.
    """
    species, limits = graphs.species_table, {canonical(unit): tg for unit, tg in _UNITS.items()}
    tgs = np.array([limits.get(canonical(unit) if unit else "", np.inf) for unit in species.smiles])
    weights = graphs.composition.sum(axis=0) * species.masses * np.isfinite(tgs)
    return float(_law(weights @ (1 / tgs) / weights.sum(), graphs.mass.mean()))


def _law(mean_reciprocal: Any, mn: Any) -> Any:
    return 1 / mean_reciprocal - 1e5 / mn


def candidates(polymers: int = 286) -> pd.DataFrame:
    """Lists copolymers of four monomers, in steps of 10%.

    Args:
        polymers: how many, of the 286 that there are.

    Returns:
        Each one's name and its percentage of each monomer. The first ones are those of `panel`.
    """
    grid = [s for s in itertools.product(range(0, 101, 10), repeat=4) if sum(s) == 100]
    table = pd.DataFrame(np.random.default_rng(0).permutation(grid)[:polymers], columns=_MONOMERS)
    table.insert(0, "polymer", [f"P{number + 1:03}" for number in range(len(table))])
    return table


def panel(polymers: int = 24) -> pd.DataFrame:
    """Makes up each polymer's binding to four proteins, by charge and by hydrophobicity.

    Args:
        polymers: how many of the `candidates` to take.

    Returns:
        A row for each polymer with each protein.
    """
    table = candidates(polymers).merge(pd.DataFrame({"protein": [*_PROTEINS]}), how="cross")
    charge, grease = np.transpose([_PROTEINS[name] for name in table["protein"]])
    cationic, anionic, hydrophobic, _ = table[[*_MONOMERS]].to_numpy().T / 100
    pull = 2 * charge * (anionic - cationic) + 3 * grease * np.sin(2.5 * hydrophobic) - 1
    noise = np.random.default_rng(0).normal(0, 0.02, len(table))
    return table.assign(binding=(1 / (1 + np.exp(-pull)) + noise).round(3))


def fasta() -> str:
    """Makes up random sequences that suit the panel's proteins.

    Returns:
        The text of a FASTA file.
    """
    random, entries = np.random.default_rng(0), []
    for name, (charge, grease) in _PROTEINS.items():
        charged = ("KR" if charge > 0 else "DE") * round(5 * abs(charge))
        residues = list("ACDEFGHIKLMNPQRSTVWY" + charged + "LV" * round(5 * grease))
        entries.append(f">{name}\n{''.join(random.choice(residues, 70))}\n")
    return "".join(entries)


FILES = ("samples.csv", "new.csv", "panel.csv", "candidates.csv", "proteins.fasta")


def write(folder: Path) -> None:
    """Writes all the practice files, under the names in `FILES`.

    Args:
        folder: where to put them.
    """
    tables = samples(), samples(5, seed=1).drop(columns="tg_K"), panel(), candidates()
    for name, table in zip(FILES[:-1], tables, strict=True):
        write_table(table, folder / name)
    with replacing(folder / FILES[-1]) as draft:
        draft.write_text(fasta(), encoding="utf-8")
