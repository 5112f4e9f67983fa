"""The kinds of bond as a shard's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from polysim.errors import DatasetError
from polysim.graphs import Graphs
from polysim.graphs.arrow import offsets_of, to_arrow, to_numpy
from polysim.graphs.bonds import Bonding
from polysim.recipe.kinds import KindRule

TYPES = {
    "gel": pa.int8(),
    "bond_rule": pa.int32(),
    "bond_runs": pa.large_list(pa.list_(pa.int32(), 3)),
}


def to_columns(graphs: Graphs, rules: dict[KindRule, int]) -> list[pa.Array]:
    """Packs one block's kinds of bond.

    Args:
        graphs: the block.
        rules: those of the shard with their numbers. The block's own are added.

    Returns:
        The columns of `TYPES`.
    """
    bonding = graphs.bonding
    numbers = np.array([rules.setdefault(rule, len(rules)) for rule in bonding.rules], np.int32)
    offsets = offsets_of(bonding.runs[:, 0], len(graphs))
    runs = pa.FixedSizeListArray.from_arrays(to_arrow(bonding.runs[:, 1:].flatten()), 3)
    return [
        to_arrow(graphs.is_gel.view(np.int8)),
        to_arrow(numbers[bonding.rule_of]),
        pa.LargeListArray.from_arrays(to_arrow(offsets), runs),
    ]


def from_columns(batch: Any, rules: Sequence[KindRule]) -> Bonding:
    """Unpacks what `to_columns` packed.

    Args:
        batch: with those columns, and with `bonds`.
        rules: those of the shard.

    Returns:
        The block's record.

    Raises:
        DatasetError: if the columns do not fit the rules or the graphs.
    """
    rule_of, column = to_numpy(batch["bond_rule"]), batch["bond_runs"]
    offsets = to_numpy(column.offsets)
    graph = np.repeat(np.arange(len(batch), dtype=np.int32), np.diff(offsets))
    own = to_numpy(column.values.values).reshape(-1, 3)[offsets[0] : offsets[-1]]
    if not ((rule_of >= 0) & (rule_of < len(rules))).all():
        raise DatasetError("a shard has a rule for bonds that its manifest lacks")
    kinds = np.array([len(rule.names) for rule in rules])[rule_of[graph]]
    bonds, is_group = to_numpy(batch["bonds"])[graph], own[:, 2] < 0
    ends = np.where(is_group, own[:, 0], own[:, :2].sum(axis=1, dtype=np.int64))
    groups = [(number << 32) + g.role for number, rule in enumerate(rules) for g in rule.groups]
    carried = (rule_of[graph[is_group]].astype(np.int64) << 32) + own[is_group, 2]
    if (
        (own[:, :2] < 0).any()
        or (own[:, 2] >= kinds).any()
        or (ends > bonds).any()
        or not np.isin(carried, groups).all()
    ):
        raise DatasetError("a shard has kinds of bond or groups that do not fit its graphs")
    return Bonding(rules, rule_of, np.column_stack([graph, own]), to_numpy(batch["gel"]))
