"""Units that never follow themselves, such as a diol and a diacid.

By itself `*OCCO*` would be described as a peroxide. It is described with its partner instead.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from rdkit import Chem

from polysim.features.units import (
    canonical,
    joined,
    one_stereo_perception,
    stars_of,
    unlabelled,
    with_stars,
)

Dyads = dict[tuple[str, str], float]
"""How often each two units, as they were written, are bonded."""

_NITROGEN_AND_OXYGEN = {7, 8}
_HALF_WITHIN = 0.03


@lru_cache(maxsize=65_536)
@one_stereo_perception()
def bonded(first: str, second: str) -> str:
    """Joins two units that take turns. A third or fourth `*` becomes a methyl group.

    Args:
        first: The SMILES of one unit.
        second: The SMILES of the other.

    Returns:
        The canonical SMILES of the polymer that they make.
    """
    return canonical(
        Chem.MolToSmiles(
            joined(tuple(with_stars(unit, "[1*]", "[2*]") for unit in (first, second)))
        )
    )


def alternating(smiles: Sequence[str | None], counts: Iterable[Sequence[int]]) -> Dyads:
    """Finds out from a graph's bonds whether units of two kinds take turns along its chains.

    Args:
        smiles: The SMILES of each species, if it has one.
        counts: Rows of two species' numbers and of how many bonds join them.

    Returns:
        The bonds along the chains if the units take turns, and otherwise nothing.
    """
    bonds: Counter[tuple[int, int]] = Counter()
    for a, b, count in counts:
        if all(len(_ends(smiles[i])) >= 2 for i in (a, b)):
            bonds[min(a, b), max(a, b)] += count
    side: dict[int, bool] = {}
    for a, b in sorted(bonds) * len(bonds):
        if not side or a in side or b in side:
            side.setdefault(b, not side.setdefault(a, not side.get(b, True)))
    if any(a not in side or b not in side or side[a] == side[b] for a, b in bonds):
        return {}
    return {(str(smiles[a]), str(smiles[b])): count for (a, b), count in bonds.items()}


def condensed(shares: Mapping[str, float]) -> Dyads:
    """Finds out from a composition whether it is that of a polycondensate.

    It is if half of the units end in N or O at both ends, and the rest at neither.

    Args:
        shares: The mole fraction of each unit, by its SMILES.

    Returns:
        The bonds among the units if it is, and otherwise nothing.
    """
    donors = [u for u in shares if _ends(u) and _NITROGEN_AND_OXYGEN.issuperset(_ends(u))]
    others = [u for u in shares if _ends(u) and _NITROGEN_AND_OXYGEN.isdisjoint(_ends(u))]
    is_half = abs(sum(shares[unit] for unit in donors) - 0.5) <= _HALF_WITHIN
    if not is_half or len(donors) + len(others) < len(shares):
        return {}
    return {(donor, other): shares[donor] * shares[other] for donor in donors for other in others}


def with_partners(dyads: Dyads) -> dict[str, str]:
    """Pairs each unit that has two `*` with its commonest neighbour.

    Args:
        dyads: How often each two units are bonded.

    Returns:
        For each such unit, the canonical SMILES of the polymer that the pair makes.
    """
    pairs = sorted(dyads, key=dyads.__getitem__)
    return {unit: bonded(*pair) for pair in pairs for unit in pair if unit.count("*") == 2}


@lru_cache(maxsize=65_536)
def _ends(smiles: str | None) -> tuple[int, ...]:
    """The element at each `*`; nothing unless all are held by single bonds."""
    if not smiles:
        return ()
    molecule = unlabelled(smiles)
    bonds = [(star, molecule.GetAtomWithIdx(star).GetBonds()[0]) for star in stars_of(molecule)]
    if any(bond.GetBondTypeAsDouble() != 1 for _, bond in bonds):
        return ()
    return tuple(
        molecule.GetAtomWithIdx(bond.GetOtherAtomIdx(star)).GetAtomicNum() for star, bond in bonds
    )
