"""Predict a mask's IoU with the truth, from how sure the network is and how well the mask agrees.

`python -m benchmarks.fit_learned DATA quality` fits the coefficients, on photos that the network
did not train on.
"""

import numpy as np

from salientshape_ops.saliency.learned.hints import Hints
from salientshape_ops.scaling import resized
from salientshape_ops.types import Array, Mask
from salientshape_ops.weights import bundled_weights

SURE, POSSIBLE = 0.88, 0.12  # The probabilities of log-odds of 2 and -2.


def quality(mask: Mask, hints: Hints, own_map: Array | None = None) -> float:
    """From 0 to 1. The arguments are those of `signs`."""
    coefficients = bundled_weights("masks/quality")["other" if own_map is None else "learned"]
    return float(np.clip(signs(mask, hints, own_map) @ coefficients, 0, 1))


def signs(mask: Mask, hints: Hints, own_map: Array | None = None) -> Array:
    """The terms of a linear model of the IoU. All are 0 for an empty mask.

    `own_map` is the uint8 saliency map of a cut by the learned method. The other methods' maps are
    no probabilities, so their masks are compared with the network's coarse map in `hints`.
    """
    chance = hints.chance[0] if own_map is None else own_map / np.float32(255)
    cover = resized(mask.view(np.uint8) * np.uint8(255), chance.shape) / np.float32(255)
    overlap = np.minimum(cover, chance).sum() / (np.maximum(cover, chance).sum() + 1e-6)
    # The stability score of Kirillov et al., "Segment Anything", ICCV 2023.
    stability = np.count_nonzero(chance > SURE) / (np.count_nonzero(chance > POSSIBLE) + 1)
    coarse = resized(cover, hints.contacts.shape[1:])
    crowding = np.vdot(coarse, hints.contacts) / (coarse.sum() + 1e-6)
    return overlap * np.array([1, stability, crowding])
