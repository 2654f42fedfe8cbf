"""Tell a drawing's ink from its paper, whatever their colours and the lighting."""

import cv2
import numpy as np

from salientshape_ops.types import Array, Mask

WIDEST_STROKE = 1 / 24  # Of the longest side. Anything wider is paint, a shadow or a table.
FAINTEST_INK = 0.012  # Darkening of the paper below which a mark is taken for JPEG ripple.
NOISE_MARGIN = 3.0  # Strong strokes stand out this many times more than the paper's grain.
# Shares of the strong strokes' contrast from which a pixel is ink. A later one is used where the
# earlier ones pick up rulings or wood grain, which shows in marks all over the picture.
INK_LEVELS, ALL_OVER = (0.3, 0.45, 0.6, 0.75), 0.7
SPOTLESS, SPOTLESS_LEVEL = 0.3, 0.18  # With this share of one tone, fainter ink can be trusted.
SPECK = 0.3  # Marks of fewer pixels than this share of the widest stroke's width are noise.
CLEARLY_LIGHT = 0.3  # Skew of the fine detail above which the strokes are lighter than the paper.
LEAST_PAINT = 0.25  # Share of the marks that must be wider than a stroke in a painted shape.
EVEN_GROUND = 0.15  # The ground of a silhouette varies by less than this share of the contrast.
SHARP_EDGE = 0.5  # Paint reaches this share of its contrast within two pixels; a shadow does not.
SURROUNDINGS = 0.1  # A patch that holds this share of the frame may lie around the drawing.
SHEET_AREA, SHEET_SOLIDITY = 0.15, 0.95  # A photographed sheet of paper is large and convex,
STRAIGHT = 0.01  # and its four sides bend by less than this share of its perimeter.


def disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def grown(image: Array, radius: int) -> Array:
    return cv2.dilate(image, disc(radius))


def outlines(image: Array) -> list[Array]:
    return list(cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def painted(polygons: list[Array], like: Array) -> Array:
    return cv2.drawContours(np.zeros_like(like), polygons, -1, (1,), cv2.FILLED)


def hull_area(image: Array) -> float:
    return cv2.contourArea(cv2.convexHull(np.concatenate(outlines(image)))) if image.any() else 0


def find_ink(drawing: Array) -> Mask:
    """The strokes and painted areas of a uint8 (H, W, 3) drawing; all false if it is blank."""
    width = max(3, round(max(drawing.shape[:2]) * WIDEST_STROKE)) | 1
    brush = np.ones((width, width), np.uint8)
    grey = _grey(drawing, width)
    _, light = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    everywhere = np.ones_like(light)
    on_dark = _ground_is_dark(light)
    marks = light if on_dark else 1 - light
    ground, unevenness = (value.item() for value in cv2.meanStdDev(grey, mask=1 - marks))
    is_even = unevenness < EVEN_GROUND * abs(cv2.mean(grey, marks)[0] - ground)
    if not (is_even and _is_paint(marks, grey, brush)):
        return _ink_within(everywhere, grey, brush)
    # Two clean tones: a silhouette, unless they are the paper and a table or a shadow.
    if on_dark or _frame(marks).mean() > SURROUNDINGS:
        sheet = _sheet(light, brush)
        ink = _ink_around(sheet, grey, brush)
        if ink.any():
            return ink
    return (marks > 0) | _strokes(255 - grey if on_dark else grey, brush, everywhere)


def _grey(drawing: Array, width: int) -> Array:
    """Project colours on the axis along which fine detail varies: red ink shows on green."""
    smooth = cv2.GaussianBlur(drawing, (3, 3), 0)
    detail = cv2.subtract(smooth, cv2.blur(smooth, (width, width)), dtype=cv2.CV_32F).reshape(-1, 3)
    axis = np.linalg.eigh(detail.T @ detail)[1][:, -1]
    axis /= np.copysign(np.abs(axis).sum(), axis.sum())
    return cv2.transform(smooth, np.append(axis, -255 * axis[axis < 0].sum())[None])


def _frame(image: Array) -> Array:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _ground_is_dark(light: Array) -> bool:
    """The ground holds most of the frame, unless a tightly cropped shape cuts it into corners."""
    share = _frame(light).mean()
    if SURROUNDINGS < share < 1 - SURROUNDINGS:
        lights, darks = (
            len(np.setdiff1d(_frame(cv2.connectedComponents(tone)[1]), 0))
            for tone in (light, 1 - light)
        )
        if min(lights, darks) == 1 and lights != darks:
            return lights == 1
    return bool(share < 0.5)


def _is_paint(marks: Array, grey: Array, brush: Array) -> bool:
    """Whether `marks` are broad and have a sharp edge."""
    patches = cv2.morphologyEx(marks, cv2.MORPH_OPEN, brush)
    rim = cv2.morphologyEx(marks, cv2.MORPH_GRADIENT, disc(1)) & grown(patches, 1)
    if not rim.any() or patches.sum() < LEAST_PAINT * marks.sum():
        return False
    contrast = abs(cv2.mean(grey, marks)[0] - cv2.mean(grey, 1 - marks)[0])
    steps = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, disc(2))[rim > 0]
    return bool(contrast > 255 * FAINTEST_INK and np.median(steps) > SHARP_EDGE * contrast)


def _sheet(light: Array, brush: Array) -> Array:
    """The largest light area if that looks like a sheet of paper, else nothing."""
    outline = max(outlines(cv2.morphologyEx(light, cv2.MORPH_CLOSE, brush)), key=cv2.contourArea)
    hull = cv2.convexHull(outline)
    corners = cv2.approxPolyDP(hull, STRAIGHT * cv2.arcLength(hull, True), True)[:, 0]
    in_picture = ((corners > 0) & (corners < np.subtract(light.shape[::-1], 1))).all(1)
    least = max(SHEET_AREA * light.size, SHEET_SOLIDITY * cv2.contourArea(hull))
    is_sheet = cv2.contourArea(outline) >= least and in_picture.sum() <= 4
    return painted([outline] if is_sheet else [], light)


def _ink_around(sheet: Array, grey: Array, brush: Array) -> Mask:
    """The ink on `sheet`, or everywhere if the drawing runs off it: then its edge is a shadow's."""
    inside = cv2.erode(sheet, brush)
    if not inside.any():
        return inside > 0
    clear = cv2.morphologyEx(sheet, cv2.MORPH_GRADIENT, brush) == 0
    ink = _ink_within(inside, grey, brush)
    if not ink.any() or ink[grown(1 - inside, 1) > 0].any():
        ink = _ink_within(np.ones_like(sheet), grey, brush)
    return ink & (ink[clear].sum() > max(grey.shape) / 2)


def _ink_within(paper: Array, grey: Array, brush: Array) -> Mask:
    """Strokes and paint on unevenly lit `paper`."""
    detail = cv2.subtract(grey, cv2.medianBlur(grey, len(brush)), mask=paper, dtype=cv2.CV_32F)
    cubes = detail * detail * detail
    if cubes.sum() > CLEARLY_LIGHT * np.abs(cubes).sum():
        grey = 255 - grey
    strokes = _strokes(grey, brush, paper)
    if not _is_spotless(grey, paper) and _all_over(strokes, paper):
        paper = paper & ~_table(strokes, brush)
        if paper.mean() > SHEET_AREA and (on_paper := _strokes(grey, brush, paper)).any():
            strokes = on_paper
    return strokes | _blots(grey, brush, paper)


def _all_over(ink: Mask, paper: Array) -> bool:
    return hull_area(ink.view(np.uint8)) > ALL_OVER * paper.sum()


def _table(marks: Mask, brush: Array) -> Mask:
    """The dense marks that reach in from the frame."""
    _, pieces = cv2.connectedComponents(cv2.dilate(marks.view(np.uint8), brush))
    return np.isin(pieces, np.setdiff1d(_frame(pieces), 0))


def _darkening(grey: Array, width: int) -> Array:
    """How much darker than the paper beside it each mark narrower than `width` is, 0 to 1."""
    padded = np.pad(grey, width, mode="edge")
    paper = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((width, width), np.uint8))
    paper = paper[width:-width, width:-width]
    return (paper - grey) / (paper + np.float32(16))  # The 16 keeps noise in the dark in check.


def _strokes(grey: Array, brush: Array, paper: Array) -> Mask:
    depth = _darkening(grey, len(brush)) * paper
    values = depth[paper > 0]
    # A drawing has at least half a side's length of ink, and a speck has not.
    deepest = max(0, len(values) - max(grey.shape) // 2 - 1)
    middle = len(values) // 2
    grain, strong = np.partition(values, (middle, deepest))[[middle, deepest]]
    if strong < max(FAINTEST_INK, NOISE_MARGIN * grain):
        return np.zeros(grey.shape, bool)

    def ink_from(level: float) -> Mask:
        marks = (depth > grain + level * (strong - grain)).view(np.uint8)
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(marks)
        return (marks > 0) & (stats[:, cv2.CC_STAT_AREA] > len(brush) * SPECK)[pieces]

    if _is_spotless(grey, paper):
        return ink_from(SPOTLESS_LEVEL)
    compact = (ink for ink in map(ink_from, INK_LEVELS) if _is_drawing(ink, paper, brush))
    return next(compact, ink_from(INK_LEVELS[0]))


def _is_spotless(grey: Array, paper: Array) -> bool:
    """Whether the paper has one exact tone, as on a screen and never in a photo."""
    return bool(np.bincount(grey[paper > 0]).max() > SPOTLESS * paper.sum())


def _is_drawing(ink: Mask, paper: Array, brush: Array) -> bool:
    """Whether marks are neither all over the paper nor scattered fragments."""
    if not ink.any() or _all_over(ink, paper):
        return False
    joined = cv2.dilate(ink.view(np.uint8), brush[::4, ::4])
    return 2 * max(cv2.contourArea(cv2.convexHull(o)) for o in outlines(joined)) > hull_area(joined)


def _blots(grey: Array, brush: Array, paper: Array) -> Mask:
    """Painted areas that lie clear of the paper's edge."""
    step = max(1, len(brush) // 8)  # The paper's tone under a blot needs no fine detail.
    small = np.ascontiguousarray(grey[::step, ::step])
    depth = cv2.resize(_darkening(small, min(small.shape) // 2 | 1), grey.shape[::-1])
    depth = (255 * depth).astype(np.uint8) * paper
    _, marks = cv2.threshold(depth, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    _, pieces = cv2.connectedComponents(marks)
    edge = cv2.erode(paper, disc(1), borderValue=(0,)) == 0
    marks[np.isin(pieces, np.unique(pieces[edge]))] = 0
    return (marks > 0) & _is_paint(marks, grey, brush)
