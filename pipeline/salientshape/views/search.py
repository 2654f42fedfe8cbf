"""A new sketch against stored shapes. No photo is decoded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.storage import concurrently
from salientshape.images.drawings import poses
from salientshape.store.columns import flags
from salientshape.views.loaded import LINKS, LoadedKeyword, flattened
from salientshape_ops.ranking.expectation import expected_summary
from salientshape_ops.ranking.vote import CENSUS, VOTERS, fit_vote
from salientshape_ops.shape.describe import MOST_OBJECTS, SHAPE
from salientshape_ops.shape.index import ShapeIndex
from salientshape_ops.types import Array, Mask
from salientshape_ops.vectors import evenly_spaced

COLUMNS = ("image", *LINKS, "status", "verdict", "relevance", "agreement")
"""What a search needs of each `LoadedKeyword`."""

MOST_PRELOADED = 100_000  # Of more photos, the first search reads only the summaries that it needs.


@dataclass(frozen=True)
class Match:
    """A photo, and how far its best-fitting object is from the sketch: lower is better."""

    keyword: str
    image: str
    distance: float


class Search:
    """The shapes and summaries of some keywords, loaded once, without copies or rejected photos.

    The photos of all the keywords are numbered through, in the order of their rows.
    """

    def __init__(self, keywords: Sequence[LoadedKeyword]) -> None:
        self._keywords = keywords
        self._starts = np.cumsum([0, *map(len, keywords)])
        self._relevance = np.concatenate([each.relevance for each in keywords])
        if self._starts[-1] <= MOST_PRELOADED:
            self.preload()
        searched = np.concatenate(concurrently(_searched, keywords))
        self._index = ShapeIndex.gathered(_shapes(keywords, searched), MOST_OBJECTS * len(searched))
        photos = np.flatnonzero(searched)
        self._census = photos[evenly_spaced(len(photos), CENSUS)]

    def preload(self) -> None:
        """Hold all summaries in memory, so that no search has to read any."""
        concurrently(LoadedKeyword.summaries, self._keywords)

    def best(self, silhouettes: list[Mask], top: int) -> list[Match]:
        """The `top` photos nearest to any of the silhouettes, best first."""
        return [
            Match(keyword.stored.partition.keyword, keyword.images[index].as_py(), distance)
            for keyword, index, distance in self.nearest(silhouettes, top)
        ]

    def nearest(self, silhouettes: list[Mask], top: int) -> list[tuple[LoadedKeyword, int, float]]:
        """As `best`, but each match is its keyword, its index there and its distance."""
        photos, distances = self._index.search(poses(silhouettes), max(top, VOTERS))
        both = np.concatenate([photos, self._census])
        summaries, relevance, count = self._summaries(both), self._relevance[both], len(photos)
        matched, census = ((summaries[part], relevance[part]) for part in np.s_[:count, count:])
        vote = fit_vote(*matched, distances, *census, expected_summary(silhouettes))
        distances = distances * vote.penalties(*matched)
        best = np.argsort(distances, kind="stable")[:top]
        found = zip(*self._located(photos[best]), distances[best].tolist(), strict=True)
        return [(self._keywords[owner], int(index), distance) for owner, index, distance in found]

    def _located(self, photos: Array) -> tuple[Array, Array]:
        owners = np.searchsorted(self._starts, photos, side="right") - 1
        return owners, photos - self._starts[owners]

    def _summaries(self, photos: Array) -> Array:
        """With zeros for the photos of a keyword that has none."""
        owners, indices = self._located(photos)
        parts = {
            owner: self._keywords[owner].summaries_at(indices[owners == owner])
            for owner in np.unique(owners)
        }
        width = max((part.shape[1] for part in parts.values()), default=0)
        summaries = np.zeros((len(photos), width), np.float16)
        for owner, part in parts.items():
            summaries[owners == owner, : part.shape[1]] = part
        return summaries


def _searched(keyword: LoadedKeyword) -> Array:
    """Which photos are readable, and neither copies nor rejected."""
    table = keyword.table()
    left_out = [table[link].is_valid() for link in LINKS]
    left_out += [pc.not_equal(table["status"], "ok"), pc.equal(table["verdict"], "reject")]
    return ~np.any([*map(flags, left_out)], axis=0)


def _opened(keyword: LoadedKeyword) -> Iterator[pa.Table]:
    """Its shapes, of which the first are read at once so that keywords wait side by side."""
    chunks = keyword.stored.chunks(["shapes"])
    return chain([*islice(chunks, 2)], chunks)  # Asking for two closes a file that has only one.


def _shapes(keywords: Sequence[LoadedKeyword], searched: Array) -> Iterator[tuple[Array, Array]]:
    """The `SHAPE` records of the `searched` photos and each one's photo, a row group at a time."""
    opened = concurrently(_opened, keywords)
    start = 0
    for chunk in chain.from_iterable(opened):
        wanted = searched[start : start + len(chunk)]
        shapes, counts = flattened(chunk["shapes"].filter(wanted), SHAPE)
        yield shapes, np.repeat(start + np.flatnonzero(wanted), counts)
        start += len(chunk)
