"""Dividing a data set's rows into groups and into random parts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polysim.arrays import Integers
from polysim.errors import PolysimError, whole_number


def groups(column: Any) -> dict[Any, Integers]:
    """Sorts rows by their value.

    Args:
        column: a value for each row.

    Returns:
        The rows' numbers, by value. Rows with no value come under None.
    """
    import pandas

    codes, values = pandas.factorize(column, use_na_sentinel=False)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    keys = [None if pandas.isna(value) else value for value in values.tolist()]
    return dict(zip(keys, rows, strict=False))


def split(
    rows: int, columns: list[Any], shares: Mapping[str, float], seed: int
) -> dict[str, Integers]:
    """Deals groups of rows to parts. Each part gets at least one, and about its share of the rows.

    Args:
        rows: how many there are.
        columns: rows that agree in all of these are one group. With none, each row is.
        shares: of the rows, by the name of each part.
        seed: of the dealing.

    Returns:
        The rows' numbers, by part.

    Raises:
        PolysimError: if the shares are wrong, or there are fewer groups than parts.
    """
    import pandas

    if not shares or not all(share > 0 for share in shares.values()):
        raise PolysimError("each part of a split needs a share above 0")
    if abs(sum(shares.values()) - 1) > 1e-6:
        raise PolysimError(f"the shares of a split must add up to 1, not {sum(shares.values()):g}")
    group_of = np.zeros(rows, dtype=np.int64) if columns else np.arange(rows)
    for column in columns:
        codes, values = pandas.factorize(column, use_na_sentinel=False)
        group_of = pandas.factorize(group_of * len(values) + codes)[0]
    sizes = np.bincount(group_of)
    if len(sizes) < len(shares):
        raise PolysimError(
            f"{len(shares)} parts need as many different recipes, and there are {len(sizes)}; "
            "by=None splits graph by graph"
        )

    order = np.random.default_rng(whole_number("seed", seed, 0, 2**64 - 1)).permutation(len(sizes))
    middles = np.cumsum(sizes[order]) - sizes[order] / 2
    wanted = np.searchsorted(middles, rows * np.cumsum(list(shares.values())))
    part_of, start = np.empty(len(sizes), dtype=np.int64), 0
    for number, cut in enumerate(wanted):
        stop = min(max(cut, start + 1), len(sizes) - (len(shares) - 1 - number))
        part_of[order[start:stop]], start = number, stop
    return {name: np.flatnonzero(part_of[group_of] == number) for number, name in enumerate(shares)}
