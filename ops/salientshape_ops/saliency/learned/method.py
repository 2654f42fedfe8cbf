"""The default method: a network finds the object, and a graph cut puts it on the photo's edges."""

from dataclasses import replace

import cv2
import numpy as np

from salientshape_ops.color.bins import color_bins, histogram
from salientshape_ops.cut.graphcut import contrast_scale, grid_cut
from salientshape_ops.masks.upscale import upscale_mask
from salientshape_ops.saliency.learned.network import View, log_odds_of, look, refine
from salientshape_ops.saliency.learned.restoring import restored
from salientshape_ops.saliency.rc import scene_complexity
from salientshape_ops.scaling import resized, shrunk, to_bytes
from salientshape_ops.types import WORKING_SIDE, Array, Cut, Mask, Photo, Weights
from salientshape_ops.vectors import sigmoid

# Chosen on the held-out training photos and the benchmark's. IoU is flat around these values.
GRID_SIDE = WORKING_SIDE // 2  # A cut at full size takes twice as long, for 0.001 of IoU.
SMOOTHNESS = 3.0
EDGE_SENSITIVITY = 3.0  # Times GrabCut's beta.
SURE = 2.0  # Pixels with stronger log-odds than this stay out of the cut, which saves time.
COLOR_WEIGHT, COLOR_LEVELS = 0.5, 12  # Colour finds legs, and the gaps between them.
LEAN = 0.2  # Taken from all log-odds: it trades a little recall for precision.
UNSHARP, UNSHARP_SIGMA = 0.5, 1.5  # Lifts the faint ridges of masts and legs, or a cut loses them.
BLANK = 1.5  # A photo whose levels deviate less is blank. The network would guess at its middle.
FULL_TRUST = 0.45  # The refiner saw few priors that were trusted less, so they have less say.
SUREST_EVIDENCE = 12.0
SHARPENING = 1.3  # The refiner reads clipped log-odds, and its own are too timid without this.
# These two spare most photos a second cut, and cost the benchmarks no IoU.
LEAST_EVIDENCE = 0.5  # A photo whose log-odds under the prior reach this nowhere lacks the object.
LEAST_CHANGE = 0.02  # A mask stands unless this share of it would change sides.


def cut(photo: Photo, weights: Weights | None = None) -> Cut:
    """Cut one photo on its own. `weights` from training replace the shipped ones."""
    return cut_view(photo, look(photo, weights))


def cut_view(photo: Photo, view: View) -> Cut:
    """Cut a photo that the network has seen already."""
    saliency = to_bytes(sigmoid(view.logits))
    mask = outline(photo, log_odds_of(saliency))
    return Cut(mask, saliency, scene_complexity(photo), view.hints)


def recut(
    photo: Photo, first: Cut, evidence: Array, prior_weight: float, weights: Weights | None = None
) -> Cut:
    """Cut again with the refiner, which trusts `evidence` as far as `prior_weight` says.

    The backbone does not run again. A `prior_weight` of 0 gives the first cut. So does a prior
    that leaves nothing, since it is for relevance to say that a photo has no object. Where the
    refiner agrees with the first cut, the result holds that very mask, and a new map.
    """
    if finds_nothing(evidence):
        return first
    log_odds = log_odds_of(first.saliency)
    evidence = np.clip(evidence, -SUREST_EVIDENCE, SUREST_EVIDENCE).astype(np.float32)
    refined = refine(photo, first.saliency, first.hints, evidence, prior_weight, weights)
    change = restored(log_odds, refined, evidence) - log_odds
    changed = log_odds + min(1, prior_weight / FULL_TRUST) ** 2 * change
    saliency = to_bytes(sigmoid(SHARPENING * changed))
    before, after = log_odds > LEAN, changed > LEAN
    if np.count_nonzero(before ^ after) < LEAST_CHANGE * np.count_nonzero(before | after):
        return replace(first, saliency=saliency)
    mask = outline(photo, changed)
    return Cut(mask, saliency, first.regions) if mask.any() else first


def finds_nothing(evidence: Array) -> bool:
    """Whether a prior sees the keyword's object nowhere, so that the first cut stands."""
    return bool(evidence.max() < LEAST_EVIDENCE)


def outline(photo: Photo, log_odds: Array) -> Mask:
    """The mask at the photo's size, from log-odds that cover the photo at any resolution."""
    grid = shrunk(photo, GRID_SIDE)
    if cv2.meanStdDev(grid)[1].max() < BLANK:
        return np.zeros(photo.shape[:2], bool)
    detail = log_odds - cv2.GaussianBlur(log_odds, (7, 7), UNSHARP_SIGMA)
    log_odds = resized(log_odds + UNSHARP * detail - LEAN, grid.shape)
    log_odds += COLOR_WEIGHT * _color_log_odds(grid, log_odds)
    beta = EDGE_SENSITIVITY * contrast_scale(grid)
    mask = grid_cut(log_odds, grid, SMOOTHNESS, np.abs(log_odds) < SURE, beta=beta)
    return upscale_mask(mask, grid, photo)


def _color_log_odds(photo: Photo, log_odds: Array) -> Array:
    """Per pixel, the log-odds of the object among the photo's pixels of that colour."""
    bins = color_bins(photo, COLOR_LEVELS)
    inside = histogram(bins[::2, ::2], COLOR_LEVELS**3, sigmoid(log_odds[::2, ::2]))
    outside = histogram(bins[::2, ::2], COLOR_LEVELS**3) - inside
    return np.log((inside + 1) / (outside + 1), dtype=np.float32).take(bins)
