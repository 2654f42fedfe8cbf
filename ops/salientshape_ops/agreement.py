"""How much each cut resembles the others of its keyword."""

import cv2
import numpy as np

from salientshape_ops.types import Array, Mask, Photo


def signature(photo: Photo, mask: Mask) -> Array:
    """Float16 (D,) colour statistics of one cut."""
    small = cv2.resize(photo, (64, 64))
    inside = cv2.resize(mask.astype(np.uint8), (64, 64))
    parts = [
        cv2.calcHist([small], [0, 1, 2], side, [4] * 3, [0, 256] * 3).ravel()
        for side in (inside, 1 - inside)
    ]
    return np.concatenate([np.sqrt(p / max(p.sum(), 1)) for p in parts]).astype(np.float16)


def agreement(signatures: Array) -> Array:
    values = signatures.astype(np.float32)
    return np.clip(values @ values.mean(0) / 2, 0, 1)
