"""What a model was trained on, and which samples lie far from it."""

import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from polysim.features.descriptors import BITS, COUNTS, describe
from polysim.features.stereo import stereo_kinds, without_stereo
from polysim.gcn.data.samples import UNNAMED, Sample, Samples
from polysim.schemas import Schema

Prints = NDArray[np.uint8]

_LEAST_SIMILARITY = 0.4
_MASS_MARGIN = 2.0


class Domain(Schema):
    kinds: tuple[str, ...] = ()
    mn: tuple[float, float] | None = None
    dispersity: float = 1
    has_placeholders: bool = False
    isomers: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each training unit that states stereochemistry, the forms in which it came. All are
    digests, since a model need not give its polymers away."""
    paired: tuple[str, ...] = ()
    """The kinds of stereochemistry in which two training units differed."""
    has_geometry: bool = False
    """Whether a training unit stated a double bond's. Many do, though only one form is made."""

    def including(self, samples: Samples) -> Self:
        measured = [sample for sample in samples.items if not sample.is_placeholder]
        masses = [*(self.mn or ()), *(sample.mn for sample in measured)]
        units, isomers = named_units(samples), dict(self.isomers)
        isomers |= {k: () for u in units if stereo_kinds(u) and (k := _family(u)) not in isomers}
        for unit in units:
            if (family := _family(unit)) in isomers:
                isomers[family] = tuple(sorted({*isomers[family], _digest(unit)}))
        paired = [stereo_kinds(unit) for unit in units if len(isomers.get(_family(unit), ())) > 1]
        return type(self)(
            isomers=isomers,
            has_geometry=self.has_geometry or any("double bonds" in stereo_kinds(u) for u in units),
            paired=tuple(sorted(set(self.paired).union(*paired))),
            kinds=tuple(sorted({*self.kinds, *(sample.kind for sample in samples.items)})),
            mn=(min(masses), max(masses)) if masses else None,
            dispersity=max([self.dispersity, *(sample.dispersity for sample in measured)]),
            has_placeholders=self.has_placeholders or len(measured) < len(samples),
        )

    def flags(self, samples: Samples, known: Prints) -> list[list[str]]:
        units = named_units(samples)
        similarity = dict(zip(units, _nearest(fingerprints(units), known), strict=True))
        stereo = {unit: self._stereo_flag(unit) for unit in units}
        return [
            [
                f"{unit} is unlike the training units (similarity {similarity[unit]:.2f})"
                for unit in dict.fromkeys(sample.units)
                if similarity.get(unit, 1) < _LEAST_SIMILARITY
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
        if not self.mn[0] / _MASS_MARGIN <= sample.mn <= self.mn[1] * _MASS_MARGIN:
            flags.append(f"Mn is far outside {self.mn[0]:,.0f} to {self.mn[1]:,.0f}")
        if sample.dispersity > self.dispersity * _MASS_MARGIN:
            flags.append(f"the dispersity is far above {self.dispersity:.2f}")
        return flags


def named_units(samples: Samples) -> list[str]:
    units = dict.fromkeys(unit for sample in samples.items for unit in sample.units)
    return [unit for unit in units if not unit.startswith(UNNAMED)]


def fingerprints(units: Sequence[str]) -> Prints:
    """Packed Morgan bits, whatever features the network itself uses."""
    bits = np.array([describe(unit)[COUNTS] > 0 for unit in units], dtype=bool)
    return np.packbits(bits.reshape(len(units), BITS), axis=1)


def _family(unit: str) -> str:
    return _digest(without_stereo(unit))


def _digest(unit: str) -> str:
    return f"{zlib.crc32(unit.encode()):08x}"


def _nearest(prints: Prints, known: Prints) -> list[float]:
    """Tanimoto's similarity to the nearest known unit."""
    theirs = np.unpackbits(known, axis=1).astype(np.float32)
    nearest: list[float] = []
    for start in range(0, len(prints), 1024):
        ours = np.unpackbits(prints[start : start + 1024], axis=1).astype(np.float32)
        shared = ours @ theirs.T
        union = ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - shared
        nearest += (shared / union).max(axis=1, initial=0).tolist()
    return nearest
