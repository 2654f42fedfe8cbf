"""What is stored of the saliency network's features: a summary, and the patches in four bits each.

Each kind is centred on ordinary photos and projected on its leading directions among them.
`python -m benchmarks.fit_ordinary DATA spaces` fits the projections.
"""

from functools import cache

import cv2
import numpy as np

from salientshape_ops.appearance.base import Features
from salientshape_ops.types import Array, Weights
from salientshape_ops.vectors import unit
from salientshape_ops.weights import bundled_weights

FINE, COARSE = 128, 192  # Stored values per patch of each layer.
STEPS = 2.2  # Per ordinary standard deviation. Sixteen steps then span 3.6 of them each way.
# The two values that each stored byte stands for.
_PAIRS = (np.array(list(np.ndindex(16, 16)), np.float32) - 7.5) * (0.5**0.5 / STEPS)


def features(fine: Array, coarse: Array) -> Features:
    """From the network's (2 R, 2 C, channels) `fine` and (R, C, channels) `coarse` patches."""
    spaces = _spaces()
    summary = projected(unit(coarse.mean(axis=(0, 1))), "summary", spaces)
    scaled = [
        projected(layer, name, spaces) * (STEPS / spaces[f"{name}_spread"])
        for name, layer in (("fine", fine), ("coarse", coarse))
    ]
    values = np.dstack([each.reshape(*fine.shape[:2], -1) for each in scaled])
    codes = np.clip(values + 8, 0, 15).astype(np.uint8)
    return Features(summary.astype(np.float16), codes[..., ::2] << 4 | codes[..., 1::2])


def patches(dense: Array) -> Array:
    """Float32 (2 R, 2 C, FINE + COARSE) vectors of about unit length, from the stored `dense`."""
    spaces = _spaces()
    rows, columns = dense.shape[:2]
    values = _PAIRS.take(dense, axis=0).reshape(rows, columns, -1)
    coarse = values[..., FINE:].reshape(rows // 2, columns // 2, COARSE) * spaces["coarse_spread"]
    # OpenCV resizes at most 128 channels at once.
    enlarged = [cv2.resize(half, (columns, rows)) for half in np.dsplit(coarse, 2)]
    return np.dstack([values[..., :FINE] * spaces["fine_spread"], *enlarged])


def projected(values: Array, name: str, spaces: Weights) -> Array:
    """Unit vectors in the space of this `name`."""
    rows = values.reshape(-1, values.shape[-1]) - spaces[f"{name}_mean"]
    # OpenBLAS is up to twice as fast with the few patches on the right.
    return unit((spaces[f"{name}_axes"].T @ rows.T).T).reshape(*values.shape[:-1], -1)


@cache
def _spaces() -> Weights:
    stored = bundled_weights("appearance/learned/spaces")
    return {name: each.astype(np.float32) for name, each in stored.items()}
