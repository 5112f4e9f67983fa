"""Descriptors and fingerprints of a repeat unit within its chain.

Each is a sum over the atoms of one period, so the place of the cut cannot matter. Most are then
taken per heavy atom, per backbone atom or per rotatable bond. RDKit types each kind of atom once,
and the core does the sums.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from polysim._core import Describer
from polysim.arrays import Floats, Vectors
from polysim.features import atoms, stereo
from polysim.features.memory import MAX_UNITS, Memory
from polysim.features.segments import Period, period_of, segment_from_rdkit, segment_from_text
from polysim.features.units import one_stereo_perception

BITS = 2048
COUNTS = slice(-BITS - stereo.COLUMNS, -stereo.COLUMNS)
"""Where the Morgan counts lie in a vector."""

_PROPERTIES = list(atoms.properties(Chem.MolFromSmiles("C")))
_WEIGHTINGS = (
    "per atom",
    "in backbone, per atom",
    "at depth 1, per atom",
    "at depth 2 to 3, per atom",
    "at depth over 3, per atom",
    "on path, per path atom",
    "in side chains, per path atom",
    "per rotor",
    "in all",
)
_SHAPE = (
    "log atoms",
    "log path atoms",
    "log atoms per path atom",
    "log greatest depth",
    "log mean depth",
    "log mass per rotor",
    "log mass per backbone rotor",
    "inverse path atoms",
    "greatest charge",
)
_TRAITS = ("flexible", "aromatic", "polar", "bulky")
_LABELS = (
    *(f"{name} {weighting}" for weighting, name in product(_WEIGHTINGS, _PROPERTIES)),
    *_SHAPE,
    *(f"{a} to {b} at distance {k}" for k, a, b in product((1, 2, 3), _TRAITS, _TRAITS)),
    *(f"morgan {bit}" for bit in range(BITS)),
    *stereo.NAMES,
)
NAMES = tuple("_".join(label.replace(",", "").replace("-", " ").split()) for label in _LABELS)
"""Of the columns. They are identifiers, since some learners refuse names with other signs."""

_SUMS = len(NAMES) - stereo.COLUMNS
_DESCRIBER = Describer(_PROPERTIES, BITS)


def describe(smiles: str) -> Vectors:
    """Describes a unit as it sits in a long chain.

    Args:
        smiles: A repeat unit. One without exactly two `*` gets a methyl group for each.

    Returns:
        The descriptors, `BITS` Morgan counts and the stereocentres, all as signed square roots.
    """
    return describe_all([smiles]).ravel()


def describe_all(units: Sequence[str]) -> Vectors:
    """Describes many units, as `describe` does one.

    Args:
        units: Their SMILES.

    Returns:
        A row for each.
    """
    packed = [SUMS[period_of(unit)] for unit in units]
    vectors = np.zeros((len(units), len(NAMES)), np.float32)
    vectors[_nonzero(packed)] = np.frombuffer(b"".join(values for _, values in packed), np.float32)
    for row, unit in enumerate(units):
        if "@" in unit:
            vectors[row, _SUMS:] = _roots(stereo.describe_centres(unit))
    return vectors


def fingerprints(units: Sequence[str]) -> NDArray[np.uint8]:
    """Finds which Morgan counts of each unit are above zero, to compare units by.

    Args:
        units: Their SMILES.

    Returns:
        A row of 256 bytes for each unit, as `numpy.packbits` packs 2,048 bits.

    Raises:
        PolysimError: If a SMILES is not valid.
    """
    return np.packbits(_nonzero([SUMS[period_of(unit)] for unit in units])[:, COUNTS], axis=1)


def _nonzero(packed: Sequence[tuple[bytes, bytes]]) -> NDArray[np.bool_]:
    marks = np.frombuffer(b"".join(marks for marks, _ in packed), np.uint8)
    return np.unpackbits(marks.reshape(-1, -(-_SUMS // 8)), axis=1, count=len(NAMES)).view(bool)


def _roots(values: Floats) -> Vectors:
    return np.asarray(np.copysign(np.sqrt(abs(values)), values), np.float32)


def _packed(period: Period) -> tuple[bytes, bytes]:
    # Nine in ten are zero, so a bit for each says which the others are.
    segment = segment_from_text(period)
    if segment and (charges := _DESCRIBER.charges(segment)):
        sums = _DESCRIBER.describe(segment, charges, ())
    else:
        sums = _sums_from_rdkit(period)
    is_kept = sums != 0
    return np.packbits(is_kept).tobytes(), _roots(sums[is_kept]).tobytes()


@one_stereo_perception()
def _sums_from_rdkit(period: Period) -> Floats:
    with rdBase.BlockLogs():
        segment, molecule = segment_from_rdkit(period)
        if not _DESCRIBER.knows(segment):
            _DESCRIBER.learn(
                segment,
                np.column_stack([*atoms.properties(molecule).values()]).tolist(),
                rdMolDescriptors.GetConnectivityInvariants(molecule),
                atoms.electronegativities(molecule),
            )
        charges = _DESCRIBER.charges(segment) or atoms.charges(molecule)
    return _DESCRIBER.describe(segment, charges, atoms.geometries(molecule))


SUMS = Memory(_packed, MAX_UNITS * 5 // 4)
"""A unit with stereochemistry or ions may have another period once it is canonical."""
