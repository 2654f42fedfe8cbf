"""One published keyword's rows under one state of the corrections, and what the page is told."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.digest import digest
from salientshape.store import kept
from salientshape.views.web.captions import captions
from salientshape.views.web.loaded_run import SHOWN, LoadedRun
from salientshape.views.web.reasons import explanation, outcome
from salientshape_ops.ranking.pruning import HAS_OBJECT
from salientshape_ops.ranking.review import review_priority
from salientshape_ops.types import Array

Json = dict[str, Any]

FILTERS = ("all", "kept", "dropped", "copy", "failed", "corrected", "changing")


class Version(NamedTuple):
    """`run` changes whenever a keyword is published, and `corrections` with each one to it."""

    run: str
    corrections: int


class KeywordRows:
    """Only the photos that are shown become Python objects. The rest stay in columns."""

    def __init__(self, run: LoadedRun, version: Version) -> None:
        self.run = run
        self.stored = run.stored
        self.version = version
        self.keyword = run.stored.partition.keyword
        self.id = run.id
        self._corrections = run.stored.corrections()
        self._has_news = self._corrections.key != run.stored.record.corrections
        table = run.table()
        self._table = table.append_column("reason", kept.reasons(table))

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def filters(self) -> dict[str, Array]:
        """Which photos pass each of `FILTERS`."""
        reasons = self._table["reason"]
        filters = {name: _equal(reasons, name) for name in ("copy", "failed")}
        filters["kept"] = reasons.is_null().to_numpy()
        filters["dropped"] = ~(filters["kept"] | filters["copy"] | filters["failed"])
        filters["all"] = np.ones(len(self), bool)
        filters["corrected"] = self._table["verdict"].is_valid().to_numpy()
        later = self._kept_after_next_run() if self._has_news else filters["kept"]
        filters["changing"] = later != filters["kept"]
        return filters

    @cached_property
    def relevance(self) -> Array:
        """With what the corrections teach, as the next run will find it. NaN for a failed photo."""
        if not self._has_news:
            return self.run.relevance
        keeps, rejects = (_equal(self._table["verdict"], each) for each in ("keep", "reject"))
        return self.run.live_relevance.under(keeps.astype(np.int8) - rejects)

    @cached_property
    def priorities(self) -> Array:
        """In the review queue: lower comes first, and infinity never."""
        settled = self.filters["corrected"] | self.filters["copy"] | self.filters["failed"]
        priorities = review_priority(self.relevance, self._table["quality"].to_numpy())
        return np.where(settled, np.inf, priorities)

    def _kept_after_next_run(self) -> Array:
        table = self._table.drop_columns("has_object")
        table = table.append_column("has_object", pa.array(self.relevance >= HAS_OBJECT))
        return kept.reasons(table).is_null().to_numpy()

    def row(self, index: int) -> Json:
        return self._table.slice(index, 1).to_pylist()[0]

    def picture_version(self, index: int) -> str:
        corrected = self._corrections.masks.get(self.run.contents[index].as_py())
        return digest(self.version.run, corrected and corrected["mask"])

    def describe(self, indices: Sequence[int]) -> list[Json]:
        """What the page is told of these photos. Each call looks through all the names once."""
        originals = [int(self.run.originals[i]) if self.filters["copy"][i] else i for i in indices]
        labels = captions(self.run.images, [*indices, *originals])
        rows = self._table.take(indices).to_pylist()
        return [
            {name: row[name] for name in SHOWN}
            | {
                "keyword": self.keyword,
                "url": self.run.url(index),
                "version": self.picture_version(index),
                "label": labels[index],
                "outcome": outcome(row["reason"]),
                "reason": explanation(row, labels[original], self.filters["changing"][index]),
                "relevance": None if np.isnan(value := self.relevance[index]) else float(value),
                "verdict": row["verdict"],
            }
            for index, original, row in zip(indices, originals, rows, strict=True)
        ]


def described(photos: Sequence[tuple[KeywordRows, int]]) -> list[Json]:
    """`describe` for photos of any keywords."""
    indices = defaultdict(list)
    for keyword, index in photos:
        indices[keyword].append(index)
    found = {keyword: iter(keyword.describe(each)) for keyword, each in indices.items()}
    return [next(found[keyword]) for keyword, _ in photos]


def _equal(column: pa.ChunkedArray, value: str) -> Array:
    return pc.equal(column, value).fill_null(False).to_numpy()
