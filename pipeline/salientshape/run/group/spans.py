"""Read columns of many batches: all rows of a span, or a few photos of the whole keyword.

A photo's `id` is its place among all the rows of the plan's batches.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from salientshape.files.storage import Location, concurrently
from salientshape.run.job import Cuts
from salientshape.store import parquet
from salientshape_ops.types import Array

SPAN_THREADS = 4  # Each has a heap of its own, and 16 take twice the memory.

File = Callable[[str], Location]
"""One of the files of the batch with that name, in place of the round's own."""


def ids_of(span: Sequence[Cuts]) -> Array:
    return np.arange(span[0].batch.start, span[-1].batch.start + span[-1].batch.size)


def read_span(span: Sequence[Cuts], columns: list[str], file: File | None = None) -> pa.Table:
    def read(cuts: Cuts) -> pa.Table:
        if file is None and cuts.holds(columns):
            return cuts.held.select(columns)
        return parquet.read(file(cuts.batch.name) if file else cuts.file, columns)

    return _joined(concurrently(read, span, SPAN_THREADS))


def fetch(
    cuts: Sequence[Cuts], ids: Array, columns: list[str], file: File | None = None
) -> pa.Table:
    """The rows of these photos, in this order. There must be at least one."""
    wanted, order = np.unique(ids, return_inverse=True)
    edges = [*np.searchsorted(wanted, [each.batch.start for each in cuts]), len(wanted)]

    def read(index: int) -> pa.Table:
        own = cuts[index]
        rows = wanted[edges[index] : edges[index + 1]] - own.batch.start
        if file is None and own.holds(columns):
            return own.held.select(columns).take(rows)
        return parquet.read_rows(file(own.batch.name) if file else own.file, rows, columns)

    return _joined(concurrently(read, np.flatnonzero(np.diff(edges)).tolist())).take(order)


def _joined(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(each.replace_schema_metadata() for each in tables)
