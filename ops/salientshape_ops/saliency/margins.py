"""Find the picture inside plain margins and frames, which would pass for its background."""

from numba import njit

from salientshape_ops.types import Array, Photo

SAMPLES = 50  # At least this many pixels are read per line.
DEEPEST = 0.35  # Of the photo's side.
NOISE = 20  # A channel further than this from a margin's colour is more than JPEG noise.
MARKED = 0.1  # This much of a margin's line may differ: a caption, or the frame's corners.
EDGE_DEPTH = 2  # Lines that the picture's blurred edge takes.
# This much of the picture's first line must differ from the margin. Without a margin on the other
# two sides it must be most of it, or a bottle on a white ground would be taken for a picture.
FRAME_EDGE, BAR_EDGE = 0.6, 0.8


def interior(photo: Photo) -> tuple[slice, slice]:
    """The rows and columns inside a frame, or between bars on two opposite sides."""
    height, width = photo.shape[:2]
    if min(height, width) < SAMPLES:
        return slice(0, height), slice(0, width)
    views = photo, photo.transpose(1, 0, 2)
    rows, columns = (_between_margins(view, FRAME_EDGE) for view in views)
    if not (rows.start and columns.start):
        rows, columns = (_between_margins(view, BAR_EDGE) for view in views)
    return rows, columns


def _between_margins(photo: Array, edge: float) -> slice:
    """The rows between a top and a bottom margin. One alone is more likely sky or floor."""
    lines = photo[:, :: -(photo.shape[1] // SAMPLES)]  # Reversed: numba then sees one layout.
    top = _depth(lines, edge)
    bottom = _depth(lines[::-1], edge) if top else 0
    return slice(top, len(lines) - bottom) if bottom else slice(0, len(lines))


@njit(cache=True)
def _depth(lines: Array, edge: float) -> int:
    """How many of the first lines are plain, in one colour or several, up to a straight edge."""
    depth = 0
    for y in range(int(DEEPEST * len(lines))):
        color = lines[y, lines.shape[1] // 2]
        if _share_unlike(lines[y], color) <= MARKED:
            if _share_unlike(lines[y + EDGE_DEPTH], color) >= edge:
                depth = y + EDGE_DEPTH
        elif y >= depth:
            break
    return depth


@njit(cache=True)
def _share_unlike(line: Array, color: Array) -> float:
    unlike = 0
    for x in range(len(line)):
        step = 0.0
        for channel in range(3):
            step = max(step, abs(float(line[x, channel]) - float(color[channel])))
        unlike += step > NOISE
    return unlike / len(line)
