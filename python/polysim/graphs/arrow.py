"""Between NumPy and Arrow, with no copy.

pyarrow's own converters import pandas, which takes as long as making 200,000 graphs.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polysim.arrays import Integers


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Flattened."""
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, values.size, [None, pa.py_buffer(values.ravel())])


def to_numpy(values: pa.Array) -> NDArray[Any]:
    return np.from_dlpack(values)


def repeated(text: str | None, times: int) -> pa.Array:
    if text is None:
        return pa.nulls(times, pa.string())
    data = text.encode()
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    return pa.repeat(pa.Array.from_buffers(pa.string(), 1, buffers)[0], times)


def offsets_of(rows: NDArray[np.integer], count: int) -> Integers:
    """Where each of `count` lists starts, and the last ends, for items in these sorted `rows`."""
    return np.bincount(rows + 1, minlength=count + 1).cumsum()
