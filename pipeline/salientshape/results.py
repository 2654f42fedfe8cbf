"""Stored results, as tables, SQL and sketch search."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from salientshape.errors import UsageError, pick
from salientshape.store.layout import Shelf, Store
from salientshape.store.stored import StoredKeyword

if TYPE_CHECKING:
    from salientshape.search import Match, Search

Path = str | os.PathLike[str]


class Results:
    """What `run` stored at `url`, a folder or any fsspec URL. `keywords` lists what it holds."""

    def __init__(self, url: Path) -> None:
        self.store = Store.open(os.fspath(url))
        self.keywords = self.store.keywords()
        self._stored: dict[str, StoredKeyword] = {}
        self._searches: dict[str | None, Search] = {}

    def __repr__(self) -> str:
        return f"Results({self.store.root.url!r})"

    def select(self, keyword: str | None = None) -> list[str]:
        """Just `keyword`, checked; or all keywords for None."""
        if not self.keywords:
            raise UsageError(
                f"{self.store.root.url} has no finished keyword. `salientshape status` says why."
            )
        return self.keywords if keyword is None else [pick(keyword, self.keywords)]

    def stored(self, keyword: str) -> StoredKeyword:
        """One keyword's record, rounds, working copies, sketches and prior."""
        [keyword] = self.select(keyword)
        if keyword not in self._stored:
            self._stored[keyword] = StoredKeyword(Shelf(self.store.root, keyword))
        return self._stored[keyword]

    def objects(self, keyword: str | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        """The `objects` table with a leading `keyword` column, by keyword and rank."""
        columns = columns and [name for name in columns if name != "keyword"]
        tables = ((name, self.stored(name).objects(columns)) for name in self.select(keyword))
        return pa.concat_tables(
            table.add_column(0, "keyword", pa.repeat(name, len(table))) for name, table in tables
        )

    def sql(self, query: str, parameters: Sequence[object] = ()) -> pa.Table:
        """Run a DuckDB query in which each table of the store is a view."""
        from salientshape.store.sql import connect

        with connect(self.store) as database:
            return database.execute(query, parameters).to_arrow_table()

    def search(self, keyword: str | None = None) -> "Search":
        """The shapes of one keyword or of all, kept loaded for later queries."""
        from salientshape.search import Search

        if keyword not in self._searches:
            shelves = [Shelf(self.store.root, name) for name in self.select(keyword)]
            self._searches[keyword] = Search(shelves)
        return self._searches[keyword]

    def query(
        self, sketch: Path | Sequence[Path], keyword: str | None = None, top: int = 20
    ) -> "list[Match]":
        """The photos that best fit a sketch file, or any of several, best first."""
        from salientshape.drawings import load_silhouette

        files = [sketch] if isinstance(sketch, str | os.PathLike) else sketch
        if top < 1 or not files:
            raise UsageError("A query needs a sketch, and a `top` of at least 1.")
        return self.search(keyword).best([load_silhouette(os.fspath(each)) for each in files], top)
