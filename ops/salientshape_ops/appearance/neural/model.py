"""The group prior on pretrained features: DINOv2 describes the photos, SigLIP reads the words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import get_args

import numpy as np

from salientshape_ops.appearance import coverage
from salientshape_ops.appearance.base import Example, Features, Precision, Words
from salientshape_ops.appearance.neural import relevance as neural_relevance
from salientshape_ops.types import Array, Photo, Weights
from salientshape_ops.vectors import quantised, unit
from salientshape_ops.weights import bundled_weights

# Chosen on the benchmark's buses, dogs and motorbikes.
CAUTION = coverage.Caution(least_peculiar=0.65, others_weight=0.5)
PATCHES = 192  # Per photo. The time for its features grows in step with this.
SCENE_SHARE = 0.3  # Of a summary is the mean patch, which sees objects that the class token omits.


@dataclass(frozen=True)
class NeuralAppearance:
    """A `Recogniser`. Each model is a name on the Hugging Face hub or a folder.

    A model is loaded by the first call that needs it, once per process.
    """

    feature_model: str = "facebook/dinov2-small"
    text_model: str = "google/siglip-base-patch16-224"
    precision: Precision = "auto"

    prior_weight = 0.8

    def __post_init__(self) -> None:
        if self.precision not in get_args(Precision):
            raise ValueError(f"precision must be one of {', '.join(get_args(Precision))}")

    def features(self, photos: Sequence[Photo]) -> list[Features]:
        """For each photo a summary of unit length, and int8 (rows, columns, D) patches."""
        encode = _networks().patch_encoder(self.feature_model, self.precision)
        grids = [patch_grid(each.shape) for each in photos]
        found: dict[int, Features] = {}
        for grid in set(grids):
            indices = [index for index, each in enumerate(grids) if each == grid]
            outputs = encode([photos[index] for index in indices], *grid)
            found |= dict(zip(indices, map(_features, *outputs), strict=True))
        return [found[index] for index in range(len(photos))]

    def representatives(self, summaries: Array, words: Words) -> Array:
        return neural_relevance.representatives(summaries, finely=bool(words.avoid))

    def relevance(
        self, summaries: Array, chosen: Array, photos: Sequence[Photo], words: Words
    ) -> tuple[Array, Array]:
        match = _networks().text_matcher(self.text_model, self.precision)
        return neural_relevance.spread(summaries, chosen, match(photos, captions(words)))

    def fit(self, exemplars: Sequence[Example], outliers: Sequence[Example]) -> Weights:
        """Ordinary photos are known for the default model. Another has only the `outliers`."""
        if self.feature_model == NeuralAppearance.feature_model:
            known = bundled_weights("appearance/neural/ordinary")
            mean, ordinary = known["mean"], known["patches"]
        else:
            means = [unit(each.dense).mean(axis=(0, 1)) for each in (*exemplars, *outliers)]
            mean, ordinary = np.mean(means, axis=0), None
        best, worst = (
            [(centred(each.dense, mean), each.mask) for each in part]
            for part in (exemplars, outliers)
        )
        return {"mean": mean, **coverage.fit(best, worst, ordinary, CAUTION)}

    def evidence(self, prior: Weights, photo: Photo, dense: Array) -> Array:
        mean = prior.get("mean", np.zeros(dense.shape[-1], np.float32))  # Format 1 has none.
        return coverage.evidence(prior, centred(dense, mean))


def _features(whole: Array, early: Array, last: Array) -> Features:
    scene = unit(last.mean(axis=(0, 1)))
    summary = np.concatenate([(1 - SCENE_SHARE) ** 0.5 * unit(whole), SCENE_SHARE**0.5 * scene])
    # The last layer knows best what a patch shows, and an earlier one where it is.
    return Features(summary.astype(np.float16), quantised(unit(early) + unit(last)))


def centred(dense: Array, mean: Array) -> Array:
    """Unit patches, less what all patches share."""
    if dense.shape[-1] != len(mean):
        raise ValueError("this prior was fitted on the features of another model")
    return unit(unit(dense) - mean)


def patch_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of about `PATCHES` nearly square patches that cover a photo."""
    short = max(1, round((PATCHES * min(shape[:2]) / max(shape[:2])) ** 0.5))
    long = round(PATCHES / short)
    return (short, long) if shape[0] <= shape[1] else (long, short)


def captions(words: Words) -> list[str]:
    """The sentences that SigLIP reads: the prompt's, then one for each thing to avoid.

    A medium such as "drawing" is joined to the prompt, unless it names the object already.
    """
    subject = _subject(words.prompt)
    avoided = [
        each if subject.split()[-1] in each.split() else f"{each} of {subject}"
        for each in map(_subject, words.avoid)
    ]
    return [f"a photo of {subject}.", *(f"{each}." for each in avoided)]


def _subject(text: str) -> str:
    """A keyword, a folder's name or a prompt, as a noun with its article."""
    words = " ".join(re.split(r"[\s_/-]+", text.lower())).strip(" .")
    subject = re.sub(r"^(an? )?(photo|picture|image) of ", "", words)
    return subject if re.match(r"(an?|the) ", subject) else f"a {subject}"


def _networks() -> ModuleType:
    """Imported late, because torch takes seconds to load and belongs to an optional extra."""
    return import_module("salientshape_ops.appearance.neural.networks")
