"""What the numbers in `node_species` stand for."""

from collections.abc import Iterable
from typing import NamedTuple, Self


class SpeciesTable(NamedTuple):
    names: tuple[str, ...]
    smiles: tuple[str | None, ...]
    masses: tuple[float, ...]

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, str | None, float]]) -> Self:
        return cls(*zip(*rows, strict=True))
