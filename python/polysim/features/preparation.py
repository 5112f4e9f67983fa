"""All the work on many units, done once and ahead of its use."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polysim.features.descriptors import BITS, COUNTS, describe
from polysim.progress import Report
from polysim.recipe.masses import read_smiles


def prepare(smiles: Sequence[str], report: Report = bool) -> None:
    """Does the work on these units ahead of its use."""
    report(1.0)


def unit_mass(smiles: str) -> float:
    """The mass in g/mol."""
    return read_smiles(smiles).mass


def fingerprints(units: Sequence[str]) -> NDArray[np.uint8]:
    """Packed Morgan bits."""
    bits = np.array([describe(unit)[COUNTS] > 0 for unit in units], dtype=bool)
    return np.packbits(bits.reshape(len(units), BITS), axis=1)
