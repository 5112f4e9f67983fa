"""Why a prediction deserves doubt."""

import numpy as np

from polysim.gcn.data.domain import Prints, named_units
from polysim.gcn.data.samples import Samples
from polysim.gcn.description import Description


def flags_of(samples: Samples, about: Description, prints: Prints) -> list[str]:
    flags = about.domain.flags(samples, prints)
    misread = set(filter(about.featurizer.misreads, named_units(samples)))
    for own, item in zip(flags, samples.items, strict=True):
        if not misread.isdisjoint(item.units):
            own.append("the encoder ignores case, and cannot tell which rings are aromatic")
    for column in about.context:
        values, margin = (
            column.values(samples.records)[samples.rows],
            (column.high - column.low) / 10,
        )
        is_far = (values < column.low - margin) | (values > column.high + margin)
        for sample in np.flatnonzero(values == -1 if column.classes else is_far):
            flags[sample].append(f"{column.name} is outside the training rows' values")
        for sample in np.flatnonzero(np.isnan(values)):
            flags[sample].append(f"has no {column.name}")
    return ["; ".join(flag) for flag in flags]
