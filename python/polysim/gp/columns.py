"""Which columns of a table are inputs, and of what kind."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from polysim.display import listed
from polysim.errors import PolysimError
from polysim.tables.records import Records, as_list
from polysim.tables.rows import column_key

Names = Sequence[str] | str | None
Orders = Mapping[str, Sequence[object] | None]

MAX_FACTORS = 100
MAX_NUMERIC = 2500
_FOLDS = re.compile(r"folds?(_.*)?")
_FEW_LEVELS = 20


class Roles(NamedTuple):
    numeric: list[str]
    categorical: list[str]
    ordinal: dict[str, list[str] | None]
    """With the order of its levels, if that was given."""

    @property
    def names(self) -> list[str]:
        return [*self.numeric, *self.categorical, *self.ordinal]


def choose_roles(
    records: Records,
    numeric: Names,
    categorical: Names,
    ordinal: Names | Orders,
    reserved: Collection[str],
) -> Roles:
    """The named columns. With none named, all but the `reserved`, folds and names of rows."""
    orders = ordinal if isinstance(ordinal, Mapping) else {}
    if numeric is None and categorical is None and ordinal is None:
        roles = _guessed(records, reserved)
    else:
        roles = Roles(
            [records.header(name) for name in as_list(numeric)],
            [records.header(name) for name in as_list(categorical)],
            {
                records.header(name): as_list(orders.get(name)) or records.order(name)
                for name in as_list(ordinal)
            },
        )
    if numeric is None:
        unused = [name for name in _candidates(records, reserved) if name not in roles.names]
        if unused := [name for name in unused if records.is_numeric(name)]:
            warnings.warn(
                f"not inputs, unless --numeric names them: {listed(unused)}", stacklevel=2
            )
    records.require(*roles.names)
    if twice := [name for name in roles.names if roles.names.count(name) > 1]:
        raise PolysimError(f'"{twice[0]}" is named twice among the inputs')
    if len(roles.numeric) > MAX_NUMERIC or len(roles.names) - len(roles.numeric) > MAX_FACTORS:
        raise PolysimError(
            f"{records.name}: a model takes up to {MAX_NUMERIC:,} numeric inputs and "
            f"{MAX_FACTORS} factors"
        )
    return roles


def _candidates(records: Records, reserved: Collection[str]) -> list[str]:
    taken = set(map(column_key, reserved))
    return [
        name
        for name in records.headers
        if column_key(name) not in taken
        and not _FOLDS.fullmatch(column_key(name))
        and any(records.text(name))
    ]


def _guessed(records: Records, reserved: Collection[str]) -> Roles:
    names = _candidates(records, reserved)
    numeric = [name for name in names if records.is_numeric(name)]
    texts = [name for name in names if name not in numeric]
    texts = [name for name in texts if not _only_names_rows(records, name, numeric)]
    ordinal: dict[str, list[str] | None] = {n: order for n in texts if (order := records.order(n))}
    return Roles(numeric, [name for name in texts if name not in ordinal], ordinal)


def _only_names_rows(records: Records, name: str, numeric: list[str]) -> bool:
    """Such as a sample's code, or the name of a polymer whose composition is also given."""
    labels = records.text(name)
    count = len(set(labels))
    if count <= _FEW_LEVELS:
        return False
    columns = [records.text(other) for other in numeric]
    fixed = [cells for cells in columns if len(set(zip(labels, cells, strict=True))) == count]
    is_name = count == len(records) or len(set(zip(*fixed, strict=True))) > 0.9 * count
    if is_name:
        warnings.warn(f'"{name}" only names rows, so it is not an input', stacklevel=2)
    return is_name
