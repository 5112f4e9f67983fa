"""Turning samples into the network's inputs, on the scales that training fixed."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from polysim.arrays import Floats, Integers, Vectors
from polysim.distributions.base import HISTOGRAM_EDGES
from polysim.features import Featurizer
from polysim.gcn.data import bases
from polysim.gcn.data.columns import Column
from polysim.gcn.data.samples import UNNAMED, Samples
from polysim.progress import Report

DETAILS = len(HISTOGRAM_EDGES) + 2 * bases.SIZE
"""How many inputs describe a sample's masses finely enough for any curve. They come first."""
AVERAGES = 3
"""How many then give its average masses, each rising or falling steadily with them."""
MARKS = 3
NUMBERS = MARKS + 1 + bases.SIZE
"""How many then mark the masses that are placeholders, and give its composition."""
MAJORITY = DETAILS + AVERAGES + MARKS
"""The place of the input that grows with the commonest monomer's share in a block copolymer."""
HISTOGRAM_SCALE = 0.1
"""Its many bins say nearly the same, and would outweigh the other inputs."""
END_MASS = 3000
"""The effect of chain ends falls as 1 / mass above this, and levels off below."""
_FURTHEST = 2.5
_LEAST_DEVIATION = 0.02
_DESCRIPTOR_GAIN, _COUNT_GAIN = 2.5, 2
"""On RDKit's features. Strong descriptors help small tables, and Tg needs counts to match."""
_LOG_MASSES = (2.5, 7)
_FINE_MASS_SCALE = 0.1
"""Nearly every sample has masses of its own, by which a network would learn it by heart."""


class UnitVectors:
    """Each unit's features, worked out once for all folds.

    Args:
        featurizer: which works them out.
    """

    def __init__(self, featurizer: Featurizer) -> None:
        self.featurizer = featurizer
        self._known: dict[str, Vectors] = {}

    def __call__(self, units: Sequence[str], report: Report = bool) -> Vectors:
        """Gives the features of some units.

        Args:
            units: their canonical SMILES.
            report: takes the share that is done.

        Returns:
            A row for each.
        """
        if not units:
            return np.zeros((0, self.featurizer.size), dtype=np.float32)
        if self.featurizer.kind != "encoder":
            return self.featurizer(units, report)  # it remembers them itself, in less room
        if new := [unit for unit in units if unit not in self._known]:
            self._known.update(zip(new, self.featurizer(new, report), strict=True))
        return np.array([self._known[unit] for unit in units])


class Standardized(NamedTuple):
    """Some samples as numbers."""

    units: Vectors
    """A row for each distinct unit or molecule; zeros if it has no SMILES."""
    unnamed: Integers
    """For each of those, the number of its learned vector, or 0 for none."""
    numbers: Vectors
    """A row for each sample: its masses and composition, and then each column of context."""
    molecules: Integers
    """For each sample and each column of SMILES in its context, a row of `units`."""
    number_of_unit: dict[str, int]


class Standardizer(NamedTuple):
    """The scales of the inputs."""

    unit_centre: Vectors
    unit_scale: Vectors
    mixing: Vectors
    """Multiplies the first features, to even out the directions in which they vary."""
    used: Integers
    """The features that the network reads: those that differed among the training units."""
    number_centre: Vectors

    @classmethod
    def fitted(cls, samples: Samples, units: Sequence[str], vectors: UnitVectors) -> Self:
        """Takes the scales from the training samples.

        Args:
            samples: those.
            units: the SMILES of their units and molecules.
            vectors: gives their features.

        Returns:
            The scales.
        """
        features, counts = vectors(units), vectors.featurizer.counts
        features = features if len(features) else np.zeros((1, features.shape[1]), np.float32)
        centre, deviation = features.mean(axis=0, dtype=np.float64), features.std(axis=0)
        # What hardly varies in training would explode for a new unit.
        typical = max(float(np.median(deviation)), float(deviation.mean()), 1e-6)
        least = _LEAST_DEVIATION if counts else typical / 10
        scale = np.where(deviation > 1e-4 * typical, 2 * np.maximum(deviation, least), 1)
        scale[len(scale) - counts :] = 1 / _COUNT_GAIN
        descriptors = slice(len(scale) - counts if counts else 0)
        plain = (features[:, descriptors] - centre[descriptors]) / scale[descriptors]
        return cls(
            centre.astype(np.float32),
            scale.astype(np.float32),
            _evening_out(plain.clip(-_FURTHEST, _FURTHEST)),
            np.flatnonzero(deviation > 1e-4 * typical),
            _numbers(samples).mean(axis=0).astype(np.float32),
        )

    def including(self, units: Sequence[str], vectors: UnitVectors) -> Self:
        """Keeps the scales, and reads further features too, for fine-tuning.

        Args:
            units: the SMILES of the new training units and molecules.
            vectors: gives their features.

        Returns:
            The scales, with every feature in which those differ from the earlier ones.
        """
        differs = (abs(vectors(units) - self.unit_centre) > 1e-5 * self.unit_scale).any(axis=0)
        return self._replace(used=np.union1d(self.used, np.flatnonzero(differs)))

    def __call__(
        self,
        samples: Samples,
        vectors: UnitVectors,
        unnamed: Sequence[str],
        context: Sequence[Column],
    ) -> Standardized:
        """Standardizes samples.

        Args:
            samples: any.
            vectors: gives the features of units.
            unnamed: the units that have a learned vector.
            context: the columns that are inputs too.

        Returns:
            Their inputs.
        """
        named, records = named_units(samples, context), samples.records.take(samples.rows)
        others = sorted({"", *(u for sample in samples.items for u in sample.units)} - set(named))
        features = ((vectors(named) - self.unit_centre) / self.unit_scale).clip(
            -_FURTHEST, _FURTHEST
        )
        mixed = features[:, : len(self.mixing)]
        mixed[:] = _DESCRIPTOR_GAIN * (mixed @ self.mixing).clip(-_FURTHEST, _FURTHEST)
        slots = [0] * len(named) + [unnamed.index(u) + 1 if u in unnamed else 0 for u in others]
        number = {unit: number for number, unit in enumerate(named + others)}
        numbers = [
            _numbers(samples) - self.number_centre,
            *(c.as_context(records) for c in context),
        ]
        molecules = [[number[m] for m in c.molecules(records)] for c in context if c.is_chemistry]
        return Standardized(
            np.pad(features[:, self.used], ((0, len(others)), (0, 0))),
            np.array(slots),
            np.hstack(numbers, dtype=np.float32),
            np.array(molecules, dtype=np.int64).reshape(-1, len(samples)).T,
            number,
        )


def places_of(context: Sequence[Column]) -> list[slice]:
    """Finds the context among a sample's numbers.

    Args:
        context: the columns that are inputs too.

    Returns:
        Where each column's inputs lie.
    """
    stops = accumulate((c.inputs for c in context), initial=DETAILS + AVERAGES + NUMBERS)
    return [slice(*ends) for ends in pairwise(stops)]


def named_units(samples: Samples, context: Sequence[Column] = ()) -> list[str]:
    """Lists all that has a SMILES.

    Args:
        samples: whose units are wanted.
        context: columns whose molecules are wanted too.

    Returns:
        The distinct canonical SMILES.
    """
    units = [unit for sample in samples.items for unit in sample.units]
    for column in context:
        if column.is_chemistry:
            units += column.molecules(samples.records.take(samples.rows))
    return [unit for unit in dict.fromkeys(units) if unit and not unit.startswith(UNNAMED)]


def _evening_out(features: Floats) -> Vectors:
    """Descriptors are so alike that training is slow to find the little that sets them apart.
    This goes half of the way to whitening them; all the way would lift noise too far.
    """
    variances, directions = np.linalg.eigh(features.T @ features / len(features))
    gains = (variances + 0.05) ** -0.25
    gains *= np.sqrt((variances.sum() + 1e-9) / (variances @ gains**2 + 1e-9))
    return np.asarray((directions * gains) @ directions.T, dtype=np.float32)


def _numbers(samples: Samples) -> Floats:
    """The histogram is cumulative, so that a linear map of it varies smoothly with mass."""
    items = samples.items
    shares = HISTOGRAM_SCALE * np.cumsum([sample.histogram for sample in items], axis=1)
    marks = [(s.is_placeholder, s.lone_average == "mn", s.lone_average == "mw") for s in items]
    mn, width = np.log10([(sample.mn, sample.dispersity) for sample in items]).T
    most = np.array([max(sample.weight_fractions().values()) for sample in items])
    curves = [bases.spread(np.interp(logs, _LOG_MASSES, (0, 1))) for logs in (mn, mn + width)]
    # Blocks change their phase at certain compositions; mixed units change a property steadily.
    in_blocks = np.array(["block" in sample.kind.split() for sample in items])
    phases = bases.spread(np.where(in_blocks, 2 * most - 1, np.nan))
    details = [shares, _FINE_MASS_SCALE * np.column_stack([3 * width, *curves])]
    masses = bases.PLAIN * np.column_stack([mn, mn + width, 12 / (1 + 10**mn / END_MASS)])
    return np.column_stack([*details, masses, marks, 4 * most * in_blocks, phases])
