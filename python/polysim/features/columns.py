"""Telling columns of SMILES from columns of names, codes and levels."""

import re
from collections.abc import Iterable

from polysim.errors import PolysimError
from polysim.recipe.masses import read_molecule

_SAMPLE = 64
# PS, CO, NO and FCC are valid SMILES too. A *, bond, branch, ring or chain of carbons is no code.
_TELLING = re.compile(r"[*=#(\[]|\d.*\d|^(Cl|[ON])CC|^CC[A-Z]")


def is_smiles_column(texts: Iterable[object]) -> bool:
    """Whether a column's cells are mostly SMILES, of molecules or of repeat units.

    Codes such as PS and CO are valid SMILES by chance, so a quarter of the SMILES must also show
    a `*`, a bond, a branch, a ring or a chain of carbon atoms.

    Args:
        texts: The cells. Blank and missing ones do not count, and up to 64 distinct ones are read.

    Returns:
        True if the column should be read as chemistry.

    Examples:
        >>> is_smiles_column(["CCO", "O", "c1ccccc1"]), is_smiles_column(["PS", "PC", "PP"])
        (True, False)
    """
    cells = _sample(texts)
    valid = [cell for cell in cells if all(map(_is_smiles, cell.split(",")))]
    telling = sum(bool(_TELLING.search(cell)) for cell in valid)
    return 2 * len(valid) >= len(cells) > 0 and 4 * telling >= len(valid)


def is_repeat_unit_column(texts: Iterable[object]) -> bool:
    """Whether a column's cells are mostly SMILES with two `*`, or several parted by commas.

    Args:
        texts: The cells. Blank and missing ones do not count, and up to 64 distinct ones are read.

    Returns:
        True if at least half of the cells that were read are such.

    Examples:
        >>> is_repeat_unit_column(["*CCO*", "*CC*, *CC(*)C"]), is_repeat_unit_column(["CCO"])
        (True, False)
    """
    cells = _sample(texts)
    units = sum(all(u.count("*") == 2 and _is_smiles(u) for u in c.split(",")) for c in cells)
    return 2 * units >= len(cells) > 0


def _sample(texts: Iterable[object]) -> list[str]:
    """Spread evenly, since a sorted table begins with its oddest cells."""
    cells = [c for c in dict.fromkeys(t.strip() for t in texts if isinstance(t, str)) if c]
    return cells[:: len(cells) // _SAMPLE + 1]


def _is_smiles(text: str) -> bool:
    try:
        read_molecule(text)
    except PolysimError:
        return False
    return True
