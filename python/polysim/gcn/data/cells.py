"""The cells of a sample table that describe its polymers, by role."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from polysim.gcn.data.headers import AVERAGES, TEMPLATE_ARGUMENTS, TEXTS, Roles
from polysim.tables.records import Records
from polysim.tables.units import mass_unit

_MOST_IN_A_CELL = 100


class Component(NamedTuple):
    """The first, the second or a later repeat unit of every row. NaN and "" are gaps."""

    unit_column: str
    fraction_column: str
    units: list[str]
    fractions: list[float]
    densities: list[float]


class Cells:
    """An absent or ignored column is empty throughout.

    Args:
        records: the table. A cell that is no number where one belongs becomes one of its faults.
        roles: of its columns.
    """

    def __init__(self, records: Records, roles: Roles) -> None:
        self._records, self._headers = records, roles.headers
        self._no_texts, self._no_numbers = [""] * len(records), [np.nan] * len(records)
        self.texts = {role: self._texts(role) for role in TEXTS}
        self.numbers = {role: self._numbers(role) for role in (*AVERAGES, *TEMPLATE_ARGUMENTS)}
        for role in roles.headers.keys() & {"mn", "mw"}:
            with records.checking(-1):
                factor = mass_unit(roles.headers[role])[1]
                self.numbers[role] = [factor * mass for mass in self.numbers[role]]
        self.components = self._by_fraction_column() or self._by_unit_column()

    def _texts(self, role: str) -> list[str]:
        return self._records.text(self._headers[role]) if role in self._headers else self._no_texts

    def _numbers(self, role: str) -> list[float]:
        if role not in self._headers:
            return self._no_numbers
        return list(self._records.numbers(self._headers[role]).tolist())

    def _by_fraction_column(self) -> list[Component]:
        """Of a table with a column for each monomer, where an empty cell is none of it."""
        shares = {u: np.nan_to_num(self._numbers(u)).tolist() for u in self._headers if "*" in u}
        return [
            Component(self._headers[u], self._headers[u], [u] * len(own), own, self._no_numbers)
            for u, own in shares.items()
        ]

    def _by_unit_column(self) -> list[Component]:
        numbered = (re.fullmatch(r"psmiles_(\d+)", role) for role in self._headers)
        columns = {int(match[1]): (match[0], self._texts(match[0])) for match in numbered if match}
        if "psmiles" in self._headers:
            # It holds the first unit, or all of them with commas between.
            parted = (text.split(",", _MOST_IN_A_CELL) for text in self._texts("psmiles"))
            places = (number for number in itertools.count(1) if number not in columns)
            for units in itertools.zip_longest(*parted, fillvalue=""):
                columns[next(places)] = "psmiles", [unit.strip() for unit in units]
        components = [
            Component(
                self._headers[role],
                self._headers.get(f"fraction_{number}", f"fraction_{number}"),
                units,
                self._numbers(f"fraction_{number}"),
                self._numbers(f"density_{number}"),
            )
            for number, (role, units) in sorted(columns.items())
        ]
        lacking = [i for i, own in enumerate(components) if own.fractions is self._no_numbers]
        if len(components) == 2 and len(lacking) == 1:
            given, other = np.array(components[1 - lacking[0]].fractions), components[lacking[0]]
            rest = (100 if (given > 1).any() else 1) - given
            components[lacking[0]] = other._replace(fractions=rest.tolist())
        return components
