"""A coarse, rigid stand-in for the final matcher, cheap enough to run on a million shapes."""

import numpy as np

from salientshape_ops.shape.contexts import ARCS, POINTS, blend, centred, contexts, poses
from salientshape_ops.types import Array

COARSE_POINTS, COARSE_ARCS = 12, ARCS // 2
QUANTILES = 4  # Of each arc's heights. Unlike the rest, these survive an uneven alignment.
# Weights of the quantiles, and of the direction in which an outline's first point lies. They were
# chosen for the share of the final matcher's top 50 that a shortlist keeps.
SPREAD, UPRIGHT = 0.9, 0.4
SCALE = 150  # No value can exceed 0.82 before this, so all fit in an int8.
SIZE = (COARSE_POINTS + QUANTILES) * COARSE_ARCS + 2
CHUNK = 256  # Embeddings at a time; measured to be a third faster than 2,048.

_POOL = blend(COARSE_POINTS, POINTS) / 2
_WAVE = np.exp(2j * np.pi * np.arange(POINTS) / POINTS).astype(np.complex64)


def embed(outlines: Array) -> Array:
    """(B, SIZE) int8 embeddings of (B, POINTS, 2) outlines."""
    points = centred(outlines)
    heights = contexts(points)
    pooled = _POOL @ (heights[::2] + heights[1::2])
    step = POINTS // QUANTILES
    quantiles = np.sort(heights, axis=1)[:, step // 2 :: step]
    spread = SPREAD * (quantiles + quantiles[::-1])[:COARSE_ARCS]
    heading = _WAVE @ (points[0] + 1j * points[1])
    heading *= UPRIGHT / (np.abs(heading) + 1e-6)
    values = np.concatenate([pooled, spread], axis=1).reshape(SIZE - 2, -1)
    return np.rint(np.vstack([values, heading.real, heading.imag]).T * SCALE).astype(np.int8)


def squared_lengths(embeddings: Array) -> Array:
    return np.einsum("ij,ij->i", embeddings, embeddings, dtype=np.float32)


class RoughQuery:
    """The embeddings of a sketch in every pose. Their products are exact in float32."""

    def __init__(self, sketch: Array) -> None:
        self._poses = embed(poses(sketch)).astype(np.float32)
        self._squares = squared_lengths(self._poses)[:, None]

    def distances(self, embeddings: Array, squares: Array) -> Array:
        """(B,) distance from each embedding to the nearest pose, given their `squared_lengths`."""
        least = np.empty(len(embeddings), np.float32)
        for start in range(0, len(embeddings), CHUNK):
            chunk = embeddings[start : start + CHUNK].astype(np.float32)
            least[start : start + CHUNK] = self._offsets(chunk).min(0)
        return np.sqrt(least + squares)

    def differences(self, embeddings: Array) -> Array:
        """(B, SIZE) each embedding less the nearest pose."""
        values = embeddings.astype(np.float32)
        return values - self._poses[self._offsets(values).argmin(0)]

    def _offsets(self, values: Array) -> Array:
        offsets = -2 * self._poses @ values.T
        offsets += self._squares
        return offsets
