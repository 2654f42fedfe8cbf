"""Moving photos and maps between resolutions and ranges."""

import cv2
import numpy as np

from salientshape_ops.types import Array


def shape_at(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """The (rows, columns) of an image once its longest side is `side`."""
    scale = side / max(shape[:2])
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resized(image: Array, shape: tuple[int, ...]) -> Array:
    """`image` with the rows and columns of `shape`: averaged to shrink, bilinear to enlarge."""
    rows, columns = shape[:2]
    while image.shape[0] > 2 * rows + 1 and image.shape[1] > 2 * columns + 1:
        # Bilinear halving averages too, and is several times faster than INTER_AREA at odd sizes.
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[:2] == (rows, columns) else cv2.resize(image, (columns, rows))


def sampled(image: Array, side: int) -> Array:
    """Evenly spaced pixels of a photo or mask, unblended, `side` along the longest side."""
    size = shape_at(image.shape, side)[::-1]
    return cv2.resize(image.view(np.uint8), size, interpolation=cv2.INTER_NEAREST).view(image.dtype)


def stretched(values: Array) -> Array:
    """Float32 `values` rescaled to span [0, 1]; zeros if they are equal but for rounding."""
    low, high = values.min(), values.max()
    if high - low <= 1e-5 * max(abs(high), 1):
        return np.zeros(values.shape, np.float32)
    return ((values - low) / (high - low)).astype(np.float32, copy=False)
