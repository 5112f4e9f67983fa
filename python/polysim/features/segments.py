"""A unit's atoms as they sit in a long chain, which has no ends to distort them."""

import re
from functools import lru_cache
from typing import Any

from rdkit import Chem

from polysim._core import Segment, Skeleton
from polysim.features.units import joined, repeat_unit, stars_of, unlabelled

Period = tuple[str, ...] | str
"""The pieces of a repeat unit, or the SMILES of a unit without exactly two `*`."""

_PADDING = 3
"""Pieces of backbone on each side. Only partial charges reach further than three bonds."""
_RING_LABEL = re.compile(r"\d(?!\*)")


def period_of(smiles: str) -> Period:
    """Finds all that a unit's descriptors follow from.

    Args:
        smiles: A unit or a molecule.

    Returns:
        A value that is the same for all spellings of one repeat unit.
    """
    return repeat_unit(smiles) if smiles.count("*") == 2 else smiles


def segment_from_text(period: Period) -> Segment | None:
    """Sets a period in its chain, the quick way.

    Args:
        period: As `period_of` gives it.

    Returns:
        The segment of chain, or None if it takes RDKit to join these pieces.
    """
    if isinstance(period, str):
        return None
    skeletons = list(filter(None, map(_skeleton, _padded(period))))
    is_whole = len(skeletons) == len(period) + 2 * _PADDING
    return Segment.of_pieces(skeletons, _PADDING) if is_whole else None


def segment_from_rdkit(period: Period) -> tuple[Segment, Any]:
    """Sets any period in its chain. Each `*` that is left becomes a carbon atom.

    Args:
        period: As `period_of` gives it.

    Returns:
        The segment of chain, and the RDKit molecule that has the same atoms.
    """
    if isinstance(period, str):
        molecule = unlabelled(period)
        first, count = 0, molecule.GetNumAtoms()
    else:
        molecule = joined(_padded(period))
        sizes = list(map(_atoms_in, _padded(period)))
        first, count = sum(sizes[:_PADDING]), sum(sizes[_PADDING:-_PADDING])
    stars = stars_of(molecule)
    for star in map(molecule.GetAtomWithIdx, stars):
        star.SetAtomicNum(6)
        star.SetNoImplicit(False)
    Chem.SanitizeMol(molecule)
    if {"/", "\\"} & set("".join(period)):
        # With its true neighbours, and not a *, a double bond may turn from E to Z.
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    bonds = map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
    skeleton = Skeleton(
        [atom.GetSmarts() for atom in atoms],
        [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), int(bond.GetBondType())) for bond in bonds],
        molecule.GetRingInfo().AtomRings(),
        stars,
    )
    return Segment(skeleton, first, count), molecule


def _padded(pieces: tuple[str, ...]) -> tuple[str, ...]:
    chain = pieces * _PADDING
    return chain[-_PADDING:] + pieces + chain[:_PADDING]


@lru_cache(maxsize=16_384)
def _skeleton(piece: str) -> Skeleton | None:
    if not _RING_LABEL.search(piece):
        return Skeleton.read(piece, ())
    molecule = Chem.MolFromSmiles(piece, sanitize=False)
    Chem.GetSymmSSSR(molecule)
    return Skeleton.read(piece, molecule.GetRingInfo().AtomRings())


@lru_cache(maxsize=16_384)
def _atoms_in(piece: str) -> int:
    return int(Chem.MolFromSmiles(piece).GetNumAtoms()) - 2
