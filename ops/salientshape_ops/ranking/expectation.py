"""Guess from a sketch's silhouette what the summary of a photo of that object would be.

The backbone knows a winged or a wheeled outline even in proportions that no photo has, which a
shape matcher does not. `python -m benchmarks.fit_expectation DATA` fits the regression.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from salientshape_ops.saliency.learned.hints import SIDE
from salientshape_ops.saliency.learned.network import look
from salientshape_ops.types import Array, Mask
from salientshape_ops.vectors import unit
from salientshape_ops.weights import bundled_weights

EXTENT = 0.85  # Of the network's input is spanned by the silhouette.


def expected_summary(silhouettes: Sequence[Mask]) -> Array:
    """A (D,) unit vector for sketches of one kind of object, or zeros if there are none."""
    fitted = bundled_weights("ranking/expectation")
    mean, slopes = fitted["mean"], fitted["slopes"].astype(np.float32)
    seen = np.reshape([*map(silhouette_features, silhouettes)], (-1, len(mean)))
    return unit(unit((seen - mean) @ slopes).sum(axis=0))


def silhouette_features(silhouette: Mask) -> Array:
    """The mean of the backbone's last layer, for a silhouette drawn in black on white."""
    cover = centred_in_square(silhouette, SIDE, EXTENT)
    return unit(look(np.dstack([255 - cover] * 3)).coarse.mean(axis=(0, 1)))


def centred_in_square(silhouette: Mask, side: int, extent: float) -> Array:
    """A (side, side) uint8 picture in which the silhouette is 255 and spans that `extent`."""
    pixels = silhouette * np.uint8(255)
    x, y, width, height = cv2.boundingRect(pixels)
    scale = extent * side / max(width, height)
    size = max(1, int(width * scale)), max(1, int(height * scale))
    scaled = cv2.resize(pixels[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)
    margins = [side - each for each in scaled.shape]
    return np.pad(scaled, [(each // 2, each - each // 2) for each in margins])
