"""Turn a drawing into the silhouette that its maker had in mind."""

import cv2
import numpy as np

from salientshape_ops.shape.ink import disc, find_ink
from salientshape_ops.types import Array, Mask

# Lengths are in pixels of a canvas on which the drawing's longest side is SIDE.
SIDE, MARGIN = 256, 72
SMALLEST_DRAWING = 12  # Pixels of the original.
NEIGHBOURHOOD = 1 / 25  # Marks within twice this share of the drawing's size belong together.
PEN_GAP = 3  # Gaps up to twice this are slips of the pen and always closed.
DOORS = (5, 7, 10, 14, 19, 25, 33, 44, 58)  # Half-widths of the wider gaps that are tried.
ROOM = 1.45  # A gap is closed if the space behind it is this many times wider.
WHISKER = 4  # Parts up to twice this thick are lines, not areas.
LIMBS = 0.72  # Lines are limbs if without them the convex hull shrinks below this share.
LEAST_BODY = 0.02  # Share of the canvas's SIDE² that the enclosed areas must cover.
LEAST_KEPT = 0.5  # Share of the ink that the silhouette must explain.


class SketchError(ValueError):
    """A drawing that holds no usable shape."""


def silhouette(drawing: Array) -> Mask:
    """The filled shape of a uint8 (H, W, 3) RGB drawing, as one region without holes.

    The result is cropped to the shape, with a small margin, and about `SIDE` pixels long.
    """
    ink = find_ink(drawing).astype(np.uint8)
    if not ink.any():
        raise SketchError("it is blank: no stroke stands out from the background")
    ink = _main_marks(ink)
    if max(cv2.boundingRect(ink)[2:]) < SMALLEST_DRAWING:
        raise SketchError(f"the drawing is under {SMALLEST_DRAWING} pixels across")
    strokes = _on_canvas(ink)
    filled = max(_fill(strokes), _fill(_on_canvas(_closed_at_frame(ink))), key=_preference)
    body = cv2.morphologyEx(filled, cv2.MORPH_OPEN, disc(WHISKER))
    if body.sum() < LEAST_BODY * SIDE**2:
        raise SketchError("its strokes enclose no area; draw the object's outline")
    shape = _one_piece(filled, body)
    if (cv2.dilate(shape, disc(WHISKER)) & strokes).sum() < LEAST_KEPT * strokes.sum():
        raise SketchError("its marks do not form one shape; draw one object's outline")
    x, y, width, height = cv2.boundingRect(shape)
    return np.pad(shape[y : y + height, x : x + width] > 0, 8)


def _main_marks(ink: Array) -> Array:
    """The group of neighbouring marks that spans the largest area; the rest are strays."""
    distance = cv2.distanceTransform(1 - ink, cv2.DIST_L2, 3)
    outlines, _ = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    longest = max(max(cv2.boundingRect(outline)[2:]) for outline in outlines)
    reach = NEIGHBOURHOOD * max(longest, max(ink.shape) / 2)
    groups = _outlines((distance <= reach).astype(np.uint8))
    hull = max((cv2.convexHull(group) for group in groups), key=cv2.contourArea)
    return ink & cv2.fillPoly(np.zeros_like(ink), [hull], (1,))


def _on_canvas(ink: Array) -> Array:
    x, y, width, height = cv2.boundingRect(ink)
    scale = SIDE / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    cover = cv2.resize(ink[y : y + height, x : x + width] * 255, size, interpolation=how)
    return np.pad((cover > 127 * min(scale, 1)).astype(np.uint8), MARGIN)


def _closed_at_frame(ink: Array) -> Array:
    """Join the strokes that run off the same edge of the picture."""
    closed = ink.copy()
    for edge in (closed[0], closed[-1], closed[:, 0], closed[:, -1]):
        touching = np.flatnonzero(edge)
        if touching.size:
            edge[touching[0] : touching[-1]] = 1
    return closed


def _preference(filled: Array) -> float:
    return float(filled.sum())


def _fill(strokes: Array) -> Array:
    """Strokes and all that they enclose, gaps notwithstanding.

    A space is inside when a ball fits in it that is much larger than any that can leave it. That
    closes a wide gap in a mug's wall and leaves the space between a horse's legs open.
    """
    filled = _without_holes(cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, disc(PEN_GAP)))
    clearance = cv2.distanceTransform(1 - strokes, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    for door in (PEN_GAP, *DOORS):
        count, spaces = cv2.connectedComponents((clearance > door).astype(np.uint8))
        is_room = np.zeros(count, bool)
        is_room[spaces[(clearance > ROOM * door) & (filled == 0)]] = True
        is_room[spaces[0, 0]] = False
        if is_room.any():
            # Each pixel goes to the nearer of the room and the outside, so corners fill too.
            inside = cv2.distanceTransform((~is_room[spaces]).astype(np.uint8), cv2.DIST_L2, 5)
            filled |= inside <= door + 1
            filled = _without_holes(cv2.morphologyEx(filled, cv2.MORPH_CLOSE, disc(PEN_GAP)))
    return filled


def _one_piece(filled: Array, body: Array) -> Array:
    """Drop antennae, steam and overshoots, keep stick legs, and join what lies close together."""
    if _hull_area(body) < LIMBS * _hull_area(_largest(filled)):
        body = body | cv2.dilate(filled & (1 - cv2.dilate(body, disc(2))), disc(2)) | filled
    for radius in (1, PEN_GAP, *DOORS[:4]):
        shape = _largest(cv2.morphologyEx(body, cv2.MORPH_CLOSE, disc(radius)))
        if (shape & body).sum() >= 0.9 * body.sum():
            return shape
    return _largest(body)


def _outlines(mask: Array) -> list[Array]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _without_holes(mask: Array) -> Array:
    return cv2.drawContours(mask.copy(), _outlines(mask), -1, (1,), cv2.FILLED)


def _largest(mask: Array) -> Array:
    return cv2.fillPoly(np.zeros_like(mask), [max(_outlines(mask), key=cv2.contourArea)], (1,))


def _hull_area(mask: Array) -> float:
    return cv2.contourArea(cv2.convexHull(np.concatenate(_outlines(mask))))
