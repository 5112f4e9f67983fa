"""Molar masses from SMILES."""

from functools import lru_cache
from typing import NamedTuple

from polysim.errors import RecipeError


class Formula(NamedTuple):
    mass: float
    attachment_points: int


@lru_cache(maxsize=65_536)
def read_smiles(smiles: str) -> Formula:
    """The mass in g/mol, in which `*` weighs nothing, and the number of `*`."""
    from rdkit import Chem, rdBase

    options = Chem.SmilesParserParams()
    # Otherwise all that follows a space is taken for a name and dropped.
    options.parseName = options.allowCXSMILES = False
    with rdBase.BlockLogs():
        # RDKit stops reading, with no error, at a line break or a character outside ASCII.
        is_plain = smiles.isascii() and smiles.isprintable()
        molecule = Chem.MolFromSmiles(smiles.strip(), options) if is_plain else None
    if molecule is None:
        raise RecipeError(f"{smiles!r:.200} is not a valid SMILES")
    atoms = list(Chem.AddHs(molecule).GetAtoms())
    stars = [atom for atom in atoms if atom.GetAtomicNum() == 0]
    if len(stars) == len(atoms):
        raise RecipeError(f'"{smiles}" has no atom, so no mass')
    if any(star.GetDegree() != 1 for star in stars):
        raise RecipeError(f'in "{smiles}", each * must have exactly one neighbour')
    mass = sum(atom.GetMass() for atom in atoms if atom.GetAtomicNum() > 0)
    return Formula(round(mass, 6), len(stars))
