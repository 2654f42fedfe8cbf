"""Enlarge a mask so that its edge follows the object in the larger photo.

Joint bilateral upsampling (Kopf et al., SIGGRAPH 2007), done only near the mask's edge.
"""

import cv2
import numpy as np
from numba import njit

from salientshape_ops.graphcut import boundary_band
from salientshape_ops.types import Array, Mask, Photo

COLOR_SCALE = 30.0
SPACE_SCALE = 2.5


def upscale_mask(mask: Mask, photo: Photo, full: Array) -> Mask:
    """`mask` of the RGB `photo`, redrawn for `full`, the same picture at any size."""
    if mask.shape != photo.shape[:2]:
        raise ValueError("a mask must have the size of its photo")
    if mask.shape == full.shape[:2]:
        return mask
    mask = np.ascontiguousarray(mask)
    large = cv2.resize(
        mask.view(np.uint8), full.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    ).view(bool)
    cells = np.flatnonzero(boundary_band(mask, 1))
    _vote(
        cells,
        mask,
        np.ascontiguousarray(photo),
        np.ascontiguousarray(full),
        large,
        COLOR_SCALE,
        SPACE_SCALE,
    )
    return large


@njit(cache=True, fastmath=True, error_model="numpy")
def _vote(cells: Array, mask: Mask, photo: Array, full: Array, large: Mask, cs, ss) -> None:
    """Relabel the pixels of `large` inside `cells` by a vote of the 5 x 5 cells around."""
    height, width = mask.shape
    tall, wide = large.shape[0] / height, large.shape[1] / width
    voters = np.zeros((6, 32), np.float32)
    one = np.float32(1)
    cs, ss = np.float32(1 / cs), np.float32(1 / ss)
    for cell in cells:
        row, column = cell // width, cell % width
        for dy in range(5):
            for dx in range(5):
                v, u = (
                    min(max(row + dy - 2, 0), height - 1),
                    min(max(column + dx - 2, 0), width - 1),
                )
                k = 5 * dy + dx
                for channel in range(3):
                    voters[channel, k] = photo[v, u, channel] * cs
                voters[3, k], voters[4, k] = (dy - 1.5) * ss, (dx - 1.5) * ss
                voters[5, k] = 1 if mask[v, u] else -1
        for y in range(int(row * tall + 0.5), int((row + 1) * tall + 0.5)):
            for x in range(int(column * wide + 0.5), int((column + 1) * wide + 0.5)):
                r, g, b = full[y, x, 0] * cs, full[y, x, 1] * cs, full[y, x, 2] * cs
                fy, fx = (
                    np.float32((y + 0.5) / tall - row) * ss,
                    np.float32((x + 0.5) / wide - column) * ss,
                )
                total = np.float32(0)
                for k in range(voters.shape[1]):
                    color = (
                        one
                        + (voters[0, k] - r) ** 2
                        + (voters[1, k] - g) ** 2
                        + (voters[2, k] - b) ** 2
                    )
                    space = one + (voters[3, k] - fy) ** 2 + (voters[4, k] - fx) ** 2
                    total += voters[5, k] / (color * space * space)
                large[y, x] = total > 0
