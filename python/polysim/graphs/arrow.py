"""Between NumPy and Arrow, with no copy.

pyarrow's own converters import pandas, which takes as long as making 200,000 graphs.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polysim.arrays import Integers


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Views a NumPy array in Arrow.

    Args:
        values: numbers of any shape.

    Returns:
        The same numbers, flattened.
    """
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, values.size, [None, pa.py_buffer(values.ravel())])


def to_numpy(values: pa.Array) -> NDArray[Any]:
    """Views an Arrow array in NumPy.

    Args:
        values: numbers, with none missing.

    Returns:
        The same numbers, read-only.
    """
    return np.from_dlpack(values)


def repeated(text: str | None, times: int) -> pa.Array:
    """Makes a column with one text in every row.

    Args:
        text: or None for missing values.
        times: the rows.

    Returns:
        The column.
    """
    if text is None:
        return pa.nulls(times, pa.string())
    data = text.encode()
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    return pa.repeat(pa.Array.from_buffers(pa.string(), 1, buffers)[0], times)


def offsets_of(rows: NDArray[np.integer], count: int) -> Integers:
    """Finds the offsets of a column of lists.

    Args:
        rows: for each item, its list; ascending.
        count: of the lists.

    Returns:
        Where each list starts, and where the last ends.
    """
    return np.bincount(rows + 1, minlength=count + 1).cumsum()
