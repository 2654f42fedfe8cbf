"""The photos of some keywords in the gallery's order, narrowed by a filter and a name."""

from collections.abc import Sequence

import numpy as np

from salientshape.views.web.keyword_rows import FILTERS, Json, KeywordRows, described


class Listing:
    """The keywords take turns, rank by rank, and the failed photos come last."""

    def __init__(self, keywords: Sequence[KeywordRows], filter: str, name: str) -> None:
        self._keywords = keywords
        self._starts = np.cumsum([0, *map(len, keywords)])
        none = np.zeros(0, bool)
        named = np.concatenate([none, *(each.run.named(name) for each in keywords)])
        passing = {
            key: np.concatenate([none, *(each.filters[key] for each in keywords)])
            for key in FILTERS
        }
        indices = np.concatenate([none, *(np.arange(len(each)) for each in keywords)])
        self._order = np.argsort(indices + len(indices) * passing["failed"], kind="stable")
        self._listed = np.flatnonzero((passing[filter] & named)[self._order])
        self.counts = {key: int(np.count_nonzero(each & named)) for key, each in passing.items()}

    def __len__(self) -> int:
        return len(self._listed)

    def page(self, start: int, count: int) -> list[Json]:
        return described([*map(self._at, range(len(self))[start : start + count])])

    def neighbours(self, keyword: KeywordRows, index: int) -> Json:
        """The listed photos on either side of one, which need not pass the filter itself."""
        if keyword not in self._keywords:
            return {"previous": None, "next": None}
        same = self._order == self._starts[self._keywords.index(keyword)] + index
        before, after = np.searchsorted(self._listed, same.argmax() + np.arange(2))
        return {"previous": self._link(int(before) - 1), "next": self._link(int(after))}

    def _link(self, position: int) -> Json | None:
        if not 0 <= position < len(self):
            return None
        keyword, index = self._at(position)
        return {"url": keyword.run.url(index), "position": position}

    def _at(self, position: int) -> tuple[KeywordRows, int]:
        photo = self._order[self._listed[position]]
        owner = np.searchsorted(self._starts, photo, side="right") - 1
        return self._keywords[owner], int(photo - self._starts[owner])
