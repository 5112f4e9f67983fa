"""What a model was trained on, and which samples lie far from it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from polysim.features.descriptors import BITS, describe
from polysim.gcn.samples import UNNAMED, Sample, Samples
from polysim.schemas import Table

Prints = NDArray[np.uint8]

_LEAST_SIMILARITY = 0.4
_MASS_MARGIN = 2.0


class Domain(Table):
    kinds: tuple[str, ...] = ()
    mn: tuple[float, float] | None = None
    dispersity: float = 1
    has_placeholders: bool = False

    def including(self, samples: Samples) -> Self:
        measured = [sample for sample in samples.items if not sample.is_placeholder]
        masses = [*(self.mn or ()), *(sample.mn for sample in measured)]
        return type(self)(
            kinds=tuple(sorted({*self.kinds, *(sample.kind for sample in samples.items)})),
            mn=(min(masses), max(masses)) if masses else None,
            dispersity=max([self.dispersity, *(sample.dispersity for sample in measured)]),
            has_placeholders=self.has_placeholders or len(measured) < len(samples),
        )

    def flags(self, samples: Samples, known: Prints) -> list[list[str]]:
        units = named_units(samples)
        similarity = dict(zip(units, _nearest(fingerprints(units), known), strict=True))
        return [
            [
                f"{unit} is unlike the training units (similarity {similarity[unit]:.2f})"
                for unit in dict.fromkeys(sample.units)
                if similarity.get(unit, 1) < _LEAST_SIMILARITY
            ]
            + [f"no training row was {sample.kind}"] * (sample.kind not in self.kinds)
            + self._mass_flags(sample)
            for sample in samples.items
        ]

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
    bits = np.array([describe(unit)[-BITS:] > 0 for unit in units], dtype=bool)
    return np.packbits(bits.reshape(len(units), BITS), axis=1)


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
