"""A keyword's foreground model: a logistic regression on patch features."""

from collections.abc import Sequence

import cv2
import numpy as np

from salientshape_ops.saliency.learned_network import sigmoid
from salientshape_ops.types import Array, Mask, Weights

PENALTY = 1.0


def quantised(patches: Array) -> Array:
    """Each patch's direction as int8, its largest value at full scale."""
    largest = np.abs(patches).max(axis=-1, keepdims=True)
    return np.rint(patches * (127 / np.maximum(largest, 1e-9))).astype(np.int8)


def unit(vectors: Array) -> Array:
    """Float32 `vectors` of length 1 along the last axis; zero vectors stay zero."""
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def fit(patches: Sequence[Array], masks: Sequence[Mask]) -> Weights:
    x = np.concatenate([unit(each).reshape(-1, each.shape[-1]) for each in patches])
    x = np.hstack([x, np.ones((len(x), 1), np.float32)])
    y = np.concatenate(
        [
            cv2.resize(m.astype(np.float32), p.shape[1::-1], interpolation=cv2.INTER_AREA).ravel()
            for p, m in zip(patches, masks, strict=True)
        ]
    )
    w = np.zeros(x.shape[1], np.float32)
    for _ in range(6):
        p = sigmoid(x @ w)
        scaled = x * np.sqrt(p * (1 - p))[:, None]
        w -= np.linalg.solve(
            scaled.T @ scaled + PENALTY * np.eye(len(w)), (p - y) @ x + PENALTY * w
        )
    return {"slopes": w[:-1], "offset": w[-1:]}


def log_odds(prior: Weights, patches: Array) -> Array:
    return unit(patches) @ prior["slopes"] + prior["offset"]
