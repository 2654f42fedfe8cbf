"""The object alone: an RGBA PNG at the upright photo's own resolution."""

import struct
import zlib
from functools import reduce

import numpy as np
from isal import isal_zlib

from salientshape.export.base import Format, Rendered, Sample
from salientshape.export.images import rgb_profile
from salientshape.files.marks import png_chunk, with_chunk
from salientshape.images import photos
from salientshape.images.encoding import decode_grey, decode_mask, encode_mask
from salientshape.images.masks import cutout
from salientshape_ops.masks.cropping import trimmed
from salientshape_ops.masks.outlines import object_masks
from salientshape_ops.types import Array

_SIGNATURE, _RGBA, _FILTER_UP = b"\x89PNG\r\n\x1a\n", 6, 2  # From the PNG specification.


def cutout_file(original: bytes, mask: bytes, trim: bool = False) -> bytes:
    """The cut-out of an image file, from its stored `mask` column; with `trim`, just its box."""
    image = photos.open_upright(original, None)
    pixels = cutout(decode_mask(mask), image)
    png = encode_rgba(trimmed(pixels) if trim else pixels)
    if profile := rgb_profile(image):
        png = with_chunk(png, b"iCCP", b"ICC\0\0" + zlib.compress(profile))
    return png


def encode_rgba(pixels: Array) -> bytes:
    """A PNG. ISA-L deflates it five times as fast as the zlib of OpenCV or Pillow."""
    height, width, _ = pixels.shape
    rows = pixels.reshape(height, -1)
    filtered = np.empty((height, 1 + 4 * width), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, _RGBA, 0, 0, 0)
    chunks = {b"IHDR": header, b"IDAT": isal_zlib.compress(filtered.data, 1), b"IEND": b""}
    return b"".join([_SIGNATURE, *map(png_chunk, chunks, chunks.values())])


def render(sample: Sample) -> Rendered:
    mask = _objects_only(sample) if sample.trim else sample.stored
    return Rendered((cutout_file(sample.original, mask, sample.trim),))


def _objects_only(sample: Sample) -> bytes:
    """The mask without stray pieces, and without the objects that a sketch did not match."""
    instances = decode_grey(sample.instances) if sample.instances else None
    objects = [*object_masks(decode_mask(sample.stored), instances)]
    if sample.matched:
        x, y, width, height = sample.matched
        window = np.s_[y : y + height, x : x + width]
        objects = [each for each in objects if 2 * each[window].sum() > each.sum()] or objects
    return encode_mask(reduce(np.logical_or, objects)) if objects else sample.stored


FORMAT = Format(("{}.png",), render)
