"""Repeat units, whichever way they were cut, turned or multiplied.

The backbone is cut at every bond outside a ring. That gives a cyclic word of pieces, whose
shortest period and least rotation, read in either direction, name the polymer.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import cycle, pairwise
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from polysim._core import cut_backbone, join_pieces
from polysim.errors import PolysimError
from polysim.features.memory import MAX_UNITS, Memory
from polysim.recipe.masses import read_molecule

MAX_ATOMS = 1000
_STAR = Chem.MolFromSmarts("[#0]")
_DOUBLE = Chem.MolFromSmarts("*=*")
_ALL = 1 << 20
_FIRST_STAR = Chem.MolFromSmarts("[1#0]")
_PLAIN = re.compile(r"(?:[A-Za-z0-9()=#%*-]|\[[1-9]?\*(?::[1-9])?\]|\[[A-Za-z0-9+-]+\])+")
_ONE_ATOM_LONG = re.compile(r"\[1\*\](?:[A-Z]|\[\w+\])\d*\(\[2\*\]\)[^@/\\]*")
_RINGS_AND_VALENCES = Chem.SANITIZE_PROPERTIES | Chem.SANITIZE_SYMMRINGS
_WRITTEN_STAR = re.compile(r"\[\d*\*(?::\d+)?\]|\*")


@contextmanager
def one_stereo_perception() -> Iterator[None]:
    """Holds RDKit to one of its two perceptions of stereochemistry, whatever the environment says.

    Yields:
        Nothing. The earlier choice is restored afterwards.
    """
    if not (was_legacy := Chem.GetUseLegacyStereoPerception()):
        Chem.SetUseLegacyStereoPerception(True)
    try:
        yield
    finally:
        if not was_legacy:
            Chem.SetUseLegacyStereoPerception(False)


def stars_of(molecule: Any) -> list[int]:
    """Finds the `*` of a molecule.

    Args:
        molecule: An RDKit molecule.

    Returns:
        Their atom numbers, in rising order.
    """
    return [index for (index,) in molecule.GetSubstructMatches(_STAR, maxMatches=_ALL)]


def canonical(smiles: str) -> str:
    """Gives each polymer one SMILES, however its unit was cut, turned or multiplied.

    Args:
        smiles: A repeat unit. One without exactly two `*`, such as an initiator or a core,
            gets RDKit's canonical form.

    Returns:
        The SMILES of the shortest repeat unit.

    Raises:
        PolysimError: If the SMILES is not valid, or its two `*` cannot form a chain.

    Examples:
        >>> canonical("*COC*"), canonical("[*]CCOCCO[*]")
        ('*CCO*', '*CCO*')
    """
    return KEYS[smiles]


@one_stereo_perception()
def _key(smiles: str) -> str:
    if not _plain_pieces(smiles) or not (text := join_pieces(pieces := repeat_unit(smiles))):
        return _settled(_respelled, smiles) if "@" in smiles else _respelled(smiles)
    # RDKit has written the pieces, so only an atom in brackets, maybe a radical, needs more.
    molecule = Chem.MolFromSmiles(text, sanitize=False)
    Chem.SanitizeMol(molecule, Chem.SANITIZE_ALL if "[" in text else _RINGS_AND_VALENCES)
    key = str(Chem.MolToSmiles(molecule))
    KEYS.keep({key: key})
    PIECES.keep({key: pieces})
    MASSES.keep({key: _weighed(molecule)})
    return key


def _respelled(smiles: str) -> str:
    is_unit = smiles.count("*") == 2
    return _spelled_period(repeat_unit(smiles)) if is_unit else _spelled(unlabelled(smiles))


def _spelled(molecule: Any) -> str:
    return str(Chem.MolToSmiles(Chem.MolFromSmiles(Chem.MolToSmiles(molecule))))


@lru_cache(maxsize=64)
def _spelled_period(pieces: tuple[str, ...]) -> str:
    key = _spelled(joined(pieces))
    # Between two bare *, the centre of *[C@H](*)C would be none.
    return _spelled(joined(pieces * 2)) if "@" in "".join(pieces) and "@" not in key else key


def _settled(respell: Callable[[str], str], text: str) -> str:
    """RDKit can spell the centres of a cage in several ways by turns. This is the least of them."""
    seen: list[str] = []
    while (text := respell(text)) not in seen:
        seen.append(text)
    return min(seen[seen.index(text) :])


def repeat_unit(smiles: str) -> tuple[str, ...]:
    """Cuts one period of a polymer's backbone at every bond outside a ring.

    Args:
        smiles: The unit, with a `*` at each end.

    Returns:
        The SMILES of the pieces in order, each running from `[1*]` to `[2*]`.

    Raises:
        PolysimError: If the SMILES is not that of a repeat unit.
    """
    return PIECES[smiles]


def unit_mass(smiles: str) -> float:
    """Weighs a unit as it is written, with its hydrogen atoms. A `*` weighs nothing.

    Args:
        smiles: A unit or a molecule.

    Returns:
        The mass in g/mol.

    Raises:
        PolysimError: If the SMILES is not valid.

    Examples:
        >>> unit_mass("*CCO*")
        44.053
    """
    return MASSES[smiles]


def _mass(smiles: str) -> float:
    masses = [mass for _, mass in _plain_pieces(smiles)]
    return round(sum(masses), 6) if masses else _weighed(read_molecule(smiles))


def _weighed(molecule: Any) -> float:
    return round(float(rdMolDescriptors._CalcMolWt(molecule)), 6)


@lru_cache(maxsize=64)
def _plain_pieces(smiles: str) -> list[tuple[str, float]]:
    # Most units can be cut as text, so that RDKit reads only the pieces that are new. Those with
    # stereochemistry, ions or a fault give nothing here, and take the long way.
    texts = len(smiles) <= MAX_ATOMS and _PLAIN.fullmatch(smiles) and cut_backbone(smiles)
    with rdBase.BlockLogs():
        pieces = [_read(text) for text in texts or ()]
    return pieces if all(text for text, _ in pieces) else []


@one_stereo_perception()
def _period(smiles: str) -> tuple[str, ...]:
    forward = [text for text, _ in _plain_pieces(smiles)] or _cut(smiles)
    backward = [p if _ONE_ATOM_LONG.fullmatch(p) else _turned(p) for p in reversed(forward)]
    size = len(forward)
    period = next(p for p in range(1, size + 1) if forward == forward[:p] * (size // p))
    rotations = (
        (word[start:period] + word[:start])
        for word in (forward, backward)
        for start in range(period)
    )
    # A cut through a single bond is the one that a chemist would write.
    return tuple(min(rotations, key=lambda word: (word[0][4] in "=#", word)))


def _cut(smiles: str) -> list[str]:
    molecule = unlabelled(smiles)
    MASSES.keep({smiles: _weighed(molecule)})
    if "@" in smiles:
        # The way up the chain and the way down differ, though both end in a *.
        molecule = unlabelled(with_stars(smiles, "[1*]", "[2*]", rest="*"))
    stars = stars_of(molecule)
    if len(stars) != 2:
        raise PolysimError(f"{smiles!r:.200} has {len(stars)} *; a repeat unit has one at each end")
    path = Chem.GetShortestPath(molecule, *stars)
    if not path:
        raise PolysimError(f"in {smiles!r:.200}, no chain of bonds leads from one * to the other")
    bonds = [molecule.GetBondBetweenAtoms(a, b) for a, b in pairwise(path)]
    if bonds[0].GetBondType() != bonds[-1].GetBondType():
        raise PolysimError(f"in {smiles!r:.200}, the two * have bonds of different order")
    return _pieces(molecule, path, bonds)


def with_stars(smiles: str, *stars: str, rest: str = "C") -> str:
    """Rewrites the `*` of a SMILES.

    Args:
        smiles: A unit.
        *stars: What the first ones become, in order.
        rest: What any further ones become.

    Returns:
        The new SMILES.
    """
    remaining = iter(stars)
    return _WRITTEN_STAR.sub(lambda _: next(remaining, rest), smiles)


def joined(pieces: tuple[str, ...]) -> Any:
    """Bonds pieces of backbone in a row.

    Args:
        pieces: Their SMILES, each from `[1*]` to `[2*]`.

    Returns:
        An RDKit molecule with a bare `*` at each end, in which the atoms keep their order.
    """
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
    stars = map(apart.GetAtomWithIdx, stars_of(apart))
    joints = sorted(filter(Chem.Atom.GetAtomMapNum, stars), key=Chem.Atom.GetAtomMapNum)
    kept = set(range(apart.GetNumAtoms())).difference(map(Chem.Atom.GetIdx, joints))
    new = {old: index for index, old in enumerate(sorted(kept))}
    for pair in zip(joints[::2], joints[1::2], strict=True):
        for star, partner in (pair, pair[::-1]):
            new[star.GetIdx()] = new[partner.GetNeighbors()[0].GetIdx()]
    for bond in map(whole.GetBondWithIdx, range(whole.GetNumBonds())):
        bond.SetBondDir(Chem.BondDir.NONE)
    for ends in apart.GetSubstructMatches(_DOUBLE, maxMatches=_ALL):
        bond = apart.GetBondBetweenAtoms(*ends)
        if neighbours := [new[index] for index in bond.GetStereoAtoms()]:
            twin = whole.GetBondBetweenAtoms(new[bond.GetBeginAtomIdx()], new[bond.GetEndAtomIdx()])
            twin.SetStereoAtoms(*neighbours)
            twin.SetStereo(bond.GetStereo())
    Chem.SetDoubleBondNeighborDirections(whole)


def unlabelled(smiles: str) -> Any:
    """Reads a unit, and drops its atom maps and the numbers of its `*`.

    Args:
        smiles: A unit or a molecule.

    Returns:
        An RDKit molecule.

    Raises:
        PolysimError: If the SMILES is not valid, or has too many atoms.
    """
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
        hosts = sorted(charged or range(len(pieces)), key=lambda i: facing_either_way(pieces[i]))
        for ion, host in zip(ions, cycle(hosts)):
            pieces[host] += f".{ion}"
    return list(map(_written, pieces))


def facing_either_way(piece: str) -> str:
    """Spells a piece without regard to its direction.

    Args:
        piece: The SMILES of a piece of backbone, from `[1*]` to `[2*]`.

    Returns:
        A SMILES that is the same for the piece turned.
    """
    return min(_written(piece), _turned(piece))


def _written(piece: str) -> str:
    # Read again, so that nothing of the molecule that it came from decides how it is spelt.
    if not (text := _read(piece)[0]):
        raise PolysimError(f"RDKit cannot read {piece!r:.200}, a piece of the backbone, by itself")
    return text


@lru_cache(maxsize=65_536)
@one_stereo_perception()
def _read(piece: str) -> tuple[str, float]:
    molecule = Chem.MolFromSmiles(piece)
    if molecule is None or not (first := molecule.GetSubstructMatch(_FIRST_STAR)):
        return "", 0
    parts = Chem.MolToSmiles(molecule, rootedAtAtom=first[0]).split(".")
    text = ".".join(sorted(parts, key=lambda part: "*" not in part))
    return text, rdMolDescriptors._CalcMolWt(molecule)


@lru_cache(maxsize=65_536)
def _turned(piece: str) -> str:
    return _written(re.sub(r"\[([12])\*\]", lambda star: f"[{3 - int(star[1])}*]", piece))


def mirrored(piece: str) -> str:
    """Inverts every stereocentre of a piece.

    Args:
        piece: The SMILES of a piece of backbone, from `[1*]` to `[2*]`.

    Returns:
        The SMILES of its mirror image.
    """
    return _written(re.sub("@+", lambda mark: "@" * (3 - len(mark[0])), piece))


# Each unit is known as it was written, as it is canonical, and without its stereochemistry.
KEYS = Memory(_key, 4 * MAX_UNITS)
PIECES = Memory(_period, 4 * MAX_UNITS)
MASSES = Memory(_mass, 4 * MAX_UNITS)
