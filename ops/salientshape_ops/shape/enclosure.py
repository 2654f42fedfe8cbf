"""Fill what a set of strokes encloses, although they leave gaps.

Images are uint8, 0 or 1. Lengths are in pixels of a canvas on which the drawing is `SIDE` long.
"""

import cv2
import numpy as np

from salientshape_ops.shape.ink import disc, outlines, painted
from salientshape_ops.types import Array

SIDE = 256
PEN_GAP = 2  # Gaps up to twice this are slips of the pen, and always closed.
WHISKER = 4  # Parts up to twice this thick are lines, not areas.
DOORS = (3, 4, 5, 7, 9, 11, 14, 18, 23, 29, 36, 45, 56)  # Half-widths of the gaps that are tried.
MARGIN = DOORS[-1] + 4
# A gap is closed when the space behind it is this many times wider than itself. Less is asked of
# a space walled by bare lines, which must have been drawn to enclose something.
ROOM, BARE_ROOM = 2.6, 1.12
BARE_WALL = 0.55  # Share of a space's wall that makes it count as walled by bare lines.
LONG_LINE = 0.12  # Share of all the ink above which a bare line may be an unfinished outline.
ON_HULL, HULL_BAND = 0.6, 14  # It is one if this share of it runs this near its convex hull.


def enclose(strokes: Array) -> Array:
    """`strokes`, which keep `MARGIN` from the canvas's edge, and everything inside them.

    A space is inside when it holds a larger ball than any that can leave it. That closes a wide
    gap in a mug's wall, and leaves the space between a horse's legs open.
    """
    filled = _sealed(strokes)
    clearance = cv2.distanceTransform(1 - strokes, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    for door in DOORS:
        _, spaces = cv2.connectedComponents((clearance > door).astype(np.uint8))
        wide = (clearance > BARE_ROOM * door) & (filled == 0) & (spaces != spaces[0, 0])
        if not wide.any():
            continue
        bare = bare_lines(strokes, filled)
        for label in np.unique(spaces[wide]):
            centres = spaces == label
            reach = cv2.distanceTransform((~centres).astype(np.uint8), cv2.DIST_L2, 5)
            wall = (reach <= door + 3) & (strokes > 0)
            is_bare = bare[wall].sum() >= BARE_WALL * wall.sum()
            if is_bare or clearance[centres].max() > ROOM * door:
                filled |= reach <= door + 1
        filled = _sealed(filled)
    return _sealed(filled | _unfinished(strokes, filled))


def areas(filled: Array) -> Array:
    """`filled` without its lines."""
    return cv2.morphologyEx(filled, cv2.MORPH_OPEN, disc(WHISKER))


def _sealed(image: Array) -> Array:
    return painted(outlines(cv2.morphologyEx(image, cv2.MORPH_CLOSE, disc(PEN_GAP))), image)


def bare_lines(strokes: Array, filled: Array) -> Array:
    """The strokes that border no area."""
    return strokes & (1 - cv2.dilate(areas(filled), disc(PEN_GAP)))


def _unfinished(strokes: Array, filled: Array) -> Array:
    """The inside of an outline that lacks a whole side, such as a U."""
    bare = bare_lines(strokes, filled)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(bare)
    long = bare & (stats[:, cv2.CC_STAT_AREA] > LONG_LINE * strokes.sum())[pieces]
    if not long.any():
        return long
    hull = painted([cv2.convexHull(cv2.findNonZero(long))], long)
    core = cv2.erode(hull, disc(HULL_BAND))
    is_outline = core.any() and (long & core).sum() <= (1 - ON_HULL) * long.sum()
    return hull if is_outline else long
