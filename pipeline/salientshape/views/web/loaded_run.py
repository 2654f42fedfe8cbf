"""What stays loaded of a published keyword while corrections come and go."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.export.originals import Originals
from salientshape.files.digest import digest
from salientshape.files.outputs import folded
from salientshape.store import kept
from salientshape.store.stored import StoredKeyword
from salientshape.views import relevance, search
from salientshape.views.loaded import LoadedKeyword
from salientshape_ops.types import Array

SHOWN = ("image", "rank", "width", "height", "quality")
PREFIX = 8  # Digits of a photo's SHA-256 that begin its ID, and by which it is looked for.

_DESCRIBED = (*SHOWN, *kept.COLUMNS, "error", "dropped_by", "sha256")
_COLUMNS = tuple(dict.fromkeys((*_DESCRIBED, *relevance.COLUMNS, *search.COLUMNS)))


class LoadedRun(LoadedKeyword):
    """A photo's address is made from its keyword, name and content, and so outlasts a rerun."""

    def __init__(self, stored: StoredKeyword) -> None:
        super().__init__(stored, _COLUMNS)
        self.id = digest(stored.partition.keyword)
        self.files = Originals(stored)
        self.contents = self._table["sha256"]
        self._by_id: dict[str, int] = {}  # Only of the photos whose addresses were needed.

    @cached_property
    def live_relevance(self) -> relevance.LiveRelevance:
        return relevance.LiveRelevance(self)

    def image(self, index: int) -> str:
        return self.images[index].as_py()

    def url(self, index: int) -> str:
        return f"photos/{self.id}/{self._photo_id(index)}"

    def index_of(self, photo_id: str) -> int:
        """Raises `KeyError` if no photo has this ID."""
        prefix = photo_id.partition("_")[0]
        if photo_id not in self._by_id and len(prefix) in (0, PREFIX):
            alike = pc.starts_with(self.contents, prefix) if prefix else self.contents.is_null()
            for index in pc.indices_nonzero(alike).to_pylist():
                self._photo_id(index)
        return self._by_id[photo_id]

    def indices_of(self, urls: Iterable[str]) -> list[int]:
        """The indices of those `urls` that are this keyword's."""
        indices = []
        for url in urls:
            with suppress(KeyError):
                indices.append(self.index_of(url.removeprefix(f"photos/{self.id}/")))
        return indices

    def copies(self, index: int) -> list[int]:
        """Every photo of the same picture, the best first; none if there is only this one."""
        best = int(self.originals[index])
        others = np.flatnonzero(self.originals == best)
        return [best, *others[others != best].tolist()] if len(others) > 1 else []

    def named(self, text: str) -> Array:
        """Which photos have `text` in their names, whatever its case and percent-encoding."""
        if not (wanted := _folded(text.strip())):
            return np.ones(len(self), bool)
        return pc.match_substring(self._folded_names, wanted).to_numpy(zero_copy_only=False)

    @cached_property
    def _folded_names(self) -> pa.Array:
        names = self.images.combine_chunks()
        is_odd = pc.or_(pc.invert(pc.string_is_ascii(names)), pc.match_substring(names, "%"))
        odd = pa.array((_folded(each.as_py()) for each in names.filter(is_odd)), pa.string())
        return pc.replace_with_mask(pc.ascii_lower(names), is_odd, odd)

    def _photo_id(self, index: int) -> str:
        sha256 = self.contents[index].as_py() or ""
        photo_id = f"{sha256[:PREFIX]}_{digest(self.image(index), sha256)}"
        self._by_id[photo_id] = index
        return photo_id


def _folded(name: str) -> str:
    return folded(unquote(name))
