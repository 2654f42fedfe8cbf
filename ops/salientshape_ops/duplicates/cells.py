"""Sort the photos of a very large keyword into overlapping cells, within which copies are sought.

The cells go by a thumbnail's layout and ignore mirroring. The network's summaries would not do,
since a small copy is often less like its original than other photos of the class are.
"""

import math
from collections.abc import Sequence

import numpy as np

from salientshape_ops.duplicates.fingerprint import thumbnails
from salientshape_ops.duplicates.kmeans import centres_of, nearest_cells
from salientshape_ops.duplicates.search import MIRROR, layouts
from salientshape_ops.types import Array

# Among 244 cells, a copy then shares one with its original always if it was resized or mirrored,
# 19 times in 20 if it was framed or watermarked, and 4 times in 5 if it was cropped.
CELLS_PER_PHOTO = 3


def cell_count(photos: int, most_at_once: int) -> int:
    """One if all photos can be compared at once. A cell gets half as many, as cells are uneven."""
    return 1 if photos <= most_at_once else math.ceil(2 * CELLS_PER_PHOTO * photos / most_at_once)


def cell_centres(sample: Sequence[bytes], count: int) -> Array:
    """Up to `count` centres, from a `sample` of fingerprints."""
    return centres_of(np.random.default_rng(0).permutation(_layouts(sample)), count)


def cells_of(fingerprints: Sequence[bytes], centres: Array) -> Array:
    """(CELLS_PER_PHOTO, N): the cells of each photo."""
    return nearest_cells(_layouts(fingerprints), centres, CELLS_PER_PHOTO, MIRROR)


def best_across_cells(order: Array, lesser: Array, better: Array) -> Array:
    """As `near_duplicates`, from the links of each lesser copy to the best one in its cells.

    `order` lists all photos, the best copies first. A photo follows its best link, and at most one
    more. Cells divide a slow pan at different frames, so longer ways would join all of it.
    """
    photos, place = np.arange(len(order)), np.argsort(order)
    np.minimum.at(linked := place.copy(), lesser, place[better])
    parent, steps = order[linked], np.zeros(len(order), int)
    deeper = np.flatnonzero(parent != photos)
    above = parent[deeper]
    while len(deeper):
        steps[deeper] += 1
        goes_on = parent[above] != above
        deeper, above = deeper[goes_on], parent[above[goes_on]]
    return np.choose(steps % 3, [photos, parent, parent[parent]])


def _layouts(fingerprints: Sequence[bytes]) -> Array:
    """Of each one's last thumbnail, which shows what lies within any frame."""
    records, owners = thumbnails(fingerprints)
    return layouts(records["grey"][np.diff(owners, append=-1) != 0])
