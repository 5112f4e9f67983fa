"""SMILES beside RDKit joining the units, and sizes beside the making of their graphs."""

from collections.abc import Iterator
from functools import partial

from rdkit import Chem

import polysim
from claims import STYRENE
from engine import versus
from polysim import Graphs, templates
from timing import Row, best_in_turns, timed


def joined_by_rdkit(graphs: Graphs) -> list[str]:
    """For linear homopolymers, the quickest way: open units, one new bond each, no sanitizing."""
    start, unit = (Chem.MolFromSmiles(smiles) for smiles in ("C(C)CC", "CCc1ccccc1"))
    texts = []
    for units in graphs.units.tolist():
        molecule, end = Chem.RWMol(start), 0
        for _ in range(units - 1):
            head = molecule.GetNumAtoms()
            molecule.InsertMol(unit)
            molecule.AddBond(end, head, Chem.BondType.SINGLE)
            end = head + 1
        molecule.UpdatePropertyCache()
        texts.append(Chem.MolToSmiles(molecule, canonical=False))
    return texts


def smiles() -> Iterator[Row]:
    few = polysim.simulate(templates.living(STYRENE), 1).graphs
    for ours, theirs in zip(few[:5].to_smiles(), joined_by_rdkit(few[:5]), strict=True):
        assert Chem.CanonSmiles(ours) == Chem.CanonSmiles(theirs)
    times = best_in_turns(3, timed(partial(joined_by_rdkit, few)), timed(few.to_smiles, 5))
    yield versus("SMILES of 100 chains of 100 units, against RDKit joining them", *times)
    sets = [
        polysim.simulate(templates.living(STYRENE, length=length, chains=chains), 1).graphs
        for length, chains in ((100, 10**4), (10**4, 10**3))
    ]
    times = best_in_turns(2, *(timed(graphs.to_smiles) for graphs in sets))
    costs = [1e9 * seconds / g.total_units for seconds, g in zip(times, sets, strict=True)]
    yield Row(
        "Cost for each unit of a SMILES, 10^7 units in long chains against 10^6 in short ones",
        f"{costs[1] / costs[0]:.2f} x",
        f"{costs[1]:,.0f} against {costs[0]:,.0f} ns",
    )


def sizes() -> Iterator[Row]:
    shapes = {s: templates.living(STYRENE, architecture=s) for s in ("star", "branched")}
    for name in ("living", *shapes, "polyester", "network"):

        def make(name: str = name) -> list[Graphs]:
            return list(polysim.generate(shapes.get(name, name), 10**6, seed=1, progress=False))

        whole = Graphs.joined(make())
        made, measured = best_in_turns(2, timed(make), timed(lambda g=whole: g[:].rg2))
        yield Row(
            f"`rg2` of a million graphs, against `generate`: {name}",
            f"{measured / made:.2f} x the time",
            f"{measured:.3f} against {made:.3f} s",
        )


def measure() -> Iterator[Row]:
    yield from smiles()
    yield from sizes()
