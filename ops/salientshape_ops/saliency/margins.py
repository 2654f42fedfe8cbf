"""Find the picture inside plain margins and frames, which would pass for its background."""

import numpy as np
from numba import njit

from salientshape_ops.types import Array, Photo

DEEPEST = 0.35  # of the photo's side
PLAIN_STEP = 20  # A channel this far from its line's colour is more than JPEG noise.
PLAIN_SHARE = 0.9  # of a margin's line; the rest may be a caption or the frame's corners
EDGE_SHARE = 0.6  # of the picture's first line must differ from the margin
EDGE_DEPTH = 2  # lines that a blurred edge takes
SAMPLES = 50  # pixels read per line


def interior(photo: Photo) -> tuple[slice, slice]:
    """The rows and columns inside any margins."""
    height, width = photo.shape[:2]
    if min(height, width) < SAMPLES:
        return slice(0, height), slice(0, width)
    top, bottom = _margins(photo)
    left, right = _margins(photo[top : height - bottom].transpose(1, 0, 2))
    if left:
        top, bottom = _margins(photo[:, left : width - right])
    return slice(top, height - bottom), slice(left, width - right)


def _margins(photo: Array) -> tuple[int, int]:
    """The depths of the top and the bottom margin. One alone is more likely sky or floor."""
    lines = np.ascontiguousarray(photo[:, np.linspace(0, photo.shape[1] - 1, SAMPLES).astype(int)])
    depths = _depth(lines), _depth(np.ascontiguousarray(lines[::-1]))
    return depths if all(depths) else (0, 0)


@njit(cache=True)
def _depth(lines: Array) -> int:
    """How many of the first lines are plain and end in a straight edge."""
    depth = 0
    for y in range(int(DEEPEST * len(lines))):
        color = lines[y, SAMPLES // 2]
        if _share_unlike(lines[y], color) > 1 - PLAIN_SHARE:
            if depth <= y:
                break
        elif _share_unlike(lines[y + EDGE_DEPTH], color) >= EDGE_SHARE:
            depth = y + EDGE_DEPTH
    return depth


@njit(cache=True)
def _share_unlike(line: Array, color: Array) -> float:
    unlike = 0
    for x in range(len(line)):
        step = 0
        for channel in range(3):
            step = max(step, abs(np.int32(line[x, channel]) - np.int32(color[channel])))
        unlike += step > PLAIN_STEP
    return unlike / len(line)
