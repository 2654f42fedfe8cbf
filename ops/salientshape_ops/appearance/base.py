"""What the group rounds ask of an appearance model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from salientshape_ops.types import Array, Mask, Photo, Weights

Precision: TypeAlias = Literal["auto", "fp32", "bfloat16"]
"""Of a pretrained network's arithmetic."""

MOST_READ = 4096  # Summaries that a `Recogniser` is given. It gives a line for the others.


@dataclass(frozen=True)
class Features:
    """What is computed once per photo and stored: a (D,) float16 `summary` and `dense` features."""

    summary: Array
    dense: Array


@dataclass(frozen=True)
class Example:
    """A photo with its current cut. `dense` is a `Recogniser`'s own, else the small network's."""

    photo: Photo
    mask: Mask
    dense: Array = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class Words:
    """What a photo should show, and what it should not be, such as a toy or a drawing."""

    prompt: str
    avoid: tuple[str, ...] = ()


class Appearance(Protocol):
    prior_weight: float
    """The λ that suits this model's evidence."""

    def fit(self, exemplars: Sequence[Example], outliers: Sequence[Example]) -> Weights:
        """Fit a prior on the best cuts. `outliers`, perhaps none, do not show the object."""

    def evidence(self, prior: Weights, photo: Photo, dense: Array) -> Array:
        """Float32 log-odds of foreground over the whole photo, at any resolution."""


@runtime_checkable
class Recogniser(Appearance, Protocol):
    """An appearance model with networks of its own, which tell the photos that fit some words."""

    def features(self, photos: Sequence[Photo]) -> list[Features]:
        """Photos of like proportions pass through the network together."""

    def representatives(self, summaries: Array, words: Words) -> Array:
        """Indices into (N, D) `summaries` of the few photos that `relevance` must see."""

    def relevance(
        self, summaries: Array, chosen: Array, photos: Sequence[Photo], words: Words
    ) -> tuple[Array, Array]:
        """(N,) chance that each photo fits the `words`, from the `photos` at indices `chosen`.

        Also the (D + 1,) slopes and intercept that give the log-odds of any further summary.
        """
