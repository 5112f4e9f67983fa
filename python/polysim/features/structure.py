"""A unit's atoms as they sit in a long chain, which has no ends to distort them."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from polysim.features.units import joined, repeat_unit, stars_of, unlabelled

_PADDING = 3
"""Pieces of backbone on each side. No feature reaches further than three bonds."""
_MAX_DEPTH = 50


class Stretch(NamedTuple):
    """A period of a chain, with enough of the chain on each side."""

    molecule: Any
    own: NDArray[np.int64]
    """The atoms of one period. The others only surround it."""
    on_path: NDArray[np.bool_]
    """On the shortest way along the chain."""
    depth: NDArray[np.float64]
    """Bonds from the backbone, which is that way and the rings that it runs through."""
    distances: NDArray[np.float64]


def stretch_of(smiles: str) -> Stretch:
    """Sets a unit in its chain.

    Args:
        smiles: A unit. One without exactly two `*` gets a methyl group for each.

    Returns:
        The atoms of the unit and of its surroundings.
    """
    if smiles.count("*") == 2:
        pieces = repeat_unit(smiles)
        before = tuple(pieces[i % len(pieces)] for i in range(-_PADDING, 0))
        after = tuple(pieces[i % len(pieces)] for i in range(_PADDING))
        molecule, start = joined(before + pieces + after), sum(map(_atoms_in, before))
        period = slice(start, start + sum(map(_atoms_in, pieces)))
    else:
        molecule, period = unlabelled(smiles), slice(None)
    stars = stars_of(molecule)
    own = np.delete(np.arange(molecule.GetNumAtoms()), stars)[period]

    on_path = np.zeros(molecule.GetNumAtoms(), dtype=bool)
    for star in stars:
        atom = molecule.GetAtomWithIdx(star)
        on_path[atom.GetNeighbors()[0].GetIdx()] = True
        if star != stars[0]:
            on_path[list(Chem.GetShortestPath(molecule, stars[0], star))] = True
        atom.SetAtomicNum(6)
        atom.SetNoImplicit(False)
    on_path |= not stars
    Chem.SanitizeMol(molecule)
    if "/" in smiles or "\\" in smiles:
        # With its true neighbours, and not a *, a double bond may turn from E to Z.
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)

    backbone = on_path.copy()
    rings = [list(ring) for ring in molecule.GetRingInfo().AtomRings()]
    while fused := [ring for ring in rings if 2 <= backbone[ring].sum() < len(ring)]:
        backbone[np.concatenate(fused)] = True
    distances = Chem.GetDistanceMatrix(molecule)
    depth = np.minimum(distances[:, backbone].min(axis=1), _MAX_DEPTH)
    return Stretch(molecule, own, on_path, depth, distances)


@lru_cache(maxsize=65_536)
def _atoms_in(piece: str) -> int:
    return int(Chem.MolFromSmiles(piece).GetNumAtoms()) - 2
