"""Read a large file by byte ranges: in place, or from a local copy where it cannot be done so."""

import io
import tempfile
import threading
import weakref
from functools import lru_cache
from gzip import BadGzipFile
from lzma import LZMAError
from typing import IO, Any

from fsspec.compression import compr
from isal import isal_zlib

from salientshape.errors import SalientShapeError
from salientshape.files.ranges import Ranges
from salientshape.sources.patterns import File, is_web

# Each worker makes its own copy, so the work is repeated: a gigabyte of gzip takes it some seconds.
MAX_COPIED_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 4_000_000_000
KEPT_COPIES = 8
REMOTE_BLOCK = 4 << 20  # About what a connection carries during one request's latency.

# fsspec unpacks gzip with ISA-L, whose type hints take its error for an instance.
_DAMAGE: tuple[Any, ...] = (EOFError, isal_zlib.error, LZMAError)
_COMPRESSIONS = {"gz": "gzip", "tgz": "gzip", "bz2": "bz2", "tbz2": "bz2", "xz": "xz", "txz": "xz"}
_copying = threading.Lock()


def compression(file: File) -> str | None:
    """fsspec's name for the compression that the file's suffix announces."""
    return _COMPRESSIONS.get(file.base_name.rpartition(".")[2].lower())


def needs_copy(file: File) -> bool:
    """Whether ranges cannot be read in place. Raises if the file is then too large to copy."""
    if compression(file):
        fix = "Decompress it to a plain .tar, which is read in place."
    elif file.size is None or (is_web(file.location.root) and not _serves_ranges(file)):
        fix = "Its server sends no byte ranges: put it in a folder or a bucket."
    else:
        return False
    if (file.size or 0) > MAX_COPIED_BYTES:
        raise SalientShapeError(f"{file.location.url} is too large for each worker to copy. {fix}")
    return True


def open_ranges(file: File, copied: bool) -> Ranges:
    if copied:
        with _copying:
            copy = _copy(file._replace(name="", location=file.location.patient()))
        return Ranges(copy.between, copy.size)
    block = io.DEFAULT_BUFFER_SIZE if file.location.is_local else REMOTE_BLOCK
    return Ranges(file.location.patient().read, file.size or 0, block)


def _serves_ranges(file: File) -> bool:
    def first_byte() -> bytes:
        with _stream(file, headers={"Range": "bytes=0-0"}) as stream:
            return stream.read(2)

    return len(file.location.attempt(first_byte)) == 1


def _stream(file: File, **options: Any) -> IO[bytes]:
    location = file.location
    unseekable = {"block_size": 0} if is_web(location.root) else {}
    return location.fs.open(location.path, "rb", **unseekable, **options)


class _Copy:
    """A file's decompressed content in a nameless temporary file, which no crash leaves behind."""

    def __init__(self, file: File) -> None:
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.size = file.location.attempt(lambda: self._fill(file))

    def _fill(self, file: File) -> int:
        self._file.seek(0)
        with _stream(file) as packed, compr[compression(file)](packed, mode="rb") as stream:
            while block := _next_block(stream):
                self._file.write(block)
                if self._file.tell() > MAX_UNPACKED_BYTES:
                    raise SalientShapeError(
                        f"{file.location.url} unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. "
                        "Put it in a folder or a bucket as a plain .tar, which is read in place."
                    )
        return self._file.tell()

    def between(self, start: int, end: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(end - start)


def _next_block(stream: IO[bytes]) -> bytes:
    """Damaged compression ends the copy early, and the reader of the copy reports that."""
    try:
        return stream.read(1 << 16)
    except _DAMAGE:
        return b""
    except OSError as error:
        if isinstance(error, BadGzipFile) or str(error) == "Invalid data stream":  # bz2's.
            return b""
        raise


_copy = lru_cache(KEPT_COPIES)(_Copy)
