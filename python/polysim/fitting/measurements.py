"""A table of measurements, as experiments that a recipe can repeat."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polysim.arrays import Booleans, Floats
from polysim.errors import PolysimError
from polysim.fitting.columns import MASSES, Meaning, read_header
from polysim.recipe import Recipe
from polysim.recipe.reach import monomer_species
from polysim.tables.records import Records, TableLike

MAX_EXPERIMENTS = 1000
_EXPECTED = ("time", "time_min", "time (min)", "time (h)", "conversion", "mn", "mw", "dispersity")


class Experiment(NamedTuple):
    """The rows that one run of the recipe can answer."""

    label: str
    settings: dict[str, float]
    """By dotted path."""
    against: str
    """"time" or "conversion"."""
    points: Floats
    """Its distinct times or conversions, ascending."""


class Measurements:
    """Each measured value, with its quantity, its row, its experiment and its point in that.

    Args:
        table: a file or a DataFrame.
        recipe: whose parameters and monomers the headers may name.
        of: the site types whose conversion is meant.
        against: "time" or "conversion", for rows that have both; None for the time.

    Raises:
        PolysimError: if a header or a cell is wrong, or there is nothing to fit.
    """

    def __init__(
        self, table: TableLike, recipe: Recipe, of: Sequence[str], against: str | None
    ) -> None:
        if against not in (None, "time", "conversion"):
            raise PolysimError(f'against: must be "time" or "conversion", not "{against}"')
        self._records = records = Records.of(table, _EXPECTED)
        self._recipe, self.name = recipe, records.name
        self.monomers = monomer_species(recipe.spec, of)
        self._columns = self._read_headers()
        self.used = [column.header for column in self._columns]
        self.left_out = [header for header in records.headers if header not in self.used]
        measured = {c.name: self._checked(c) for c in self._with_role("measured", "time")}
        records.refuse_faults()
        is_timed, place = self._places(measured, against)
        settings = self._settings()

        if "conversion" in measured:
            measured["conversion"] = np.where(is_timed, measured["conversion"], np.nan)
        measured.pop("time", None)
        cells = np.array([*measured.values()]).reshape(-1, len(records))
        is_any = np.isfinite(cells).any(axis=0)
        for row in np.flatnonzero(is_any & np.isnan(place)):
            records.fault(row, f"has no {against or 'time or conversion'} to place it at")
        # At the start there is no polymer, and no rate has had an effect.
        self.rows_left_out = [records.lines[i] for i in np.flatnonzero(~is_any | (place == 0))]
        kinds, self.rows = np.nonzero(np.isfinite(cells) & (place > 0))
        self.quantities = np.array(list(measured), dtype=str)[kinds]
        self.values, self.places = cells[kinds, self.rows], place[self.rows]
        self.is_mass = np.array([name.startswith(MASSES) for name in measured], dtype=bool)[kinds]
        self.lines = [records.lines[row] for row in self.rows]
        for i in np.flatnonzero(self.is_mass & (self.values <= 0)):
            records.fault(self.rows[i], f"{self.quantities[i]} must be above 0")
        self.spreads = self._spreads()
        """Standard deviations, for masses as shares. NaN where the table gives none."""
        records.refuse_faults()
        if not len(self.rows):
            raise PolysimError(
                f"{self.name}: has nothing to fit; it needs a column of time or conversion, and "
                "one of conversion, Mn, Mw, dispersity or cumulative_F1"
            )
        self._group(settings, is_timed)

    def _read_headers(self) -> list[Meaning]:
        found: dict[tuple[str, str], Meaning] = {}
        for header in self._records.headers:
            with self._records.checking(-1, header):
                column = read_header(header, self._recipe, self.monomers)
                if column and found.setdefault((column.role, column.name), column) is not column:
                    raise PolysimError(
                        f"means the same as {found[column.role, column.name].header}"
                    )
        self._records.refuse_faults(in_rows=False)
        return list(found.values())

    def _with_role(self, *roles: str) -> list[Meaning]:
        return [column for column in self._columns if column.role in roles]

    def _numbers(self, column: Meaning, gaps: bool = True) -> Floats:
        is_read_as_fractions = self._records.is_percent(column.header)
        factor = 1 if is_read_as_fractions else column.factor
        return self._records.numbers(column.header, gaps=gaps) * factor + column.offset

    def _checked(self, column: Meaning) -> Floats:
        values = self._numbers(column, gaps=column.role != "share")
        # A measured fraction may stray a little outside its range.
        low, high = (0, 1) if column.role == "share" else (-0.25, 1.25)
        if column.role == "time" or column.name.startswith(MASSES):
            low, high = 0, 1e100
        hint = f'; if these are percentages, name the column "{column.header} (%)"'
        for row in np.flatnonzero((values < low) | (values > high)):
            cause = "is negative" if values[row] < 0 else f"is no fraction{hint}"
            self._records.fault(row, f"{column.header}: {values[row]:g} {cause}")
        return values

    def _places(self, measured: dict[str, Floats], against: str | None) -> tuple[Booleans, Floats]:
        """For each row, whether it stands at a time, and that time or its conversion."""
        none = np.full(len(self._records), np.nan)
        time = none if against == "conversion" else measured.get("time", none)
        conversion = none if against == "time" else measured.get("conversion", none)
        is_timed = np.isfinite(time)
        if "time" in measured and not is_timed.any() and against == "conversion":
            self.left_out += [column.header for column in self._with_role("time")]
            self.used = [header for header in self.used if header not in self.left_out]
        is_lone = ~is_timed & np.isfinite(conversion) & ("time" in measured and against is None)
        others = [v for name, v in measured.items() if name not in ("time", "conversion")]
        for row in np.flatnonzero(is_lone & ~np.isfinite([none, *others]).any(axis=0)):
            self._records.fault(row, "has a conversion, but no time")
        return is_timed, np.where(is_timed, time, np.clip(conversion, 0, 1))

    def _settings(self) -> dict[str, Floats]:
        settings = {c.name: self._numbers(c, gaps=False) for c in self._with_role("setting")}
        shares = {column.name: self._checked(column) for column in self._with_role("share")}
        if not shares:
            return settings
        spec = self._recipe.spec
        key = "concentration" if spec.has_concentrations else "count"
        amounts = {name: spec.species[name].amount for name in self.monomers}
        others = {name: amount for name, amount in amounts.items() if name not in shares}
        rest = 1 - sum(shares.values())
        for row in np.flatnonzero((rest < -1e-6) | ((rest > 0.011) & (not others))):
            self._records.fault(row, "the monomers' fractions at the start do not add up to 1")
        # The other monomers share the rest as in the recipe, and the total stays.
        total = sum(others.values())
        shares |= {
            name: np.maximum(rest, 0) * (amount / total if total else 1 / len(others))
            for name, amount in others.items()
        }
        charges = {f"species.{n}.{key}": sum(amounts.values()) * x for n, x in shares.items()}
        for path in charges.keys() & settings.keys():
            self._records.fault(-1, f"{path}: is also set by the fractions at the start")
        return settings | charges

    def _spreads(self) -> Floats:
        spreads = np.full(len(self.rows), np.nan)
        for column in self._with_role("spread"):
            own = self.quantities == column.name
            of = next((c for c in self._with_role("measured") if c.name == column.name), column)
            # With no unit of its own, it has that of its quantity.
            given = self._numbers(
                column._replace(factor=of.factor) if column.factor == 1 else column
            )
            for row in self.rows[own][~(given[self.rows[own]] > 0)]:
                self._records.fault(row, f"{column.header}: must be above 0")
            spreads[own] = given[self.rows[own]]
        spreads /= np.where(self.is_mass & (self.values > 0), self.values, 1)
        return spreads

    def _group(self, settings: dict[str, Floats], is_timed: Booleans) -> None:
        keys = np.array([*settings.values(), is_timed]).T[self.rows]
        _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        if len(firsts) > MAX_EXPERIMENTS:
            raise PolysimError(f"{self.name}: a fit can have {MAX_EXPERIMENTS:,} experiments")
        self.groups = groups.ravel()
        """For each value, the number of its experiment."""
        self.points = np.zeros(len(self.rows), dtype=np.intp)
        self.experiments: list[Experiment] = []
        texts = {
            c.header: self._records.text(c.header) for c in self._with_role("setting", "share")
        }
        for number, row in enumerate(self.rows[firsts]):
            own = self.groups == number
            points, self.points[own] = np.unique(self.places[own], return_inverse=True)
            label = ", ".join(f"{header} = {cells[row]}" for header, cells in texts.items())
            values = {path: float(column[row]) for path, column in settings.items()}
            against = "time" if is_timed[row] else "conversion"
            self.experiments.append(Experiment(label, values, against, points))
