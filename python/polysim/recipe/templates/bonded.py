"""SMILES with a * for each site, for units that a template is given without them."""

from functools import lru_cache
from typing import Any

from polysim.recipe.masses import read_molecule

DONOR = "[$([OX2H,SX2H][#6;!$(C=O)]),$([NX3;H2,H1;!$(NC=O)])]"
"""An alcohol, a thiol or an amine."""
MOST_ARMS = 1000
_ACID_HYDROXYL = "[$([OX2H][CX3]=O)]"


def core(arms: int) -> str:
    """Chooses the core of a star.

    Args:
        arms: three or more.

    Returns:
        A SMILES: the carbons of pentaerythritol for four arms, and otherwise those of a sugar
        alcohol.
    """
    return "*CC(C*)(C*)C*" if arms == 4 else f"*C{'C(*)' * (arms - 2)}C*"


@lru_cache(maxsize=4096)
def with_side(smiles: str) -> dict[str, str]:
    """Gives a repeat unit a place for a side chain.

    A third * takes the place of the one nearest to the second *, on a carbon if there is one.

    Args:
        smiles: with two *.

    Returns:
        The key `bonded_smiles` for its species; nothing if it has no hydrogen to give.
    """
    from rdkit import Chem

    molecule = Chem.RWMol(read_molecule(smiles))
    stars = [atom.GetIdx() for atom in molecule.GetAtoms() if not atom.GetAtomicNum()]
    donors = [atom for atom in molecule.GetAtoms() if atom.GetTotalNumHs()]
    if len(stars) != 2 or not donors:
        return {}
    distances = Chem.GetDistanceMatrix(molecule)[stars[1]]
    atom = min(donors, key=lambda a: (a.GetAtomicNum() != 6, distances[a.GetIdx()]))
    return _in_order(molecule, [*stars, _substitute(molecule, atom.GetIdx())])


def condensed(smiles: str, sites: str) -> dict[str, str]:
    """Finds what is left of a whole monomer once its acids and donors have bonded.

    Args:
        smiles: of the monomer.
        sites: a letter for each of its groups, such as "abb".

    Returns:
        The key `bonded_smiles` for its species; nothing if its groups do not match the sites.
    """
    from rdkit import Chem

    molecule = Chem.RWMol(read_molecule(smiles))
    acids, donors = (
        [atom for (atom,) in molecule.GetSubstructMatches(Chem.MolFromSmarts(pattern))]
        for pattern in (_ACID_HYDROXYL, DONOR)
    )
    groups = sorted(filter(None, [acids, donors]), key=len)
    if "*" in smiles or [len(g) for g in groups] != [sites.count(s) for s in sorted(set(sites))]:
        return {}
    for atom in acids:
        molecule.ReplaceAtom(atom, Chem.Atom(0))
    atoms = (atom for group in groups for atom in group)
    return _in_order(molecule, [a if a in acids else _substitute(molecule, a) for a in atoms])


def _substitute(molecule: Any, number: int) -> int:
    """Puts a * in place of a hydrogen, and returns its number."""
    from rdkit import Chem

    atom = molecule.GetAtomWithIdx(number)
    atom.SetNumExplicitHs(max(atom.GetNumExplicitHs() - 1, 0))
    star: int = molecule.AddAtom(Chem.Atom(0))
    molecule.AddBond(number, star, Chem.BondType.SINGLE)
    return star


def _in_order(molecule: Any, stars: list[int]) -> dict[str, str]:
    """With the `stars` numbered, since RDKit may write them in any order."""
    from rdkit import Chem

    for number, star in enumerate(stars, 1):
        molecule.GetAtomWithIdx(star).SetAtomMapNum(number)
    Chem.SanitizeMol(molecule)
    return {"bonded_smiles": Chem.MolToSmiles(molecule)}
