"""Standardizing a table's samples in the way that training fixed."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from polysim.arrays import Vectors
from polysim.features import Featurizer
from polysim.gcn.data.batches import Standardized
from polysim.gcn.data.columns import Column
from polysim.gcn.data.domain import named_units
from polysim.gcn.data.samples import Samples
from polysim.progress import Report

_FURTHEST = 2.5
_LEAST_DEVIATION = 0.02


class UnitVectors:
    """Each unit's features, worked out once for all folds and members."""

    def __init__(self, featurizer: Featurizer) -> None:
        self.featurizer = featurizer
        self._known: dict[str, Vectors] = {}

    def __call__(self, units: Sequence[str], report: Report = bool) -> Vectors:
        if new := [unit for unit in units if unit not in self._known]:
            self._known.update(zip(new, self.featurizer(new, report), strict=True))
        if not units:
            return np.zeros((0, self.featurizer.size), dtype=np.float32)
        return np.array([self._known[unit] for unit in units])


class Standardizer(NamedTuple):
    unit_centre: Vectors
    unit_scale: Vectors
    histogram_centre: Vectors

    @classmethod
    def fitted(cls, samples: Samples, vectors: UnitVectors) -> Self:
        features = vectors(named_units(samples))
        features = features if len(features) else np.zeros((1, features.shape[1]), np.float32)
        deviation = features.std(axis=0)
        # What hardly varies in training would explode for a new unit.
        typical = max(float(np.median(deviation)), float(deviation.mean()), 1e-6)
        least = _LEAST_DEVIATION if vectors.featurizer.counts else typical / 10
        scale = np.where(deviation > 1e-4 * typical, 2 * np.maximum(deviation, least), 1)
        scale[len(scale) - vectors.featurizer.counts :] = 1
        centre = _histograms(samples).mean(axis=0, dtype=np.float64).astype(np.float32)
        return cls(features.mean(axis=0), scale.astype(np.float32), centre)

    def inputs(
        self,
        samples: Samples,
        vectors: UnitVectors,
        unnamed: Sequence[str],
        context: Sequence[Column],
    ) -> Standardized:
        named = named_units(samples)
        others = sorted({unit for sample in samples.items for unit in sample.units} - set(named))
        units = np.zeros((len(named) + len(others), len(self.unit_centre)), dtype=np.float32)
        units[: len(named)] = (vectors(named) - self.unit_centre) / self.unit_scale
        slots = [0] * len(named) + [unnamed.index(u) + 1 if u in unnamed else 0 for u in others]
        parts = [column.as_context(samples.records)[samples.rows] for column in context]
        return Standardized(
            units.clip(-_FURTHEST, _FURTHEST, out=units),
            np.array(slots),
            _histograms(samples) - self.histogram_centre,
            np.hstack([np.zeros((len(samples), 0)), *parts]).astype(np.float32),
            {unit: number for number, unit in enumerate(named + others)},
        )


def _histograms(samples: Samples) -> Vectors:
    """Cumulative, so that a linear map of them varies smoothly with mass; then whether the masses
    are placeholders.
    """
    shares = np.cumsum([sample.histogram for sample in samples.items], axis=1)
    marks = [sample.is_placeholder for sample in samples.items]
    return np.column_stack([shares, marks]).astype(np.float32)
