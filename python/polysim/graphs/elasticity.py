"""What bears load in a gel, and the moduli that the two classical models give for it."""

from typing import NamedTuple

import numpy as np

from polysim.arrays import Floats, Integers
from polysim.recipe.formulas import GAS_CONSTANT

_JOULES_IN_KILOJOULE = 1e3
_GRAMS_IN_CUBIC_METRE = 1e6
_KELVIN = 298.15


class Elasticity(NamedTuple):
    """For each graph. The sol bears no load, so all of its mass dangles.

    The moduli are shear moduli in Pa, of the gel alone at 1 g/cm³ and 298.15 K. They are in
    proportion to its concentration as it was formed, and to the temperature.
    """

    active_strands: Integers
    """Those between two junctions, each of which has three or more paths into the network."""
    dangling_share: Floats
    """The share of the units' mass that hangs from the network at a single unit."""
    loops: Integers
    """The cycles that dangle, and the strands that double another between two junctions."""
    phantom_modulus: Floats
    """kT for each independent cycle of the active strands."""
    affine_modulus: Floats
    """kT for each active strand."""


def elasticity_of(found: Floats, cycle_rank: Integers, mass: Floats) -> Elasticity:
    """Works out the moduli from the core's counts.

    Args:
        found: for each graph its strands, junctions, doubled strands and dangling share.
        cycle_rank: of each graph.
        mass: likewise.

    Returns:
        The counts and the moduli.
    """
    strands, junctions, doubled, dangling = found.T
    cycles = strands - junctions + (dangling < 1)
    each = GAS_CONSTANT * _JOULES_IN_KILOJOULE * _KELVIN * _GRAMS_IN_CUBIC_METRE / mass
    return Elasticity(
        strands.astype(np.int64),
        dangling.copy(),
        cycle_rank - (cycles - doubled).astype(np.int64),
        (strands - junctions) * each,
        strands * each,
    )
