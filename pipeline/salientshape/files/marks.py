"""The marks by which salientshape knows the files that it wrote."""

import struct
import zlib

MANIFEST = ".salientshape-export"  # The file that marks a folder as an export.
SET_ASIDE = "_earlier"  # The folder beside it for listed files that could not be made again.

MARKED_WITHIN = 256  # Bytes from the start of a file.

_SOFTWARE = b"Software\0salientshape"
_PNG_MARK, _PAGE_MARK = b"tEXt" + _SOFTWARE, b'<meta name="generator" content="salientshape">'
_PNG_HEADER_BYTES = 33  # The magic number and the IHDR chunk.
_PNG_COLOR_TYPE, _GREY = 25, 0


def marked_png(png: bytes) -> bytes:
    """`png` with a text chunk by which a later run knows that it may replace the file."""
    return with_chunk(png, b"tEXt", _SOFTWARE)


def with_chunk(png: bytes, kind: bytes, data: bytes) -> bytes:
    """`png` with one more chunk, right after its header."""
    return png[:_PNG_HEADER_BYTES] + png_chunk(kind, data) + png[_PNG_HEADER_BYTES:]


def png_chunk(kind: bytes, data: bytes) -> bytes:
    checksum = zlib.crc32(data, zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)])


def is_marked(start: bytes) -> bool:
    return _PNG_MARK in start or _PAGE_MARK in start


def is_own_map(data: bytes) -> bool:
    """Whether a file is one of our masks or saliency maps."""
    return data.startswith(_PNG_MARK, _PNG_HEADER_BYTES + 4) and data[_PNG_COLOR_TYPE] == _GREY
