"""RDKit descriptors and fingerprints of a repeat unit within its chain.

Each is a sum over the atoms of one period, so the place of the cut cannot matter. Most are then
taken per heavy atom, per backbone atom or per rotatable bond.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors, rdPartialCharges

from polysim.arrays import Floats
from polysim.features import stereo
from polysim.features.structure import Stretch, stretch_of
from polysim.features.units import one_stereo_perception

BITS = 2048
COUNTS = slice(-BITS - stereo.COLUMNS, -stereo.COLUMNS)
"""Where the Morgan counts lie in a vector."""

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
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=BITS)
_MATCH_ALL = {"uniquify": False, "maxMatches": 1 << 20}


@lru_cache(maxsize=16_384)
@one_stereo_perception()
def describe(smiles: str) -> NDArray[np.float32]:
    """Describes a unit as it sits in a long chain.

    Args:
        smiles: The unit, with a `*` at each end.

    Returns:
        The descriptors, `BITS` Morgan counts and the stereocentres, all as signed square
        roots.
    """
    with rdBase.BlockLogs():
        stretch = stretch_of(smiles)
        values = np.concatenate(
            [_descriptors(stretch), _fingerprint(stretch), stereo.describe_centres(smiles)]
        )
    return np.asarray(np.sign(values) * np.sqrt(abs(values)), dtype=np.float32)


def _fingerprint(stretch: Stretch) -> Floats:
    """An atom of the backbone counts as other than the same atom in a side chain."""
    invariants = np.array(rdMolDescriptors.GetConnectivityInvariants(stretch.molecule), np.uint32)
    invariants = invariants * np.uint32(3) + (stretch.depth > 0)
    counts: Floats = _MORGAN.GetCountFingerprintAsNumPy(
        stretch.molecule, fromAtoms=stretch.own.tolist(), customAtomInvariants=invariants.tolist()
    ) / len(stretch.own)
    return counts


def _descriptors(stretch: Stretch) -> Floats:
    named, own = _atom_properties(stretch.molecule), stretch.own
    properties = np.column_stack(list(named.values()))[own]
    depth, on_path, rotors = stretch.depth[own], stretch.on_path[own], named["rotatable"][own]
    heavy, length, mass = len(own), max(on_path.sum(), 1), named["mass"][own].sum() * 12
    everywhere = np.ones(heavy)
    weightings = [
        everywhere / heavy,
        (depth == 0) / heavy,
        (depth == 1) / heavy,
        ((depth == 2) | (depth == 3)) / heavy,
        (depth > 3) / heavy,
        on_path / length,
        (depth > 0) / length,
        everywhere / (rotors.sum() + 1),
        everywhere / 10,
    ]
    shape = [
        *np.log([heavy, length, heavy / length, 1 + depth.max(), 1 + depth.mean()]),
        *np.log([mass / (rotors.sum() + 0.5), mass / (rotors[depth == 0].sum() + 0.5)]),
        1 / length,
        named["charge"][own].max(),
    ]
    # Whether flexible, stiff, polar and bulky atoms lie next to each other.
    is_hinge = (named["rotatable"] >= 1) & (named["degree"] == 2)
    traits = np.column_stack([is_hinge, named["aromatic"], named["charge"], named["degree"] > 2])
    pairs = [traits[own].T @ (stretch.distances[own] == k) @ traits / heavy for k in (1, 2, 3)]
    return np.concatenate([(np.array(weightings) @ properties).ravel(), shape, np.ravel(pairs)])


def _atom_properties(molecule: Any) -> dict[str, Any]:
    """Each scaled to about 1."""

    def matches(pattern: Any) -> Any:
        firsts = [match[0] for match in molecule.GetSubstructMatches(pattern, **_MATCH_ALL)]
        return np.bincount(firsts, minlength=molecule.GetNumAtoms())

    rdPartialCharges.ComputeGasteigerCharges(molecule)
    element, hydrogens, mass, degree, charge = np.transpose(
        [
            (
                atom.GetAtomicNum(),
                atom.GetTotalNumHs(),
                atom.GetMass(),
                atom.GetDegree(),
                atom.GetDoubleProp("_GasteigerCharge"),
            )
            for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
        ]
    )
    logp, refractivity = np.transpose(rdMolDescriptors._CalcCrippenContribs(molecule))
    geometry = np.zeros(len(element))
    for first, last in molecule.GetSubstructMatches(_DOUBLE, **_MATCH_ALL):
        geometry[first] = _GEOMETRIES.get(molecule.GetBondBetweenAtoms(first, last).GetStereo(), 0)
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
        # Gasteiger's method has no parameters for some metals.
        "charge": 5 * np.minimum(abs(np.nan_to_num(charge)), 1),
        "rotatable": matches(_ROTATABLE) / 2,
        "degree": degree,
        **{f"degree {k}": degree == k for k in (1, 3, 4)},
        **{f"element {number}": element == number for number in _ELEMENTS},
        "other element": ~np.isin(element, _ELEMENTS),
        **{name: matches(pattern) > 0 for name, pattern in _KINDS.items()},
    }
