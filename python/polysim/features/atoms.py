"""The properties of each atom of a molecule, as RDKit types them.

Each must follow from an atom's kind, as cpp/features/segment.cpp finds it, unless the core works it
out itself. It does so for the charge, the geometry and the substitution of aromatic rings.
"""

from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors, rdPartialCharges

_ELEMENTS = (6, 7, 8, 9, 14, 15, 16, 17, 35)
_ROTATABLE = Chem.MolFromSmarts("[!D1&!$(*#*)]-&!@[!D1&!$(*#*)]")
_DOUBLE = Chem.MolFromSmarts("[!D1]=&!@[!D1]")
_GEOMETRIES = {Chem.BondStereo.STEREOZ: -1, Chem.BondStereo.STEREOE: 1}
_KINDS = {
    name: Chem.MolFromSmarts(pattern)
    for name, pattern in {
        "aromatic": "a",
        "donor": "[#7,#8;!H0]",
        "acceptor": "[$([O,S;v2]),$([N;v3;!$(N-*=[O,N,P,S])]),nH0]",
        "amide NH": "[$([NX3H1]C=O)]",
        "amide N": "[$([NX3H0]C=O)]",
        "ester O": "[$([OX2H0]C=O)]",
        "hydroxyl": "[OX2H]",
        "quaternary": "[CX4H0]",
        "methine": "[CX4H1]",
        "methylene": "[CX4H2]",
        "methyl": "[CH3]",
        "biaryl": "[$(c-!@c)]",
        "ortho": "[$(a(-!@*):a-!@*)]",
        "meta": "[$(a(-!@*):a:a-!@*)]",
        "para": "[$(a(-!@*):a:a:a-!@*)]",
        "fused": "[R2]",
        "five-ring": "[r5]",
        "six-ring": "[r6]",
        "aliphatic ring": "[A;R]",
        "spiro": "[x4]",
        "charged": "[!+0]",
        "sp2": "[^2;A]",
        "sp": "[^1]",
        "oxo": "[$(*=O)]",
    }.items()
}
_MATCH_ALL = {"uniquify": False, "maxMatches": 1 << 20}

# Gasteiger and Marsili (1980), with RDKit's values for Si and P: a + bq + cq² at a charge of q.
_ELECTRONEGATIVITIES = {
    ("C", "SP3"): (7.98, 9.18, 1.88),
    ("C", "SP2"): (8.79, 9.32, 1.51),
    ("C", "SP"): (10.39, 9.45, 0.73),
    ("N", "SP3"): (11.54, 10.82, 1.36),
    ("N", "SP2"): (12.87, 11.15, 0.85),
    ("N", "SP"): (15.68, 11.7, -0.27),
    ("O", "SP3"): (14.18, 12.92, 1.39),
    ("O", "SP2"): (17.07, 13.79, 0.47),
    ("F", "SP3"): (14.66, 13.85, 2.31),
    ("Si", "SP3"): (7.3, 6.567, 0.657),
    ("P", "SP3"): (8.9, 8.24, 0.96),
    ("P", "SP2"): (9.665, 8.53, 0.735),
    ("S", "SP3"): (10.14, 9.13, 1.38),
    ("S", "SP2"): (10.88, 9.49, 1.33),
    ("Cl", "SP3"): (11.0, 9.69, 1.35),
    ("Br", "SP3"): (10.08, 8.47, 1.16),
    ("I", "SP3"): (9.9, 7.96, 0.96),
}
_UNKNOWN = (np.nan,) * 3


def properties(molecule: Any) -> dict[str, Any]:
    """Types the atoms of a molecule.

    Args:
        molecule: An RDKit molecule.

    Returns:
        By name, an array with a value for each atom, scaled to about 1.
    """

    def matches(pattern: Any) -> Any:
        firsts = [match[0] for match in molecule.GetSubstructMatches(pattern, **_MATCH_ALL)]
        return np.bincount(firsts, minlength=molecule.GetNumAtoms())

    element, hydrogens, mass, degree = np.transpose(
        [(a.GetAtomicNum(), a.GetTotalNumHs(), a.GetMass(), a.GetDegree()) for a in _all(molecule)]
    )
    logp, refractivity = np.transpose(rdMolDescriptors._CalcCrippenContribs(molecule))
    geometry = np.array(geometries(molecule))
    return {
        "cis": geometry < 0,
        "trans": geometry > 0,
        "atom": np.ones(len(element)),
        "mass": (mass + 1.008 * hydrogens) / 12,
        "hydrogens": hydrogens,
        "logp": logp,
        "refractivity": refractivity / 4,
        "polar area": np.array(rdMolDescriptors._CalcTPSAContribs(molecule)) / 10,
        "area": np.array(list(rdMolDescriptors._CalcLabuteASAContribs(molecule)[0])) / 6,
        "charge": 5 * np.minimum(np.abs(charges(molecule)), 1),
        "rotatable": matches(_ROTATABLE) / 2,
        "degree": degree,
        **{f"degree {k}": degree == k for k in (1, 3, 4)},
        **{f"element {number}": element == number for number in _ELEMENTS},
        "other element": ~np.isin(element, _ELEMENTS),
        **{name: matches(pattern) > 0 for name, pattern in _KINDS.items()},
    }


def charges(molecule: Any) -> list[float]:
    """Finds Gasteiger's partial charges.

    Args:
        molecule: An RDKit molecule.

    Returns:
        The charge of each atom. It is zero near metals for which the method has no parameters.
    """
    rdPartialCharges.ComputeGasteigerCharges(molecule)
    return [*np.nan_to_num([a.GetDoubleProp("_GasteigerCharge") for a in _all(molecule)]).tolist()]


def electronegativities(molecule: Any) -> list[tuple[float, float, float]]:
    """Lists what the core needs to find the partial charges itself.

    Args:
        molecule: An RDKit molecule.

    Returns:
        Three terms for each atom. They are NaN for ions and rare elements, which RDKit must do.
    """
    return [
        _UNKNOWN
        if atom.GetFormalCharge()
        else _ELECTRONEGATIVITIES.get((atom.GetSymbol(), atom.GetHybridization().name), _UNKNOWN)
        for atom in _all(molecule)
    ]


def geometries(molecule: Any) -> list[int]:
    """Finds the atoms of cis and trans double bonds.

    Args:
        molecule: An RDKit molecule.

    Returns:
        For each atom -1 if it is cis, 1 if it is trans, and otherwise 0.
    """
    geometry = [0] * molecule.GetNumAtoms()
    for first, last in molecule.GetSubstructMatches(_DOUBLE, **_MATCH_ALL):
        geometry[first] = _GEOMETRIES.get(molecule.GetBondBetweenAtoms(first, last).GetStereo(), 0)
    return geometry


def _all(molecule: Any) -> Any:
    # GetAtoms() takes several times as long.
    return map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
