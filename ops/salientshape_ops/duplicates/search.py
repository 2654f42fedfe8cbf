"""Propose pairs of thumbnails that may show one picture, without comparing all pairs."""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from salientshape_ops.duplicates.fingerprint import SIDE
from salientshape_ops.duplicates.kmeans import SAMPLE_PER_CELL, centres_of, nearest_cells
from salientshape_ops.types import Array
from salientshape_ops.vectors import unit

FREQUENCIES = 8  # Cosines per axis.
LEAST_SIMILARITY = (0.6, 0.8, 0.85)  # For a thumbnail's first, second and third proposal.
WATERMARK_BAND = 0.25  # A second search leaves out this share of the height, across the middle.
CELL = 128  # The descriptors in one cell of the index, until there are as many cells.
PROBES = 3  # Cells searched per query.
AT_ONCE = 8192  # Thumbnails whose queries are in memory together.

# What a copy may have left of an axis, as its start and length; and the pairs of these tried.
_SPANS = np.array([(0, 1), (0.05, 0.9), (0.1, 0.8), (0, 0.9), (0.1, 0.9)])
_CROPS = [(0, 0), (1, 1), (2, 2), (0, 2), (2, 0), *product((0, 3, 4), repeat=2)]
_CROPS = list(dict.fromkeys(_CROPS))
CROPS = np.array([(*_SPANS[x], *_SPANS[y]) for x, y in _CROPS], np.float32)[:, [0, 2, 1, 3]]
"""Left, top, width and height, as shares of the thumbnail. The first is the whole."""

_WAVES = [(v, u) for v, u in product(range(FREQUENCIES), repeat=2) if 2 <= u + v <= FREQUENCIES + 1]
MIRROR = np.array([(-1) ** u for _, u in _WAVES], np.float32)


def proposals(grey: Array, owners: Array, asking: Array) -> tuple[Array, Array, Array, Array]:
    """For the `asking` of (N, SIDE, SIDE) thumbnails, those of other `owners` that look like them.

    Returns the pairs as four arrays: the asking thumbnail, which of its `CROPS` fits, the other
    thumbnail, and whether that one is mirrored.
    """
    table = np.hstack(
        [
            *_search(grey, owners, asking, _basis(len(CROPS), 0), LEAST_SIMILARITY),
            *_search(grey, owners, asking, _basis(1, WATERMARK_BAND), LEAST_SIMILARITY[1:2]),
        ]
    )
    asked, crop, other = table[1:, np.argsort(-table[0], kind="stable")].astype(int)
    mirrored, other = np.divmod(other, len(grey))
    # Two thumbnails that propose each other are compared once, in the way that fits best.
    pair = np.minimum(asked, other) * len(grey) + np.maximum(asked, other)
    once = np.unique(pair, return_index=True)[1]
    return asked[once], crop[once], other[once], mirrored[once] > 0


def layouts(grey: Array) -> Array:
    """Unit vectors in which the lowest frequencies, which survive a crop best, count most."""
    return unit(_describe(grey, _basis(1, WATERMARK_BAND)) / np.hypot(*np.transpose(_WAVES)))


def _search(
    grey: Array, owners: Array, asking: Array, basis: Array, limits: tuple[float, ...]
) -> Iterator[Array]:
    """Columns of similarity, asking thumbnail, crop and other thumbnail; past N if mirrored."""
    parts = np.split(grey, range(AT_ONCE, len(grey), AT_ONCE))
    whole = np.concatenate([_describe(part, basis[:1]) for part in parts])
    index = _Index(np.concatenate([whole, whole * MIRROR]), np.tile(owners, 2))
    for part in np.split(asking, range(AT_ONCE, len(asking), AT_ONCE)):
        found = index.nearest(_describe(grey[part], basis), owners[part].repeat(len(basis)))
        similarity, others = (each.reshape(len(part), -1) for each in found)
        for least in limits:
            best = np.arange(len(part)), similarity.argmax(1)
            table = np.array([similarity[best], part, best[1], others[best]])
            yield table[:, table[0] >= least]
            similarity[others == others[best][:, None]] = -1


def _describe(grey: Array, basis: Array) -> Array:
    """A unit vector of low frequencies for each thumbnail and each crop of the `basis`."""
    waves = grey.reshape(len(grey), -1).astype(np.float32) @ basis.reshape(-1, SIDE**2).T
    waves = waves.reshape(-1, len(_WAVES))
    return waves / np.sqrt(np.einsum("nw,nw->n", waves, waves) + 1e-3)[:, None]


@cache
def _basis(crops: int, band: float) -> Array:
    """(crops, waves, pixels): cosines that fade towards the edge of the first `crops`, where frames
    and captions lie, and leave out a `band` across the middle. Higher frequencies are raised,
    since photos differ least in the lowest."""
    centres = (np.arange(SIDE) + 0.5) / SIDE
    rows = []
    for left, top, width, height in CROPS[:crops]:
        y, x = ((centres - top) / height).clip(0, 1), ((centres - left) / width).clip(0, 1)
        window = np.outer(np.sin(np.pi * y) * (np.abs(y - 0.5) >= band / 2), np.sin(np.pi * x))
        window /= window.sum()
        for v, u in _WAVES:
            wave = np.outer(np.cos(np.pi * v * y), np.cos(np.pi * u * x))
            rows.append(np.hypot(u, v) * window * (wave - (wave * window).sum()))
    return np.reshape(rows, (crops, len(_WAVES), -1)).astype(np.float32)


class _Index:
    """An inverted file: unit vectors in cells around k-means centres (Sivic and Zisserman)."""

    def __init__(self, vectors: Array, owners: Array) -> None:
        count = max(int(min(len(vectors) / CELL, 1.5 * len(vectors) ** 0.5)), 1)
        drawn = np.random.default_rng(0).permutation(len(vectors))[: SAMPLE_PER_CELL * count]
        self._centres = centres_of(vectors[drawn], count)
        self._members = _by_cell(nearest_cells(vectors, self._centres, 1)[0], count)
        self._vectors, self._owners = vectors, owners

    def nearest(self, queries: Array, owners: Array) -> tuple[Array, Array]:
        """Each query's similarity to its nearest vector of another owner, and that one's index."""
        cells = nearest_cells(queries, self._centres, min(PROBES, len(self._centres)))
        similarity, nearest = np.full(cells.size, -1, np.float32), np.zeros(cells.size, int)
        asking = _by_cell(cells.ravel(), len(self._centres))
        for members, probes in zip(self._members, asking, strict=True):
            if len(members) and len(probes):
                rows = probes % len(queries)
                table = queries[rows] @ self._vectors[members].T
                np.putmask(table, owners[rows, None] == self._owners[members], -1)
                best = table.argmax(1)
                similarity[probes], nearest[probes] = (
                    table[np.arange(len(best)), best],
                    members[best],
                )
        chosen = similarity.reshape(cells.shape).argmax(0) * len(queries) + np.arange(len(queries))
        return similarity[chosen], nearest[chosen]


def _by_cell(cells: Array, count: int) -> list[Array]:
    order = np.argsort(cells, kind="stable")
    return np.split(order, np.bincount(cells, minlength=count).cumsum()[:-1])
