"""The rows of a sample table, as polymers."""

import re
from functools import cache, partial
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from polysim.distributions import Distribution, LogNormal, sec
from polysim.errors import PolysimError, unknown
from polysim.features import Featurizer, canonical
from polysim.features.units import repeat_unit
from polysim.recipe import Recipe
from polysim.recipe.masses import read_smiles
from polysim.recipe.schema import Architecture, SequenceKind
from polysim.tables.records import Records
from polysim.tables.rows import column_key

HEADER = ("psmiles", "psmiles_1", "fraction_1", "mn", "mw", "recipe", "sec_file")
MAX_UNITS = 1_000_000
"""In a chain of mass Mw. Polyethylene of 10 million g/mol has 713,000."""

_UNITS = {"": 1, "gmol": 1, "da": 1, "kgmol": 1000, "kda": 1000}
_SPELLINGS = {
    "mn": {f"mn{unit}": factor for unit, factor in _UNITS.items()},
    "mw": {f"mw{unit}": factor for unit, factor in _UNITS.items()},
    "dispersity": dict.fromkeys(["dispersity", "pdi", "đ", "ð", "mwmn"], 1),
}
"""Headers, as their letters alone, and the factor that each needs."""


class Polymer(NamedTuple):
    units: tuple[str, ...]
    """Canonical SMILES, in block order."""
    unit_masses: tuple[float, ...]
    fractions: tuple[float, ...]
    """Molar. Empty if a recipe is left to decide them."""
    architecture: str
    sequence: str
    initiator: str | None
    recipe: Recipe | None
    distribution: Distribution | None


class Polymers:
    """Reads each row. A bad row gives None, and its faults are noted in the records."""

    def __init__(self, records: Records, featurizer: Featurizer) -> None:
        self._records, self._featurizer = records, featurizer
        found = (re.fullmatch(r"psmiles_?(\d{1,3})", column_key(name)) for name in records.headers)
        numbers = sorted((int(match[1]), match[0]) for match in found if match)
        self._unit_columns = ["psmiles"] * ("psmiles" in records) + [name for _, name in numbers]
        self.has_units = bool(self._unit_columns) or "recipe" in records
        if not self.has_units:
            records.require("psmiles")
        self._smiles = [records.text(name) for name in self._unit_columns]
        self._fraction_columns = [c.replace("psmiles", "fraction") for c in self._unit_columns]
        self._fractions = [records.numbers(name) for name in self._fraction_columns]
        self._masses = {name: _quantity(records, name) for name in _SPELLINGS}
        self._text = cache(records.text)
        self._recipe = cache(self._load_recipe)
        self._log_normal, self._sec = cache(LogNormal), cache(self._read_sec)

    def read(self, row: int) -> Polymer | None:
        records, recipe, initiator, distribution = self._records, None, None, None
        if source := self._text("recipe")[row]:
            with records.checking(row, "recipe"):
                recipe = self._recipe(source)
        if smiles := self._text("initiator_smiles")[row]:
            with records.checking(row, "initiator_smiles"):
                self._featurizer.check(initiator := canonical(smiles))
        with records.checking(row):
            distribution = self._distribution(row)
        architecture = self._choice(row, "architecture", get_args(Architecture))
        sequence = self._choice(row, "sequence", get_args(SequenceKind))
        by_weight = self._choice(row, "fraction_basis", ("molar", "mole", "weight")) == "weight"
        written = [smiles[row] for smiles in self._smiles]
        for column, smiles in zip(self._unit_columns, written, strict=True):
            with records.checking(row, column):
                if smiles:
                    repeat_unit(smiles)
                    self._featurizer.check(smiles)
        shares = self._shares(row, written, bool(source))
        if row in records.faults:
            return None

        with records.checking(row):
            parts = _parts(written, shares, by_weight, sequence == "block")
            units, masses, fractions = zip(*parts, strict=True) if parts else ((), (), ())
            if len(set(units)) > 1 and sequence == "homopolymer":
                raise PolysimError(f"sequence: a homopolymer has one unit, not {len(set(units))}")
            if distribution and units:
                _check_length(distribution, float(np.dot(masses, fractions)))
            return Polymer(
                units,
                masses,
                fractions if not np.isnan(shares).all() or len(units) == 1 else (),
                architecture or "linear",
                "homopolymer" if len(set(units)) == 1 else sequence or "random",
                initiator,
                recipe,
                distribution,
            )
        return None

    def _choice(self, row: int, column: str, choices: tuple[str, ...]) -> str:
        word = re.sub(r"[\s_-]", "", self._text(column)[row]).lower()
        if word and word not in choices:
            self._records.fault(row, unknown(column, self._text(column)[row], choices))
        return word

    def _shares(self, row: int, written: list[str], has_recipe: bool) -> list[float]:
        shares = [float(column[row]) for column in self._fractions]
        given = [share for share in shares if not np.isnan(share)]
        note = partial(self._records.fault, row)
        if not any(written) and not has_recipe:
            note(f"{(self._unit_columns or ['psmiles'])[0]}: a value is missing")
        if not given and (has_recipe or sum(map(bool, written)) < 2):
            return shares
        for column, smiles, share in zip(self._fraction_columns, written, shares, strict=True):
            if smiles and np.isnan(share):
                if not any(cause.startswith(column) for cause in self._records.faults.get(row, ())):
                    note(f"{column}: a value is missing")
                return shares
            if share < 0 or (share > 0 and not smiles):
                note(f"{column}: is {share:g}{'' if smiles else ', but has no unit'}")
        if min(abs(sum(given) - 1), abs(sum(given) / 100 - 1)) > 0.0111:
            note(f"the fractions add up to {sum(given):g}, not to 1 or 100")
        return shares

    def _distribution(self, row: int) -> Distribution | None:
        mn, mw, dispersity = (float(column[row]) for column in self._masses.values())
        if file := self._text("sec_file")[row]:
            return self._sec(file, self._text("sec_method")[row])
        if np.isnan([mn, mw, dispersity]).all():
            return None
        if abs(mw / (mn * dispersity or np.nan) - 1) > 0.05:
            raise PolysimError(f"the dispersity is {dispersity:g}, but Mw / Mn is {mw / mn:.3g}")
        if dispersity < 1:
            raise PolysimError(f"the dispersity, {dispersity:g}, is below 1")
        mn, mw = mw / dispersity if np.isnan(mn) else mn, mn * dispersity if np.isnan(mw) else mw
        if np.isnan(mn + mw):
            raise PolysimError("give two of mn, mw and dispersity, or none")
        return self._log_normal(mn, mw)

    def _read_sec(self, file: str, method: str) -> Distribution:
        folder = self._records.folder
        return sec.read(folder / file, folder / method if method else None).distribution

    def _load_recipe(self, source: str) -> Recipe:
        beside = self._records.folder / source
        return Recipe.load(beside if beside.suffix or beside.is_file() else source)


def _quantity(records: Records, name: str) -> NDArray[np.float64]:
    """From a column such as "Mn" or "M_n (kg/mol)". The plain name comes first."""
    for header in [name] * (name in records) + records.headers:
        letters = re.sub(r"[\W_]", "", re.sub(r"mol\W*1", "mol", column_key(header)))
        if factor := _SPELLINGS[name].get(letters):
            return factor * records.numbers(header)
    return records.numbers(name)


def _parts(
    written: list[str], shares: list[float], by_weight: bool, is_block: bool
) -> list[tuple[str, float, float]]:
    """Each block's, or each distinct unit's, canonical SMILES, mass and mole fraction."""
    present = {canonical(s) for s, share in zip(written, shares, strict=True) if s and share != 0}
    if len(present) == 1:
        # The shortest period, so that *CCO* and *CCOCCO* give the same graphs.
        return [(unit, read_smiles(unit).mass, 1.0) for unit in present]
    parts: list[tuple[str, float, float]] = []
    for smiles, share in zip(written, shares, strict=True):
        if not smiles or share == 0:
            continue
        unit, mass = canonical(smiles), read_smiles(smiles).mass
        weight = (1 if np.isnan(share) else share) * (1 if by_weight else mass)
        earlier = [i for i, part in enumerate(parts) if part[0] == unit]
        if earlier and (not is_block or earlier[-1] == len(parts) - 1):
            parts[earlier[-1]] = (unit, parts[earlier[-1]][1], parts[earlier[-1]][2] + weight)
        else:
            parts.append((unit, parts[earlier[0]][1] if earlier else mass, weight))
    moles = sum(weight / mass for _, mass, weight in parts)
    return [(unit, mass, weight / mass / moles) for unit, mass, weight in parts]


def _check_length(distribution: Distribution, unit_mass: float) -> None:
    if distribution.mn < max(unit_mass, 150):
        raise PolysimError(f"Mn, {distribution.mn:g}, is too low for a polymer; give it in g/mol")
    if distribution.mw > MAX_UNITS * unit_mass:
        raise PolysimError(f"Mw, {distribution.mw:g}, is over the limit of {MAX_UNITS:,} units")
