"""Repeat units, whichever way they were cut, turned or multiplied.

The backbone is cut at every bond outside a ring. That gives a cyclic word of pieces, whose
shortest period and least rotation, read in either direction, name the polymer.
"""

import re
from functools import lru_cache
from itertools import cycle, pairwise
from typing import Any

from rdkit import Chem

from polysim.errors import PolysimError
from polysim.recipe.masses import read_molecule

MAX_ATOMS = 1000
_STAR = Chem.MolFromSmarts("[#0]")


def stars_of(molecule: Any) -> list[int]:
    return [index for (index,) in molecule.GetSubstructMatches(_STAR, maxMatches=MAX_ATOMS)]


@lru_cache(maxsize=65_536)
def canonical(smiles: str) -> str:
    """One SMILES for each polymer: `*CCO*`, `*COC*` and `*CCOCCO*` give the same.

    A unit without exactly two `*`, such as an initiator or a core, gets RDKit's canonical form.
    """
    is_repeat_unit = smiles.count("*") == 2
    molecule = joined(repeat_unit(smiles)) if is_repeat_unit else unlabelled(smiles)
    return str(Chem.MolToSmiles(Chem.MolFromSmiles(Chem.MolToSmiles(molecule))))


@lru_cache(maxsize=65_536)
def repeat_unit(smiles: str) -> tuple[str, ...]:
    """The pieces of one period of the backbone, each running from `[1*]` to `[2*]`."""
    molecule = unlabelled(smiles)
    stars = stars_of(molecule)
    if len(stars) != 2:
        raise PolysimError(f"{smiles!r:.200} has {len(stars)} *; a repeat unit has one at each end")
    path = Chem.GetShortestPath(molecule, *stars)
    if not path:
        raise PolysimError(f"in {smiles!r:.200}, no chain of bonds leads from one * to the other")
    bonds = [molecule.GetBondBetweenAtoms(a, b) for a, b in pairwise(path)]
    if bonds[0].GetBondType() != bonds[-1].GetBondType():
        raise PolysimError(f"in {smiles!r:.200}, the two * have bonds of different order")

    forward = _pieces(molecule, path, bonds)
    backward = [_turned(piece) for piece in reversed(forward)]
    count = len(forward)
    period = next(p for p in range(1, count + 1) if forward == forward[:p] * (count // p))
    rotations = (
        (word[start:period] + word[:start])
        for word in (forward, backward)
        for start in range(period)
    )
    # A cut through a single bond is the one that a chemist would write.
    least = min(rotations, key=lambda word: (word[0][4] in "=#", word))
    return tuple(least)


def joined(pieces: tuple[str, ...]) -> Any:
    """The pieces bonded in a row, with a bare `*` at each end. Atoms keep their order."""
    last = len(pieces) - 1
    parts = (
        piece.replace("[1*]", f"[*:{i}]" if i else "*").replace(
            "[2*]", f"[*:{i + 1}]" if i < last else "*"
        )
        for i, piece in enumerate(pieces)
    )
    text = ".".join(parts)
    apart = Chem.MolFromSmiles(text)
    molecule = Chem.molzip(apart)
    Chem.SanitizeMol(molecule)
    if "/" in text or "\\" in text:
        _restore_geometry(apart, molecule)
    return molecule


def _restore_geometry(apart: Any, whole: Any) -> None:
    """RDKit's molzip can point a cis or trans bond at the wrong neighbours, which loses it."""
    kept = [atom.GetIdx() for atom in apart.GetAtoms() if not atom.GetAtomMapNum()]
    new = {old: index for index, old in enumerate(kept)}
    joints = sorted((a for a in apart.GetAtoms() if a.GetAtomMapNum()), key=Chem.Atom.GetAtomMapNum)
    for pair in zip(joints[::2], joints[1::2], strict=True):
        for star, partner in (pair, pair[::-1]):
            new[star.GetIdx()] = new[partner.GetNeighbors()[0].GetIdx()]
    for bond in whole.GetBonds():
        bond.SetBondDir(Chem.BondDir.NONE)
    for bond in apart.GetBonds():
        if neighbours := [new[index] for index in bond.GetStereoAtoms()]:
            twin = whole.GetBondBetweenAtoms(new[bond.GetBeginAtomIdx()], new[bond.GetEndAtomIdx()])
            twin.SetStereoAtoms(*neighbours)
            twin.SetStereo(bond.GetStereo())
    Chem.SetDoubleBondNeighborDirections(whole)


def unlabelled(smiles: str) -> Any:
    molecule = read_molecule(smiles)
    if molecule.GetNumAtoms() > MAX_ATOMS:
        raise PolysimError(f"a unit can have {MAX_ATOMS:,} atoms, not {molecule.GetNumAtoms():,}")
    if ":" in smiles or re.search(r"\d\*", smiles):
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
            if atom.GetAtomicNum() == 0:
                atom.SetIsotope(0)
    return molecule


def _pieces(molecule: Any, path: tuple[int, ...], bonds: list[Any]) -> list[str]:
    # A cis or trans double bond stays inside its piece, and so keeps its geometry.
    cuts = [
        (bond, behind)
        for bond, behind in zip(bonds[1:-1], path[1:-2], strict=True)
        if not bond.IsInRing() and bond.GetStereo() == Chem.BondStereo.STEREONONE
    ]
    molecule.GetAtomWithIdx(path[0]).SetIsotope(1)
    molecule.GetAtomWithIdx(path[-1]).SetIsotope(2)
    if not cuts:
        return [_written(Chem.MolToSmiles(molecule))]
    labels = [(1, 2) if bond.GetBeginAtomIdx() == behind else (2, 1) for bond, behind in cuts]
    cut = Chem.FragmentOnBonds(molecule, [bond.GetIdx() for bond, _ in cuts], dummyLabels=labels)
    owners: list[int] = []
    parts = Chem.GetMolFrags(cut, asMols=True, sanitizeFrags=False, frags=owners)
    in_order = dict.fromkeys(owners[atom] for atom in path)
    pieces = [Chem.MolToSmiles(parts[owner]) for owner in in_order]
    # Counter-ions are bonded to no piece, so they are dealt out among the charged ones.
    if ions := sorted(
        Chem.MolToSmiles(p) for owner, p in enumerate(parts) if owner not in in_order
    ):
        charged = [i for i, owner in enumerate(in_order) if Chem.GetFormalCharge(parts[owner])]
        hosts = sorted(charged or range(len(pieces)), key=lambda i: _facing_either_way(pieces[i]))
        for ion, host in zip(ions, cycle(hosts)):
            pieces[host] += f".{ion}"
    return list(map(_written, pieces))


def _facing_either_way(piece: str) -> str:
    return min(_written(piece), _turned(piece))


@lru_cache(maxsize=65_536)
def _written(piece: str) -> str:
    """Read again, so that nothing of the molecule that it came from decides how it is spelt."""
    molecule = Chem.MolFromSmiles(piece)
    first = next(i for i in stars_of(molecule) if molecule.GetAtomWithIdx(i).GetIsotope() == 1)
    parts = Chem.MolToSmiles(molecule, rootedAtAtom=first).split(".")
    return ".".join(sorted(parts, key=lambda part: "*" not in part))


def _turned(piece: str) -> str:
    return _written(re.sub(r"\[([12])\*\]", lambda star: f"[{3 - int(star[1])}*]", piece))
