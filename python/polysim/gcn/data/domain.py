"""What a model was trained on, and which samples lie far from it."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array

from polysim.arrays import Floats
from polysim.features import fingerprints
from polysim.features.stereo import stereo_kinds, without_stereo
from polysim.gcn.data.columns import Column
from polysim.gcn.data.samples import Sample, Samples
from polysim.gcn.data.standardizer import named_units
from polysim.parallel import map_ahead
from polysim.schemas import Schema

Prints = NDArray[np.uint8]

LEAST_SIMILARITY = 0.4
_MASS_MARGIN, _NARROW_MARGIN = 2.0, 1.5


class Domain(Schema):
    """What the training rows covered."""

    kinds: tuple[str, ...] = ()
    mn: tuple[float, float] | None = None
    dispersity: float = 1
    least_dispersity: float | None = None
    has_placeholders: bool = False
    lone_averages: tuple[str, ...] = ()
    """Which of "mn" and "mw" a training row had alone."""
    isomers: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each training unit that states stereochemistry, the forms in which it came. All are
    digests, since a model need not give its polymers away."""
    paired: tuple[str, ...] = ()
    """The kinds of stereochemistry in which two training units differed."""
    has_geometry: bool = False
    """Whether a training unit stated a double bond's. Many do, though only one form is made."""

    def including(self, samples: Samples) -> Self:
        """Adds training samples.

        Args:
            samples: those.

        Returns:
            The wider domain.
        """
        measured = [sample for sample in samples.items if not sample.is_placeholder]
        masses = [*(self.mn or ()), *(sample.mn for sample in measured)]
        widths = [self.least_dispersity, *(s.dispersity for s in measured if not s.lone_average)]
        units, isomers = named_units(samples), dict(self.isomers)
        isomers |= {k: () for u in units if stereo_kinds(u) and (k := _family(u)) not in isomers}
        for unit in units:
            if (family := _family(unit)) in isomers:
                isomers[family] = tuple(sorted({*isomers[family], _digest(unit)}))
        paired = [stereo_kinds(unit) for unit in units if len(isomers.get(_family(unit), ())) > 1]
        return type(self)(
            isomers=isomers,
            least_dispersity=min(filter(None, widths), default=None),
            lone_averages=tuple(
                sorted({*self.lone_averages, *(s.lone_average for s in measured)} - {""})
            ),
            has_geometry=self.has_geometry or any("double bonds" in stereo_kinds(u) for u in units),
            paired=tuple(sorted(set(self.paired).union(*paired))),
            kinds=tuple(sorted({*self.kinds, *(sample.kind for sample in samples.items)})),
            mn=(min(masses), max(masses)) if masses else None,
            dispersity=max([self.dispersity, *(sample.dispersity for sample in measured)]),
            has_placeholders=self.has_placeholders or len(measured) < len(samples),
        )

    def flags(self, samples: Samples, similarity: Mapping[str, float]) -> list[list[str]]:
        """Says what in some samples' polymers lies far from the training rows.

        Args:
            samples: any.
            similarity: of each unit to the nearest known one.

        Returns:
            Each sample's reasons for doubt.
        """
        units = named_units(samples)
        stereo = {unit: self._stereo_flag(unit) for unit in units}
        return [
            [
                f"{unit} is unlike the training units (similarity {similarity[unit]:.2f})"
                for unit in dict.fromkeys(sample.units)
                if similarity.get(unit, 1) < LEAST_SIMILARITY
            ]
            + [flag for unit in dict.fromkeys(sample.units) if (flag := stereo.get(unit))]
            + [f"no training row was {sample.kind}"] * (sample.kind not in self.kinds)
            + self._mass_flags(sample)
            for sample in samples.items
        ]

    def _stereo_flag(self, unit: str) -> str:
        unknown = stereo_kinds(unit) - set(self.paired)
        if forms := self.isomers.get(_family(unit)):
            if _digest(unit) in forms:
                return ""
            unknown = unknown or (set() if self.paired else {"stereochemistry"})
        elif self.has_geometry:
            unknown -= {"double bonds"}
        if not unknown:
            return ""
        return f"{unit}: no two training units were stereoisomers that differ in {min(unknown)}"

    def _mass_flags(self, sample: Sample) -> list[str]:
        if sample.is_placeholder:
            return [] if self.has_placeholders else ["has no mass data, unlike the training rows"]
        if self.mn is None:
            return ["no training row had mass data, so the model knows no effect of mass"]
        flags = []
        if sample.lone_average not in ("", *self.lone_averages):
            flags.append(f"has only {sample.lone_average.title()}, unlike the training rows")
        if not self.mn[0] / _MASS_MARGIN <= sample.mn <= self.mn[1] * _MASS_MARGIN:
            flags.append(f"Mn is far outside {self.mn[0]:,.0f} to {self.mn[1]:,.0f}")
        if sample.dispersity > self.dispersity * _MASS_MARGIN:
            flags.append(f"the dispersity is far above {self.dispersity:.2f}")
        if (
            sample.dispersity * _NARROW_MARGIN < (self.least_dispersity or 1)
            and not sample.lone_average
        ):
            flags.append(f"the dispersity is far below {self.least_dispersity:.2f}")
        return flags


def similarities(units: Sequence[str], known: Prints) -> dict[str, float]:
    """Compares units with known ones by their Morgan bits, whatever features the network uses.

    Args:
        units: canonical SMILES.
        known: packed bits, a row for each known unit.

    Returns:
        For each unit, Tanimoto's similarity to the nearest.
    """
    theirs = np.ascontiguousarray(np.unpackbits(known, axis=1).T, dtype=np.int16)
    sizes = theirs.sum(axis=0, dtype=np.int16)

    def nearest(prints: Prints) -> Floats:
        ours = csr_array(np.unpackbits(prints, axis=1), dtype=np.int16)
        shared = ours @ theirs
        union = ours.sum(axis=1).astype(np.int16)[:, None] + sizes - shared
        return np.asarray(np.divide(shared, union, dtype=np.float32).max(axis=1, initial=0))

    pieces = (fingerprints(units[start : start + 256]) for start in range(0, len(units), 256))
    found = np.concatenate([np.zeros(0), *map_ahead(nearest, pieces, 8)])
    return dict(zip(units, found.tolist(), strict=True))


def novelty(samples: Samples, context: Sequence[Column], similarity: Mapping[str, float]) -> Floats:
    """Says how new each sample's chemistry is.

    Args:
        samples: any.
        context: the columns that are inputs too.
        similarity: of each unit and molecule to the nearest known one.

    Returns:
        From 0 for known chemistry to 1: one less the mean similarity of a sample's monomers, or
        that of a molecule in its context if that is lower.
    """
    known = [
        sum(f * similarity.get(u, 1) for u, f in zip(s.monomers, s.composition, strict=True))
        / sum(s.composition)
        for s in samples.items
    ]
    columns = [c.molecules(samples.records.take(samples.rows)) for c in context if c.is_chemistry]
    others = [[similarity.get(molecule, 1) for molecule in column] for column in columns]
    return np.asarray(1 - np.min([known, *others], axis=0))


def _family(unit: str) -> str:
    return _digest(without_stereo(unit))


def _digest(unit: str) -> str:
    return f"{zlib.crc32(unit.encode()):08x}"
