"""The separate objects of a mask."""

import cv2
import numpy as np

from salientshape_ops.types import Array, Mask

LEAST_SHARE = 0.02  # Of the largest piece. Anything smaller is a speck, not an object.


def pieces(mask: Mask) -> Array:
    """(K, 5) x, y, width, height and pixel count of each 8-connected object, largest first."""
    pixels = np.ascontiguousarray(mask).view(np.uint8)
    x, y, width, height = cv2.boundingRect(pixels)
    if not width:
        return np.zeros((0, 5), np.int32)
    found = cv2.connectedComponentsWithStats(pixels[y : y + height, x : x + width])[2][1:]
    found = found[np.argsort(-found[:, 4], kind="stable")] + np.array([x, y, 0, 0, 0], np.int32)
    return found[found[:, 4] >= LEAST_SHARE * found[0, 4]]
