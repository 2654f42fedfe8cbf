"""The final matcher: elastic, order-preserving alignment of two outlines."""

import numpy as np

from salientshape_ops.types import Array

POINTS = 64
ARCS = 16
BAND = 6
STRIDE = 2
WARP = 0.05
CAP = 1.0
BATCH = 64
HARMONICS = 6
LEVELS = 400


def _arc_means(points: int) -> Array:
    offset = (np.arange(points)[:, None] - np.arange(points)) % points
    length = points / ARCS
    centres = (np.arange(ARCS) + 0.5) * length
    weights = np.maximum(0, 1 - np.abs(offset[..., None] - centres) / length)
    weights /= weights.sum(0)
    return (weights - np.eye(points)[..., None]).astype(np.float32)


_ARC_MEANS = _arc_means(POINTS).reshape(POINTS, -1)
_WEIGHTS = (1 / np.sqrt(np.minimum(np.arange(ARCS), np.arange(ARCS)[::-1]) + 1)).astype(np.float32)


def contexts(outlines: Array) -> Array:
    """(B, POINTS, F) view of the rest of each outline from each of its points."""
    x, y = outlines.astype(np.float32).transpose(2, 0, 1)
    tx, ty = np.roll(x, -1, 1) - np.roll(x, 1, 1), np.roll(y, -1, 1) - np.roll(y, 1, 1)
    length = np.hypot(tx, ty) + 1e-6
    dx, dy = ((v @ _ARC_MEANS).reshape(len(x), POINTS, ARCS) for v in (x, y))
    heights = dx * (ty / length)[..., None] - dy * (tx / length)[..., None]
    heights /= np.abs(heights).max(1, keepdims=True) + 1e-6
    return heights * (_WEIGHTS / np.linalg.norm(_WEIGHTS))


def mirrored(outlines: Array) -> Array:
    return outlines[..., ::-1, ::-1]


def embed(outlines: Array) -> Array:
    spectrum = np.abs(np.fft.rfft(contexts(outlines), axis=1)[:, :HARMONICS]) / POINTS
    folded = spectrum[..., : ARCS // 2] + spectrum[..., : ARCS // 2 - 1 : -1]
    return np.minimum(folded.reshape(len(outlines), -1) * LEVELS, 255).astype(np.uint8)


def match(sketch: Array, outlines: Array) -> Array:
    """(B,) distances from one (POINTS, 2) outline to each of (B, POINTS, 2), mirrored or not."""
    query = contexts(np.stack([sketch, mirrored(sketch)])).reshape(2 * POINTS, -1)
    distances = np.empty(len(outlines), np.float32)
    for start in range(0, len(outlines), BATCH):
        other = contexts(outlines[start : start + BATCH]).transpose(1, 0, 2).reshape(-1, ARCS)
        cost = (query**2).sum(1)[:, None] + (other**2).sum(1) - 2 * query @ other.T
        cost = np.sqrt(np.maximum(cost, 0)).reshape(2, POINTS, POINTS, -1)
        distances[start : start + BATCH] = np.minimum(_align(cost[0]), _align(cost[1]))
    return distances


def _align(cost: Array) -> Array:
    starts = np.arange(0, POINTS, STRIDE) + np.arange(-BAND, BAND + 1)[:, None]
    total = np.full((2 * BAND + 3, POINTS // STRIDE, cost.shape[2]), np.inf, np.float32)
    total[BAND + 1] = 0
    for i in range(POINTS):
        best = np.minimum(np.minimum(total[:-2], total[2:]) + WARP, total[1:-1])
        total[1:-1] = best + cost[i, (starts + i) % POINTS]
    return total[BAND + 1].min(0) / POINTS
