"""The density of an amorphous polymer, roughly, to turn volume fractions into weights."""

import math
from functools import lru_cache

from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from polysim.features import unit_mass
from polysim.recipe.masses import read_molecule

_BONDI_RADII = {1: 1.2, 6: 1.7, 7: 1.55, 8: 1.52, 9: 1.47, 14: 2.1, 16: 1.8, 17: 1.75, 35: 1.85}
_PACKING = 1.55
"""The molar volume over the van der Waals volume, which is much the same for most polymers."""


@lru_cache(maxsize=4096)
def estimated_density(unit: str) -> float:
    """Estimates a density from the van der Waals volume, within about 10% for common polymers.

    That volume is the sum of the atoms' spheres, less an overlap for each bond and ring, as in
    Zhao, Abraham and Zissimos, J. Org. Chem. 2003, 68, 7368.

    Args:
        unit: a repeat unit's SMILES.

    Returns:
        The density in g/cm³.
    """
    molecule, table = Chem.AddHs(read_molecule(unit)), Chem.GetPeriodicTable()
    elements = filter(None, (atom.GetAtomicNum() for atom in molecule.GetAtoms()))
    radii = (_BONDI_RADII.get(element) or table.GetRvdw(element) for element in elements)
    aromatic = rdMolDescriptors.CalcNumAromaticRings(molecule)
    other = rdMolDescriptors.CalcNumRings(molecule) - aromatic
    bonds = molecule.GetNumBonds() - 1  # the two * are one bond of the chain
    spheres = sum(4 / 3 * math.pi * radius**3 for radius in radii)
    cubic_angstroms = spheres - 5.92 * bonds - 14.7 * aromatic - 3.8 * other
    return float(unit_mass(unit) / (_PACKING * 0.6022 * cubic_angstroms))
