"""What the web app keeps in memory of the results, and how it follows changes to them."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from salientshape.errors import SalientShapeError, StorageError, pick
from salientshape.files.digest import digest
from salientshape.files.redaction import explain
from salientshape.files.storage import Location, concurrently
from salientshape.store.layout import MARKER, Partition, Store, keyword_of
from salientshape.store.stored import DamagedKeywordError, StoredKeyword
from salientshape.views.search import Search
from salientshape.views.web.keyword_rows import Json, KeywordRows, Version, described
from salientshape.views.web.loaded_run import LoadedRun
from salientshape_ops.types import Mask

R = TypeVar("R")

RECHECK_SECONDS = 2.0  # Between looks at the store.


class Snapshot:
    """All keywords at one moment. Where a method takes a `keyword`, None means all of them.

    `damaged` says why each keyword that cannot be read is left out.
    """

    def __init__(self, keywords: list[KeywordRows], damaged: dict[str, str]) -> None:
        self.keywords = {each.keyword: each for each in keywords}
        self.damaged = damaged
        self.by_id = {each.id: each for each in keywords}
        self.photos = sum(map(len, keywords))
        self._searches: dict[tuple[LoadedRun, ...], Search] = {}
        self._loading = threading.Lock()

    def select(self, keyword: str | None) -> list[KeywordRows]:
        if keyword is None or not (self.keywords or self.damaged):
            return [*self.keywords.values()]
        keyword = pick(keyword, [*self.keywords, *self.damaged])
        if keyword in self.damaged:
            raise SalientShapeError(self.damaged[keyword])
        return [self.keywords[keyword]]

    def photo(self, keyword_id: str, photo_id: str) -> tuple[KeywordRows, int]:
        """A readable photo's keyword and index; or a `LookupError`."""
        rows = self.by_id[keyword_id]
        if rows.filters["failed"][index := rows.run.index_of(photo_id)]:
            raise LookupError(photo_id)
        return rows, index

    def summary(self) -> Json:
        keywords = [
            {
                "keyword": each.keyword,
                "version": each.version,
                "photos": len(each),
                "sketches": [
                    f"api/sketches/{each.id}/{n}" for n in range(len(each.stored.record.sketches))
                ],
            }
            for each in self.keywords.values()
        ]
        return {"keywords": keywords, "notices": [*self.damaged.values()]}

    def search(self, keyword: str | None) -> Search | None:
        """The shapes, kept loaded; None if there is no photo to search."""
        runs = tuple(each.run for each in self.select(keyword) if each.stored.record.readable)
        with self._loading:
            if runs and runs not in self._searches:
                self._searches[runs] = Search(runs)
                self._searches[runs].preload()
            return self._searches.get(runs)

    def matches(self, keyword: str | None, silhouette: Mask, top: int) -> list[Json]:
        search = self.search(keyword)
        found = search.nearest([silhouette], top) if search else []
        photos = described(
            [(self.keywords[run.stored.partition.keyword], at) for run, at, _ in found]
        )
        return [
            photo | {"distance": distance}
            for photo, (*_, distance) in zip(photos, found, strict=True)
        ]


class ResultsCache:
    """The latest `Snapshot` of a store. A keyword that has not changed stays loaded."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._snapshot = Snapshot([], {})
        self._versions: dict[str, Version] = {}
        self._checked = -math.inf
        self._checking = threading.Lock()

    def read(self, reader: Callable[[Snapshot], R]) -> R:
        """`reader`'s answer. If a run has taken its files or rows away, it is asked again."""
        snapshot = self.refresh(RECHECK_SECONDS)
        try:
            return reader(snapshot)
        except (FileNotFoundError, LookupError):
            if (later := self.refresh()) is snapshot:
                raise
            return reader(later)

    def refresh(self, age: float = 0) -> Snapshot:
        """Look at the store, unless the last look was less than `age` seconds ago."""
        with self._checking:
            if time.monotonic() - self._checked >= age:
                if (versions := self._stored_versions()) != self._versions:
                    loaded = concurrently(lambda name: self._load(name, versions[name]), versions)
                    named = zip(versions, loaded, strict=True)
                    self._snapshot = Snapshot(
                        [each for each in loaded if isinstance(each, KeywordRows)],
                        {name: each for name, each in named if isinstance(each, str)},
                    )
                    self._versions = versions
                self._checked = time.monotonic()
            return self._snapshot

    def _load(self, keyword: str, version: Version) -> KeywordRows | str:
        """The keyword, or why it cannot be read."""
        known = self._snapshot.keywords.get(keyword)
        try:
            if known and known.version.run == version.run:
                return known if known.version == version else KeywordRows(known.run, version)
            stored = StoredKeyword(Partition(self._store.root, keyword))
            return KeywordRows(LoadedRun(stored), version)
        except (DamagedKeywordError, FileNotFoundError) as error:
            return f"The keyword {keyword!r} is left out. {explain(error)}"

    def _stored_versions(self) -> dict[str, Version]:
        """Of each published keyword, from listings whose number does not grow with the keywords."""
        root = self._store.root
        files, corrections = concurrently(Location.files, [root / "objects", root / "corrections"])
        if not files and (root / MARKER).info() is None:
            raise StorageError(f"The results are no longer at {root.url}. Were they moved?")
        counts = Counter(
            keyword_of(path.partition("/")[0]) for path in corrections if path.endswith(".parquet")
        )
        end = f"/{Partition.OBJECTS_NAME}"
        found = {keyword_of(path.removesuffix(end)): each for path, each in files.items()}
        return {
            keyword: Version(digest(root.url, repr(details)), counts[keyword])
            for keyword in self._store.keywords()
            if (details := found.get(keyword))
        }
