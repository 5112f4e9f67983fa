"""Which columns of a sample table describe the polymer."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from polysim.arrays import Floats
from polysim.errors import PolysimError
from polysim.recipe.templates.architectures import OWNERS
from polysim.tables.records import Records, TableLike
from polysim.tables.rows import column_key
from polysim.tables.units import is_about_mass, mass_role, mass_unit

TEMPLATE_ARGUMENTS = {name: owners for name, owners in OWNERS.items() if name != "backbone"}
"""Each with the architectures that it goes with, the usual one first."""

AVERAGES = ("mn", "mw", "dispersity")
MAX_ROWS = 200_000
_HEADER = ("psmiles", "psmiles_1", "fraction_1", "mn", "mw", "recipe", "sec_file")
_SEC = ("sec_file", "sec_method")
_TEXTS = ("fraction_basis", "recipe", "initiator_smiles", "architecture", "sequence", *_SEC)
_CHEMISTRY = re.compile(r"(psmiles|fraction)(_?\d{1,3})?|fraction_basis|recipe|initiator_smiles")


class ColumnUse(NamedTuple):
    """What is said of a table's columns."""

    named: Collection[str] = ()
    """All that must be there."""
    context: Collection[str] = ()
    ignored: Collection[str] = ()
    """Those that must not shape the graphs, as `leaking` gives them."""


class PolymerColumns:
    """Their cells, by role. An absent or ignored column is empty throughout."""

    def __init__(self, records: Records, use: ColumnUse) -> None:
        """What stays in doubt becomes a fault of `records`."""
        found = (re.fullmatch(r"psmiles_?(\d{1,3})", column_key(name)) for name in records.headers)
        numbers = sorted((int(match[1]), match[0]) for match in found if match)
        self.units = ["psmiles"] * ("psmiles" in records) + [name for _, name in numbers]
        self.fractions = [name.replace("psmiles", "fraction") for name in self.units]

        context = set(map(column_key, use.context))
        averages = _averages(records, context)
        arguments = [n for n in TEMPLATE_ARGUMENTS if n not in context and records.is_numeric(n)]
        names = (*self.units, *self.fractions, *_TEXTS, *arguments)
        headers = {name: records.header(name) for name in names if name in records} | averages
        self.hidden = [headers.pop(role) for role in use.ignored if role in headers]
        """The headers of the ignored columns."""
        self.headers = headers
        """Of the others, by role."""

        self.texts = {
            name: records.text(name) if name in headers else [""] * len(records)
            for name in (*self.units, *_TEXTS)
        }
        self.numbers: dict[str, Floats] = {
            role: records.numbers(headers[role])
            if role in headers
            else np.full(len(records), np.nan)
            for role in (*self.fractions, *AVERAGES, *TEMPLATE_ARGUMENTS)
        }
        for role in headers.keys() & {"mn", "mw"}:
            with records.checking(-1):
                self.numbers[role] *= mass_unit(headers[role])[1]


def open_table(table: TableLike, named: Collection[str]) -> Records:
    records = Records.of(table, [*_HEADER, *named])
    if len(records) > MAX_ROWS:
        raise PolysimError(f"{records.name}: has more than the limit of {MAX_ROWS:,} rows")
    return records


def leaking(targets: Collection[str]) -> list[str]:
    """The roles that must not shape the graphs, since they would give these `targets` away."""
    for target in targets:
        if _CHEMISTRY.fullmatch(column_key(target)):
            raise PolysimError(f'"{target}" says what the polymer is, so it cannot be a target')
    keys = set(map(column_key, targets))
    ignored = ["sequence"] * ("sequence" in keys)
    if "architecture" in keys:
        ignored += ["architecture", *TEMPLATE_ARGUMENTS]
    else:
        ignored += [name for name in TEMPLATE_ARGUMENTS if name in keys]
    return ignored + [*AVERAGES, *_SEC] * any(map(is_about_mass, targets))


def _averages(records: Records, context: Collection[str]) -> dict[str, str]:
    """The headers of Mn, Mw and the dispersity, such as "M_n (kg/mol)" or "Mn_GPC".

    A plain name comes first, and then SEC's value. One with remarks that is named as context is
    only that.
    """
    found: dict[str, list[tuple[int, str]]] = {}
    for header in records.headers:
        role, remarks = mass_role(header)
        if role and not (remarks and column_key(header) in context):
            is_sec = bool({"gpc", "sec"} & set(remarks))
            rank = 3 - is_sec if remarks else column_key(header) != role
            found.setdefault(role, []).append((rank, header))
    chosen = {}
    for role, ranked in found.items():
        best = min(rank for rank, _ in ranked)
        chosen[role], *rivals = [header for rank, header in ranked if rank == best]
        if rivals and best > 1:
            records.fault(-1, f'has "{chosen[role]}" and "{rivals[0]}"; rename one to {role}')
    return chosen
