"""Write Parquet files, and read just the wanted rows and columns of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from salientshape.files.ranges import Ranges
from salientshape.files.storage import Location
from salientshape_ops.types import Array

_COMPRESSED = ("jpeg", "mask", "saliency", "dense", "weights", "drawing", "silhouette", "model")
# Under these sizes one request beats several small ones: for such a column, and for the others.
_WHOLE_FOR_IMAGES, _WHOLE_FOR_VALUES = 4 << 20, 256 << 10


class DamagedError(FileNotFoundError):
    """A file that is there but is no readable Parquet, and so counts as missing."""


def writer(sink: object, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        sink,
        schema,
        compression={name: "none" if name in _COMPRESSED else "snappy" for name in schema.names},
        use_dictionary=["status", "error", "dropped_by", "license"],
        write_statistics=[each.name for each in schema if not pa.types.is_binary(each.type)],
    )


def serialise(table: pa.Table, row_group_size: int | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    with writer(sink, table.schema) as file:
        file.write_table(table, row_group_size)
    return sink.getvalue().to_pybytes()


def write(file: Location, table: pa.Table, row_group_size: int | None = None) -> None:
    file.write(serialise(table, row_group_size))


def read(file: Location, columns: Sequence[str] | None = None) -> pa.Table:
    with _opened(file, columns) as parquet:
        return parquet.read(columns, use_threads=False)


def read_if_whole(file: Location, columns: Sequence[str] | None = None) -> pa.Table | None:
    try:
        return read(file, columns)
    except FileNotFoundError:
        return None


def is_whole(file: Location) -> bool:
    """For small files, which an object store sends in less time than it takes to ask twice."""
    return read_if_whole(file) is not None


def read_groups(
    file: Location, columns: Sequence[str] | None = None, footer: dict | None = None
) -> Iterator[pa.Table]:
    """One row group after the other. `footer` is as for `read_rows`."""
    with _opened(file, _COMPRESSED if columns is None else columns, footer) as parquet:
        for group in range(parquet.num_row_groups):
            yield parquet.read_row_group(group, columns, use_threads=False)


def read_rows(
    file: Location, rows: Sequence[int] | Array, columns: Sequence[str], footer: dict | None = None
) -> pa.Table:
    """The given rows, in that order. Only their row groups are read, one at a time.

    A file that no longer has that `footer` has been replaced, and counts as missing.
    """
    wanted, order = np.unique(np.asarray(rows, np.int64), return_inverse=True)
    with _opened(file, columns, footer) as parquet:
        sizes = [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        edges = np.searchsorted(wanted, starts)
        parts = [
            parquet.read_row_group(group, columns, use_threads=False).take(
                wanted[edges[group] : edges[group + 1]] - starts[group]
            )
            for group in np.flatnonzero(np.diff(edges)).tolist()
        ] or [parquet.read_row_groups([], columns)]
    return pa.concat_tables(parts).take(order)


def schema(file: Location) -> pa.Schema:
    """The columns, and as `metadata` the entries of the footer."""
    with _opened(file, ()) as parquet:
        return parquet.schema_arrow


@contextmanager
def _opened(
    file: Location, columns: Sequence[str] | None, footer: dict | None = None
) -> Iterator[pq.ParquetFile]:
    small = _WHOLE_FOR_VALUES if set(columns or ()).isdisjoint(_COMPRESSED) else _WHOLE_FOR_IMAGES
    try:
        if file.is_local:
            content = file.attempt(lambda: pa.OSFile(file.path))
        elif columns is None or (size := _size(file)) <= small:
            content = pa.BufferReader(file.read())
        else:
            content = Ranges(file.read, size)
        with content:
            parquet = pq.ParquetFile(content, pre_buffer=isinstance(content, Ranges))
            if footer and parquet.schema_arrow.metadata != footer:
                raise FileNotFoundError
            yield parquet
    except FileNotFoundError:
        raise FileNotFoundError(f"{file.url} is missing.") from None
    except (pa.ArrowInvalid, OSError):
        raise DamagedError(f"{file.url} is damaged.") from None


def _size(file: Location) -> int:
    if (info := file.info()) is None:
        raise FileNotFoundError
    return info["size"]
