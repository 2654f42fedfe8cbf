"""Graph-based regions (Felzenszwalb and Huttenlocher, IJCV 2004)."""

import numpy as np
from numba import njit

from salientshape_ops.types import Array

# Edges are ordered by a counting sort, so colour distances are rounded down to 1/STEPS of a unit
# and capped at LEVELS/STEPS = 128, beyond which the order no longer matters in Lab.
STEPS = 16
LEVELS = 2048


def felzenszwalb(
    image: Array, scale: float, min_size: int, diagonal: bool = True
) -> tuple[Array, int]:
    """Split an (H, W, 3) image, in Lab or units of like size, into regions of even colour.

    `scale` is the paper's k, in the image's units. Regions under `min_size` pixels join a
    neighbour. Pixels have 8 neighbours if `diagonal`, else 4. Smooth the image first if wanted.
    Returns int32 (H, W) labels, numbered from 0 in reading order, and their count.
    """
    height, width = image.shape[:2]
    levels = _edge_levels(np.ascontiguousarray(image, np.float32), 4 if diagonal else 2)
    edges, starts = _sort_edges(levels)
    offsets = np.array([1, width, width + 1, width - 1])
    parent = _merge(edges, starts, offsets, height * width, float(scale * STEPS), int(min_size))
    labels, count = _number(parent)
    return labels.reshape(height, width), count


@njit(cache=True, fastmath=True)
def _edge_levels(image: Array, directions: int) -> Array:
    """(directions, H * W) colour steps right, down, down-right, down-left; LEVELS off the image."""
    height, width, _ = image.shape
    levels = np.full((directions, height * width), LEVELS, np.uint16)
    flat = image.reshape(-1)
    for direction in range(directions):
        dy, dx = ((0, 1), (1, 0), (1, 1), (1, -1))[direction]
        for y in range(height - dy):
            first = y * width + max(0, -dx)
            here, there = flat[3 * first :], flat[3 * (first + dy * width + dx) :]
            out = levels[direction, first:]
            for x in range(width - abs(dx)):
                a = here[3 * x] - there[3 * x]
                b = here[3 * x + 1] - there[3 * x + 1]
                c = here[3 * x + 2] - there[3 * x + 2]
                distance = np.sqrt(a * a + b * b + c * c) * np.float32(STEPS)
                out[x] = np.int32(min(distance, np.float32(LEVELS - 1)))
    return levels


@njit(cache=True)
def _sort_edges(levels: Array) -> tuple[Array, Array]:
    """Edges as 4 * pixel + direction, weakest first, and where each level starts among them."""
    starts = np.zeros(LEVELS + 2, np.uint32)
    for level in levels.reshape(-1):
        starts[level + 1] += 1
    for level in range(LEVELS + 1):
        starts[level + 1] += starts[level]
    free = starts.copy()
    edges = np.empty(levels.size, np.uint32)
    for pixel in range(levels.shape[1]):
        for direction in range(levels.shape[0]):
            level = levels[direction, pixel]
            edges[free[level]] = 4 * pixel + direction
            free[level] += 1
    return edges, starts


@njit(cache=True)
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
    edges: Array, starts: Array, offsets: Array, pixels: int, scale: float, min_size: int
) -> Array:
    """The union-find forest after the paper's merging rule, then after absorbing small regions."""
    parent = np.empty(pixels, np.uint32)
    for pixel in range(pixels):
        parent[pixel] = pixel
    size = np.ones(pixels, np.uint32)
    tolerance = np.full(pixels, scale, np.float32)
    refused = np.empty((edges.size, 2), np.uint32)
    count = 0
    for level in range(LEVELS):
        for edge in edges[starts[level] : starts[level + 1]]:
            a = _root(parent, np.uint32(edge >> 2))
            b = _root(parent, np.uint32((edge >> 2) + offsets[edge & 3]))
            if a == b:
                continue
            if level <= min(tolerance[a], tolerance[b]):
                a, b = (a, b) if size[a] >= size[b] else (b, a)
                parent[b] = a
                size[a] += size[b]
                tolerance[a] = level + scale / size[a]
            else:
                refused[count, 0], refused[count, 1] = a, b
                count += 1
    for index in range(count):
        a, b = _root(parent, refused[index, 0]), _root(parent, refused[index, 1])
        if a != b and min(size[a], size[b]) < min_size:
            a, b = (a, b) if size[a] >= size[b] else (b, a)
            parent[b] = a
            size[a] += size[b]
    return parent


@njit(cache=True)
def _number(parent: Array) -> tuple[Array, int]:
    labels = np.full(parent.size, -1, np.int32)
    count = 0
    for pixel in range(parent.size):
        root = _root(parent, np.uint32(pixel))
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[pixel] = labels[root]
    return labels, count
