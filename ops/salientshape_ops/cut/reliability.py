"""How far a cut can be trusted (the paper's section 3.2)."""

from typing import NamedTuple

import cv2
import numpy as np

from salientshape_ops.color.bins import color_bins, histogram
from salientshape_ops.color.mixture import bin_log_odds
from salientshape_ops.scaling import sampled
from salientshape_ops.types import WORKING_SIDE, Cut, Mask, Photo
from salientshape_ops.vectors import sigmoid

SURROUND = 30  # The paper's band around the cut, in pixels at the working size.
FRAME = 20  # The paper's band along the photo's border.
GAUSSIANS = 5  # As in GrabCut.
LEVELS = 12
STRIDE = 5  # Both measures are sums over wide bands, so every fifth row and column estimates them.


class Reliability(NamedTuple):
    """Lower is better. Pixels are counted as if the photo's longest side were the working size.

    `scene_complexity` is the number of regions; `imprecise_cut` the foreground probability summed
    over the band around the cut; `incompleteness` the cut's pixels along the photo's border.
    """

    scene_complexity: float
    imprecise_cut: float
    incompleteness: float


def measure(photo: Photo, cut: Cut) -> Reliability:
    return Reliability(float(cut.regions), _imprecision(photo, cut.mask), _incompleteness(cut.mask))


def _imprecision(photo: Photo, mask: Mask) -> float:
    bins = color_bins(sampled(photo, WORKING_SIDE // STRIDE), LEVELS)
    inside = sampled(mask, WORKING_SIDE // STRIDE)
    outside = ~inside
    log_odds = bin_log_odds(
        histogram(bins[inside], LEVELS**3), histogram(bins[outside], LEVELS**3), LEVELS, GAUSSIANS
    )
    distance = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    band = outside & (distance <= SURROUND / STRIDE)
    return float(sigmoid(log_odds[bins[band]]).sum()) * STRIDE**2


def _incompleteness(mask: Mask) -> float:
    scale = WORKING_SIDE / max(mask.shape)
    width = max(1, round(FRAME / scale))
    inner = mask[width:-width, width:-width]
    return float(np.count_nonzero(mask) - np.count_nonzero(inner)) * scale**2
