"""Make up the refiner's exercises: which objects are wanted, a flawed first cut, a noisy prior.

The errors of a real prior or first cut follow the features: they cover a whole wheel, or all of
the grass. So the noise here is a random linear function of the scene's features.
"""

import cv2
import numpy as np

from salientshape_ops.saliency.learned.network import LIMIT
from salientshape_ops.saliency.learned.training.losses import shrink
from salientshape_ops.vectors import sigmoid

SPLIT_SHARE = 0.2  # Of the lone objects lose a part, as a motorbike must lose its rider.
SPOILED_SHARE = 0.35  # Of the first cuts get noise.
MISSED_SHARE = 0.35  # Of those with several objects miss one.


def exercise(
    objects: np.ndarray,
    strangers: list[int],
    features: tuple[np.ndarray, np.ndarray],
    first: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, ...]:
    """Return the first log-odds, the evidence, the trust in it and the wanted mask, each (1, H, W).

    `objects` numbers a scene's objects, `features` are (C, H, W) at strides 16 and 32, and `first`
    is the decoder's (H, W) log-odds.
    """
    objects = objects.copy()
    mistakes = sigmoid(first) - shrink(objects > 0, 2)[0]
    present = np.flatnonzero(np.bincount(objects[::2, ::2].ravel())[1:] > 30) + 1
    others = [number for number in strangers if number in present]
    if len(present) == 1 and rng.random() < SPLIT_SHARE:
        field = _noise(features, len(objects), rng)
        others = [int(objects.max()) + 1]
        objects[
            (objects > 0) & (field > np.quantile(field[objects > 0], rng.uniform(0.5, 0.8)))
        ] = others[0]
    elif len(present) > 1 and not others and rng.random() < 0.4:
        others = [rng.choice(present)]
    wanted = np.arange(int(objects.max()) + 1) > 0
    wanted[others] = False
    if others and len(present) > 1 and (rng.random() < 0.5 or not wanted[present].any()):
        wanted = np.arange(len(wanted)) == others[0]

    if len(present) and rng.random() < (MISSED_SHARE if len(present) > 1 else MISSED_SHARE / 4):
        odds = 1 + 2.0 * wanted[present]
        first = _without(first, objects == rng.choice(present, p=odds / odds.sum()), rng)
    if rng.random() < SPOILED_SHARE:
        first = (
            first * rng.uniform(0.5, 1)
            + rng.uniform(0, 3.5) * _noise(features, len(first), rng)
            + rng.normal(0, 1)
        )
    trust = rng.uniform(0.05, 0.45) if rng.random() < 0.15 else rng.uniform(0.45, 0.95)
    evidence = _evidence(objects, wanted, mistakes, features, trust, rng)
    return (
        np.clip(first, -LIMIT, LIMIT)[None],
        evidence[None],
        np.full((1, 1, 1), trust, np.float32),
        shrink(wanted[objects], 2),
    )


def _noise(
    features: tuple[np.ndarray, np.ndarray], side: int, rng: np.random.Generator
) -> np.ndarray:
    """A (side, side) field of mean 0 and deviation about 1 that follows the features."""
    field, angle = np.zeros((side, side), np.float32), rng.uniform(0.3, 1.3)
    for layer, weight in zip(features, (np.cos(angle), np.sin(angle)), strict=True):
        part = np.tensordot(rng.standard_normal(len(layer), np.float32), layer, 1)
        field += cv2.resize(
            (part - part.mean()) * float(1.25 * weight / (part.std() + 1e-6)), (side, side)
        )
    return field


def _without(first: np.ndarray, missed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The log-odds of a decoder that found the `missed` object less striking, or not at all."""
    near = cv2.blur(cv2.dilate(shrink(missed, 2)[0], np.ones((7, 7), np.uint8)), (5, 5))
    return first - near * rng.uniform(0.55, 1) * np.maximum(first + LIMIT, 0)


def _evidence(
    objects: np.ndarray,
    wanted: np.ndarray,
    mistakes: np.ndarray,
    features: tuple[np.ndarray, np.ndarray],
    trust: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Log-odds at stride 8, like those of a linear model of how much of a patch is covered.

    Such a model is good on whole objects and poor at outlines. It also shares some of the
    decoder's `mistakes`, since it learned from first cuts.
    """
    side, doubt = len(objects) // 8, 1 - trust
    strength = np.clip(rng.normal(1.05 - 0.5 * doubt, 0.12 + 0.3 * doubt), 0.4 * trust, 1.3)
    leak = rng.random(len(wanted)) * (0.3 + 0.75 * doubt)
    levels = strength * np.where(wanted, rng.uniform(0.75, 1.1, len(wanted)), leak)
    levels[0] = 0
    sharp = _scaled(levels.astype(np.float32)[objects], side)
    sharp = np.maximum(
        sharp + _scaled(mistakes, side) * float(strength * min(1, 3 * doubt) * rng.random()), 0
    )
    sharp += (cv2.dilate(sharp, np.ones((3, 3), np.uint8)) - sharp) * rng.uniform(-0.1, 0.3 + doubt)
    across, down = (
        (grid + (0.2 + doubt) * rng.random() * _noise(features, side, rng)).astype(np.float32)
        for grid in np.indices(sharp.shape)[::-1]
    )
    sharp = cv2.remap(sharp, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    blurs = [
        cv2.resize(_scaled(sharp, cells), (side, side)) for cells in (side, side // 2, side // 4, 3)
    ]
    cover = np.tensordot(rng.dirichlet([0.05 + 3 * trust**4, 2.5, 0.3 + 4 * doubt, 0.4]), blurs, 1)
    cover *= 1 + (0.1 + 0.35 * doubt) * rng.uniform(0.3, 1.3) * _noise(features, side, rng)
    cover += (0.05 + 0.8 * doubt**3) * rng.uniform(0.5, 1.4) * _noise(features, side, rng)
    cover += 1.5 * doubt * rng.random() ** 2 * np.clip(_noise(features, side, rng) - 0.7, 0, 1)
    cover += rng.normal(0, 0.01 + 0.05 * doubt, cover.shape) + rng.normal(0, 0.1 * doubt)
    return (rng.uniform(7, 9) * (cover - rng.uniform(0.36, 0.46))).astype(np.float32)


def _scaled(values: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA)
