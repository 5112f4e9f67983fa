"""The rows of a sample table, as polymers."""

import re
from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple, get_args

import numpy as np

from polysim.display import listed
from polysim.distributions import Distribution, LogNormal, sec
from polysim.errors import PolysimError, unknown
from polysim.features import Featurizer, canonical
from polysim.features.neighbours import Dyads, bonded, condensed
from polysim.features.units import repeat_unit
from polysim.gcn.data.headers import AVERAGES, TEMPLATE_ARGUMENTS, ColumnUse, PolymerColumns
from polysim.recipe import Recipe
from polysim.recipe.masses import read_smiles
from polysim.recipe.schema import Architecture, SequenceKind
from polysim.tables.records import Records

MAX_UNITS = 1_000_000
"""In a chain of mass Mw. Polyethylene of 10 million g/mol has 713,000."""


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
    written: tuple[str, ...]
    """The units as the row cuts them, which shows where they bond to others."""
    arguments: tuple[tuple[str, float], ...]
    """For the template, such as its arms."""
    is_paired: bool = False
    """Whether each unit is two of the row's, which take turns."""


class Polymers:
    """Reads each row. A bad row gives None, and its faults are noted in the records."""

    def __init__(self, records: Records, featurizer: Featurizer, use: ColumnUse) -> None:
        self._records, self._featurizer = records, featurizer
        self.columns = PolymerColumns(records, use)
        self._texts, self._numbers = self.columns.texts, self.columns.numbers
        self.has_units = bool(self.columns.units) or "recipe" in records
        if not self.has_units:
            records.require("psmiles")
        self._recipe = cache(self._load_recipe)
        self._log_normal, self._sec = cache(LogNormal), cache(self._read_sec)

    def read(self, row: int) -> Polymer | None:
        records, recipe, initiator, distribution = self._records, None, None, None
        if source := self._texts["recipe"][row]:
            with records.checking(row, "recipe"):
                recipe = self._recipe(source)
        if smiles := self._texts["initiator_smiles"][row]:
            with records.checking(row, "initiator_smiles"):
                self._featurizer.check(initiator := canonical(smiles))
        with records.checking(row):
            distribution = self._distribution(row)
        architecture = self._choice(row, "architecture", get_args(Architecture))
        sequence = self._choice(row, "sequence", get_args(SequenceKind))
        by_weight = self._choice(row, "fraction_basis", ("molar", "mole", "weight")) == "weight"
        written = [self._texts[column][row] for column in self.columns.units]
        for column, smiles in zip(self.columns.units, written, strict=True):
            with records.checking(row, column):
                if smiles:
                    repeat_unit(smiles)
                    self._featurizer.check(smiles)
        takes_turns = sequence == "alternating" and not source
        shares = self._shares(row, written, bool(source) or takes_turns)
        if row in records.faults:
            return None

        with records.checking(row):
            if takes_turns and np.isnan(shares).all():
                shares, by_weight = (
                    [bool(unit) / sum(map(bool, written)) for unit in written],
                    False,
                )
            parts = _parts(written, shares, by_weight, sequence == "block")
            units, masses, fractions = zip(*parts, strict=True) if parts else ((), (), ())
            if len(set(units)) > 1 and sequence == "homopolymer":
                raise PolysimError(f"sequence: a homopolymer has one unit, not {len(set(units))}")
            if takes_turns and np.ptp(fractions) > 0.011:
                raise PolysimError("sequence: units that alternate have equal mole fractions")
            if distribution and units:
                _check_length(distribution, float(np.dot(masses, fractions)))
            arguments = self._template_arguments(row, architecture) if recipe is None else {}
            spelled = {canonical(smiles): smiles for smiles in reversed(written) if smiles}
            polymer = Polymer(
                units,
                masses,
                fractions if not np.isnan(shares).all() or len(units) == 1 else (),
                architecture or next((TEMPLATE_ARGUMENTS[n][0] for n in arguments), "linear"),
                "homopolymer" if len(set(units)) == 1 else sequence or "random",
                initiator,
                recipe,
                distribution,
                tuple(spelled[unit] for unit in units),
                tuple(arguments.items()),
            )
            is_mixed = polymer.sequence in ("random", "alternating")
            if self._featurizer.reads_chemistry and is_mixed and not recipe:
                dyads = condensed(dict(zip(polymer.written, fractions, strict=True)))
                return in_turns(polymer, dyads) if dyads else polymer
            return polymer
        return None

    def notes(self, polymers: Mapping[int, Polymer]) -> list[str]:
        """What was assumed about those rows, and which columns were kept from the graphs."""
        linear = sum(
            polymer.architecture == "linear"
            and not self._texts["architecture"][row] + self._texts["recipe"][row]
            for row, polymer in polymers.items()
        )
        notes = [f"{linear:,} rows have no architecture, and are taken as linear"] * bool(linear)
        if hidden := self.columns.hidden:
            notes.append(f"not inputs, since they would give a target away: {listed(hidden)}")
        return notes

    def _template_arguments(self, row: int, architecture: str) -> dict[str, float]:
        given = {name: float(self._numbers[name][row]) for name in TEMPLATE_ARGUMENTS}
        # A table of several architectures may give a linear chain no junctions, and 1 or 2 arms.
        if given["arms"] in (1, 2) and architecture not in TEMPLATE_ARGUMENTS["arms"]:
            del given["arms"]
        given = {name: value for name, value in given.items() if abs(value) > 0}
        for name in given:
            owners = TEMPLATE_ARGUMENTS[name]
            if (architecture := architecture or owners[0]) not in owners:
                raise PolysimError(f'{name}: goes with "{owners[0]}", not with "{architecture}"')
        return given

    def _choice(self, row: int, column: str, choices: tuple[str, ...]) -> str:
        word = re.sub(r"[\s_-]", "", self._texts[column][row]).lower()
        if word and word not in choices:
            self._records.fault(row, unknown(column, self._texts[column][row], choices))
        return word

    def _shares(self, row: int, written: list[str], has_recipe: bool) -> list[float]:
        shares = [float(self._numbers[column][row]) for column in self.columns.fractions]
        given = [share for share in shares if not np.isnan(share)]
        note = partial(self._records.fault, row)
        if not any(written) and not has_recipe:
            note(f"{(self.columns.units or ['psmiles'])[0]}: a value is missing")
        if not given and (has_recipe or sum(map(bool, written)) < 2):
            return shares
        for column, smiles, share in zip(self.columns.fractions, written, shares, strict=True):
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
        mn, mw, dispersity = (float(self._numbers[role][row]) for role in AVERAGES)
        if file := self._texts["sec_file"][row]:
            return self._sec(file, self._texts["sec_method"][row])
        if np.isnan([mn, mw, dispersity]).all():
            return None
        if abs(mw / (mn * dispersity or np.nan) - 1) > 0.05:
            raise PolysimError(f"the dispersity is {dispersity:g}, but Mw / Mn is {mw / mn:.3g}")
        if dispersity < 1:
            raise PolysimError(f"the dispersity, {dispersity:g}, is below 1")
        mn, mw = mw / dispersity if np.isnan(mn) else mn, mn * dispersity if np.isnan(mw) else mw
        if np.isnan(mn + mw):
            headers = [self.columns.headers[r] for r in AVERAGES if r in self.columns.headers]
            found = f"; the table has only {headers[0]}" * (len(headers) == 1)
            raise PolysimError(f"give two of mn, mw and dispersity, or none{found}")
        return self._log_normal(mn, mw)

    def _read_sec(self, file: str, method: str) -> Distribution:
        folder = self._records.folder
        return sec.read(folder / file, folder / method if method else None).distribution

    def _load_recipe(self, source: str) -> Recipe:
        beside = self._records.folder / source
        return Recipe.load(beside if beside.suffix or beside.is_file() else source)


def in_turns(polymer: Polymer, dyads: Dyads) -> Polymer:
    """The `polymer` whose units take turns in these `dyads`, with each pair as one unit."""
    pairs = [bonded(*pair) for pair in dyads]
    masses = [read_smiles(first).mass + read_smiles(second).mass for first, second in dyads]
    # As weights, since the shortest period of a pair may be half of it.
    weights = [count * mass for count, mass in zip(dyads.values(), masses, strict=True)]
    units, unit_masses, fractions = zip(*_parts(pairs, weights, True, False), strict=True)
    return polymer._replace(
        units=units,
        written=units,
        unit_masses=unit_masses,
        fractions=fractions,
        sequence="homopolymer" if len(units) == 1 else "random",
        recipe=None,
        is_paired=True,
    )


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
