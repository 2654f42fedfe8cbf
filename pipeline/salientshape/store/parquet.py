"""Whole Parquet files in, and just the wanted rows and columns out."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from salientshape.storage import Location

_COMPRESSED = ("jpeg", "mask", "saliency", "dense", "weights", "drawing", "silhouette", "model")
_WHOLE_FILE_BYTES = 4 << 20  # Under this size, one request beats several small ones.


class DamagedError(FileNotFoundError):
    """A file that is there but is no readable Parquet, and so counts as missing."""


def serialise(table: pa.Table, row_group_size: int | None = None) -> bytes:
    plain = [name for name in table.column_names if not pa.types.is_binary(table[name].type)]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=row_group_size,
        compression={
            name: "none" if name in _COMPRESSED else "snappy" for name in table.column_names
        },
        use_dictionary=["status", "error", "dropped_by", "license"],
        write_statistics=plain,
    )
    return sink.getvalue().to_pybytes()


def write(file: Location, table: pa.Table, row_group_size: int | None = None) -> None:
    file.write(serialise(table, row_group_size))


def read(file: Location, columns: Sequence[str] | None = None) -> pa.Table:
    with _opened(file, whole=columns is None) as parquet:
        return parquet.read(columns, use_threads=False)


def read_rows(file: Location, rows: Sequence[int], columns: Sequence[str]) -> list[dict]:
    """The given rows, in that order, reading only their row groups."""
    with _opened(file, whole=False) as parquet:
        size = parquet.metadata.row_group(0).num_rows
        groups = {group: at for at, group in enumerate(sorted({row // size for row in rows}))}
        table = parquet.read_row_groups(list(groups), columns, use_threads=False)
    starts = (groups[row // size] * size + row % size for row in rows)
    return [table.slice(start, 1).to_pylist()[0] for start in starts]


def footer(file: Location) -> dict[bytes, bytes]:
    with _opened(file, whole=False) as parquet:
        return parquet.schema_arrow.metadata or {}


@contextmanager
def _opened(file: Location, whole: bool) -> Iterator[pq.ParquetFile]:
    try:
        if file.is_local:
            content = file.attempt(lambda: pa.OSFile(file.path))
        elif whole or (size := _size(file)) <= _WHOLE_FILE_BYTES:
            content = pa.BufferReader(file.read())
        else:
            content = _Ranges(file, size)
        with content:
            yield pq.ParquetFile(content, pre_buffer=isinstance(content, _Ranges))
    except FileNotFoundError:
        raise FileNotFoundError(f"{file.url} is missing.") from None
    except (pa.ArrowInvalid, OSError):
        raise DamagedError(f"{file.url} is damaged.") from None


def _size(file: Location) -> int:
    if (info := file.info()) is None:
        raise FileNotFoundError
    return info["size"]


class _Ranges(io.RawIOBase):
    """A remote file whose every read has the location's retries, which `fs.open` would skip."""

    def __init__(self, file: Location, size: int) -> None:
        self._file, self._size, self._position = file, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self._position, self._size if size < 0 else self._position + size)
        self._position += len(data)
        return data
