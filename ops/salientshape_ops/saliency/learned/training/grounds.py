"""Move objects onto busy ground, such as gravel, leaves or a street.

Labelled photos mostly have a calm background, so the network would take any clutter for an object.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from salientshape_ops.types import Array, Photo

LEAST_SIDE, CLEARANCE = 70, 4  # In pixels: of a ground, and between it and its photo's objects.
BUSIEST = 1 / 3  # This share of the grounds is used.


def busiest_grounds(labelled: Iterable[tuple[Photo, Array]]) -> list[Photo]:
    """Strips of these photos beside their uint8 masks, those with the most detail."""
    strips = [_widest_strip(*each) for each in labelled]
    strips = [each for each in strips if min(each.shape[:2]) >= LEAST_SIDE]
    strips.sort(key=lambda each: -np.abs(cv2.Laplacian(cv2.pyrDown(each), cv2.CV_32F)).mean())
    return strips[: int(BUSIEST * len(strips))]


def transplanted(
    photo: Array, objects: Array, ground: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A square photo and its numbered `objects`, often smaller, with `ground` all around them."""
    side, middle = len(objects), np.array(ground.shape[1::-1]) / 2
    move = cv2.getRotationMatrix2D(middle.tolist(), rng.normal(0, 8), rng.uniform(0.6, 1.4))
    move[:, 2] += rng.random(2) * side - middle
    ground = cv2.warpAffine(ground, move, (side, side), borderMode=cv2.BORDER_REFLECT)
    if rng.random() < 0.5:
        zoom = rng.uniform(0.45, 0.9)
        move = np.column_stack([zoom * np.eye(2), rng.random(2) * side * (1 - zoom)])
        photo = cv2.GaussianBlur(photo, (3, 3), 0.45 / zoom - 0.2)
        photo = cv2.warpAffine(photo, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
        objects = cv2.warpAffine(objects, move, (side, side), flags=cv2.INTER_NEAREST)
    # The ground takes on some of the objects' colour, or they would be too easy to tell from it.
    tint = np.divide(np.add(cv2.mean(photo, objects)[:3], 20), np.add(cv2.mean(ground)[:3], 20))
    ground = cv2.transform(ground, np.diag(tint ** rng.uniform(0, 0.8)))
    soft = cv2.GaussianBlur((objects > 0).astype(np.float32), (3, 3), rng.uniform(0.4, 0.9))
    return cv2.blendLinear(photo, ground, soft, 1 - soft), objects


def _widest_strip(photo: Photo, mask: Array) -> Photo:
    left, top, width, height = cv2.boundingRect(mask)
    above, below = photo[: max(top - CLEARANCE, 0)], photo[top + height + CLEARANCE :]
    before, after = photo[:, : max(left - CLEARANCE, 0)], photo[:, left + width + CLEARANCE :]
    return max(above, below, before, after, key=lambda each: min(each.shape[:2]))
