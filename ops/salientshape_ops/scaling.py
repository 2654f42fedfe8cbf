"""Moving photos and maps between resolutions and ranges."""

import cv2
import numpy as np

from salientshape_ops.types import Array

FRAME_SHARE = 0.02  # Of each side: the authors' frame, which is always background.


def shape_at(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """The (rows, columns) of an image once its longest side is `side`."""
    scale = side / max(shape[:2])
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def shape_within(shape: tuple[int, ...], side: int) -> tuple[int, int]:
    """Like `shape_at`, but never larger than `shape`."""
    return shape_at(shape, min(side, max(shape[:2])))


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


def shrunk(image: Array, side: int) -> Array:
    """`image` with a longest side of at most `side`."""
    return resized(image, shape_within(image.shape, side))


def frame(shape: tuple[int, ...]) -> Array:
    """The (H, W) mask of the frame along the image's border."""
    rows, columns = (round(FRAME_SHARE * side) for side in shape[:2])
    mask = np.ones(shape[:2], bool)
    mask[rows : shape[0] - rows, columns : shape[1] - columns] = False
    return mask


def resized_mask(mask: Array, shape: tuple[int, ...]) -> Array:
    """A mask with the rows and columns of `shape`, its outline interpolated."""
    return resized(mask.view(np.uint8) * np.uint8(255), shape) > 127


def to_bytes(values: Array) -> Array:
    """An (H, W) map in [0, 1] as uint8 from 0 to 255."""
    return cv2.convertScaleAbs(values, alpha=255)
