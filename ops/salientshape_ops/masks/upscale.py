"""Enlarge a mask so that its edge follows the object in the larger photo.

This is joint bilateral upsampling (Kopf et al., SIGGRAPH 2007), done only along the mask's edge.
"""

import cv2
import numpy as np
from numba import njit
from numba.extending import register_jitable

from salientshape_ops.cut.graphcut import boundary_band
from salientshape_ops.types import Array, Mask, Photo

# The distances at which a vote loses half its weight in colour (RGB levels) and three quarters in
# space (pixels of the mask). IoU on held-out training photos is flat around them.
COLOR_SCALE = np.float32(30)
SPACE_SCALE = np.float32(2.5)
WINDOW = 5  # Pixels of the mask, each way, that vote.
LANES = 32  # The voters, padded with abstainers to fill whole vector registers.
WIDEST_MEDIAN = 5  # OpenCV's median is ten times slower beyond this.
_PLACES = (np.indices((WINDOW, WINDOW)).reshape(2, -1) - WINDOW // 2 + 0.5) / SPACE_SCALE


def upscale_mask(mask: Mask, photo: Photo, full: Array) -> Mask:
    """The (h, w) `mask` of RGB `photo`, redrawn for `full`, the same picture at any size."""
    if photo.shape != (*mask.shape, 3) or full.shape[2:] != (3,):
        raise ValueError("upscaling takes a mask of its photo's size, and two RGB pictures")
    if mask.shape == full.shape[:2]:
        return mask
    mask = np.ascontiguousarray(mask)
    size = full.shape[1::-1]
    large = cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
    edge = np.flatnonzero(boundary_band(mask, 1))
    voters = np.zeros((6, LANES), np.float32)  # Red, green, blue, y, x and the vote.
    voters[3:5, : WINDOW**2] = _PLACES
    _vote(edge, mask, read_only(photo), read_only(full), voters, large)
    # Sensor noise frays the edge. A median that is no wider than two pixels of the mask smooths
    # it and keeps the thinnest parts.
    radius = min(min(np.floor_divide(large.shape, mask.shape)) - 1, WIDEST_MEDIAN // 2)
    return cv2.medianBlur(large.view(np.uint8), 2 * radius + 1).view(bool) if radius > 0 else large


def read_only(image: Array) -> Array:
    """Decoders give read-only arrays, OpenCV writable ones; numba would compile for each mix."""
    view = np.ascontiguousarray(image).view()
    view.flags.writeable = False
    return view


@njit(cache=True, fastmath=True, error_model="numpy")
def _vote(edge: Array, mask: Mask, photo: Array, full: Array, voters: Array, large: Mask) -> None:
    """Relabel what the flat `edge` indices cover in `large`, by the near and like-coloured."""
    height, width = mask.shape
    tall, wide = large.shape[0] / height, large.shape[1] / width
    one = np.float32(1)
    per_color, per_space = one / COLOR_SCALE, one / SPACE_SCALE
    for index in edge:
        row, column = index // width, index % width
        for dy in range(WINDOW):
            v = _within(row + dy - WINDOW // 2, height)
            for dx in range(WINDOW):
                u, k = _within(column + dx - WINDOW // 2, width), WINDOW * dy + dx
                for channel in range(3):
                    voters[channel, k] = photo[v, u, channel] * per_color
                voters[5, k] = 1 if mask[v, u] else -1
        for y in range(int(row * tall + 0.5), int((row + 1) * tall + 0.5)):
            down = np.float32((y + 0.5) / tall - row) * per_space
            for x in range(int(column * wide + 0.5), int((column + 1) * wide + 0.5)):
                across = np.float32((x + 0.5) / wide - column) * per_space
                red, green = full[y, x, 0] * per_color, full[y, x, 1] * per_color
                blue, total = full[y, x, 2] * per_color, np.float32(0)
                for k in range(voters.shape[1]):
                    r, g, b = voters[0, k] - red, voters[1, k] - green, voters[2, k] - blue
                    below, beside = voters[3, k] - down, voters[4, k] - across
                    unlike = one + r * r + g * g + b * b
                    apart = one + below * below + beside * beside
                    total += voters[5, k] / (unlike * apart * apart)
                large[y, x] = total > 0


@register_jitable
def _within(index: int, length: int) -> int:
    return 0 if index < 0 else index if index < length else length - 1
