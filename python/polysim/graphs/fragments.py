"""A unit's or a group's SMILES as the core's table of atoms, and the caps of its open ends."""

import itertools
import re
from functools import lru_cache
from typing import Any, NamedTuple

from rdkit import Chem

from polysim import _core
from polysim.errors import PolysimError
from polysim.recipe.masses import read_smiles

_STAR = re.compile(r"\[[^\]]*\*[^\]]*\]|\*")
_ORDERS = {"SINGLE": 1, "AROMATIC": 1, "DOUBLE": 2, "TRIPLE": 3}
_MARKS = {"ENDUPRIGHT": 1, "ENDDOWNRIGHT": -1}
_TURNS = {"CHI_TETRAHEDRAL_CCW": 1, "CHI_TETRAHEDRAL_CW": -1}
# Open ends at which a hydrogen would give another class of compound.
_HYDROLYSED = Chem.MolFromSmarts("[#0]-[$([C,S,P]=O),$([Si]O)]")


class Piece(NamedTuple):
    """A unit or a group, ready to be joined to others."""

    fragment: _core.Fragment
    caps: tuple[str | None, ...]
    """For each `*`, the SMILES that ends it, or None where an implicit hydrogen does."""
    is_symmetric: bool
    """Whether all its stars are alike."""


@lru_cache(maxsize=4096)
def read_piece(smiles: str, has_twins: bool = True) -> Piece:
    """Reads the SMILES of a unit or a group.

    Args:
        smiles: its stars count from the left, unless they are [*:1], [*:2] and so on.
        has_twins: whether two open ends on neighbouring atoms form a double bond.

    Returns:
        Its atoms, and the cap for each of its stars.
    """
    # Numbered stars differ, so RDKit keeps a stereocentre that lies between two like branches.
    numbers = itertools.count(1)
    given = sorted(int(n) for n in re.findall(r"\[\*:(\d+)\]", smiles))
    is_numbered = given == list(range(1, read_smiles(smiles).attachment_points + 1))

    def numbered(star: re.Match[str]) -> str:
        return f"[{star[0][3:-1] if is_numbered else next(numbers)}*]"

    options = Chem.SmilesParserParams()
    options.removeHs = False  # which would log a warning for *[H]
    molecule = Chem.MolFromSmiles(_STAR.sub(numbered, smiles.strip()), options)
    Chem.SetDoubleBondNeighborDirections(molecule)
    every = list(molecule.GetAtoms())
    atoms = [atom for atom in every if atom.GetAtomicNum()]
    stars = sorted((a for a in every if not a.GetAtomicNum()), key=lambda a: a.GetIsotope())
    places = {atom.GetIdx(): n for n, atom in enumerate(atoms)}
    places |= {star.GetIdx(): ~n for n, star in enumerate(stars)}
    hydrolysed = {star for star, _ in molecule.GetSubstructMatches(_HYDROLYSED, maxMatches=10_000)}
    caps = [_cap(star, star.GetIdx() in hydrolysed) for star in stars]
    twins = _twins(molecule, stars, caps) if has_twins else [-1] * len(stars)
    ranks = Chem.CanonicalRankAtoms(molecule, breakTies=False, includeIsotopes=False)
    fragment = _core.Fragment([_atom(atom, places) for atom in atoms], twins)
    return Piece(fragment, tuple(caps), len({ranks[star.GetIdx()] for star in stars}) == 1)


def _atom(atom: Any, places: dict[int, int]) -> _core.Atom:
    bonds = list(atom.GetBonds())
    marks = [_mark(bond, atom) for bond in bonds]
    others = [places[bond.GetOtherAtomIdx(atom.GetIdx())] for bond in bonds]
    orders = [_ORDERS.get(bond.GetBondType().name, 0) for bond in bonds]
    turn = _TURNS.get(atom.GetChiralTag().name, 0)
    if not all(orders) or (not turn and atom.GetChiralTag() != Chem.CHI_UNSPECIFIED):
        raise PolysimError("has a dative bond or a metal's geometry, which cannot be joined")
    if _is_stereo_alkene(atom):
        # The next unit may mark the same bond, so its sense must be known here too.
        marks = [
            -sum(marks) if other < 0 and not mark and order == 1 else mark
            for other, mark, order in zip(others, marks, orders, strict=True)
        ]
    aromatic = (bond.GetIsAromatic() for bond in bonds)
    arcs = list(map(_core.Arc, others, orders, marks, aromatic))
    before, _, after = atom.GetSmarts().replace("@@", "@").partition("@")
    return _core.Atom(before, after, turn, atom.GetIsAromatic(), arcs)


def _mark(bond: Any, atom: Any) -> int:
    mark = _MARKS.get(bond.GetBondDir().name, 0)
    return mark if bond.GetBeginAtomIdx() == atom.GetIdx() else -mark


def _is_stereo_alkene(atom: Any) -> bool:
    return any(bond.GetStereo() > Chem.BondStereo.STEREOANY for bond in atom.GetBonds())


def _cap(star: Any, is_hydrolysed: bool) -> str | None:
    (bond,), (atom,) = star.GetBonds(), star.GetNeighbors()
    if (order := _ORDERS.get(bond.GetBondType().name, 1)) > 1:
        return "*=C" if order == 2 else "*#C"
    if is_hydrolysed:
        return "*O"
    # Only these take the hydrogen that they lack by themselves.
    is_plain = atom.GetSmarts() in ("C", "c", "N", "O") and atom.GetTotalValence() <= 4
    holds_stereo = _is_stereo_alkene(atom) and atom.GetDegree() == 3
    return None if is_plain and not holds_stereo else "*[H]"


def _twins(molecule: Any, stars: list[Any], caps: list[str | None]) -> list[int]:
    """Two stars in a row on two bonded, saturated carbons are the ends of a vinyl group."""
    twins = [-1] * len(stars)
    for first in range(0, len(stars) - 1, 2):
        a, b = (stars[n].GetNeighbors()[0] for n in (first, first + 1))
        are_saturated = all(x.GetSmarts() == "C" and x.GetTotalDegree() == 4 for x in (a, b))
        are_bonded = molecule.GetBondBetweenAtoms(a.GetIdx(), b.GetIdx())
        if are_saturated and are_bonded and caps[first : first + 2] == [None, None]:
            twins[first : first + 2] = first + 1, first
    return twins
