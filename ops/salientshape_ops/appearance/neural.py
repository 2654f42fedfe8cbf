"""The group prior on pretrained features: DINOv2 describes the photos, SigLIP reads the words."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Literal

import numpy as np

from salientshape_ops.appearance import neural_prior, neural_relevance
from salientshape_ops.appearance.base import Example, Features
from salientshape_ops.appearance.neural_prior import quantised, unit
from salientshape_ops.types import Array, Photo, Weights

PATCHES = 320
SCENE_SHARE = 0.3


@dataclass(frozen=True)
class NeuralAppearance:
    """A `Recogniser`. Each model is a name on the Hugging Face hub or a folder."""

    feature_model: str = "facebook/dinov2-with-registers-small"
    text_model: str = "google/siglip-base-patch16-224"
    precision: Literal["auto", "fp32", "bfloat16"] = "auto"

    prior_weight = 0.9

    def features(self, photo: Photo) -> Features:
        encode = _networks().patch_encoder(self.feature_model, self.precision)
        whole, patches = encode(photo, *patch_grid(photo.shape))
        parts = [
            (1 - SCENE_SHARE) ** 0.5 * unit(whole),
            SCENE_SHARE**0.5 * unit(patches.mean(axis=(0, 1))),
        ]
        return Features(np.concatenate(parts).astype(np.float16), quantised(patches))

    def representatives(self, summaries: Array) -> Array:
        return neural_relevance.representatives(summaries)

    def relevance(
        self, summaries: Array, chosen: Array, photos: Sequence[Photo], text: str
    ) -> Array:
        match = _networks().text_matcher(self.text_model, self.precision)
        return neural_relevance.spread(
            summaries, chosen, match(photos, [f"a photo of a {text}."])[:, 0]
        )

    def fit(self, exemplars: Sequence[Example], outliers: Sequence[Example]) -> Weights:
        masks = [each.mask for each in exemplars] + [np.zeros_like(each.mask) for each in outliers]
        return neural_prior.fit([each.dense for each in (*exemplars, *outliers)], masks)

    def evidence(self, prior: Weights, photo: Photo, dense: Array | None) -> Array:
        return neural_prior.log_odds(prior, dense)


def patch_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of about `PATCHES` nearly square patches that cover a photo."""
    rows = min(PATCHES, max(1, round((PATCHES * shape[0] / shape[1]) ** 0.5)))
    return rows, max(1, round(PATCHES / rows))


def _networks() -> ModuleType:
    return import_module("salientshape_ops.appearance.neural_networks")
