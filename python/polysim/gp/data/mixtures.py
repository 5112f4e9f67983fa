"""Columns that add up to one total in every training row, as the fractions of a copolymer do."""

from collections.abc import Sequence

import numpy as np

from polysim.arrays import Floats
from polysim.display import listed
from polysim.schemas import Schema
from polysim.tables.records import Records

_ROUNDING = 0.03
"""Of the total: three times 33% is a whole."""
_SPARE_ROWS = 4
_MOST_COLUMNS = 200


class Mixture(Schema):
    """Columns, and what they add up to."""

    columns: list[str]
    total: float

    def flags(self, records: Records) -> dict[int, str]:
        """Finds the rows that add up to something else.

        Args:
            records: any table.

        Returns:
            A flag for each such row, by its position.
        """
        sums = _shares(records, self.columns).sum(axis=1)
        is_given = all(name in records for name in self.columns)
        return {
            row: f"{listed(self.columns)} add up to {sums[row]:.4g}, and not to {self.total:.4g}"
            for row in np.flatnonzero(is_given & (abs(sums / self.total - 1) > _ROUNDING)).tolist()
        }


def find_mixtures(records: Records, numeric: Sequence[str]) -> list[Mixture]:
    """Finds the columns that always add up to one total.

    Args:
        records: the training rows.
        numeric: the columns to search.

    Returns:
        The mixtures, if there are any.
    """
    if not 1 < len(numeric) <= _MOST_COLUMNS:
        return []
    table = _shares(records, numeric)
    varies = np.flatnonzero((table >= 0).all(axis=0) & (np.ptp(table, axis=0) > 0))
    if len(np.unique(table, axis=0)) < len(varies) + _SPARE_ROWS:
        return []
    # The members of a mixture get equal weights in the combination that comes nearest to 1.
    weights = np.linalg.lstsq(table[:, varies], np.ones(len(table)), rcond=1e-9)[0]
    found = {}
    for weight in weights[weights > 0]:
        members = varies[abs(weights / weight - 1) < 0.1]
        sums = table[:, members].sum(axis=1)
        total = float(np.median(sums))
        is_even = (abs(sums - total) <= _ROUNDING * total).all()
        is_traded = np.ptp(sums) < np.ptp(table[:, members], axis=0).max() / 4
        if len(members) > 1 and is_even and is_traded:
            found[tuple(members)] = Mixture(columns=[numeric[i] for i in members], total=total)
    return list(found.values())


def _shares(records: Records, columns: Sequence[str]) -> Floats:
    return np.nan_to_num(np.column_stack([records.quantities(name) for name in columns]))
