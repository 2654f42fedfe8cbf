"""Belongie et al.'s shape context (2002): the paper's own last stage, for its plain ranking."""

import numpy as np

from salientshape_ops.shape.contexts import POINTS, with_mirror_image
from salientshape_ops.types import Array

RADII = np.geomspace(0.125, 2, 5)  # Outer edges of the rings, in mean distances between points.
ANGLES = 12
ITERATIONS = 3
REGULARISATION = 1.0
BENDING_WEIGHT = 0.3


def shape_context_distances(sketches: Array, outlines: Array) -> Array:
    """(B,) distance from each of (B, POINTS, 2) `outlines` to the nearest sketch or its mirror."""
    queries = [_normalised(each) for sketch in sketches for each in with_mirror_image(sketch)]
    distances = np.empty(len(outlines))
    for index, outline in enumerate(outlines):
        target = _normalised(outline)
        seen = histograms(target)
        distances[index] = min(_distance(query, target, seen) for query in queries)
    return distances


def histograms(points: Array) -> Array:
    """(POINTS, rings * ANGLES) shares of the other points around each of complex `points`."""
    offsets = points - points[:, None]
    lengths = np.abs(offsets)
    rings = np.searchsorted(RADII * lengths.mean(), lengths)
    sectors = np.floor(np.angle(offsets) * (ANGLES / (2 * np.pi))).astype(int) % ANGLES
    size = len(RADII) * ANGLES
    cells = np.arange(POINTS)[:, None] * size + rings * ANGLES + sectors
    counted = (rings < len(RADII)) & ~np.eye(POINTS, dtype=bool)
    counts = np.bincount(cells[counted], minlength=POINTS * size).reshape(POINTS, size)
    return (counts / np.maximum(counts.sum(1, keepdims=True), 1)).astype(np.float32)


def _normalised(outline: Array) -> Array:
    points = outline @ np.array([1, 1j])
    return (points - points.mean()) / (np.abs(points - points[:, None]).mean() + 1e-9)


def _distance(query: Array, target: Array, seen: Array) -> float:
    """Match and warp in turn; then the cost of each point's best match, plus the bending."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and only needed here.

    warped, bending = query, 0.0
    for _ in range(ITERATIONS - 1):
        _, partners = linear_sum_assignment(_chi_square(histograms(warped), seen))
        warped, bending = _thin_plate(query, target[partners])
    cost = _chi_square(histograms(warped), seen)
    return float(cost.min(0).mean() + cost.min(1).mean()) + BENDING_WEIGHT * bending


def _chi_square(one: Array, other: Array) -> Array:
    """Half the sum of (a - b)² / (a + b) for all pairs of rows, as sums less harmonic terms."""
    harmonic = 1 / (1 / (one[:, None] + 1e-12) + 1 / (other + 1e-12))
    return (one.sum(1)[:, None] + other.sum(1)) / 2 - 2 * harmonic.sum(2)


def _thin_plate(source: Array, target: Array) -> tuple[Array, float]:
    """`source` after the regularised spline towards `target`, and the spline's bending energy."""
    squares = np.abs(source - source[:, None]) ** 2
    kernel = squares * np.log(squares + 1e-12)
    affine = np.column_stack([np.ones(POINTS), source.real, source.imag])
    # The small last block keeps the system solvable when the points lie on one line.
    system = np.block(
        [[kernel + REGULARISATION * np.eye(POINTS), affine], [affine.T, -1e-9 * np.eye(3)]]
    )
    bends = np.linalg.solve(system, np.append(target, np.zeros(3)))[:POINTS]
    return target - REGULARISATION * bends, float((bends.conj() @ kernel @ bends).real) / 2
