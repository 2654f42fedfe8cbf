"""Stored results, as tables, SQL, sketch search, pictures and exports."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from salientshape.errors import UsageError
from salientshape.files.storage import concurrently
from salientshape.images.inputs import Path, Picture, listed, load_sketch
from salientshape.store.layout import Partition
from salientshape.store.reader import Keywords, StoreReader
from salientshape.store.stored import StoredKeyword

if TYPE_CHECKING:
    from distributed import Client

    from salientshape.export.exporter import Exported
    from salientshape.store.corrections import Action
    from salientshape.views.notebook import Gallery
    from salientshape.views.pictures import View
    from salientshape.views.search import Match, Search
    from salientshape_ops.types import Array


class Results(StoreReader):
    """What `run` stored at `url`, a folder or any fsspec URL. `keywords` lists what it holds."""

    def __init__(self, url: Path) -> None:
        super().__init__(url)
        self._searches: dict[tuple[str, ...], tuple[dict[str, str], Search]] = {}

    def correct(
        self,
        keyword: Keywords = None,
        *,
        keep: str | Sequence[str] = (),
        reject: str | Sequence[str] = (),
        masks: "Mapping[str, Path | Array] | None" = None,
        file: Path | None = None,
        undo: str | Sequence[str] = (),
        clear: str | Sequence[str] = (),
    ) -> dict[str, int]:
        """Do what `salientshape correct` does, and count the stored corrections by action."""
        from salientshape.review.correct import correct

        named = {"undo": undo, "clear": clear, "keep": keep, "reject": reject}
        actions = {cast("Action", action): listed(names) for action, names in named.items()}
        self.refresh()
        return correct(self, keyword, actions, masks or {}, file)

    def remove(self, keyword: str | Sequence[str]) -> None:
        """Do what `salientshape remove` does."""
        from salientshape.store.keywords import remove_keywords

        remove_keywords(self.store, listed(keyword), lambda _: None)
        self.refresh()

    def rename(self, keyword: str, to: str) -> None:
        """Do what `salientshape rename` does."""
        from salientshape.store.keywords import rename_keyword

        rename_keyword(self.store, keyword, to, lambda _: None)
        self.refresh()

    def search(self, keyword: Keywords = None) -> "Search":
        """The shapes of these keywords, kept loaded until a photo is corrected."""
        from salientshape.views.loaded import LoadedKeyword
        from salientshape.views.search import COLUMNS, Search

        def load(name: str) -> LoadedKeyword:
            return LoadedKeyword(StoredKeyword(Partition(self.store.root, name)), COLUMNS)

        states = self.each(keyword, lambda stored: stored.record.version + stored.corrections().key)
        names = tuple(states)
        if names not in self._searches or self._searches[names][0] != states:
            self._searches.pop(names, None)  # So that it is not in memory beside the new one.
            self._searches[names] = states, Search(concurrently(load, names))
        return self._searches[names][1]

    def query(
        self, sketch: Picture | Sequence[Picture], keyword: Keywords = None, top: int = 20
    ) -> "list[Match]":
        """The photos that best fit a sketch (a file, array or PIL image) or any of several."""
        sketches = listed(sketch)
        if top < 1 or not sketches:
            raise UsageError("A query needs a sketch, and a `top` of at least 1.")
        silhouettes = [*map(load_sketch, sketches)]
        try:
            return self.search(keyword).best(silhouettes, top)
        except FileNotFoundError:  # A run has replaced the rows that the search was reading.
            self._searches.clear()
            self.refresh()
            return self.search(keyword).best(silhouettes, top)

    def show(
        self, what: "str | Sequence[Match] | None" = None, top: int = 12, view: "View" = "cutout"
    ) -> "Gallery":
        """For a notebook: the first `top` of a query's matches, of a keyword, or of each one."""
        from salientshape.views.notebook import gallery

        if top < 1:
            raise UsageError("`top` must be at least 1.")
        if what is None or isinstance(what, str):
            rows = self.each(what, lambda stored: stored.objects(["image", "rank"])[:top])
            best = ((name, row) for name, table in rows.items() for row in table.to_pylist())
            return gallery(self, [(name, row["image"]) for name, row in best if row["rank"]], view)
        return gallery(self, [(match.keyword, match.image) for match in what[:top]], view)

    def export(
        self,
        to: Path,
        format: str,
        *,
        keyword: Keywords = None,
        top: int | None = None,
        has_object: bool = False,
        all: bool = False,
        where: str | None = None,
        sketch: Picture | Sequence[Picture] | None = None,
        split: str | Sequence[float] | None = None,
        aspect: str | float | None = None,
        trim: bool = False,
        allow_shrink: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        client: "Client | None" = None,
        report: Callable[[int, int], None] = lambda done, total: None,
    ) -> "Exported":
        """Do what `salientshape export` does. `report` is told how many photos are done so far.

        `split` is "90/10" or (90, 10). `aspect` is "16:9", or width over height. The work is
        done by local processes, or on the cluster of a `scheduler`'s address or of a Dask `client`.
        """
        from salientshape.cluster.choice import Compute
        from salientshape.export.exporter import export
        from salientshape.export.options import Options

        silhouettes = [] if sketch is None else [*map(load_sketch, listed(sketch))]
        if sketch is not None and not silhouettes:
            raise UsageError("The list of sketches is empty. Give None for no sketch.")
        choice = keyword, top, has_object, all, where, silhouettes
        options = Options(format, *choice, split, aspect, trim, allow_shrink)
        compute = Compute(workers, scheduler, client)

        def query(count: int) -> list[tuple[str, str]]:
            matches = self.search(keyword).best(silhouettes, count)
            return [(match.keyword, match.image) for match in matches]

        self.refresh()
        return export(self, os.fspath(to), options, query, compute, report)
