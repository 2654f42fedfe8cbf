"""SaliencyCut, alone (the paper's equation 1) and under a group prior (equation 2).

The object is found on a coarse grid, where every plausible pixel is free. A cut at half size and
a colour vote at full size then move its outline within a narrow band. The constants were
chosen on ECSSD and on the benchmark's keywords.
"""

from typing import NamedTuple

import cv2
import numpy as np

from salientshape_ops.color.bins import color_bins, histogram
from salientshape_ops.color.mixture import bin_log_odds
from salientshape_ops.cut.graphcut import boundary_band, contrast_scale, grid_cut
from salientshape_ops.masks.upscale import upscale_mask
from salientshape_ops.scaling import frame, resized, resized_mask, shape_within, shrunk, to_bytes
from salientshape_ops.types import WORKING_SIDE, Array, Cut, Mask, Photo
from salientshape_ops.vectors import sigmoid


class Grid(NamedTuple):
    """One resolution: its longest side, the cut's settings, and the free band's half-width."""

    side: int
    smoothness: float
    neighbours: int
    band: int


COARSE = Grid(WORKING_SIDE // 4, smoothness=7, neighbours=8, band=4)
MIDDLE = Grid(WORKING_SIDE // 2, smoothness=10, neighbours=4, band=2)

LEVELS = 24  # Per channel.
GAUSSIANS = 8
BETA_SHARE = 0.5  # Of GrabCut's beta, which lets the cut follow too much inner texture.
PEAK_PERCENTILE = 97  # Counts as fully salient, so that one bright detail cannot dim the object.
FAINTEST_PEAK = 0.05  # A fainter map is not stretched any further.
UNLIKELY = 0.12  # Less salient pixels are fixed background at the start; the authors take 0.1.
EVEN = 0.4  # The saliency that favours neither label.
DOUBT = 0.05  # Saliency is never surer than this of either label.
SALIENCY_WEIGHT = 0.7  # Of the saliency's log-odds in the data term, beside colour's 1.
ITERATIONS = 2  # Of fitting and cutting on the coarse grid.
LEAST_PART = 0.25  # Of the largest component's area: smaller components are dropped.
CUT_TRUST = 0.75  # A recut's mixtures start from this much first cut; the rest is saliency.


def cut(photo: Photo, saliency: Array, regions: int) -> Cut:
    """Cut the object that a float32 saliency map in [0, 1], at any resolution, points to."""
    belief = _belief(saliency, photo)
    mask, _ = _segment(photo, belief, _pull(belief), 1.0, ITERATIONS)
    return Cut(mask, to_bytes(saliency), regions)


def recut(photo: Photo, first: Cut, evidence: Array, prior_weight: float) -> Cut:
    """Cut again with `evidence`, weighted by λ = `prior_weight`, and 1 - λ of the photo's own term.

    The group saliency map is the mean of the new mask and the data term's probability.
    """
    belief = _belief(first.saliency / np.float32(255), photo)
    pull = (1 - prior_weight) * _pull(belief) + prior_weight * resized(evidence, belief.shape)
    start = CUT_TRUST * resized_mask(first.mask, belief.shape) + (1 - CUT_TRUST) * belief
    mask, log_odds = _segment(photo, start, pull, 1 - prior_weight, 1)
    group = (sigmoid(log_odds) + resized_mask(mask, log_odds.shape)) / 2
    return Cut(mask, to_bytes(group), first.regions)


def _segment(
    photo: Photo, start: Array, pull: Array, color_weight: float, iterations: int
) -> tuple[Mask, Array]:
    """The mask, and the last data term: `pull` plus `color_weight` times the colour log-odds.

    `start`, in [0, 1] on the coarse grid like `pull`, weighs each pixel in the first mixtures.
    """
    middle = shrunk(photo, MIDDLE.side)
    coarse = resized(middle, start.shape)
    inner = ~frame(start.shape)
    mask = np.zeros(start.shape, bool)
    foreground = start * (start > UNLIKELY)
    free = ((start > UNLIKELY) | (pull > _pull(np.array(UNLIKELY)))) & inner
    for _ in range(iterations):
        log_odds = color_weight * _color_log_odds(coarse, foreground) + pull
        foreground = mask = _main_parts(_relabelled(coarse, log_odds, mask, free, COARSE))
        free = boundary_band(mask, COARSE.band) & inner

    mask = resized_mask(mask, middle.shape)
    log_odds = color_weight * _color_log_odds(middle, mask) + resized(pull, middle.shape)
    mask = _relabelled(middle, log_odds, mask, boundary_band(mask, MIDDLE.band), MIDDLE)
    return upscale_mask(mask, middle, photo), log_odds


def _relabelled(photo: Photo, log_odds: Array, mask: Mask, free: Mask, grid: Grid) -> Mask:
    """`mask` with its `free` pixels decided by a graph cut."""
    beta = BETA_SHARE * contrast_scale(photo)
    held = np.where(free, log_odds, mask)
    return grid_cut(held, photo, grid.smoothness, free, grid.neighbours, beta)


def _color_log_odds(photo: Photo, foreground: Array) -> Array:
    """Per pixel, under mixtures fitted with weights `foreground` and 1 - `foreground`."""
    bins = color_bins(photo, LEVELS)
    inside = histogram(bins, LEVELS**3, foreground)
    return bin_log_odds(inside, histogram(bins, LEVELS**3) - inside, LEVELS, GAUSSIANS).take(bins)


def _belief(saliency: Array, photo: Photo) -> Array:
    """The saliency map on the photo's coarse grid, stretched to its peak and smoothed."""
    saliency = resized(saliency, shape_within(photo.shape, COARSE.side))
    peak = max(float(np.percentile(saliency, PEAK_PERCENTILE)), FAINTEST_PEAK)
    return np.minimum(cv2.GaussianBlur(np.minimum(saliency / peak, 1), (5, 5), 1), 1)


def _pull(belief: Array) -> Array:
    """The saliency's part of the data term, as log-odds."""
    belief = np.clip(belief, DOUBT, 1 - DOUBT)
    return SALIENCY_WEIGHT * np.log(belief / (1 - belief) * ((1 - EVEN) / EVEN))


def _main_parts(mask: Mask) -> Mask:
    _, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    areas = np.bincount(labels[mask], minlength=labels.max() + 1)
    return mask & (areas >= LEAST_PART * areas.max()).take(labels)
