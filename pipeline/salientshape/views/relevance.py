"""A stored keyword's relevance under new verdicts, without a run."""

from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from salientshape.store.stored import StoredKeyword
from salientshape_ops.ranking.relevance import relevance, signs
from salientshape_ops.vectors import stacked

_COLUMNS = [
    *("image", "status", "sha256", "duplicate_of", "near_duplicate_of"),
    *("summary", "distance", "relevance", "agreement"),
]


class LiveRelevance:
    """The summaries of a keyword's photos, loaded once."""

    def __init__(self, stored: StoredKeyword) -> None:
        table = stored.objects(_COLUMNS).filter(pc.field("status") == "ok")
        table = table.sort_by("image")  # As a run sees them.
        originals = pc.coalesce(table["near_duplicate_of"], table["duplicate_of"], table["image"])
        distinct = table.filter(pc.equal(originals, table["image"]))
        self._images, self._contents = table["image"].to_pylist(), distinct["sha256"].to_pylist()
        self._originals = pc.index_in(originals, distinct["image"].combine_chunks()).to_numpy()
        self._summaries = stacked(distinct["summary"].to_pylist())
        self._distances = distinct["distance"].to_numpy()
        # What the words said stands, and so does the relevance of format 1, which has no summaries.
        stands = stored.record.settings.appearance == "neural" or not self._summaries.any()
        said = pc.coalesce(distinct["relevance"], distinct["agreement"])
        self._given = said.to_numpy() if stands else None

    def under(self, verdicts: Mapping[str, str]) -> dict[str, float]:
        """Each readable photo's relevance by `image`, given "keep" or "reject" by `sha256`."""
        said = signs(map(verdicts.get, self._contents))
        chances = relevance(self._summaries, self._distances, said, self._given)
        return dict(zip(self._images, np.take(chances, self._originals).tolist(), strict=True))
