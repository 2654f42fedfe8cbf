"""Search stored shapes with a new sketch, matching only a bounded shortlist of them."""

from collections.abc import Iterable, Mapping

import numpy as np

from salientshape_ops.shape.contexts import POINTS
from salientshape_ops.shape.embedding import SIZE, RoughQuery, squared_lengths
from salientshape_ops.shape.matching import match
from salientshape_ops.types import Array

# The shortlist that reaches the final matcher: this share of the shapes, within these bounds.
SHORTLIST_SHARE, SHORTEST, LONGEST = 0.2, 750, 4000
PER_RESULT = 4  # A call for many results lengthens it; a photo may own three shapes.
POOL = 6  # The shortlist is drawn from this many times as many of the roughly nearest shapes.
DRAWS = 3
RIDGE = 10.0


class ShapeIndex:
    """(M,) `SHAPE` records, or their outlines and embeddings, and their photos in `owners`."""

    def __init__(self, shapes: Array | Mapping[str, Array], owners: Array) -> None:
        self._outlines = shapes["outline"]
        self._embeddings = np.ascontiguousarray(shapes["embedding"])
        self._squares = squared_lengths(self._embeddings)
        self._owners = np.asarray(owners, np.intp)

    @classmethod
    def gathered(cls, parts: Iterable[tuple[Array, Array]], most: int) -> "ShapeIndex":
        """From pairs of shapes and owners, with at most `most` shapes in all. No part is kept."""
        # Memory that is never written to costs nothing, so `most` may be generous.
        outlines, embeddings = (
            np.empty((most, POINTS, 2), np.uint8),
            np.empty((most, SIZE), np.int8),
        )
        owners, end = np.empty(most, np.intp), 0
        for shapes, photos in parts:
            rows = slice(end, end := end + len(shapes))
            outlines[rows], embeddings[rows] = shapes["outline"], shapes["embedding"]
            owners[rows] = photos
        return cls({"outline": outlines[:end], "embedding": embeddings[:end]}, owners[:end])

    def search(self, sketches: Array, top: int) -> tuple[Array, Array]:
        """The shortlisted photos, nearest to any of the `SHAPE` `sketches` first, with distances.

        There are at least `top` of them, if so many have a shape.
        """
        if not len(sketches):
            raise ValueError("a search needs at least one sketch")
        found = [self._shortlist(outline, top) for outline in sketches["outline"]]
        shapes, distances = (np.concatenate(part) for part in zip(*found, strict=True))
        order = np.lexsort((shapes, distances))
        photos = self._owners[shapes[order]]
        best = np.sort(np.unique(photos, return_index=True)[1])
        return photos[best], distances[order[best]]

    def _shortlist(self, sketch: Array, top: int) -> tuple[Array, Array]:
        """Some shapes' indices, and their distances.

        The first draw goes by the rough distance. What the final matcher says of those shapes then
        teaches which differences count for this sketch, and that chooses the next draw.
        """
        count = len(self._owners)
        length = max(PER_RESULT * top, min(max(round(SHORTLIST_SHARE * count), SHORTEST), LONGEST))
        if count <= length:
            return np.arange(count), match(sketch[None], self._outlines)
        query = RoughQuery(sketch)
        rough = query.distances(self._embeddings, self._squares)
        pool = _least(rough, POOL * length)
        features = _features(query.differences(self._embeddings[pool]))
        expected, distances = rough[pool], np.zeros(len(pool), np.float32)
        matched = np.zeros(len(pool), bool)
        for draw in range(DRAWS):
            if draw:
                expected = _regress(features, matched, distances[matched])
            promise = np.where(matched, np.inf, expected)
            drawn = _least(promise, length // DRAWS)
            distances[drawn] = match(sketch[None], self._outlines[pool[drawn]])
            matched[drawn] = True
        return pool[matched], distances[matched]


def _least(values: Array, count: int) -> Array:
    """Ascending indices of the `count` least `values`; of equal ones, the earliest."""
    if count >= len(values):
        return np.arange(len(values))
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return np.sort(near[np.argsort(values[near], kind="stable")[:count]])


def _features(differences: Array) -> Array:
    return np.hstack([differences, np.abs(differences)])


def _regress(features: Array, known: Array, values: Array) -> Array:
    """Predict a value for all (B, F) `features` by ridge regression on the `known` rows."""
    rows = features[known]
    centre = rows.mean(0)
    rows -= centre
    scatter = rows.T @ rows
    scatter += np.diag(RIDGE * (scatter.diagonal() / len(rows) + 1))
    weights = np.linalg.solve(scatter, rows.T @ (values - values.mean()))
    return features @ weights + (values.mean() - centre @ weights)
