"""What the numbers in `node_species` stand for."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class SpeciesTable(NamedTuple):
    """A row for each species, with its name, its SMILES if it has one, and its mass in g/mol."""

    names: tuple[str, ...]
    smiles: tuple[str | None, ...]
    masses: tuple[float, ...]

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, str | None, float]]) -> Self:
        """Builds the table.

        Args:
            rows: the name, the SMILES and the mass of each species.

        Returns:
            The table.
        """
        return cls(*zip(*rows, strict=True))
