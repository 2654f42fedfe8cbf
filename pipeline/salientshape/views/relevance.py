"""A stored keyword's relevance under new verdicts, without a run."""

import numpy as np
import pyarrow.compute as pc

from salientshape.views.loaded import LINKS, LoadedKeyword
from salientshape_ops.ranking.relevance import (
    fit_relevance,
    obeyed,
    sample_of,
    with_rejected_copies,
)
from salientshape_ops.types import Array

COLUMNS = ("image", *LINKS, "status", "verdict", "distance", "relevance", "agreement")
"""What it needs of a `LoadedKeyword`."""

PHOTOS_AT_ONCE = 1024


class LiveRelevance:
    """It learns from the photos that a run would learn from: those that are not copies, by name."""

    def __init__(self, keyword: LoadedKeyword) -> None:
        table, self._summaries = keyword.table(), keyword.summaries()
        self._originals = keyword.originals
        self._is_readable = pc.equal(table["status"], "ok").to_numpy()
        is_distinct = self._is_readable & (self._originals == np.arange(len(keyword)))
        by_name = pc.sort_indices(keyword.images).to_numpy().astype(np.intp)
        self._distinct = by_name[is_distinct[by_name]]
        self._is_known = self._summaries.view(np.uint16).max(axis=1, initial=0) > 0
        self._distances = table["distance"].to_numpy()
        # What the words said stands, and so does the relevance of format 1, which has no summaries.
        stands = keyword.stored.record.settings.appearance == "neural" or not self._is_known.any()
        self._given = keyword.relevance if stands else None

    def under(self, verdicts: Array) -> Array:
        """Each photo's relevance, or NaN if it failed. A verdict is 1 to keep, -1 to reject."""
        distinct, given = self._distinct, self._given
        verdicts = with_rejected_copies(verdicts, self._originals)
        sample = distinct[sample_of(self._is_known[distinct], verdicts[distinct])]
        fitted = fit_relevance(
            *(self._summaries[sample], self._distances[sample], verdicts[sample]),
            None if given is None else given[sample],
        )
        chances = np.empty(len(verdicts))
        for start in range(0, len(chances), PHOTOS_AT_ONCE):
            rows = slice(start, start + PHOTOS_AT_ONCE)
            summaries = self._summaries[rows].astype(np.float32)
            chances[rows] = fitted.chances(summaries, None if given is None else given[rows])
        chances[sample] = fitted.own
        chances = obeyed(chances, verdicts)[self._originals]
        return np.where(self._is_readable, chances, np.nan).astype(np.float32)
