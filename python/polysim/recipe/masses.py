"""Molar masses from SMILES."""

from functools import lru_cache
from typing import Any, NamedTuple

from polysim.errors import RecipeError

MAX_SMILES = 5000


class Formula(NamedTuple):
    """A molar mass in g/mol, and a number of `*`."""

    mass: float
    attachment_points: int


def read_molecule(smiles: str) -> Any:
    """Reads a SMILES strictly.

    Args:
        smiles: of a whole molecule, or of a part with a `*` for each bond.

    Returns:
        An RDKit molecule that has an atom, and in which each `*` has one neighbour.

    Raises:
        RecipeError: if the text gives no such molecule.
    """
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdqueries

    options = Chem.SmilesParserParams()
    # Otherwise all that follows a space is taken for a name and dropped.
    options.parseName = options.allowCXSMILES = False
    with rdBase.BlockLogs():
        # RDKit stops reading, with no error, at a line break or a character outside ASCII.
        is_plain = smiles.isascii() and smiles.isprintable() and len(smiles) <= MAX_SMILES
        molecule = Chem.MolFromSmiles(smiles.strip(), options) if is_plain else None
    if molecule is None:
        limit = f" of at most {MAX_SMILES:,} characters" if len(smiles) > MAX_SMILES else ""
        raise RecipeError(f"{smiles!r:.200} is not a valid SMILES{limit}")
    stars = list(molecule.GetAtomsMatchingQuery(rdqueries.AtomNumEqualsQueryAtom(0)))
    if len(stars) == molecule.GetNumAtoms():
        raise RecipeError(f'"{smiles}" has no atom, so no mass')
    if any(star.GetTotalDegree() != 1 for star in stars):
        raise RecipeError(f'in "{smiles}", each * must have exactly one neighbour')
    return molecule


@lru_cache(maxsize=65_536)
def read_smiles(smiles: str) -> Formula:
    """Weighs a SMILES.

    Args:
        smiles: of a whole molecule, or of a part with a `*` for each bond.

    Returns:
        The mass in g/mol, in which `*` weighs nothing, and the number of `*`.

    Examples:
        >>> read_smiles("*CC*")
        Formula(mass=28.054, attachment_points=2)
    """
    from rdkit import Chem

    atoms = Chem.AddHs(read_molecule(smiles)).GetAtoms()
    masses = [atom.GetMass() if atom.GetAtomicNum() else 0 for atom in atoms]
    return Formula(round(sum(masses), 6), masses.count(0))
