"""The paper's global colour prior: a mixture each for foreground and background (section 4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from salientshape_ops.appearance.base import Example
from salientshape_ops.color.bins import bin_colors, color_bins, histogram
from salientshape_ops.color.mixture import fit_mixture
from salientshape_ops.saliency.margins import interior
from salientshape_ops.scaling import sampled
from salientshape_ops.types import WORKING_SIDE, Array, Photo, Weights
from salientshape_ops.vectors import sigmoid

LEVELS = 16
EM_ITERATIONS = 10
EVIDENCE_SIDE = WORKING_SIDE // 2
SIDES = ("foreground", "background")
COMMON_SHARE = 0.95  # Of the exemplars' pixels: what `typical_colors` covers.


@dataclass
class ColorAppearance:
    """A prior of `gaussians` per side.

    It holds each side's `Mixture` (as `foreground_means` and so on), the exemplars' pixel `counts`
    per colour bin, and the `log_odds` per bin that make `evidence` a table look-up.
    """

    gaussians: int = 8
    prior_weight: float = 0.3  # The paper's λ.

    def fit(self, exemplars: Sequence[Example], outliers: Sequence[Example]) -> Weights:
        """Pool the exemplars' colours. As in the paper, `outliers` take no part."""
        counts = np.zeros((len(SIDES), LEVELS**3))
        for example in exemplars:
            window = interior(example.photo)  # White margins would teach that white is background.
            bins = color_bins(sampled(example.photo[window], EVIDENCE_SIDE), LEVELS)
            inside = sampled(example.mask[window], EVIDENCE_SIDE)
            counts += [histogram(bins[side], LEVELS**3) for side in (inside, ~inside)]
        colors = bin_colors(LEVELS)
        mixtures = [
            fit_mixture(colors, weights, LEVELS, self.gaussians, EM_ITERATIONS)
            for weights in counts
        ]
        log_odds = np.zeros(LEVELS**3, np.float32)
        if counts.any(axis=1).all():  # With one side unseen there is nothing to tell apart.
            log_odds[:] = np.log(mixtures[0].density(colors) / mixtures[1].density(colors))
        parameters = {
            f"{side}_{name}": values
            for side, mixture in zip(SIDES, mixtures, strict=True)
            for name, values in mixture._asdict().items()
        }
        return {"log_odds": log_odds, "counts": counts.sum(axis=0), **parameters}

    def evidence(self, prior: Weights, photo: Photo, dense: Array) -> Array:
        """Float32 log-odds of foreground, at half the working size."""
        return prior["log_odds"].take(color_bins(sampled(photo, EVIDENCE_SIDE), LEVELS))


def typical_colors(prior: Weights) -> tuple[Array, Array]:
    """The paper's Figure 4: (N, 3) uint8 RGB colours and their (N,) foreground probability.

    These are the bins common in the exemplars, from surest foreground to surest background.
    """
    counts = prior["counts"]
    commonest = np.argsort(-counts, kind="stable")
    covered_before = np.cumsum(counts[commonest]) - counts[commonest]
    common = commonest[covered_before < COMMON_SHARE * counts.sum()]
    order = common[np.argsort(-prior["log_odds"][common], kind="stable")]
    return (bin_colors(LEVELS)[order] * 256).astype(np.uint8), sigmoid(prior["log_odds"][order])
