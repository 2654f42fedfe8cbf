"""What the later rounds need of the network's pass over a photo, in a few kilobytes."""

import math
import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from salientshape_ops.types import Array

SIDE = 224  # The network sees the photo squashed to a square of this side.
GUIDE_STEPS = 7  # A guide's values are stored as the whole numbers from -7 to 7.


class Hints(NamedTuple):
    """Float32 (channels, rows, columns) maps that cover the whole photo.

    `fine` and `coarse` are the refiner's guide. `chance` is the probability of the salient object,
    and `contacts` that of two objects meeting. `distances` lead from each cell's centre to the
    left, top, right and bottom of its object's box, as shares of the photo's sides.
    """

    fine: Array
    coarse: Array
    chance: Array
    contacts: Array
    distances: Array


# Each map's channels, its stride, and the steps per unit to which it is rounded.
_LAYOUT = ((8, 8, GUIDE_STEPS), (24, 16, GUIDE_STEPS), (1, 8, 15), (1, 8, 15), (4, 16, 100))


def pack(hints: Hints) -> bytes:
    rounded = [
        np.rint(each * steps).ravel() for each, (*_, steps) in zip(hints, _LAYOUT, strict=True)
    ]
    coder = zlib.compressobj(strategy=zlib.Z_RLE)  # Such noisy numbers repeat no longer patterns.
    return coder.compress(np.concatenate(rounded).astype(np.int8).tobytes()) + coder.flush()


@lru_cache(maxsize=1)  # A round reads the same photo's twice.
def unpack(packed: bytes) -> Hints:
    values, maps = np.frombuffer(zlib.decompress(packed), np.int8), []
    for channels, stride, steps in _LAYOUT:
        shape = (channels, SIDE // stride, SIDE // stride)
        own, values = values[: math.prod(shape)], values[math.prod(shape) :]
        maps.append(own.reshape(shape) / np.float32(steps))
    return Hints(*maps)
