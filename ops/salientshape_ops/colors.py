"""Quantised colour bins: the unit of samples for every colour model (the paper's section 3.1)."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from salientshape_ops.types import Array, Photo


def color_bins(photo: Photo, levels: int) -> Array:
    """(H, W) index of each pixel's cell when every channel is cut into `levels` equal parts."""
    return _bin_pixels(np.ascontiguousarray(photo).reshape(-1), levels).reshape(photo.shape[:2])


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


@njit(cache=True)
def _bin_pixels(channels: Array, levels: int) -> Array:
    bins = np.empty(len(channels) // 3, np.intp)
    for pixel in range(len(bins)):
        red = channels[3 * pixel] * levels >> 8
        green = channels[3 * pixel + 1] * levels >> 8
        blue = channels[3 * pixel + 2] * levels >> 8
        bins[pixel] = (red * levels + green) * levels + blue
    return bins
