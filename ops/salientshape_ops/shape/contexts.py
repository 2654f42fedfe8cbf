"""What the matchers compare: the rest of an outline, as seen from each of its points.

An outline is (POINTS, 2) x and y at even steps. The arrays here keep a batch of outlines on their
last axis, so that every step is one array operation.
"""

import numpy as np

from salientshape_ops.types import Array

POINTS = 48  # On MPEG-7, 64 points gain 0.1% of bullseye and 32 lose 1.6%.
ARCS = 12  # Stretches of the outline whose heights make up a point's context.
STARTS = np.arange(0, POINTS, 3)  # The points tried as the counterpart of a sketch's first.


def blend(count: int, length: int) -> Array:
    """(count, length) rows that average a cyclic sequence over `count` overlapping stretches."""
    away = (np.arange(length) - np.arange(count)[:, None] * length / count + length / 2) % length
    weights = np.maximum(0, 1 - np.abs(away - length / 2) * count / length)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _arc_offsets() -> Array:
    """(ARCS * POINTS, POINTS) matrix from an outline to each arc's offset from each point."""
    ahead = (np.arange(POINTS) - np.arange(POINTS)[:, None]) % POINTS
    centres = (np.arange(ARCS) + 0.5)[:, None, None]
    weights = np.maximum(0, 1 - np.abs(ahead * ARCS / POINTS - centres))
    weights /= weights.sum(2, keepdims=True)
    return (weights - np.eye(POINTS)).reshape(-1, POINTS).astype(np.float32)


_ARC_OFFSETS = _arc_offsets()
_NEXT, _PREVIOUS = (np.roll(np.arange(POINTS), step) for step in (-1, 1))
_NEARNESS = 1 / (1 + np.minimum(np.arange(ARCS), np.arange(ARCS)[::-1]))
_WEIGHTS = np.sqrt(_NEARNESS / _NEARNESS.sum()).astype(np.float32)[:, None, None]


def centred(outlines: Array) -> Array:
    """(B, POINTS, 2) `outlines` as (2, POINTS, B) float32 about their centres."""
    points = outlines.T.astype(np.float32, order="C")
    return points - points.sum(1, keepdims=True) / POINTS


def sharpened(points: Array) -> Array:
    """`centred` points, each moved to twice its distance from the midpoint of its neighbours.

    A drawing shows wheels, ears and notches more faithfully than proportions, so this gives them
    more weight. Sharpening twice as much costs another 1.4% of bullseye on MPEG-7.
    """
    return 2 * points - (points[:, _NEXT] + points[:, _PREVIOUS]) / 2


def contexts(points: Array) -> Array:
    """(ARCS, POINTS, B) heights of each arc above each point's tangent.

    These are the height functions of Wang et al. (2012). Each arc's heights are scaled to peak at
    its weight, which is greater for near arcs, and no context is longer than 1.
    """
    tangent = points[:, _NEXT] - points[:, _PREVIOUS]
    tx, ty = tangent / (np.sqrt((tangent * tangent).sum(0)) + 1e-6)
    heights, scratch = ((_ARC_OFFSETS @ axis).reshape(ARCS, POINTS, -1) for axis in points)
    heights *= ty
    scratch *= tx
    heights -= scratch
    heights *= _WEIGHTS / (np.abs(heights, out=scratch).max(1, keepdims=True) + 1e-3)
    return heights


def with_mirror_image(outline: Array) -> Array:
    """(2, POINTS, 2): `outline`, and its left-right reflection run in the same sense."""
    return np.stack([outline, outline[::-1] * np.array([-1, 1])])


def poses(outline: Array) -> Array:
    """(2 * len(STARTS), POINTS, 2): `outline`, then its mirror image, begun at every start."""
    renumbered = (np.arange(POINTS) - STARTS[:, None]) % POINTS
    return with_mirror_image(outline)[:, renumbered].reshape(-1, POINTS, 2)
