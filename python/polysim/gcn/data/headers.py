"""Which columns of a sample table describe the polymer."""

import os
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple, get_args

from polysim.errors import PolysimError, option, unknown
from polysim.recipe.schema import SequenceKind
from polysim.recipe.templates.architectures import OWNERS
from polysim.tables.records import Records, TableLike
from polysim.tables.rows import column_key
from polysim.tables.units import is_about_mass, mass_role

TEMPLATE_ARGUMENTS = {name: owners for name, owners in OWNERS.items() if name != "backbone"}
"""Each with the architectures that it goes with, the usual one first."""

MAX_ROWS = 200_000
AVERAGES = ("mn", "mw", "dispersity")
SEQUENCES = (*get_args(SequenceKind), "copolymer", "statistical", "blend")
_SEC = ("sec_file", "sec_method")
TEXTS = ("fraction_basis", "recipe", "initiator_smiles", "architecture", "sequence", *_SEC)
_HEADER = ("psmiles", "psmiles_1", "fraction_1", "mn", "mw", "recipe", "sec_file")
_CHEMISTRY = re.compile(r"(psmiles|fraction)(_?\d{1,3})?|fraction_basis|recipe|initiator_smiles")
_BASES = {"weight": "weight|wt|w|mass", "volume": "volume|vol|phi", "molar": "molar|mole|mol"}
_SHARE = re.compile(
    "(?:" + "|".join(f"(?P<{basis}>{words})" for basis, words in _BASES.items()) + ")?"
    r"_?(?P<word>fraction)?_?(?P<number>\d{1,3})"
)
_NUMBERED = re.compile(r"(psmiles|density)_?(\d{1,3})")
_PLAIN = (*TEXTS, *AVERAGES, *TEMPLATE_ARGUMENTS, "psmiles")


class ColumnUse(NamedTuple):
    """What is said of a table and its columns."""

    named: Collection[str] = ()
    """All that must be there."""
    context: Collection[str] = ()
    ignored: Collection[str] = ()
    """The roles that must not shape the graphs, as `leaking` gives them."""
    chosen: Mapping[str, str] = {}
    """The header that the user gave for a role. An empty one says that no column has it."""
    sheet: str | None = None
    reserved: Collection[str] = ()
    """Columns that get no role from their content, whether they are there or not."""


class Roles(NamedTuple):
    """What a table's columns say of its polymers."""

    headers: dict[str, str]
    """By role. Numbered roles are spelled as in `fraction_2`, and a repeat unit can be one too."""
    basis: str
    """Of the fractions, if their headers tell it."""
    hidden: list[str]
    """The headers of the ignored roles."""


def is_smiles(source: object) -> bool:
    """Tells a repeat unit from a table's file.

    Args:
        source: what was given as a table.

    Returns:
        Whether it is text with a `*` that names no file.
    """
    return isinstance(source, str) and "*" in source and not os.path.exists(source)  # noqa: PTH110


def open_table(table: TableLike, use: ColumnUse, likely: Collection[str] = ()) -> Records:
    """Reads a sample table's cells.

    Args:
        table: a file or a DataFrame.
        use: what is said of its columns.
        likely: further headers by which to know it.

    Returns:
        The table. A column that was chosen for a role and is missing is among its faults.

    Raises:
        PolysimError: if it cannot be read, or has too many rows.
    """
    chosen = [header for header in use.chosen.values() if header]
    records = Records.of(table, [*_HEADER, *use.named, *chosen, *likely], use.sheet)
    if len(records) > MAX_ROWS:
        raise PolysimError(f"{records.name}: has more than the limit of {MAX_ROWS:,} rows")
    return records.require(*chosen)


def role_of(name: str) -> tuple[str, str]:
    """Reads the name of a role.

    Args:
        name: such as "Mn", "psmiles2", "volume_fraction_1", or the SMILES of a repeat unit.

    Returns:
        Its usual spelling, and for a fraction the basis that the name states.

    Raises:
        PolysimError: if there is no such role.
    """
    if found := (name, "") if "*" in name else _role_by_name(name):
        return found
    others = ("psmiles_1", "fraction_1", "weight_fraction_1", "volume_fraction_1", "density_1")
    raise PolysimError(unknown("role", name, [*_PLAIN, *others]))


def find_roles(records: Records, use: ColumnUse) -> Roles:
    """Gives columns their roles: as the user chose, else by their headers, else by their content.

    Args:
        records: the table. What stays in doubt becomes one of its faults.
        use: what is said of its columns.

    Returns:
        The roles.

    Raises:
        PolysimError: if a column is chosen for a role although it has another use.
    """
    context = set(map(column_key, use.context))
    chosen = {role_of(name): records.header(header) for name, header in use.chosen.items()}
    spoken = set(map(records.header, [*use.named, *use.reserved]))
    for (role, _), header in chosen.items():
        if header in spoken and column_key(header) not in context and role not in use.ignored:
            raise PolysimError(f'"{header}" cannot both describe the polymer and be learned')
    free = [header for header in records.headers if header not in chosen.values()]
    found = {}
    for header in free:
        role, basis = _role_by_name(header) or ("", "")
        is_argument = role in TEMPLATE_ARGUMENTS
        if is_argument and (role in context or not records.is_numeric(header)):
            continue
        # A header such as w1 or density_1 may mean something else, where the user has a use for it.
        if role not in ("", *AVERAGES) and not ((basis or "density" in role) and header in spoken):
            found[role, basis] = records.header(header)
    given = {role for role, _ in chosen}
    if "psmiles" in given or any("*" in role for role in given):
        found = {key: h for key, h in found.items() if not key[0].startswith("psmiles")}
    elif "psmiles_1" in given:
        found.pop(("psmiles", ""), None)
    found = {key: header for key, header in found.items() if key[0] not in given} | chosen
    # Of several columns for one fraction, the plain one comes first.
    bases = dict(sorted(found, reverse=True))
    headers = {role: h for (role, basis), h in found.items() if bases[role] == basis and h}
    headers |= _averages(records, free, context, given)
    _find_by_content(records, headers, [h for h in free if h not in spoken], given)
    _drop_strays(records, headers, given)
    stated = {bases[role] for role in headers if role.startswith("fraction_") and bases[role]}
    if len(stated) > 1:
        records.fault(-1, f"has fractions by {' and by '.join(sorted(stated))}; keep to one basis")
    hidden = [headers.pop(role) for role in use.ignored if role in headers]
    return Roles(headers, min(stated, default=""), hidden)


def context_values(names: Collection[str], given: Mapping[str, object]) -> dict[str, object]:
    """Picks a value for each column of a model's context, where no table gives them.

    Args:
        names: of those columns.
        given: values by name, in any case.

    Returns:
        The values, by the model's own names.

    Raises:
        PolysimError: if one is missing.
    """
    values = {column_key(name): value for name, value in given.items()}
    for name in names:
        if column_key(name) not in values:
            how = option("context", {name: "VALUE"}, f"--set '{name}=VALUE'")
            raise PolysimError(f"the model's predictions depend on {name}; give it with {how}")
    return {name: values[column_key(name)] for name in names}


def leaking(targets: Collection[str]) -> list[str]:
    """Finds the roles that must not shape the graphs, since they would give a target away.

    Args:
        targets: their headers.

    Returns:
        The roles.

    Raises:
        PolysimError: if a target says what the polymer is.
    """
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


def _role_by_name(name: str) -> tuple[str, str] | None:
    key = column_key(name)
    if key in _PLAIN:
        return key, ""
    if match := _NUMBERED.fullmatch(key):
        return f"{match[1]}_{int(match[2])}", ""
    if match := _SHARE.fullmatch(key):
        basis = next((basis for basis in _BASES if match[basis]), "")
        return (f"fraction_{int(match['number'])}", basis) if basis or match["word"] else None
    return ("fraction_1", "") if key == "fraction" else None


def _find_by_content(
    records: Records, headers: dict[str, str], free: list[str], given: set[str]
) -> None:
    """Adds the repeat units and the sequence, if no header names them."""
    from polysim.features import is_repeat_unit_column

    free = [header for header in free if header not in headers.values()]
    if "psmiles" not in given and not any("*" in r or r.startswith("psmiles") for r in headers):
        starred = [header for header in free if any("*" in text for text in records.text(header))]
        units = [header for header in starred if is_repeat_unit_column(records.text(header))]
        how = option("columns", {"psmiles": "HEADER"}, "--column psmiles=HEADER")
        if len(units) > 1:
            names = ", ".join(units)
            several = "or give a copolymer's the roles psmiles_1, psmiles_2 and so on"
            records.fault(-1, f"has repeat units in {names}; choose with {how}, {several}")
        elif units:
            headers["psmiles"] = units[0]
        elif "recipe" not in headers:
            cause = "has no column of repeat units, as SMILES with a * at each end"
            records.fault(-1, f"{cause}; name it psmiles, or choose it with {how}")
    for header in free if "sequence" not in {*given, *headers} else ():
        # Most cells are enough, so that a misspelt one is reported and the rest not dropped.
        words = [text.casefold() for text in records.text(header) if text]
        if 2 * sum(word in SEQUENCES for word in words) > len(words):
            headers.setdefault("sequence", header)


def _drop_strays(records: Records, headers: dict[str, str], given: set[str]) -> None:
    """Removes the columns that go with nothing, such as PSMILES_2 for a dimer's SMILES."""
    are_mixed = any(re.fullmatch(r"fraction_\d+|sequence|recipe", role) for role in headers)
    has_several = any(re.fullmatch(r"psmiles_\d+", role) for role in headers)
    has_several |= any("," in text for text in records.text(headers.get("psmiles", "")))
    if not headers.keys() & {"mn", "mw"}:
        headers.pop("dispersity", None)
    for role in set(headers) - given:
        is_dimer = role.startswith("psmiles_") and "psmiles" in headers and not are_mixed
        if is_dimer or (re.fullmatch(r"(fraction|density)_\d+", role) and not has_several):
            del headers[role]


def _averages(
    records: Records, free: list[str], context: Collection[str], given: Collection[str]
) -> dict[str, str]:
    """The headers of Mn, Mw and the dispersity, such as "M_n (kg/mol)" or "Mn_GPC".

    A plain name comes first, and then SEC's value. One with remarks that is named as context is
    only that.
    """
    found: dict[str, list[tuple[int, str]]] = {}
    for header in free:
        role, remarks = mass_role(header)
        if role and role not in given and not (remarks and column_key(header) in context):
            is_sec = bool({"gpc", "sec"} & set(remarks))
            rank = 3 - is_sec if remarks else column_key(header) != role
            found.setdefault(role, []).append((rank, header))
    chosen = {}
    for role, ranked in found.items():
        best = min(rank for rank, _ in ranked)
        chosen[role], *rivals = [header for rank, header in ranked if rank == best]
        if rivals and best > 1:
            how = option("columns", {role: "HEADER"}, f"--column {role}=HEADER")
            records.fault(-1, f'has "{chosen[role]}" and "{rivals[0]}"; choose with {how}')
    return chosen
