"""Free sites as a shard's column: for each graph, a map from site type to count."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from polysim.errors import DatasetError
from polysim.graphs.arrow import offsets_of, to_arrow, to_numpy
from polysim.graphs.sites import FreeSites

TYPE = pa.map_(pa.string(), pa.int32())


def to_column(sites: FreeSites) -> pa.Array:
    """Packs one block's free sites.

    Args:
        sites: the counts.

    Returns:
        A map for each graph, without the counts that are 0.
    """
    places = np.flatnonzero(sites.counts != 0)
    rows, columns = np.divmod(places, max(len(sites.carried), 1))
    offsets = offsets_of(rows, len(sites.counts)).astype(np.int32)
    names = [site.encode() for site in sites.carried]
    ends = np.cumsum([0, *map(len, names)], dtype=np.int32)
    # pyarrow.array would import pandas, which takes longer than writing a small set.
    table = pa.StringArray.from_buffers(
        len(names), pa.py_buffer(ends), pa.py_buffer(b"".join(names))
    )
    keys = table.take(to_arrow(columns))
    return pa.MapArray.from_arrays(to_arrow(offsets), keys, to_arrow(sites.counts.take(places)))


def from_column(column: Any, carried: Sequence[str], known: Sequence[str]) -> FreeSites:
    """Unpacks what `to_column` packed.

    Args:
        column: the maps.
        carried: the site types that the data set's graphs can have.
        known: all those of its recipe.

    Returns:
        The counts.

    Raises:
        DatasetError: if the column has a site type that is not carried.
    """
    offsets = to_numpy(column.offsets)
    used = slice(offsets[0], offsets[-1])
    keys = column.keys[used].dictionary_encode()
    names = keys.dictionary.to_pylist()
    if not set(names) <= set(carried) or column.items.null_count:
        raise DatasetError("a shard has free sites that its manifest lacks")
    places = np.array([carried.index(name) for name in names], dtype=np.intp)
    counts = np.zeros((len(column), len(carried)), np.int32)
    rows = np.repeat(np.arange(len(column)), np.diff(offsets))
    if len(rows):
        counts[rows, places[to_numpy(keys.indices)]] = to_numpy(column.items)[used]
    return FreeSites(carried, counts, known)
