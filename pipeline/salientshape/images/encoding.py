"""Arrays to the bytes that are stored, and back."""

import io
from typing import cast

import cv2
import numpy as np

from salientshape_ops.types import Array, Mask, Photo, Weights

COPY_QUALITY = 92  # Of the working copy that the group rounds, the report and the web app read.

# Masks and saliency maps are runs of equal values, which these settings pack fastest.
_RUNS = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE)


def encode_grey(grey: Array) -> bytes:
    return _png(grey, cv2.IMWRITE_PNG_FILTER_UP)


def encode_labels(labels: Array) -> bytes:
    """As `encode_grey`, but faster and smaller for a map of a few flat regions."""
    return _png(labels, cv2.IMWRITE_PNG_FILTER_NONE)


def _png(grey: Array, row_filter: int) -> bytes:
    return cv2.imencode(".png", grey, (*_RUNS, cv2.IMWRITE_PNG_FILTER, row_filter))[1].tobytes()


def decode_grey(png: bytes) -> Array:
    return cast(Array, cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE))


def encode_mask(mask: Mask) -> bytes:
    """An 8-bit PNG of 0 and 255."""
    return encode_labels(mask.view(np.uint8) * np.uint8(255))


def decode_mask(png: bytes) -> Mask:
    return decode_grey(png) > 0


def encode_photo(photo: Photo, quality: int = COPY_QUALITY) -> bytes:
    bgr = cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def decode_photo(jpeg: bytes) -> Photo:
    """Read a working copy. Users' files go through `photos.decode`."""
    return cast(Photo, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


def encode_array(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def decode_array(npy: bytes) -> Array:
    return np.load(io.BytesIO(npy), allow_pickle=False)


def encode_weights(weights: Weights) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **weights)
    return buffer.getvalue()


def decode_weights(npz: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(npz), allow_pickle=False) as arrays:
        return dict(arrays)
