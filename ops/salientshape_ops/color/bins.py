"""Quantised colour bins: the unit of samples for every colour model (the paper's section 3.1)."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from salientshape_ops.types import Array, Photo

# The palette of region contrast, with its authors' values.
PALETTE_LEVELS = 12
PALETTE_SHARE = 0.95  # Of the pixels keep their own colour; the rest join the nearest kept one.
PALETTE_SIZES = (10, 256)


def color_bins(photo: Photo, levels: int) -> Array:
    """(H, W) index of each pixel's cell when every channel is cut into `levels` equal parts."""
    bins = np.empty(photo.shape[:2], np.intp)
    _bin_pixels(np.ascontiguousarray(photo).reshape(-1), np.uint16(levels), bins.reshape(-1))
    return bins


@cache
def bin_colors(levels: int) -> Array:
    """(levels ** 3, 3) RGB centres of the bins, in [0, 1]."""
    return (np.array(list(np.ndindex(levels, levels, levels))) + 0.5) / levels


def histogram(bins: Array, size: int, weights: Array | None = None) -> Array:
    """(size,) float count of the pixels in each bin, or the sum of their `weights`."""
    flat_weights = None if weights is None else weights.reshape(-1)
    return np.bincount(bins.reshape(-1), flat_weights, size).astype(float, copy=False)


def lab_of(rgb: Array) -> Array:
    """(H, W, 3) RGB from 0 to 255 as float32 Lab in true units, L from 0 to 100."""
    return cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def palette(photo: Photo) -> tuple[Array, Array]:
    """Each pixel's (H, W) index among the photo's common colours, and those as (N, 3) Lab."""
    bins = color_bins(photo, PALETTE_LEVELS)
    counts = histogram(bins, PALETTE_LEVELS**3)
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    enough = np.searchsorted(counts[used].cumsum(), PALETTE_SHARE * bins.size) + 1
    cells = np.column_stack(np.unravel_index(used, (PALETTE_LEVELS,) * 3)).astype(float)
    kept = cells[: np.clip(enough, *PALETTE_SIZES)]
    nearest = np.zeros(PALETTE_LEVELS**3, np.intp)
    nearest[used] = ((kept**2).sum(axis=1) - 2 * cells @ kept.T).argmin(axis=1)
    indices = nearest.take(bins)
    sums = np.column_stack([histogram(indices, len(kept), channel) for channel in cv2.split(photo)])
    return indices, lab_of((sums / histogram(indices, len(kept))[:, None])[None])[0].astype(float)


@njit(cache=True)
def _bin_pixels(channels: Array, levels: np.uint16, bins: Array) -> None:
    for pixel in range(len(bins)):
        red = channels[np.uintp(3 * pixel)] * levels >> 8
        green = channels[np.uintp(3 * pixel + 1)] * levels >> 8
        blue = channels[np.uintp(3 * pixel + 2)] * levels >> 8
        bins[pixel] = np.uint32((red * levels + green) * levels + blue)
