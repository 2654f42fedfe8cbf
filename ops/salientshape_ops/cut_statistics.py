"""Colour, texture and shape statistics of one cut, alike for a photo and its mirror image."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from salientshape_ops.colors import bin_colors, color_bins
from salientshape_ops.scaling import resized, sampled
from salientshape_ops.types import Array, Mask, Photo

CROP_SIDE = 80  # The object is scaled to the area of a square of this side, keeping its aspect.
LONGEST_ASPECT = 6.0
CROP_MARGIN = 0.08  # Of the box, on each side, so that the object's own edge is seen.
SCENE_SIDE = 48
DIRECTIONS = 16  # Gradient directions over a full turn.
CELLS, GRID = 8, 4  # Gradients are summed in CELLS² cells, then blended into GRID² larger ones.
STRENGTHS = 7  # Octaves of gradient magnitude.
FAINT, BOLD = (
    4,
    14,
)  # Grey levels by which a neighbour must be brighter, in the two binary patterns.
COLOR_LEVELS, GREYS, HUES = 12, 6, 12
COLORS = GREYS + 4 * HUES

_BLEND = np.maximum(0, 1 - np.abs((np.arange(CELLS) + 0.5) * GRID / CELLS - 0.5 - np.c_[:GRID]))
_POOL = np.kron(_BLEND, _BLEND).astype(np.float32)


def statistics(photo: Photo, mask: Mask) -> list[Array]:
    """Blocks of like values, of fixed lengths. `mask` must not be empty."""
    crop, cover = _crop(photo, mask)
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
    inside = cover > 127
    near = cv2.dilate(cover, np.ones((5, 5), np.uint8)) > 0
    edges, strengths = _tally_gradients(*_gradients(grey), near, inside)
    outline, _ = _tally_gradients(*_gradients(cv2.blur(cover, (5, 5))), near, inside)
    patterns = _tally_patterns(grey, inside) @ _pattern_classes()
    folded = strengths + strengths[:, -np.arange(DIRECTIONS // 2)]
    return [
        *_layout(edges[:, : DIRECTIONS // 2] + edges[:, DIRECTIONS // 2 :]),
        *_layout(outline),
        *_roots(patterns),
        _roots(folded[:, : DIRECTIONS // 4 + 1].ravel()),
        _roots(np.bincount(_color_names(crop[::2, ::2])[inside[::2, ::2]], minlength=COLORS)),
        _surroundings(photo, mask),
    ]


def _crop(photo: Photo, mask: Mask) -> tuple[Photo, Array]:
    """The object's box in the photo, and the mask over it from 0 to 255."""
    pixels = np.ascontiguousarray(mask).view(np.uint8)
    x, y, width, height = cv2.boundingRect(pixels)
    dx, dy = round(width * CROP_MARGIN), round(height * CROP_MARGIN)
    box = np.s_[max(0, y - dy) : y + height + dy, max(0, x - dx) : x + width + dx]
    stretch = min(max(width / height, 1 / LONGEST_ASPECT), LONGEST_ASPECT) ** 0.5
    shape = round(CROP_SIDE / stretch), round(CROP_SIDE * stretch)
    return resized(photo[box], shape), resized(pixels[box] * np.uint8(255), shape)


def _gradients(grey: Array) -> tuple[Array, Array]:
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    return cv2.cartToPolar(across, down)


def _layout(cells: Array) -> tuple[Array, Array]:
    """What a grid of gradient histograms shares with its mirror image, and how much it differs."""
    bins = cells.shape[1]
    pooled = _POOL @ cells
    energy = pooled.sum(1, keepdims=True)
    grid = np.sqrt(pooled / (energy + 0.3 * energy.mean() + 1e-3)).reshape(GRID, GRID, bins)
    left, right = grid[:, : GRID // 2], grid[:, : GRID // 2 - 1 : -1]
    right = right[..., (DIRECTIONS // 2 - np.arange(bins)) % bins]
    return (left + right).ravel(), np.abs(left - right).ravel()


def _roots(counts: Array) -> Array:
    """Square roots of shares: Euclidean distances between them are Hellinger distances."""
    return np.sqrt(counts / np.maximum(counts.sum(-1, keepdims=True), 1))


def _surroundings(photo: Photo, mask: Mask) -> Array:
    """The background's colours in the upper and in the lower half of the photo."""
    names = _color_names(sampled(photo, SCENE_SIDE))
    names[len(names) // 2 :] += COLORS
    return _roots(np.bincount(names[~sampled(mask, SCENE_SIDE)], minlength=2 * COLORS))


def _color_names(photo: Photo) -> Array:
    return _color_classes()[color_bins(photo, COLOR_LEVELS)]


@cache
def _color_classes() -> Array:
    """Each colour bin's class: a grey, or a hue that is dull or vivid and dark or light."""
    colors = bin_colors(COLOR_LEVELS).astype(np.float32)[None]
    hue, saturation, value = cv2.cvtColor(colors, cv2.COLOR_RGB2HSV)[0].T
    chroma = saturation * value
    tinted = GREYS + 4 * (np.rint(hue * HUES / 360) % HUES) + 2 * (chroma > 0.3) + (value > 0.6)
    return np.where(chroma < 0.1, value * GREYS, tinted).astype(np.intp)


@cache
def _pattern_classes() -> Array:
    """(256, C) membership: a class per run of brighter neighbours and its mirror image, and one
    for all broken runs (Ojala et al.'s uniform patterns)."""
    codes = np.arange(256)
    bits = codes[:, None] >> np.arange(8) & 1
    mirrored = bits[:, [2, 1, 0, 7, 6, 5, 4, 3]] @ (1 << np.arange(8))
    is_run = (bits != np.roll(bits, 1, 1)).sum(1) <= 2
    names = np.where(is_run, np.minimum(codes, mirrored), 256)
    return (names[:, None] == np.unique(names)).astype(np.float32)


@njit(cache=True)
def _tally_gradients(length: Array, angle: Array, near: Mask, inside: Mask) -> tuple[Array, Array]:
    """Gradient length per cell and direction `near` the object; pixels per octave and orientation
    `inside` it."""
    height, width = length.shape
    cells = np.zeros((CELLS * CELLS, DIRECTIONS), np.float32)
    strengths = np.zeros((STRENGTHS, DIRECTIONS // 2), np.float32)
    columns = (2 * np.arange(width) + 1) * CELLS // (2 * width)
    for y in range(height):
        row = y * CELLS // height * CELLS
        for x in range(width):
            if near[y, x]:
                size = length[y, x]
                direction = int(angle[y, x] * (DIRECTIONS / (2 * np.pi)) + 0.5) % DIRECTIONS
                cells[row + columns[x], direction] += size
                octave = 0
                for step in range(STRENGTHS - 1):
                    octave += size >= 3 << step
                strengths[octave, direction % (DIRECTIONS // 2)] += inside[y, x]
    return cells, strengths


@njit(cache=True)
def _tally_patterns(grey: Array, inside: Mask) -> Array:
    """(2, 256) counts of the local binary patterns inside the object, faint and bold."""
    counts = np.zeros((2, 256), np.float32)
    downs, rights = (-1, -1, -1, 0, 1, 1, 1, 0), (-1, 0, 1, 1, 1, 0, -1, -1)
    for y in range(1, grey.shape[0] - 1):
        for x in range(1, grey.shape[1] - 1):
            if inside[y, x]:
                faint = bold = 0
                for bit in range(8):
                    rise = np.int64(grey[y + downs[bit], x + rights[bit]]) - grey[y, x]
                    faint |= (rise > FAINT) << bit
                    bold |= (rise > BOLD) << bit
                counts[0, faint] += 1
                counts[1, bold] += 1
    return counts
