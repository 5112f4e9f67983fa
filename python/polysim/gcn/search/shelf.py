"""The polymers that can be made from the monomers on a shelf."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from polysim.errors import PolysimError, located, unknown, whole_number
from polysim.features import canonical, unit_mass
from polysim.features.neighbours import condensed
from polysim.features.units import repeat_unit
from polysim.gcn.data import pools
from polysim.gcn.data.domain import Domain
from polysim.gcn.data.ensembles import PLACEHOLDER
from polysim.gcn.data.polymers import MAX_UNITS
from polysim.recipe import Recipe, templates
from polysim.recipe.schema import Architecture, SequenceKind

MAX_MONOMERS = 1000
_LEAST_PERCENT = 5
_FEWEST_UNITS = 10


class Candidate(NamedTuple):
    """A polymer of the `living` template."""

    monomers: tuple[str, ...]
    percents: tuple[int, ...]
    """By moles."""
    architecture: str
    arguments: tuple[tuple[str, float], ...]
    sequence: str
    mn: float

    @property
    def family(self) -> tuple[Any, ...]:
        """What it shares with those that differ only in composition and mass."""
        return frozenset(self.monomers), self.architecture, self.arguments, self.sequence

    @property
    def length(self) -> float:
        """The units in a molecule of mass Mn."""
        return 100 * self.mn / float(np.dot([*map(unit_mass, self.monomers)], self.percents))

    def is_like(self, other: "Candidate") -> bool:
        """Tells whether making both would teach little.

        Args:
            other: another candidate.

        Returns:
            Whether they are of one family, within 10% in each monomer and 1.5 times in Mn.
        """
        shares = [dict(zip(own.monomers, own.percents, strict=True)) for own in (self, other)]
        return (
            self.family == other.family
            and max(abs(shares[0][unit] - shares[1][unit]) for unit in self.monomers) < 10
            and abs(math.log(self.mn / other.mn)) < math.log(1.5)
        )

    def row(self, places: int) -> dict[str, Any]:
        """Writes it as a row of a sample table.

        Args:
            places: how many monomers the table has columns for.

        Returns:
            The cells, with the dispersity that a living polymerization nears.
        """
        cells: dict[str, Any] = {}
        for place in range(places):
            is_used = place < len(self.monomers)
            cells[f"psmiles_{place + 1}"] = self.monomers[place] if is_used else ""
            cells[f"fraction_{place + 1}"] = self.percents[place] / 100 if is_used else math.nan
        cells |= {"architecture": self.architecture, "sequence": self.sequence}
        return cells | {
            "mn": self.mn,
            "dispersity": round(1 + 1 / self.length, 2),
            **dict(self.arguments),
        }

    def made(self, seed: int) -> tuple[Recipe, float, float]:
        """Writes its recipe, and runs that.

        Args:
            seed: of the runs.

        Returns:
            The recipe, with the Mn and the dispersity that it gives.
        """
        length = self.length
        # End groups and junctions weigh something too, so the length is corrected by a run.
        for _ in range(3):
            recipe = templates.living(
                list(self.monomers),
                architecture=self.architecture,
                sequence=self.sequence,
                composition=[percent / 100 for percent in self.percents],
                length=round(length, 1),
                **dict(self.arguments),
            )
            masses = pools.as_written(recipe, seed).mass
            if abs(masses.mean() / self.mn - 1) < 0.01:
                break
            length *= self.mn / masses.mean()
        return recipe, float(masses.mean()), float(masses @ masses / masses.sum() / masses.mean())


class Shelf:
    """What a search may vary. Where the user says nothing, it keeps to what the model knows.

    Args:
        monomers: their repeat units' SMILES.
        domain: of the model's training rows.
        architectures: to choose from, or none for those of the training rows.
        sequences: likewise. Homopolymers and random copolymers are then always among them.
        mn: the least and the most, where an infinite end is that of the training rows.
        most: monomers in one polymer.

    Raises:
        PolysimError: if a monomer is no repeat unit, or nothing can be made.
    """

    def __init__(
        self,
        monomers: Sequence[str],
        domain: Domain,
        architectures: Sequence[str],
        sequences: Sequence[str],
        mn: tuple[float, float],
        most: int,
    ) -> None:
        if not 0 < len(monomers) <= MAX_MONOMERS:
            raise PolysimError(f"give 1 to {MAX_MONOMERS:,} monomers, not {len(monomers):,}")
        with located("monomers"):
            list(map(repeat_unit, monomers))
        self.monomers = list({canonical(unit): unit for unit in monomers}.values())
        self.most = min(whole_number("the most monomers", most, 1, 10), len(self.monomers))
        kinds = [kind for kind in map(_parsed, domain.kinds) if kind]
        shapes = sorted({(architecture, arguments) for architecture, _, arguments in kinds})
        self._shapes = (
            [
                shape
                for name in _chosen("architecture", architectures, get_args(Architecture))
                for shape in [own for own in shapes if own[0] == name] or [(name, ())]
            ]
            or shapes
            or [("linear", ())]
        )
        usual = sorted({"homopolymer", "random", *(sequence for _, sequence, _ in kinds)})
        chosen = _chosen("sequence", sequences, get_args(SequenceKind)) or usual
        self._has_homopolymers = "homopolymer" in chosen
        self._sequences = [name for name in chosen if name != "homopolymer" and self.most > 1]
        if not self._has_homopolymers and not self._sequences:
            raise PolysimError(f"nothing can be made: a {chosen[0]} copolymer needs two monomers")
        known = domain.mn or (PLACEHOLDER.mn, PLACEHOLDER.mn)
        low = mn[0] if math.isfinite(mn[0]) else min(known[0], mn[1])
        high = mn[1] if math.isfinite(mn[1]) else max(known[1], low)
        lightest = min(map(unit_mass, self.monomers))
        if high < _FEWEST_UNITS * lightest or low > MAX_UNITS * lightest:
            raise PolysimError(
                f"nothing can be made: with an Mn from {low:,.0f} to {high:,.0f} g/mol, no chain "
                f"has {_FEWEST_UNITS} to {MAX_UNITS:,} units"
            )
        self._masses = max(low, _FEWEST_UNITS * lightest), high

    def spread(self, count: int, random: np.random.Generator) -> list[Candidate]:
        """Draws candidates from all over.

        Args:
            count: how many copolymers. Every homopolymer comes too, at a few masses.
            random: the source of chance.

        Returns:
            The candidates.
        """
        found = []
        if self._has_homopolymers:
            every = itertools.product(self.monomers, self._shapes, np.geomspace(*self._masses, 4))
            found = [self._checked([u], [1], shape, "homopolymer", mn) for u, shape, mn in every]
        for _ in range(count if self._sequences else 0):
            size = random.integers(2, self.most + 1)
            found.append(
                self._checked(
                    random.choice(self.monomers, size, replace=False).tolist(),
                    random.dirichlet(np.ones(size)),
                    self._shapes[random.integers(len(self._shapes))],
                    str(random.choice(self._sequences)),
                    math.exp(random.uniform(*np.log(self._masses))),
                )
            )
        return list(filter(None, found))

    def near(self, own: Candidate, step: float, random: np.random.Generator) -> Candidate | None:
        """Draws a neighbour, now and then with one monomer exchanged.

        Args:
            own: a candidate.
            step: the usual change in the logs of its shares and of its mass.
            random: the source of chance.

        Returns:
            The neighbour, unless it cannot be made.
        """
        monomers, other = list(own.monomers), str(random.choice(self.monomers))
        if other not in monomers and random.random() < step / 2:
            monomers[random.integers(len(monomers))] = other
        mn, *shares = np.exp(random.normal(np.log([own.mn, *own.percents]), step))
        return self._checked(monomers, shares, (own.architecture, own.arguments), own.sequence, mn)

    def _checked(
        self, monomers: list[str], shares: Any, shape: tuple[str, Any], sequence: str, mn: float
    ) -> Candidate | None:
        shares = np.ones(len(monomers)) if sequence == "alternating" else np.array(shares)
        shares = (shares / shares.sum()).clip(_LEAST_PERCENT / 100)
        percents = np.diff((100 * np.cumsum(shares) / shares.sum()).round(), prepend=0).astype(int)
        pairs = list(zip(monomers, percents.tolist(), strict=True))
        if sequence == "random":
            pairs.sort(key=lambda pair: (-pair[1], pair[0]))
            if condensed({unit: percent / 100 for unit, percent in pairs}):
                return (
                    None  # a table's row would be read as taking turns, which its recipe does not
                )
        mass = float(np.clip(float(f"{mn:.3g}"), *self._masses))
        units, parts = zip(*pairs, strict=True)
        candidate = Candidate(units, parts, *shape, sequence, mass)
        return candidate if candidate.length >= _FEWEST_UNITS else None


def _chosen(kind: str, names: Sequence[str], valid: Sequence[str]) -> list[str]:
    for name in names:
        if name.lower() not in valid:
            raise PolysimError(unknown(kind, name, valid))
    return list(dict.fromkeys(name.lower() for name in names))


def _parsed(kind: str) -> tuple[str, str, tuple[tuple[str, float], ...]] | None:
    """A sample's kind, such as "star block with arms 4", if the template can make it."""
    start, *rest = kind.split(" with ")
    architecture, _, sequence = start.partition(" ")
    if architecture not in get_args(Architecture) or sequence not in get_args(SequenceKind):
        return None
    return architecture, sequence, tuple((n, float(value)) for n, value in map(str.split, rest))
