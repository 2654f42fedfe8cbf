"""Turn a drawing into the silhouette that its maker had in mind."""

from collections.abc import Sequence

import cv2
import numpy as np

from salientshape_ops.shape.enclosure import (
    MARGIN,
    SIDE,
    WHISKER,
    areas,
    bare_lines,
    distance_to,
    enclose,
    finish,
)
from salientshape_ops.shape.ink import find_ink, grown, hull_area, outlines, painted
from salientshape_ops.types import Array, Mask

SMALLEST_DRAWING = 12  # Pixels of the original.
NEIGHBOURHOOD = 0.08  # Marks within twice this share of the drawing's size belong together.
GROUPINGS = 2  # The first finds the drawing's size, which no single dash of it shows.
PICTURE_FRAME = 0.93  # An outline around this share of the picture is not part of the drawing.
CROPPED = 0.12  # A drawing is cropped if this share of it is bare lines, which reach the frame.
END_REACH = 0.05  # Share of the picture around a stroke's end that is looked at.
LIMBS = 0.78  # Lines are limbs if without them the convex hull shrinks below this share.
LIMB_RADIUS = 2  # Added to each side of a stick limb.
BRIDGES = (1, 3, 6, 10, 15)  # Half-widths of the gaps across which parts are joined.
WHOLE = 0.92  # Share of the parts' area that the joined silhouette should hold.
LEAST_AREA = 0.025 * SIDE**2
LEAST_EXPLAINED = 0.7  # Share of the ink that must lie on the silhouette.
BORDER = 8  # Empty pixels around the result.


class SketchError(ValueError):
    """A drawing that holds no usable shape."""


def silhouette(drawing: Array) -> Mask:
    """The filled shape of a uint8 (H, W, 3) RGB drawing, as one region without holes.

    The result is cropped to the shape, with a small border, and about `SIDE` pixels long.
    """
    ink = find_ink(drawing).astype(np.uint8)
    if not ink.any():
        raise SketchError("it is blank: no stroke stands out from the background")
    ink = _without_strays(ink)
    box = cv2.boundingRect(ink)
    if max(box[2:]) < SMALLEST_DRAWING:
        raise SketchError(f"the drawing is under {SMALLEST_DRAWING} pixels across")
    strokes = _on_canvas(ink, box)
    filled = enclose(strokes)
    frame = _on_canvas(_cropped_edge(ink), box)
    bare = bare_lines(strokes, filled)
    if bare.sum() > CROPPED * strokes.sum() and (grown(frame, 1) & bare).any():
        filled = enclose(strokes | frame)
    filled = finish(strokes, filled)
    if areas(filled).sum() < LEAST_AREA:
        raise SketchError("its strokes enclose no area; draw the object's outline")
    shape = _one_piece(filled)
    if (grown(shape, WHISKER) & strokes).sum() < LEAST_EXPLAINED * strokes.sum():
        raise SketchError("its marks do not form one shape; draw one object's outline")
    x, y, width, height = cv2.boundingRect(shape)
    return np.pad(shape[y : y + height, x : x + width] > 0, BORDER)


def _without_strays(ink: Array) -> Array:
    """Keep the group of neighbouring marks that spans the largest area, less a picture frame."""
    outer = max(outlines(ink), key=cv2.contourArea)
    if cv2.contourArea(outer) > PICTURE_FRAME * ink.size:
        _, pieces = cv2.connectedComponents(ink)
        inner = ink & (pieces != pieces[outer[0, 0, 1], outer[0, 0, 0]])
        ink = inner if inner.any() else ink
    marks = outlines(ink)
    lengths = np.array([max(cv2.boundingRect(mark)[2:]) for mark in marks])
    size, distance = lengths.max(), distance_to(ink)
    long = [mark for mark, length in zip(marks, lengths, strict=True) if length > size / 2]
    if len(long) > 1:  # Such as the two sides of an open outline, which may lie twice as far apart.
        distance = np.minimum(distance, distance_to(painted(long, ink)) / 2)
    for _ in range(GROUPINGS):
        reach = NEIGHBOURHOOD * max(size, max(ink.shape) / 4)
        hulls = map(cv2.convexHull, outlines((distance <= reach).astype(np.uint8)))
        group: Array = ink & painted([max(hulls, key=cv2.contourArea)], ink)
        size = max(cv2.boundingRect(group)[2:])
    return group


def _on_canvas(ink: Array, box: Sequence[int]) -> Array:
    x, y, width, height = box
    scale = SIDE / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    cover = cv2.resize(ink[y : y + height, x : x + width] * 255, size, interpolation=how)
    return np.pad((cover > 127 * min(scale, 1)).astype(np.uint8), MARGIN)


def _cropped_edge(ink: Array) -> Array:
    """The shortest path along the picture's frame through all the places where strokes leave it."""
    ring = cv2.findContours(np.ones_like(ink), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
    x, y = ring[:, 0].T
    on_frame = ink[y, x] > 0
    firsts = np.flatnonzero(on_frame & ~np.roll(on_frame, 1))
    touches = np.array([each for each in firsts if _ends_at(ink, x[each], y[each])], int)
    edge = np.zeros_like(ink)
    if touches.size:
        gaps = np.diff(touches, append=touches[0] + len(x))
        path = (touches[gaps.argmax()] - np.arange(len(x) - gaps.max() + 1)) % len(x)
        edge[y[path], x[path]] = 1
    return edge


def _ends_at(ink: Array, x: int, y: int) -> bool:
    """Whether just one stroke leads away from a point; two do where an outline grazes the frame."""
    reach = max(4, round(END_REACH * max(ink.shape)))
    window = np.pad(ink, reach)[y : y + 2 * reach + 1, x : x + 2 * reach + 1]
    _, pieces = cv2.connectedComponents(window)
    rim = (pieces == pieces[reach, reach]).astype(np.uint8)
    rim[1:-1, 1:-1] = 0
    return cv2.connectedComponents(rim)[0] == 2


def _one_piece(filled: Array) -> Array:
    """Drop antennae, steam and overshoots, keep stick legs, and join what lies close together."""
    parts = areas(filled)
    _, pieces = cv2.connectedComponents(filled)
    attached = np.isin(pieces, np.unique(pieces[parts > 0])).astype(np.uint8)
    if hull_area(parts) < LIMBS * hull_area(attached):
        lines = attached & (1 - grown(parts, LIMB_RADIUS))
        parts = attached | grown(lines, LIMB_RADIUS)
    shape = _largest(parts)
    for radius in BRIDGES:
        if (shape & parts).sum() >= WHOLE * parts.sum():
            break
        near = grown(shape, radius) & grown(parts & (1 - shape), radius)
        shape = _largest(parts | grown(near, radius))
    return shape


def _largest(image: Array) -> Array:
    return painted([max(outlines(image), key=cv2.contourArea)], image)
