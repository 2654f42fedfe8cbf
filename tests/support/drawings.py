"""Figures, drawn and painted, for the tests of sketch reading and shape matching."""

import cv2
import numpy as np

from salientshape_ops.shape.describe import describe

# Corners in a unit square.
FIGURES = {
    "animal": [
        *[(0, 0.2), (0.15, 0.05), (0.3, 0.3), (0.95, 0.3), (0.95, 0.9), (0.82, 0.9)],
        *[(0.78, 0.58), (0.42, 0.58), (0.38, 0.9), (0.25, 0.9), (0.22, 0.42), (0.12, 0.26)],
    ],
    "house": [(0.1, 0.95), (0.1, 0.4), (0.5, 0), (0.9, 0.4), (0.9, 0.95)],
    "boot": [(0.1, 0), (0.45, 0), (0.45, 0.65), (1, 0.75), (1, 0.95), (0.1, 0.95)],
    "star": [
        (0.5 + radius * np.sin(step * np.pi / 5), 0.5 - radius * np.cos(step * np.pi / 5))
        for step, radius in enumerate([0.5, 0.22] * 5)
    ],
}


def corners(name, side=400, degrees=0.0, scale=0.6, jitter=0.0, seed=0):
    points = np.array(FIGURES[name]) - 0.5
    points += np.random.default_rng(seed).normal(0, jitter, points.shape)
    turned = points @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    return np.rint((turned * scale + 0.5) * side).astype(np.int32)


def filled(name, side=400, **pose):
    canvas = np.zeros((side, side), np.uint8)
    return cv2.fillPoly(canvas, [corners(name, side, **pose)], 1).astype(bool)


def outlined(name, side=400, thickness=3):
    """Ink cover from 0 to 1."""
    canvas = np.zeros((side, side), np.uint8)
    return cv2.polylines(canvas, [corners(name, side)], True, 255, thickness, cv2.LINE_AA) / 255


def inked(cover, ink=(0, 0, 0), paper=(255, 255, 255)):
    cover = np.asarray(cover, float)[..., None]
    return np.rint(cover * ink + (1 - cover) * paper).astype(np.uint8)


def shape_of(name, **pose):
    return describe(filled(name, **pose))[:1]


def overlap(one, other):
    """IoU of two masks once each is stretched over its own box."""

    def boxed(mask):
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return cv2.resize(mask[y : y + height, x : x + width].astype(np.uint8), (128, 128)) > 0

    one, other = boxed(one), boxed(other)
    return (one & other).sum() / (one | other).sum()
