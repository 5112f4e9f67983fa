"""The rows of a sample table, as polymers."""

import math
import re
from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple, get_args

from polysim.display import listed
from polysim.distributions import Distribution, LogNormal, sec
from polysim.errors import PolysimError, unknown
from polysim.features import Featurizer, canonical, prepare, unit_mass
from polysim.features.neighbours import Dyads, bonded, condensed
from polysim.features.units import repeat_unit
from polysim.gcn.data.cells import Cells
from polysim.gcn.data.headers import AVERAGES, SEQUENCES, TEMPLATE_ARGUMENTS, Roles
from polysim.gcn.data.volumes import estimated_density
from polysim.progress import Report, part_of
from polysim.recipe import Recipe
from polysim.recipe.schema import Architecture
from polysim.tables.records import Records

MAX_UNITS = 1_000_000
"""In a chain of mass Mw. Polyethylene of 10 million g/mol has 713,000."""


USUAL_DISPERSITY = 1.4
_BASES = ("molar", "mole", "weight", "volume")


class Polymer(NamedTuple):
    """What one row says of its polymer."""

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
    lone_average: str = ""
    """Either "mn" or "mw", if the row has no other, and so the usual dispersity."""


class Polymers:
    """Reads the rows of a sample table.

    Args:
        records: the table, in which the faults of bad rows are noted.
        featurizer: which may refuse a unit.
        roles: of the table's columns.
    """

    def __init__(self, records: Records, featurizer: Featurizer, roles: Roles) -> None:
        self._records, self._featurizer, self._roles = records, featurizer, roles
        cells = Cells(records, roles)
        self._texts, self._numbers, self._components = cells.texts, cells.numbers, cells.components
        self._recipe = cache(self._load_recipe)
        self._log_normal, self._sec = cache(LogNormal), cache(self._read_sec)
        self._estimated: set[str] = set()

    def read(self, report: Report) -> dict[int, Polymer]:
        """Reads every row.

        Args:
            report: takes the share that is done.

        Returns:
            The polymer of each row that has no fault, by the row's position.
        """
        if not self._components and "recipe" not in self._roles.headers:
            return {}
        units = [unit for component in self._components for unit in component.units if unit]
        prepare(units, part_of(report, 0, 2))
        polymers, count = {}, len(self._records)
        for row in range(count):
            if polymer := self._read_row(row):
                polymers[row] = polymer
            report((1 + row / count) / 2)
        return polymers

    def notes(self, polymers: Mapping[int, Polymer]) -> list[str]:
        """Says what was assumed, and which columns were kept from the graphs.

        Args:
            polymers: as `read` gave them.

        Returns:
            A sentence for each assumption.
        """
        templated = {row: polymer for row, polymer in polymers.items() if not polymer.recipe}
        stated = {"random", "statistical"}
        counts = {
            "no mass data, so Mn 50,000 and dispersity 1.4 stand in as placeholders": sum(
                polymer.distribution is None for polymer in templated.values()
            ),
            "only one of Mn and Mw, so the dispersity 1.4 stands in as a placeholder": sum(
                bool(polymer.lone_average) for polymer in polymers.values()
            ),
            "units that take turns, which are read as one": sum(
                polymer.is_paired for polymer in templated.values()
            ),
            "no sequence, so a random one is assumed": sum(
                p.sequence == "random" and self._texts["sequence"][row].lower() not in stated
                for row, p in templated.items()
            ),
            "no architecture, so a linear one is assumed": sum(
                p.architecture == "linear"
                and not self._texts["architecture"][row] + self._texts["recipe"][row]
                for row, p in polymers.items()
            ),
        }
        notes = [
            f"{count:,} {'rows have' if count > 1 else 'row has'} {what}"
            for what, count in counts.items()
            if count
        ]
        if self._estimated:
            notes.append(
                f"the densities of {len(self._estimated):,} units are estimated, within about 10%; "
                "columns density_1, density_2 and so on give better ones"
            )
        if hidden := self._roles.hidden:
            notes.append(f"not inputs, since they would give a target away: {listed(hidden)}")
        return notes

    def _read_row(self, row: int) -> Polymer | None:
        records, recipe, initiator, distribution, lone = self._records, None, None, None, ""
        if source := self._texts["recipe"][row]:
            with records.checking(row, "recipe"):
                recipe = self._recipe(source)
        if smiles := self._texts["initiator_smiles"][row]:
            with records.checking(row, "initiator_smiles"):
                self._featurizer.check(initiator := canonical(smiles))
        with records.checking(row):
            distribution, lone = self._distribution(row)
        architecture = self._choice(row, "architecture", get_args(Architecture))
        sequence = self._choice(row, "sequence", SEQUENCES)
        sequence = "random" if sequence in ("copolymer", "statistical") else sequence
        basis = self._choice(row, "fraction_basis", _BASES) or self._roles.basis
        written = [component.units[row] for component in self._components]
        for component, smiles in zip(self._components, written, strict=True):
            if smiles:
                with records.checking(row, component.unit_column):
                    repeat_unit(smiles)
                    self._featurizer.check(smiles)
        takes_turns = sequence == "alternating" and not source
        shares = self._shares(row, written, bool(source) or takes_turns)
        if row in records.faults:
            return None

        with records.checking(row):
            has_shares = not all(map(math.isnan, shares))
            if takes_turns and not has_shares:
                shares, basis, has_shares = [float(bool(unit)) for unit in written], "molar", True
            if basis == "volume":
                shares = self._weights(row, written, shares)
            parts = _parts(written, shares, basis in ("weight", "volume"), sequence == "block")
            units, masses, fractions = zip(*parts, strict=True) if parts else ((), (), ())
            _check_sequence(sequence, units, fractions if takes_turns else ())
            if distribution and units:
                _check_length(distribution, sum(mass * share for _, mass, share in parts))
            arguments = self._template_arguments(row, architecture) if recipe is None else {}
            spelled = {canonical(smiles): smiles for smiles in reversed(written) if smiles}
            polymer = Polymer(
                units,
                masses,
                fractions if has_shares or len(units) == 1 else (),
                architecture or next((TEMPLATE_ARGUMENTS[n][0] for n in arguments), "linear"),
                "homopolymer" if len(set(units)) == 1 else sequence or "random",
                initiator,
                recipe,
                distribution,
                tuple(spelled[unit] for unit in units),
                tuple(arguments.items()),
                lone_average=lone,
            )
            is_mixed = polymer.sequence in ("random", "alternating")
            if self._featurizer.reads_chemistry and is_mixed and not recipe:
                dyads = condensed(dict(zip(polymer.written, fractions, strict=True)))
                return in_turns(polymer, dyads) if dyads else polymer
            return polymer
        return None

    def _weights(self, row: int, written: list[str], volumes: list[float]) -> list[float]:
        weights = []
        for component, unit, volume in zip(self._components, written, volumes, strict=True):
            if (density := component.densities[row]) <= 0:
                raise PolysimError(f"the density of {unit} is {density:g}")
            if math.isnan(density) and unit and 0 < volume < sum(filter(math.isfinite, volumes)):
                self._estimated.add(unit)
                density = estimated_density(unit)
            elif density > 100:
                density /= 1000  # kg/m³
            weights.append(volume if math.isnan(density) else volume * density)
        return weights

    def _template_arguments(self, row: int, architecture: str) -> dict[str, float]:
        given = {name: self._numbers[name][row] for name in TEMPLATE_ARGUMENTS}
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
        word = (text := self._texts[column][row]) and re.sub(r"[\s_-]", "", text).lower()
        if word and word not in choices:
            self._records.fault(row, unknown(column, text, choices))
        return word

    def _shares(self, row: int, written: list[str], may_lack: bool) -> list[float]:
        shares = [component.fractions[row] for component in self._components]
        given = [share for share in shares if not math.isnan(share)]
        note = partial(self._records.fault, row)
        if not any(written) and not may_lack:
            note(
                f"{next((c.unit_column for c in self._components), 'psmiles')}: a value is missing"
            )
        if not given and (may_lack or sum(map(bool, written)) < 2):
            return shares
        for component, smiles, share in zip(self._components, written, shares, strict=True):
            column = component.fraction_column
            if smiles and math.isnan(share):
                if not any(cause.startswith(column) for cause in self._records.faults.get(row, ())):
                    note(f"{column}: a value is missing")
                return shares
            if share < 0 or (share > 0 and not smiles):
                note(f"{column}: is {share:g}{'' if smiles else ', but has no unit'}")
        if min(abs(sum(given) - 1), abs(sum(given) / 100 - 1)) > 0.0111:
            note(f"the fractions add up to {sum(given):g}, not to 1 or 100")
        return shares

    def _distribution(self, row: int) -> tuple[Distribution | None, str]:
        """And the row's lone average, if it has just one."""
        mn, mw, dispersity = (self._numbers[role][row] for role in AVERAGES)
        if file := self._texts["sec_file"][row]:
            return self._sec(file, self._texts["sec_method"][row]), ""
        if dispersity < 1:
            raise PolysimError(f"the dispersity, {dispersity:g}, is below 1")
        known = [role for role, mass in (("mn", mn), ("mw", mw)) if not math.isnan(mass)]
        if not known:
            return None, ""
        if abs(mw / (mn * dispersity or math.nan) - 1) > 0.05:
            raise PolysimError(f"the dispersity is {dispersity:g}, but Mw / Mn is {mw / mn:.3g}")
        lone = known[0] if len(known) == 1 and math.isnan(dispersity) else ""
        dispersity = USUAL_DISPERSITY if lone else dispersity
        mn, mw = mn if "mn" in known else mw / dispersity, mw if "mw" in known else mn * dispersity
        return self._log_normal(mn, mw), lone

    def _read_sec(self, file: str, method: str) -> Distribution:
        folder = self._records.folder
        return sec.read(folder / file, folder / method if method else None).distribution

    def _load_recipe(self, source: str) -> Recipe:
        beside = self._records.folder / source
        return Recipe.load(beside if beside.suffix or beside.is_file() else source)


def in_turns(polymer: Polymer, dyads: Dyads) -> Polymer:
    """Reads each pair of units that take turns as one unit.

    Args:
        polymer: as its row gives it.
        dyads: how often each two of its units are bonded.

    Returns:
        The polymer of the pairs.
    """
    pairs = [bonded(*pair) for pair in dyads]
    masses = [unit_mass(first) + unit_mass(second) for first, second in dyads]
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
        return [(unit, unit_mass(unit), 1.0) for unit in present]
    parts: list[tuple[str, float, float]] = []
    for smiles, share in zip(written, shares, strict=True):
        if not smiles or share == 0:
            continue
        unit, mass = canonical(smiles), unit_mass(smiles)
        weight = (1 if math.isnan(share) else share) * (1 if by_weight else mass)
        earlier = [i for i, part in enumerate(parts) if part[0] == unit]
        if earlier and (not is_block or earlier[-1] == len(parts) - 1):
            parts[earlier[-1]] = (unit, parts[earlier[-1]][1], parts[earlier[-1]][2] + weight)
        else:
            parts.append((unit, parts[earlier[0]][1] if earlier else mass, weight))
    moles = sum(weight / mass for _, mass, weight in parts)
    return [(unit, mass, weight / mass / moles) for unit, mass, weight in parts]


def _check_sequence(sequence: str, units: tuple[str, ...], in_turn: tuple[float, ...]) -> None:
    if len(set(units)) > 1 and sequence == "homopolymer":
        raise PolysimError(f"sequence: a homopolymer has one unit, not {len(set(units))}")
    if len(set(units)) > 1 and sequence == "blend":
        raise PolysimError("is a blend, and a sample must be one polymer")
    if in_turn and max(in_turn) - min(in_turn) > 0.011:
        raise PolysimError("sequence: units that alternate have equal mole fractions")


def _check_length(distribution: Distribution, per_unit: float) -> None:
    if distribution.mn < max(per_unit, 150):
        raise PolysimError(f"Mn, {distribution.mn:g}, is too low for a polymer; give it in g/mol")
    if distribution.mw > MAX_UNITS * per_unit:
        raise PolysimError(f"Mw, {distribution.mw:g}, is over the limit of {MAX_UNITS:,} units")
