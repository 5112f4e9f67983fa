"""Stereocentres: tacticity, cis and trans rings, anomers and handedness."""

import hashlib
import re

import numpy as np

from polysim.arrays import Floats
from polysim.features.memory import MAX_UNITS, Memory
from polysim.features.units import canonical, facing_either_way, mirrored, repeat_unit

_PIECE_COLUMNS = 12
_POLYMER_COLUMNS = 4
NAMES = (
    *("chiral pieces", "backbone centres", "meso dyads", "racemo dyads"),
    *(f"chiral piece hash {i}" for i in range(_PIECE_COLUMNS)),
    *(f"stereoisomer hash {i}" for i in range(_POLYMER_COLUMNS)),
)
COLUMNS = len(NAMES)

_BACKBONE_CENTRE = re.compile(r"\[1\*\]\[[^\]]*@[^\]]*\](?!\d)(?:.*\))?\(?\[2\*\]")


def describe_centres(smiles: str) -> Floats:
    """Describes a unit's stereocentres.

    First come the shares of the backbone's pieces that have a centre, that are one, and whose next
    such piece is the same (meso) or its mirror image (racemo). Then comes a hashed vector of those
    pieces, which a trans ring has in any polymer, and a smaller one of the whole polymer.

    Args:
        smiles: The unit, with a `*` at each end.

    Returns:
        `COLUMNS` numbers, which are all zero if the SMILES states no centre.
    """
    if "@" not in smiles or "@" not in (key := canonical(smiles)):
        return np.zeros(COLUMNS)
    return CENTRES[key]


def _centres(key: str) -> Floats:
    pieces = repeat_unit(key) if key.count("*") == 2 else ()
    chiral = [piece for piece in pieces if "@" in piece]
    dyads = list(zip(chiral, chiral[1:] + chiral[:1], strict=True))
    counts = [
        len(chiral),
        sum(bool(_BACKBONE_CENTRE.match(piece)) for piece in chiral),
        sum(first == second for first, second in dyads),
        sum(first != second == mirrored(first) for first, second in dyads),
    ]
    hashed = sum(
        (_hashed(facing_either_way(p), _PIECE_COLUMNS) for p in chiral), np.zeros(_PIECE_COLUMNS)
    )
    shares = np.concatenate([4 * np.array(counts), hashed]) / max(len(pieces), 1)
    return np.concatenate([shares, _hashed(key, _POLYMER_COLUMNS) / 4])


def without_stereo(key: str) -> str:
    """Finds what a unit shares with all its stereoisomers.

    Args:
        key: A canonical SMILES.

    Returns:
        The canonical SMILES with no stereochemistry.
    """
    return canonical(unmarked(key)) if stereo_kinds(key) else key


def unmarked(smiles: str) -> str:
    """Strikes out the marks of stereochemistry.

    Args:
        smiles: A unit or a molecule.

    Returns:
        A SMILES that is no longer canonical.
    """
    return re.sub(r"[@/\\]", "", smiles)


def stereo_kinds(key: str) -> set[str]:
    """Finds which kinds of stereochemistry a unit states.

    Args:
        key: A canonical SMILES.

    Returns:
        Any of "tacticity", "stereocentres" and "double bonds".
    """
    pieces = repeat_unit(key) if "@" in key and key.count("*") == 2 else (key,)
    kinds = {
        "tacticity" if _BACKBONE_CENTRE.match(p) else "stereocentres" for p in pieces if "@" in p
    }
    return kinds | ({"double bonds"} if "/" in key or "\\" in key else set())


def _hashed(text: str, size: int) -> Floats:
    """Numbers from -1 to 1 that follow from the text alone."""
    return np.frombuffer(hashlib.sha256(text.encode()).digest()[:size], np.uint8) / 127.5 - 1


CENTRES = Memory(_centres, MAX_UNITS)
