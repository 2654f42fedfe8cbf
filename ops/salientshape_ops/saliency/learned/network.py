"""The network's one pass over a photo, and the refiner's pass under a prior."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from salientshape_ops.saliency.learned.hints import SIDE, Hints, pack, unpack
from salientshape_ops.saliency.learned.runtime import run
from salientshape_ops.scaling import resized
from salientshape_ops.types import Array, Photo, Weights
from salientshape_ops.vectors import sigmoid

LIMIT = 6.0  # A stored saliency map holds no surer log-odds than this.
_CHANCES = np.clip(np.arange(256) / 255, 1e-6, 1 - 1e-6)
_LOG_ODDS = np.log(_CHANCES / (1 - _CHANCES)).clip(-LIMIT, LIMIT).astype(np.float32)


@dataclass(frozen=True)
class View:
    """What the network makes of one photo. Every map is square and covers the whole photo.

    `layers` are the backbone's (1, channels, rows, columns) features. They are the same under any
    `weights`, since `train` leaves the backbone alone. The rest is computed when it is first read.
    """

    layers: dict[str, Array]
    weights: Weights | None = None

    @property
    def fine(self) -> Array:
        """(SIDE / 16, SIDE / 16, 192) float32 patch features, from the backbone's middle."""
        return np.concatenate([self.layers["s16a"][0], self.layers["s16"][0]]).transpose(1, 2, 0)

    @property
    def coarse(self) -> Array:
        """(SIDE / 32, SIDE / 32, 960) float32 patch features, from its last layer."""
        return self.layers["s32"][0].transpose(1, 2, 0)

    @property
    def logits(self) -> Array:
        """(SIDE / 2, SIDE / 2) float32 log-odds of the salient object."""
        return self._decoded["logits"][0, 0]

    @cached_property
    def hints(self) -> bytes:
        """The packed `Hints`."""
        guide = run("guide", self.layers, self.weights)
        chance = resized(sigmoid(self.logits), (SIDE // 8, SIDE // 8))[None]
        contacts, distances = sigmoid(self._decoded["rough"][0, 1:]), self._decoded["distances"][0]
        return pack(Hints(guide["fine"][0], guide["coarse"][0], chance, contacts, distances))

    @cached_property
    def _decoded(self) -> dict[str, Array]:
        return run("decoder", self.layers, self.weights)


def look(photo: Photo, weights: Weights | None = None) -> View:
    """Run the network on a photo. `weights` from training replace the shipped ones."""
    return View(run("backbone", {"photo": planes(photo, SIDE)}), weights)


def refine(
    photo: Photo,
    saliency: Array,
    hints: bytes,
    evidence: Array,
    trust: float,
    weights: Weights | None = None,
) -> Array:
    """The log-odds of the keyword's object, from a first cut's uint8 `saliency` and `hints`.

    `evidence` is a prior's float32 log-odds at any resolution, and `trust` says how good such
    evidence is, from 0 to 1.
    """
    fine, coarse, _, contacts, distances = unpack(hints)
    inputs = {
        "photo": planes(photo, SIDE // 2),
        "first": log_odds_of(saliency)[None, None],
        "contacts": contacts[None],
        "distances": distances[None],
        "evidence": resized(evidence, contacts.shape[1:])[None, None],
        "trust": np.full((1, 1, 1, 1), trust, np.float32),
        "fine": fine[None],
        "coarse": coarse[None],
    }
    return run("refiner", inputs, weights)["logits"][0, 0]


def planes(photo: Photo, side: int) -> Array:
    """The photo squashed to (1, 3, side, side) float32 RGB, from 0 to 255."""
    return resized(photo, (side, side)).transpose(2, 0, 1)[None].astype(np.float32, order="C")


def log_odds_of(saliency: Array) -> Array:
    """The float32 log-odds that a uint8 saliency map stands for."""
    return cv2.LUT(saliency, _LOG_ODDS)
