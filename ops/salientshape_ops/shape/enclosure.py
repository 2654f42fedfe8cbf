"""Fill what a set of strokes encloses, although they leave gaps.

Images are uint8, 0 or 1. Lengths are in pixels of a canvas on which the drawing is `SIDE` long.
"""

import cv2
import numpy as np

from salientshape_ops.shape.ink import disc, grown, outlines, painted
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
# Bare lines of over LONG_LINE of the ink each, and UNFINISHED of it together, are an unfinished
# outline if ON_HULL of them runs within HULL_BAND of their convex hull.
LONG_LINE, UNFINISHED, ON_HULL, HULL_BAND = 0.12, 0.4, 0.6, 14
LEAST_BETWEEN = 0.2  # Of SIDE². Lines that merely cross have half as much between them.


def enclose(strokes: Array) -> Array:
    """`strokes`, which keep `MARGIN` from the canvas's edge, and everything inside them.

    A space is inside when it holds a larger ball than any that can leave it. That closes a wide
    gap in a mug's wall, and leaves the space between a horse's legs open.
    """
    filled = _sealed(strokes)
    clearance = distance_to(strokes)
    for door in DOORS:
        _, spaces = cv2.connectedComponents((clearance > door).astype(np.uint8))
        wide = (clearance > BARE_ROOM * door) & (filled == 0) & (spaces != spaces[0, 0])
        if not wide.any():
            continue
        bare = bare_lines(strokes, filled)
        for label in np.unique(spaces[wide]):
            centres = spaces == label
            reach = distance_to(centres.view(np.uint8))
            wall = (reach <= door + 3) & (strokes > 0)
            is_bare = bare[wall].sum() >= BARE_WALL * wall.sum()
            if is_bare or clearance[centres].max() > ROOM * door:
                filled |= reach <= door + 1
        filled = _sealed(filled)
    return filled


def areas(filled: Array) -> Array:
    """`filled` without its lines."""
    return cv2.morphologyEx(filled, cv2.MORPH_OPEN, disc(WHISKER))


def _sealed(image: Array) -> Array:
    return painted(outlines(cv2.morphologyEx(image, cv2.MORPH_CLOSE, disc(PEN_GAP))), image)


def bare_lines(strokes: Array, filled: Array) -> Array:
    """The strokes that border no area."""
    return strokes & (1 - grown(areas(filled), PEN_GAP))


def finish(strokes: Array, filled: Array) -> Array:
    """`filled`, and the inside of an outline that lacks a whole side, such as a U."""
    bare = bare_lines(strokes, filled)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(bare)
    long = bare & (stats[:, cv2.CC_STAT_AREA] > LONG_LINE * strokes.sum())[pieces]
    if long.sum() < UNFINISHED * strokes.sum():
        return filled
    hull = painted([cv2.convexHull(cv2.findNonZero(long))], long)
    core = cv2.erode(hull, disc(HULL_BAND))
    if core.any() and (long & core).sum() <= (1 - ON_HULL) * long.sum():
        return _sealed(filled | hull)
    # Long lines that wind, such as the two sides of an aeroplane: take what lies between them.
    near = (distance_to(filled) <= DOORS[-1]).astype(np.uint8)
    between = (distance_to(1 - near) > DOORS[-1]).astype(np.uint8)
    return _sealed(filled | between) if between.sum() > LEAST_BETWEEN * SIDE**2 else filled


def distance_to(image: Array) -> Array:
    return cv2.distanceTransform(1 - image, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
