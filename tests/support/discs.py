"""Coloured discs on noisy green, 300 by 400 pixels."""

import numpy as np

SHAPE = (300, 400)


def disc(row, column, radius):
    y, x = np.indices(SHAPE)
    return np.hypot(y - row, x - column) < radius


def painted(*layers, seed=0):
    """A photo of (mask, colour) `layers`."""
    photo = np.full((*SHAPE, 3), (60.0, 120, 70))
    for mask, color in layers:
        photo[mask] = color
    return np.clip(photo + np.random.default_rng(seed).normal(0, 6, photo.shape), 0, 255).astype(
        np.uint8
    )


def iou(one, other):
    return (one & other).sum() / (one | other).sum()
