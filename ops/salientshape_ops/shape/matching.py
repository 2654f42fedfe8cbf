"""The final matcher: an elastic, order-preserving alignment of two outlines' contexts."""

import numpy as np

from salientshape_ops.shape.contexts import (
    ARCS,
    POINTS,
    STARTS,
    centred,
    contexts,
    poses,
    sharpened,
    with_mirror_image,
)
from salientshape_ops.types import Array

BAND = 3  # Points by which an alignment may run ahead of or behind an even pace.
UNIT = 256  # Costs are int16 in steps of 1 / UNIT, which doubles the speed of the alignment.
WARP = round(0.15 * UNIT)  # Cost of a step off the even pace.
BARRED = 2**12  # Above the cost of any few steps, and low enough that no sum overflows.
# Share by which a distance grows when the shapes align a quarter turn or more apart. Objects are
# drawn and photographed upright. It adds 0.036 to P@50 by shape alone.
TILT = 0.3
BATCH = 256  # Outlines at a time: their costs then stay in the processor's cache.

# For each point of the sketch: the rows of the cost table within the band, by offset and pose.
_COLUMNS = np.arange(POINTS)[:, None, None] + np.arange(-BAND, BAND + 1)[:, None] + STARTS
_ROWS = np.concatenate([_COLUMNS % POINTS, _COLUMNS % POINTS + POINTS], axis=2)


def match(sketches: Array, outlines: Array) -> Array:
    """(B,) distance from each of (B, POINTS, 2) `outlines` to the nearest of `sketches`.

    Position, size and mirroring are ignored. Turning costs nothing at first and at most `TILT`.
    """
    queries = [_Query(sketch) for sketch in sketches]
    distances = np.empty(len(outlines), np.float32)
    for start in range(0, len(outlines), BATCH):
        points = centred(outlines[start : start + BATCH])
        context = contexts(sharpened(points)).reshape(ARCS, -1)
        squares = np.einsum("ij,ij->j", context, context)
        lifted = np.vstack([context, squares, np.ones_like(squares)])
        distances[start : start + BATCH] = np.min([q.distances(points, lifted) for q in queries], 0)
    return distances


class _Query:
    """A sketch and its mirror image, laid out so that comparisons are matrix products."""

    def __init__(self, sketch: Array) -> None:
        context = contexts(sharpened(centred(with_mirror_image(sketch)))).reshape(ARCS, -1).T
        squares = (context * context).sum(1) + 2e-6  # Keeps rounding from going below zero.
        lifted = np.column_stack([-2 * context, np.ones_like(squares), squares])
        self._lifted = lifted.reshape(POINTS, 2, -1) * UNIT**2
        x, y = centred(poses(sketch))
        self._conjugates = (x - 1j * y).T

    def distances(self, points: Array, lifted: Array) -> Array:
        turn = self._conjugates @ (points[0] + 1j * points[1])  # Its angle best aligns each pair.
        upright = np.maximum(turn.real, 0) / (np.abs(turn) + 1e-6)
        return (self._align(lifted) * (1 + TILT * (1 - upright))).min(0)

    def _align(self, lifted: Array) -> Array:
        """(poses, B) least mean distance between contexts along a closed walk around both shapes.

        The walk visits each point of the sketch once, and advances by 0, 1 or 2 on the other shape.
        """
        count = lifted.shape[1] // POINTS
        total = np.full((2 * BAND + 3, 2 * len(STARTS), count), BARRED, np.int16)
        total[BAND + 1] = 0
        for point, rows in zip(self._lifted, _ROWS, strict=True):
            cost = np.sqrt(point @ lifted).astype(np.int16).reshape(2 * POINTS, count)
            total[0], total[-1] = total[1], total[-2]  # Nothing is gained from outside the band.
            best = np.minimum(total[:-2], total[2:])
            best += WARP
            np.minimum(best, total[1:-1], out=best)
            np.add(best, cost.take(rows, axis=0), out=total[1:-1])
        return total[BAND + 1] / np.float32(POINTS * UNIT)
