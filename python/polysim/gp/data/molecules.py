"""A column of SMILES, read as chemistry, so that a molecule that was never measured has a place."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from polysim.arrays import Floats
from polysim.features import Featurizer, canonical, featurizer, prepare
from polysim.schemas import Schema
from polysim.tables.records import Records

_VARIANCE = 1 / 12
"""That of a numeric input that is spread evenly from 0 to 1."""
_MARGIN = 1.1


class Block(Schema):
    """Features that share one length scale in the kernels."""

    start: int
    centre: list[float]
    varying: list[int]
    """Counted from `start`. The features that all training molecules share need no own column."""
    scale: float
    reach: float
    """How far the furthest training molecule lies from the centre, once scaled."""

    @classmethod
    def learn(cls, vectors: Floats, start: int, end: int) -> Self:
        """Finds the centre and the spread.

        Args:
            vectors: the features of the distinct training molecules.
            start: the block's first feature.
            end: the one after its last.

        Returns:
            The block.
        """
        own = vectors[:, start:end]
        varying = np.flatnonzero(np.ptp(own, axis=0) > 1e-5)
        scale = float(np.sqrt(own[:, varying].var(axis=0).sum() / _VARIANCE)) or 1.0
        reach = np.linalg.norm(own - (centre := own.mean(axis=0)), axis=1).max() / scale
        return cls(
            start=start, centre=centre.tolist(), varying=varying.tolist(), scale=scale, reach=reach
        )

    def encode(self, vectors: Floats) -> Floats:
        """Places molecules so that their distances to the training molecules are exact.

        Args:
            vectors: their features.

        Returns:
            A column for each varying feature, and one for how far all the others differ.
        """
        own = (vectors[:, self.start : self.start + len(self.centre)] - self.centre) / self.scale
        rest = np.linalg.norm(np.delete(own, self.varying, axis=1), axis=1)
        return np.column_stack([own[:, self.varying], rest])


class Molecules(Schema):
    """An input of SMILES. Descriptors make one block, and counts of substructures another."""

    column: str
    features: Featurizer
    blocks: list[Block]

    @classmethod
    def learn(cls, records: Records, column: str) -> Self:
        """Scales the features to the training molecules.

        Args:
            records: the training rows.
            column: the input's name.

        Returns:
            How to encode that input.
        """
        features = featurizer()
        vectors = np.array(
            [*_described(features, records, column).values()] or [np.zeros(features.size)]
        )
        ends = (0, vectors.shape[1] - features.counts, vectors.shape[1])
        blocks = [Block.learn(vectors, *ends[i : i + 2]) for i in (0, 1)]
        return cls(column=column, features=features, blocks=blocks)

    @property
    def widths(self) -> list[int]:
        """How many encoded columns each block has."""
        return [len(block.varying) + 1 for block in self.blocks]

    def encode(self, records: Records, flags: Sequence[list[str]]) -> Floats:
        """Encodes the input. A SMILES that is not valid becomes a fault of its row.

        Args:
            records: any table.
            flags: for each row, a list that takes a note if its molecule is unlike the known ones.

        Returns:
            The encoded columns. A row without a molecule lies at the centre.
        """
        described = _described(self.features, records, self.column)
        centre = np.concatenate([block.centre for block in self.blocks])
        parts = [block.encode(np.array([*described.values(), centre])) for block in self.blocks]
        numbers = {text: number for number, text in enumerate(described)}
        places = [numbers.get(text, -1) for text in records.text(self.column)]
        is_far = np.linalg.norm(parts[0], axis=1) > _MARGIN * self.blocks[0].reach + 1e-4
        for row in np.flatnonzero(is_far[places]).tolist():
            flags[row].append(f"{self.column} is unlike the molecules in the training rows")
        return np.hstack(parts)[places]


def _described(features: Featurizer, records: Records, column: str) -> dict[str, Floats]:
    """By the text of each valid cell. Several SMILES, parted by commas, get their mean."""
    texts = records.text(column)
    prepare([part.strip() for text in set(texts) for part in text.split(",") if text])
    keys = {}
    for row, text in enumerate(texts):
        with records.checking(row, column):
            if text and text not in keys:
                keys[text] = [canonical(part.strip()) for part in text.split(",")]
    units = list(dict.fromkeys(unit for own in keys.values() for unit in own))
    vectors = dict(zip(units, features(units), strict=True)) if units else {}
    return {text: np.mean([vectors[u] for u in own], 0, np.float64) for text, own in keys.items()}
