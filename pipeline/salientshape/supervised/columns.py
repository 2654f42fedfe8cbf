"""Long Arrow columns as Python values, a few at a time."""

from collections.abc import Iterator

import pyarrow as pa

ROWS_AT_ONCE = 4096


def texts(column: pa.ChunkedArray) -> Iterator[str]:
    for start in range(0, len(column), ROWS_AT_ONCE):
        yield from column.slice(start, ROWS_AT_ONCE).to_pylist()
