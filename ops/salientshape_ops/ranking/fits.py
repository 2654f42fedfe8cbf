"""How well each photo's objects fit the sketches. No photo depends on another."""

from collections.abc import Callable

import numpy as np

from salientshape_ops.ranking.pruning import CASCADE
from salientshape_ops.types import Array

FIT = np.dtype([("shape", "i1"), ("distance", "<f4"), ("gaps", "<f4", len(CASCADE))])
"""One photo. `shape` indexes its best-fitting object, else its largest, and is -1 if it has none.

`distance` is that object's, and `gaps` are the least in each measure of the `CASCADE`. They are
NaN where nothing was compared.
"""

Matcher = Callable[[Array, Array], Array]


def fits(shapes: Array, owners: Array, sketches: Array, matcher: Matcher, matched: Array) -> Array:
    """(N,) `FIT` records. Only the photos that are true in (N,) `matched` get a distance.

    `shapes` and `sketches` are `SHAPE` records. `owners` has the ascending index of each shape's
    photo, whose largest shape comes first.
    """
    found, owners = np.zeros(len(matched), FIT), np.asarray(owners, np.intp)
    distances, found["gaps"] = np.full(len(shapes), np.nan), np.nan
    if len(sketches):
        chosen = matched[owners]
        distances[chosen] = matcher(sketches["outline"], shapes["outline"][chosen])
        for index, name in enumerate(CASCADE):
            gaps = _gaps(shapes[name], sketches[name])
            found["gaps"][:, index] = _per_photo(gaps, owners, len(found))[0]
    found["distance"], found["shape"] = _per_photo(distances, owners, len(found))
    return found


def _gaps(values: Array, wanted: Array) -> Array:
    """(M,) Euclidean distance from each shape's measure to the nearest sketch's."""
    squares = (values[:, None] - wanted) ** 2
    return np.sqrt(squares.sum(tuple(range(2, squares.ndim))).min(1))


def _per_photo(values: Array, owners: Array, count: int) -> tuple[Array, Array]:
    """Each photo's least value over its shapes, and which of them has it; else NaN and -1."""
    order = np.lexsort((values, owners))
    photos, first = np.unique(owners[order], return_index=True)
    least, shape = np.full(count, np.nan), np.full(count, -1)
    least[photos], shape[photos] = values[order[first]], order[first] - first
    return least, shape
