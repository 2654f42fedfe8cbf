"""The default method: small networks score the regions, and one graph cut draws the outline."""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from salientshape_ops.graphcut import boundary_band, grid_cut
from salientshape_ops.saliency.learned_context import context, link, seam_inputs
from salientshape_ops.saliency.learned_features import Scene, describe
from salientshape_ops.saliency.learned_network import logit, predict, sigmoid
from salientshape_ops.saliency.learned_survey import colour_codes, survey, to_grid
from salientshape_ops.saliency.margins import interior
from salientshape_ops.scaling import resized
from salientshape_ops.types import Array, Cut, Photo, Weights
from salientshape_ops.upscale import upscale_mask

SMOOTHNESS = 6.0
COLOR_WEIGHT = 0.2
SURE = 2.0
LOG_ODDS = logit(np.arange(256, dtype=np.float32) / 255, 0.004)


@cache
def shipped() -> Weights:
    with files(__package__).joinpath("learned.npz").open("rb") as file:
        return dict(np.load(file))


def inputs(scene: Scene, weights: Weights) -> tuple[str, Array]:
    if "first.w0" not in weights:
        return "first", scene.features
    z, hidden = predict(weights, "first", scene.features)
    x = seam_inputs(scene, z, hidden)
    if "seam.w0" not in weights:
        return "seam", x
    outline = sigmoid(predict(weights, "seam", x)[0])
    linked, own = link(scene, outline)
    return "second", np.hstack([own, context(scene, z, linked, outline), hidden])


def _color(lab: Array, chance: Array) -> Array:
    codes, count = colour_codes(lab)
    inside = np.bincount(codes[::2, ::2].ravel(), chance[::2, ::2].ravel(), count)
    total = np.bincount(codes[::2, ::2].ravel(), minlength=count)
    return np.log((inside + 0.3) / (total - inside + 0.3)).astype(np.float32).take(codes)


def _cut(photo: Photo, lab: Array, log_odds: Array, regions: int) -> Cut:
    free = (np.abs(log_odds) < SURE) | boundary_band(log_odds > 0, 1)
    mask = upscale_mask(grid_cut(log_odds, lab, SMOOTHNESS, free), resized(photo, lab.shape), photo)
    return Cut(mask, cv2.convertScaleAbs(sigmoid(log_odds), alpha=255), regions)


def cut(photo: Photo, weights: Weights | None = None) -> Cut:
    weights = weights or shipped()
    window = interior(photo)
    picture = np.ascontiguousarray(photo[window])
    lab = to_grid(picture)
    scene = describe(survey(picture, lab))
    z = predict(weights, *inputs(scene, weights))[0]
    chance = cv2.GaussianBlur(sigmoid(z).take(scene.labels), (0, 0), 1.5)
    result = _cut(picture, lab, logit(chance) + COLOR_WEIGHT * _color(lab, chance), len(z))
    if picture.shape == photo.shape:
        return result
    mask, saliency = np.zeros(photo.shape[:2], bool), np.zeros(photo.shape[:2], np.uint8)
    mask[window], saliency[window] = result.mask, resized(result.saliency, picture.shape)
    return Cut(mask, resized(saliency, to_grid(photo).shape), result.regions)


def recut(photo: Photo, first: Cut, evidence: Array, prior_weight: float) -> Cut:
    lab = to_grid(photo)
    own = cv2.LUT(resized(first.saliency, lab.shape), LOG_ODDS)
    blend = (1 - prior_weight) * own + prior_weight * resized(evidence, lab.shape)
    return _cut(
        photo, lab, blend + prior_weight * COLOR_WEIGHT * _color(lab, sigmoid(blend)), first.regions
    )
