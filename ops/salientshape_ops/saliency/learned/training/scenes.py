"""Make training scenes from labelled photos: crops, distant views, herds and mixed company.

Labelled photos mostly hold one large object in the middle, and real ones do not. Pasting objects
also gives labels that nobody drew: which pixels belong to which object, and of what kind it is.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from salientshape_ops.saliency.learned.training.drawings import flatten
from salientshape_ops.saliency.learned.training.grounds import busiest_grounds, transplanted

PLAIN_SHARE = 0.55  # of the scenes have nothing pasted in
DISTANT_SHARE = 0.22  # show the photo from further away
HERD_SHARE = 0.55  # of the scenes with pasted objects get more of the photo's own kind
POLE_SHARE = 0.06
DRAWING_SHARE, BUSY_SHARE = 0.05, 0.15  # of varied scenes are drawings, or get a busy ground
BAR_SHARE = 0.06
COMMON_CLASS = 25  # photos of a class with more than this are drawn less often
MAX_OBJECTS = 12


@dataclass(frozen=True)
class Example:
    """An (H, W, 3) RGB photo, its (H, W) uint8 mask of 0 and 255, and its class if known."""

    photo: np.ndarray
    mask: np.ndarray
    kind: str | None = None


@dataclass
class Scene:
    """A square photo and its objects, numbered from 1. `strangers` are of another kind."""

    photo: np.ndarray
    objects: np.ndarray
    strangers: list[int]


class SceneMaker:
    """Draws random scenes from examples. `varied` ones prepare a network for any photo."""

    def __init__(
        self, examples: Sequence[Example], rng: np.random.Generator, varied: bool = False
    ) -> None:
        self.examples, self.rng, self.varied = examples, rng, varied
        self._grounds = (
            busiest_grounds((each.photo, each.mask) for each in examples) if varied else []
        )
        counts = Counter(example.kind for example in examples)
        odds = np.array(
            [min(1, COMMON_CLASS / counts[e.kind]) ** 0.7 if e.kind else 1 for e in examples]
        )
        self._thresholds = np.cumsum(odds / odds.sum())
        self._whole = [_is_whole(example.mask) for example in examples]
        self._donors: dict[str | None, list[int]] = defaultdict(list)
        for index in np.flatnonzero(self._whole).tolist():
            self._donors[examples[index].kind].append(index)

    def scene(self, side: int) -> Scene:
        if self._grounds and self._donors and self.rng.random() < BUSY_SHARE:
            return self._on_busy_ground(side)
        rng, host = self.rng, self._draw()
        pasting = rng.random() > PLAIN_SHARE and bool(self._donors)
        distant = rng.random() < (2 * DISTANT_SHARE if pasting else DISTANT_SHARE / 2)
        scene = _view(self.examples[host], side, distant, rng)
        if pasting:
            herd = rng.random() < HERD_SHARE
            for _ in range(rng.choice([1, 1, 2, 3] if herd else [1, 1, 2])):
                donor = self._relative(host) if herd else None
                number = _paste(
                    scene, self.examples[self._stranger() if donor is None else donor], rng
                )
                if donor is None:
                    scene.strangers.append(number)
        if self.varied and rng.random() < DRAWING_SHARE:
            flatten(scene.photo, scene.objects, rng)
        elif rng.random() < POLE_SHARE:
            _add_poles(scene, rng)
        scene.photo = _recolor(scene.photo, rng)
        if rng.random() < BAR_SHARE:
            _add_bars(scene, rng)
        return scene

    def _on_busy_ground(self, side: int) -> Scene:
        scene = _view(self.examples[self._stranger()], side, False, self.rng)
        ground = self._grounds[self.rng.integers(len(self._grounds))]
        photo, objects = transplanted(scene.photo, scene.objects, ground, self.rng)
        return Scene(_recolor(photo, self.rng), objects, [])

    def _draw(self) -> int:
        return int(np.searchsorted(self._thresholds[:-1], self.rng.random()))

    def _stranger(self) -> int:
        while not self._whole[index := self._draw()]:
            pass
        return index

    def _relative(self, host: int) -> int | None:
        kind = self.examples[host].kind
        if kind and (donors := self._donors.get(kind)):
            return donors[self.rng.integers(len(donors))]
        return host if self._whole[host] else None


def _is_whole(mask: np.ndarray) -> bool:
    """Whether a mask is one object that the frame hardly cuts, and so fit for pasting."""
    small = mask[::2, ::2]
    areas = cv2.connectedComponentsWithStats(small)[2][1:, cv2.CC_STAT_AREA]
    frame = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]]) > 0
    return bool(
        len(areas)
        and areas.max() > max(0.97 * areas.sum(), 0.02 * small.size)
        and frame.mean() < 0.04
    )


def _view(example: Example, side: int, distant: bool, rng: np.random.Generator) -> Scene:
    """Crop, mirror and turn a photo. Seen from afar, it is surrounded by its own reflections."""
    height, width = example.mask.shape
    zoom = rng.uniform(0.45, 0.9) if distant else 1 + 0.55 * rng.random() ** 2
    size = np.maximum(side * zoom * np.exp(rng.uniform(-0.12, 0.12, 2)), 0 if distant else side)
    across, down = np.round(size).astype(int)
    photo, mask = example.photo, example.mask
    if across < 0.55 * width and down < 0.7 * height:
        photo = cv2.blur(photo, (2, 2), anchor=(0, 0))
    photo, mask = (cv2.resize(each, (across, down)) for each in (photo, mask))
    angle = rng.normal(0, 6) if rng.random() < 0.3 else 0
    move = cv2.getRotationMatrix2D((across / 2, down / 2), angle, 1)
    move[:, 2] += np.round(rng.random(2) * (side - size))
    if rng.random() < 0.5:
        move[0] = np.array([0, 0, side - 1]) - move[0]
    photo, mask = (
        cv2.warpAffine(each, move, (side, side), borderMode=cv2.BORDER_REFLECT)
        for each in (photo, mask)
    )
    inside = (mask > 127).view(np.uint8)
    # Pieces a few pixels apart count as one object.
    pieces = cv2.connectedComponents(cv2.dilate(inside, np.ones((3, 3), np.uint8)))[1]
    return Scene(photo, np.minimum(pieces, MAX_OBJECTS - 4).astype(np.uint8) * inside, [])


def _paste(scene: Scene, donor: Example, rng: np.random.Generator) -> int:
    """Paste an object, mostly so that it touches one that is there. Return its number."""
    side, number = len(scene.objects), int(scene.objects.max()) + 1
    left, top, width, height = cv2.boundingRect(donor.mask)
    rows, columns = np.nonzero(scene.objects[::4, ::4])
    present = 4 * np.sqrt(len(rows) / max(1, number - 1))
    extent = np.clip(present * rng.uniform(0.7, 1.5), 0.16 * side, 0.6 * side)
    stretch = np.sqrt(donor.mask.shape[0] / donor.mask.shape[1]) * np.exp(rng.normal(0, 0.08))
    size = np.array([width * stretch, height / stretch]) * extent / np.sqrt(width * height)
    center = rng.uniform(0.1, 0.9, 2) * side
    if len(rows) and rng.random() < 0.7:
        at, angle = rng.integers(len(rows)), rng.normal(0, 0.8) + np.pi * rng.integers(2)
        center = 4 * np.array([columns[at], rows[at]]) + 0.55 * size * [
            np.cos(angle),
            np.sin(angle),
        ]
        center = np.clip(center, 0.08 * side, 0.92 * side)
    window = np.s_[top : top + height, left : left + width]
    cutout = np.dstack([donor.photo[window], donor.mask[window]])
    if size[0] < 0.55 * width:
        cutout = cv2.blur(cutout, (2, 2))
    cutout = cv2.resize(cutout, tuple(np.maximum(size, 2).astype(int)))
    move = np.array([[1.0, 0, 0], [0, 1, 0]])
    move[:, 2] = np.round(center - size / 2)
    cutout = cv2.warpAffine(
        cutout[:, :: rng.choice([-1, 1])], move, (side, side), flags=cv2.INTER_NEAREST
    )
    alpha = cutout[..., 3] * (scene.objects == 0) if rng.random() < 0.5 else cutout[..., 3].copy()
    soft = cv2.GaussianBlur(alpha, (3, 3), rng.uniform(0.3, 0.8)).astype(np.float32) / 255
    # Light the object a little as the photo is lit, or it would be too easy to tell apart.
    light = np.divide(np.add(cv2.mean(scene.photo)[:3], 20), np.add(cv2.mean(donor.photo)[:3], 20))
    colors = cv2.transform(cutout, np.eye(3, 4) * light[:, None] ** rng.uniform(0, 0.7))
    scene.photo = cv2.blendLinear(colors, scene.photo, soft, 1 - soft)
    scene.objects[alpha > 127] = number
    return number


def _add_poles(scene: Scene, rng: np.random.Generator) -> None:
    """Draw a pole or the rails of a fence in front of everything."""
    side, upright = len(scene.objects), rng.random() < 0.6
    color = np.clip(rng.uniform(30, 220) + rng.normal(0, 15, 3), 0, 255).tolist()
    thickness = int(rng.uniform(0.012, 0.05) * side)
    for at in rng.uniform(0.15, 0.85, rng.integers(1, 3)) * side:
        start, stop = [
            (int(at + rng.normal(0, 0.04 * side)), end)[:: 1 if upright else -1]
            for end in (0, side)
        ]
        cv2.line(scene.photo, start, stop, color, thickness + 1, cv2.LINE_AA)
        cv2.line(scene.objects, start, stop, 0, thickness + 1)


def _add_bars(scene: Scene, rng: np.random.Generator) -> None:
    """Cover two or four edges with plain bars, as on a padded or framed picture."""
    width = int(rng.uniform(0.02, 0.17) * len(scene.objects)) + 1
    shade = rng.choice([0, 255, int(rng.integers(256))])
    for axis in ([0], [1], [0, 1])[rng.integers(3)]:
        for image, value in ((scene.photo, shade), (scene.objects, 0)):
            lines = image.swapaxes(0, axis)
            lines[:width] = lines[-width:] = value


def _recolor(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.3:
        return photo
    saturation = 0 if rng.random() < 0.06 else rng.uniform(0.6, 1.3)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    contrast = rng.uniform(0.7, 1.2)
    mix *= contrast * np.exp(rng.normal(0, 0.05, (3, 1)))
    offset = np.full((3, 1), 110 * (1 - contrast) + rng.normal(0, 14))
    return cv2.transform(photo, np.hstack([mix, offset]))
