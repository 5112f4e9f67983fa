"""Lines of text from columns, without a Python loop over the rows."""

from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

_ROWS_AT_ONCE = 1 << 16


def write_lines(file: IO[bytes], *parts: Any) -> None:
    """Joins fixed text and columns row by row, in Arrow.

    Args:
        file: takes the text, in UTF-8.
        *parts: strings, and at least one array. The arrays are of one length.
    """
    rows = next(len(part) for part in parts if not isinstance(part, str))
    for start in range(0, rows, _ROWS_AT_ONCE):
        stop = start + _ROWS_AT_ONCE
        cells = [p if isinstance(p, str) else pc.cast(p[start:stop], "string") for p in parts]
        lines = pc.binary_join_element_wise(*cells, "")
        file.write(
            pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()
        )
