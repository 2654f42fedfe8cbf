"""Hand tables from one task to others through the store, so that no process holds them all.

A listing can hold signed URLs, so a spilled file is encrypted. Its key is only in the references,
and ends with the run.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from salientshape.files.storage import Location
from salientshape.store.layout import Partition
from salientshape.store.parquet import DamagedError

MOST_IN_MEMORY = 1 << 20  # Bytes. Less than this is not worth a request to the store.


@dataclass(frozen=True, repr=False)
class _Range:
    file: Location
    key: bytes
    start: int
    end: int

    def read(self) -> bytes:
        try:
            sealed = self.file.read(self.start, self.end)
            return AESGCM(self.key).decrypt(_nonce(self.start), sealed, None)
        except InvalidTag:
            raise DamagedError(f"{self.file.url} is damaged.") from None


@dataclass(frozen=True, repr=False)
class Spilled:
    """A reference to one table."""

    content: bytes | _Range

    def read(self) -> pa.Table:
        data = self.content if isinstance(self.content, bytes) else self.content.read()
        return pa.ipc.open_stream(data).read_all()


def spill(partition: Partition, tables: Iterable[pa.Table]) -> list[Spilled]:
    """Store the `tables` in one file, which is removed when the keyword is published."""
    later, first, size = map(_serialised, tables), [], 0
    for data in later:
        first.append(data)
        if (size := size + len(data)) > MOST_IN_MEMORY:
            break
    else:
        return [*map(Spilled, first)]
    file, key, spilled = partition.spill(secrets.token_hex(8)), AESGCM.generate_key(128), []
    with file.replacing() as stream:
        for data in chain(first, later):
            start = stream.tell()
            stream.write(AESGCM(key).encrypt(_nonce(start), data, None))
            spilled.append(Spilled(_Range(file, key, start, stream.tell())))
    return spilled


def _serialised(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def _nonce(start: int) -> bytes:
    return start.to_bytes(12)
