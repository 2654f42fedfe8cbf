"""Paint synthetic photos with their truth, and sketches."""

import cv2
import numpy as np

from salientshape.demo.figures import FIGURES, Parts, pebble
from salientshape_ops.types import Array, Mask, Photo

ROWS, COLUMNS = 300, 400

Colours = tuple[tuple[int, int, int], ...]

# Per keyword: the colours of its lesser parts and its main part, and of the scene's top and bottom.
_LOOKS: dict[str, tuple[Colours, Colours]] = {
    "fish": (((245, 185, 50), (240, 115, 35)), ((70, 150, 195), (20, 70, 115))),
    "mushroom": (((230, 205, 165), (200, 45, 40)), ((80, 125, 70), (55, 70, 35))),
    "starfish": (((150, 55, 135), (185, 85, 160)), ((205, 200, 175), (200, 175, 125))),
}


def photo(keyword: str, shows_object: bool, random: np.random.Generator) -> tuple[Photo, Mask]:
    """A scene with the keyword's object, or with something else; and that thing's mask."""
    colours, scene = map(np.array, _LOOKS[keyword])
    parts = FIGURES[keyword](random)
    if not shows_object:
        parts = pebble(random)
        colours, scene = random.uniform(20, 235, (2, 3)), random.uniform(50, 200, (2, 3))
    canvas = _scene(scene + random.normal(0, 10, (2, 3)), random)
    colours = colours + random.normal(0, 14, 3)
    light = 1 + 0.07 * _clouds(random, 4) + 0.04 * _clouds(random, 60)
    mask = np.zeros((ROWS, COLUMNS), bool)
    for index, part in enumerate(_posed(parts, random)):
        cover = _filled([part])[..., None] / np.float32(255)
        canvas += cover * (colours[int(index == len(parts) - 1)] * light - canvas)
        mask |= cover[..., 0] > 0.5
    canvas += 3 * random.standard_normal((ROWS, COLUMNS, 1), np.float32)
    return canvas.clip(0, 255).astype(np.uint8), mask


def sketch(keyword: str, random: np.random.Generator) -> Array:
    """A shaky grey outline on white, with gaps in it."""
    figure = _filled([part * 125 + (COLUMNS / 2, ROWS / 2) for part in FIGURES[keyword](random)])
    outline = max(cv2.findContours(figure, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    shake = cv2.resize(random.normal(0, 2.5, (24, 2)), (2, len(outline)))
    strokes = np.array_split((outline[:, 0] + shake).astype(np.int32), 4)
    paper = np.full((ROWS, COLUMNS), 255, np.uint8)
    return cv2.polylines(paper, [each[:-9] for each in strokes], False, (40,), 3, cv2.LINE_AA)


def _scene(colours: Array, random: np.random.Generator) -> Array:
    depth = np.linspace(0, 1, ROWS)[:, None, None] + 0.2 * _clouds(random, 5)
    canvas = (colours[0] + depth * (colours[1] - colours[0])).astype(np.float32)
    for _ in range(random.integers(5, 30)):
        x, y = int(random.integers(COLUMNS)), int(random.integers(ROWS))
        axes = int(random.integers(3, 16)), int(random.integers(3, 40))
        shade = canvas[y, x] * random.uniform(0.75, 1.2)
        cv2.ellipse(canvas, (x, y), axes, random.uniform(-40, 40), 0, 360, shade.tolist(), -1)
    return cv2.GaussianBlur(canvas, (0, 0), 2) * (1 + 0.04 * _clouds(random, 30))


def _clouds(random: np.random.Generator, cells: int) -> Array:
    noise = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)[..., None]


def _posed(parts: Parts, random: np.random.Generator) -> Parts:
    tilt = random.normal(0, 0.2)
    turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    scale = random.uniform(75, 115) * np.array([random.choice((-1, 1)), 1])
    centre = np.array([COLUMNS, ROWS]) / 2 + random.uniform((-55, -22), (55, 22))
    return [part * scale @ turn + centre for part in parts]


def _filled(parts: Parts) -> Array:
    cover = np.zeros((ROWS, COLUMNS), np.uint8)
    for part in parts:
        cv2.fillPoly(cover, [np.rint(part * 16).astype(np.int32)], (255,), cv2.LINE_AA, shift=4)
    return cover
