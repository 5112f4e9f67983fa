"""Elemental formulas, and the isotope peaks that they give."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from polysim.arrays import Floats
from polysim.recipe.masses import read_molecule

Element = tuple[int, int]
"""The atomic number, and the mass number if a SMILES fixes the isotope, or else 0."""
Atoms = Counter[Element]

_CELLS_AT_ONCE = 1 << 19
_FAINTEST = 1e-7


def atoms_of(smiles: str) -> Atoms:
    """Counts the atoms of a formula.

    Args:
        smiles: of a molecule or a part of one.

    Returns:
        The counts by element, with hydrogens and without any `*`.
    """
    from rdkit import Chem

    atoms = Chem.AddHs(read_molecule(smiles)).GetAtoms()
    return Counter((a.GetAtomicNum(), a.GetIsotope()) for a in atoms if a.GetAtomicNum())


@cache
def isotopes(element: Element) -> tuple[Floats, Floats]:
    """Looks an element's isotopes up in RDKit.

    Args:
        element: whose isotope may be fixed.

    Returns:
        Their masses and their shares in nature, the commonest first.
    """
    from rdkit import Chem

    table, (number, fixed) = Chem.GetPeriodicTable(), element
    shares = {a: table.GetAbundanceForIsotope(number, a) for a in range(number, 3 * number + 3)}
    found = {a: share for a, share in shares.items() if share and not fixed}
    found = found or {fixed or table.GetMostCommonIsotope(number): 1.0}
    order = sorted(found, key=found.__getitem__, reverse=True)
    masses = np.array([table.GetMassForIsotope(number, a) or a for a in order], np.float64)
    return masses, np.array([found[a] for a in order]) / sum(found.values())


def monoisotopic(elements: Sequence[Element]) -> Floats:
    """Weighs elements.

    Args:
        elements: whose isotopes may be fixed.

    Returns:
        The mass of each one's commonest isotope.
    """
    return np.array([isotopes(element)[0][0] for element in elements])


def patterns(
    elements: Sequence[Element], counts: Floats
) -> Iterator[tuple["np.typing.NDArray[np.intp]", Floats, Floats]]:
    """The peaks of many formulas, in portions. Isotopologues of one mass number are one peak.

    Args:
        elements: the columns of `counts`.
        counts: a row of atoms for each formula.

    Yields:
        For each peak its formula's row, its distance from the monoisotopic mass, and its share.
    """
    excess = [(masses - masses[0], shares) for masses, shares in map(isotopes, elements)]
    variances = counts @ [shares @ extra**2 - (shares @ extra) ** 2 for extra, shares in excess]
    widths = 2 ** np.ceil(np.log2(12 * np.sqrt(variances) + 12)).astype(int)
    for width in np.unique(widths).tolist():
        # A formula's pattern is a product of its atoms' polynomials, so a sum of their logarithms
        # on the unit circle. Peaks wrap around it, and each one's own mean mass puts it back.
        circle = np.exp(-2j * np.pi * np.arange(width // 2 + 1) / width)[:, None]
        terms = [(circle ** extra.round() * shares, extra) for extra, shares in excess]
        logs = np.array([np.log(term.sum(axis=1)) for term, _ in terms])
        slopes = np.array([term @ extra / term.sum(axis=1) for term, extra in terms])
        rows = np.flatnonzero(widths == width)
        for part in np.array_split(rows, 1 + len(rows) * width // _CELLS_AT_ONCE):
            product = np.exp(counts[part] @ logs)
            heights = np.fft.irfft(product, width)
            moments = np.fft.irfft(product * (counts[part] @ slopes), width)
            seen = heights > _FAINTEST
            yield part[seen.nonzero()[0]], moments[seen] / heights[seen], heights[seen]
