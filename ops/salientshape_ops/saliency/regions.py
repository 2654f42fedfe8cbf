"""Graph-based regions (Felzenszwalb and Huttenlocher, IJCV 2004)."""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable

from salientshape_ops.types import Array

# Edges are ordered by a counting sort, so colour distances are rounded down to 1/STEPS of a unit
# and capped at LEVELS/STEPS = 128, beyond which the order no longer matters in Lab.
STEPS = 16
LEVELS = 2048
_NEIGHBOURS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])  # Row and column steps.


def felzenszwalb(
    image: Array, scale: float, min_size: int, diagonal: bool = True
) -> tuple[Array, int]:
    """Split an (H, W, 3) image, in Lab or units of like size, into regions of even colour.

    `scale` is the paper's k, in the image's units. Regions under `min_size` pixels join a
    neighbour. Pixels have 8 neighbours if `diagonal`, else 4. Smooth the image first if wanted.
    Returns int32 (H, W) labels, numbered from 0 in reading order, and their count.
    """
    height, width = image.shape[:2]
    pixels = height * width
    levels = np.full((4 if diagonal else 2, pixels), LEVELS, np.uint16)
    _edge_levels(np.ascontiguousarray(image, np.float32).reshape(-1), width, _NEIGHBOURS, levels)
    edges, ends = np.empty(levels.size, np.uint32), np.zeros(LEVELS + 2, np.uint32)
    _sort_edges(levels, edges, ends)
    parent, size = np.arange(pixels, dtype=np.uint32), np.ones(pixels, np.uint32)
    tolerance = np.full(pixels, scale * STEPS, np.float32)
    refused = np.empty((len(edges), 2), np.uint32)
    _merge(edges, ends, _NEIGHBOURS @ (width, 1), int(min_size), parent, size, tolerance, refused)
    labels = np.full(pixels, -1, np.int32)
    return labels.reshape(height, width), _number(parent, labels)


@njit(cache=True, fastmath=True)
def _edge_levels(flat: Array, width: int, steps: Array, levels: Array) -> None:
    """Write the colour step from each pixel to each of its neighbours within the image."""
    height = levels.shape[1] // width
    for direction in range(len(levels)):
        dy, dx = steps[direction, 0], steps[direction, 1]
        for y in range(height - dy):
            first = y * width + (dx < 0)
            here, there = flat[3 * first :], flat[3 * (first + dy * width + dx) :]
            out = levels[direction, first:]
            for x in range(width - (dx != 0)):
                a = here[3 * x] - there[3 * x]
                b = here[3 * x + 1] - there[3 * x + 1]
                c = here[3 * x + 2] - there[3 * x + 2]
                level = np.int32(math.sqrt(a * a + b * b + c * c) * np.float32(STEPS))
                out[x] = level if level < LEVELS else LEVELS - 1


@njit(cache=True)
def _sort_edges(levels: Array, edges: Array, ends: Array) -> None:
    """Write the edges as 4 * pixel + direction, weakest first, and where each level ends."""
    for direction in range(len(levels)):
        for pixel in range(levels.shape[1]):
            ends[levels[direction, pixel] + 1] += 1
    for level in range(LEVELS + 1):
        ends[level + 1] += ends[level]
    for pixel in range(levels.shape[1]):
        for direction in range(len(levels)):
            own = levels[direction, pixel]
            edges[ends[own]] = 4 * pixel + direction
            ends[own] += 1


@register_jitable
def _root(parent: Array, node: np.uint32) -> np.uint32:
    above = parent[node]
    root = parent[above]
    while root != above:
        above = root
        root = parent[root]
    parent[node] = root
    return root


@njit(cache=True)
def _merge(
    edges: Array,
    ends: Array,
    offsets: Array,
    min_size: int,
    parent: Array,
    size: Array,
    tolerance: Array,
    refused: Array,
) -> None:
    """Join the union-find forest by the paper's merging rule, then absorb small regions."""
    scale, start, count = np.float64(tolerance[0]), 0, 0
    for level in range(LEVELS):
        for index in range(start, ends[level]):
            edge = edges[np.uintp(index)]
            a = _root(parent, np.uint32(edge >> 2))
            b = _root(parent, np.uint32((edge >> 2) + offsets[edge & 3]))
            if a == b:
                continue
            if level <= tolerance[a] and level <= tolerance[b]:
                a, b = (a, b) if size[a] >= size[b] else (b, a)
                parent[b] = a
                size[a] += size[b]
                tolerance[a] = level + scale / size[a]
            elif size[a] < min_size or size[b] < min_size:
                refused[count, 0], refused[count, 1] = a, b
                count += 1
        start = ends[level]
    for index in range(count):
        a, b = _root(parent, refused[index, 0]), _root(parent, refused[index, 1])
        if a != b and (size[a] < min_size or size[b] < min_size):
            a, b = (a, b) if size[a] >= size[b] else (b, a)
            parent[b] = a
            size[a] += size[b]


@njit(cache=True)
def _number(parent: Array, labels: Array) -> int:
    count = 0
    for pixel in range(len(parent)):
        root = _root(parent, np.uint32(pixel))
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[pixel] = labels[root]
    return count
