"""Which columns of a table are inputs, and of what kind."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from polysim.arrays import Floats
from polysim.display import listed
from polysim.errors import PolysimError, option
from polysim.features import is_smiles_column
from polysim.gp.data.leaks import derived
from polysim.gp.data.mixtures import find_mixtures
from polysim.gp.settings import Settings
from polysim.tables.codes import FEW_LEVELS, is_identifier, numbers_rows
from polysim.tables.records import Records, as_list
from polysim.tables.rows import column_key

MAX_FACTORS = 100
MAX_NUMERIC = 2500
_UNNAMED = "was not named"
_FOLDS = re.compile(r"folds?(_.*)?")


class Roles(NamedTuple):
    """The columns of a table, by the way in which they are read."""

    numeric: list[str]
    categorical: list[str]
    ordinal: dict[str, list[str] | None]
    """With the order of its levels, if that was given."""
    left_out: dict[str, str]
    """The other columns, each with the reason."""
    smiles: Sequence[str] = ()
    """One with a few, often repeated molecules is among the categorical ones too."""

    @property
    def names(self) -> list[str]:
        """All the inputs."""
        molecules = [name for name in self.smiles if name not in self.categorical]
        return [*self.numeric, *molecules, *self.categorical, *self.ordinal]


def choose_roles(
    records: Records, settings: Settings, targets: Mapping[str, Floats], reserved: Collection[str]
) -> Roles:
    """Takes the named columns, or else all that can be inputs and give no target away.

    Args:
        records: the table.
        settings: may name the inputs.
        targets: the measurements, by name.
        reserved: columns that have another use, and so are not listed as left out.

    Returns:
        The inputs, and the reason why each other column is none.

    Raises:
        PolysimError: if a column is named twice, or the inputs are too many.
    """
    numeric, categorical, ordinal = settings.numeric, settings.categorical, settings.ordinal
    orders = ordinal if isinstance(ordinal, Mapping) else {}
    taken = set(map(column_key, [*targets, *reserved]))
    others = [name for name in records.headers if column_key(name) not in taken]
    if numeric is None and categorical is None and ordinal is None:
        roles = _guessed(records, others, targets, settings.chemistry)
    else:
        roles = Roles(
            [records.header(name) for name in as_list(numeric)],
            [records.header(name) for name in as_list(categorical)],
            {
                records.header(name): as_list(orders.get(name)) or records.order(name)
                for name in as_list(ordinal)
            },
            {},
        )
        named = set(roles.names)
        roles.left_out.update({name: _UNNAMED for name in others if name not in named})
    smiles = [
        n for n in roles.categorical if settings.chemistry and is_smiles_column(records.text(n))
    ]
    few = [name for name in smiles if _has_few_levels(records.text(name))]
    levels = [name for name in roles.categorical if name in few or name not in smiles]
    roles = roles._replace(smiles=smiles, categorical=levels)
    records.require(*roles.names)
    if twice := [name for name in roles.names if roles.names.count(name) > 1]:
        raise PolysimError(f'"{twice[0]}" is named twice among the inputs')
    if len(roles.numeric) > MAX_NUMERIC or len(roles.names) - len(roles.numeric) > MAX_FACTORS:
        raise PolysimError(
            f"{records.name}: a model takes up to {MAX_NUMERIC:,} numeric inputs and "
            f"{MAX_FACTORS} factors"
        )
    return roles


def why_left_out(left_out: Mapping[str, str]) -> str:
    """Lists the columns that are not inputs.

    Args:
        left_out: the reason for each.

    Returns:
        One line.
    """
    return listed([name + f" ({why})" * (why != _UNNAMED) for name, why in left_out.items()], 50)


def notes_on(records: Records, left_out: Mapping[str, str]) -> list[str]:
    """Tells the user which columns are not inputs.

    Args:
        records: the table.
        left_out: the reason for each such column.

    Returns:
        One note for each option that would take some of them in.
    """
    by_option: dict[str, dict[str, str]] = {}
    for name, reason in left_out.items():
        kind = "numeric" if records.is_numeric(name) else "categorical"
        by_option.setdefault(option(kind), {})[name] = reason
    return [
        f"not inputs, unless {o} names them: {why_left_out(own)}" for o, own in by_option.items()
    ]


def _guessed(
    records: Records, names: list[str], targets: Mapping[str, Floats], chemistry: bool
) -> Roles:
    left_out = {name: "is empty" for name in names if not any(records.text(name))}
    left_out |= {name: "gives folds" for name in names if _FOLDS.fullmatch(column_key(name))}

    def remaining() -> list[str]:
        return [name for name in names if name not in left_out]

    numeric = {name: records.quantities(name) for name in remaining() if records.is_numeric(name)}
    # A column that counts is what was varied if it is a share of a whole, or if nothing else was.
    varied = [name for name in remaining() if len(set(records.text(name))) > 1]
    wholes = [m for m in find_mixtures(records, list(numeric)) if round(m.total) in (1, 100)]
    shares = {name for whole in wholes for name in whole.columns}
    for name, values in numeric.items():
        if is_identifier(name, values) or (
            name not in shares and varied != [name] and numbers_rows(name, values)
        ):
            left_out[name] = "only numbers rows"
    for target, y in targets.items():
        suspects = [name for name in varied if name not in left_out and name not in shares]
        left_out |= dict.fromkeys(
            derived(records, suspects, target, y, len(varied) == 1), f"comes from {target}"
        )
    numbers = [name for name in numeric if name not in left_out]
    texts = [name for name in remaining() if name not in numeric]
    smiles = [name for name in texts if chemistry and is_smiles_column(records.text(name))]
    for name in (name for name in texts if name not in smiles):
        if _only_names_rows(records, name, numbers):
            left_out[name] = "only names rows"
        for other in (other for other in smiles if _are_synonyms(records, name, other)):
            left_out[name] = f"only names what {other} holds"
    texts = [name for name in remaining() if name not in numeric]
    ordinal: dict[str, list[str] | None] = {n: order for n in texts if (order := records.order(n))}
    left_out = {name: left_out[name] for name in names if name in left_out}
    return Roles(numbers, [name for name in texts if name not in ordinal], ordinal, left_out)


def _only_names_rows(records: Records, name: str, numeric: list[str]) -> bool:
    """Such as a sample's code, or the name of a polymer whose composition is also given."""
    labels = records.text(name)
    count = len(set(labels))
    if count <= FEW_LEVELS:
        return False
    columns = [records.text(other) for other in numeric]
    fixed = [cells for cells in columns if len(set(zip(labels, cells, strict=True))) == count]
    return count == len(records) or len(set(zip(*fixed, strict=True))) > 0.9 * count


def _are_synonyms(records: Records, name: str, other: str) -> bool:
    """As a solvent's name and its SMILES are. The name would make each new solvent unknown."""
    ours, theirs = records.text(name), records.text(other)
    return 1 < len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))


def _has_few_levels(texts: list[str]) -> bool:
    return len(set(texts)) <= min(FEW_LEVELS, len(texts) / 4)
