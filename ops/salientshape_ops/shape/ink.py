"""Tell a drawing's ink from its paper, whatever their colours and the lighting."""

import cv2
import numpy as np

from salientshape_ops.types import Array, Mask

WIDEST_STROKE = 1 / 24  # Of the longest side. Anything wider is paint, a shadow or a table.
FAINTEST_INK = 6.0  # Grey levels. Below this a mark cannot be told from JPEG ripple.
NOISE_MARGIN = 3.0  # Ink stands out this many times more than the paper's median grain.
INK_LEVEL = 0.3  # Share of the strong strokes' contrast at which a pixel counts as ink.
SHARP_EDGE = 0.5  # Paint reaches this share of its contrast within two pixels; a shadow does not.
SURROUNDINGS = 0.1  # A patch that holds this share of the frame lies around the drawing.
SHEET_AREA, SHEET_SOLIDITY = 0.15, 0.95  # A photographed sheet of paper is large and convex.


def disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def find_ink(drawing: Array) -> Mask:
    """The strokes and painted areas of a uint8 (H, W, 3) drawing; all false if it is blank."""
    grey = _grey(drawing)
    width = max(3, round(max(grey.shape) * WIDEST_STROKE)) | 1
    brush = np.ones((width, width), np.uint8)
    level, light = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    if light.all() or not light.any():
        return np.zeros(grey.shape, bool)
    contrast = grey[grey > level].mean() - grey[grey <= level].mean()
    on_dark = _frame(light).mean() < 0.5
    marks = light if on_dark else 1 - light
    patches = cv2.morphologyEx(marks, cv2.MORPH_OPEN, brush)
    if patches.sum() < 0.25 * marks.sum() or contrast < FAINTEST_INK:
        return _strokes(grey, brush, np.ones_like(marks))

    sheet = _sheet(light, brush)
    strokes = _strokes(grey, brush, np.ones_like(marks) if sheet is None else sheet)
    rim = cv2.morphologyEx(marks, cv2.MORPH_GRADIENT, disc(1)) & cv2.dilate(patches, disc(1))
    steps = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, disc(2))[rim > 0]
    if not steps.size or np.median(steps) < SHARP_EDGE * contrast:
        return strokes
    # A sheet or a table is only the setting if something is drawn on or beside it.
    on_sheet = sheet is not None and (on_dark or _frame(patches).mean() > SURROUNDINGS)
    if on_sheet and strokes.sum() > max(grey.shape):
        return strokes
    if on_dark:
        return (marks > 0) | _contrast(255 - grey, brush, np.ones_like(marks))
    return (marks > 0) | _contrast(grey, brush, np.ones_like(marks))


def _grey(drawing: Array) -> Array:
    """The darkest or the brightest channel, whichever varies more: yellow ink shows on white."""
    red, green, blue = cv2.split(drawing)
    darkest, brightest = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
    grey = max(darkest, brightest, key=lambda channel: cv2.meanStdDev(channel)[1].item())
    return cv2.GaussianBlur(grey, (3, 3), 0)


def _frame(image: Array) -> Array:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _sheet(light: Array, brush: Array) -> Array | None:
    """The inside of the largest light area, if that looks like a sheet of paper."""
    closed = cv2.morphologyEx(light, cv2.MORPH_CLOSE, brush)
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=cv2.contourArea)
    area, hull = cv2.contourArea(outline), cv2.convexHull(outline)
    if area < max(SHEET_AREA * light.size, SHEET_SOLIDITY * cv2.contourArea(hull)):
        return None
    return cv2.erode(cv2.fillPoly(np.zeros_like(light), [outline], (1,)), brush)


def _strokes(grey: Array, brush: Array, within: Array) -> Mask:
    """Thin marks inside `within`, dark or light: whichever departs more from the local median."""
    departure = (grey.astype(np.float32) - cv2.medianBlur(grey, len(brush))) * within
    return _contrast(255 - grey if (departure**3).sum() > 0 else grey, brush, within)


def _contrast(grey: Array, brush: Array, within: Array) -> Mask:
    """Thin marks darker than the paper beside them."""
    depth = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, brush) * within
    if not depth.any():
        return depth > 0
    grain = float(np.median(depth[within > 0]))
    # The n-th deepest pixel, n being half a side: a drawing has that much ink and a speck has not.
    strong = float(np.sort(depth, axis=None)[-max(1, max(grey.shape) // 2)])
    if strong < max(FAINTEST_INK, NOISE_MARGIN * grain):
        return np.zeros(grey.shape, bool)
    return depth > grain + INK_LEVEL * (strong - grain)
