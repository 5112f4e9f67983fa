"""Why a prediction deserves doubt."""

from collections.abc import Mapping

import numpy as np

from polysim.gcn.data.domain import LEAST_SIMILARITY
from polysim.gcn.data.samples import Samples
from polysim.gcn.description import Description


def flags_of(samples: Samples, about: Description, similarity: Mapping[str, float]) -> list[str]:
    """Says what in some samples lies far from a model's training rows.

    Args:
        samples: any.
        about: the model.
        similarity: of each of their units and molecules to the nearest known one.

    Returns:
        Each sample's reasons on one line, which is empty if there are none.
    """
    flags, records = about.domain.flags(samples, similarity), samples.records.take(samples.rows)
    misread = set(filter(about.featurizer.misreads, similarity))
    for own, item in zip(flags, samples.items, strict=True):
        if not misread.isdisjoint(item.units):
            own.append("the encoder ignores case, and cannot tell which rings are aromatic")
    for column in about.context:
        values, margin = column.values(records), (column.high - column.low) / 10
        is_far = (values < column.low - margin) | (values > column.high + margin)
        if column.is_chemistry:
            nearest = [similarity.get(molecule, 1) for molecule in column.molecules(records)]
            is_far = np.less(nearest, LEAST_SIMILARITY)
        for sample in np.flatnonzero(values == -1 if column.classes else is_far):
            flags[sample].append(f"{column.name} is outside the training rows' values")
        for sample in np.flatnonzero(np.isnan(values)):
            flags[sample].append(f"has no {column.name}")
    return ["; ".join(flag) for flag in flags]
