"""Find the stored photo that a person means by a name, a path, a URL or an exported file."""

import posixpath
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import UsageError, suggestion
from salientshape.export.names import photo_stems
from salientshape.files.redaction import redact
from salientshape.store.columns import each_value
from salientshape.store.stored import StoredKeyword
from salientshape.supervised.truth.base import normal, path_parts

MOST_COMPARED = 10_000  # Names among which a suggestion is looked for.


class Found(NamedTuple):
    """`row` is the photo's position in its keyword's `objects`."""

    keyword: str
    image: str
    row: int


class Photos:
    """The readable photos of one keyword, whose exports lie in `folder`."""

    def __init__(self, stored: StoredKeyword, folder: str) -> None:
        self.keyword, self.folder = stored.partition.keyword, folder
        table = stored.objects(["image", "url", "rank", "width", "height"])
        self._all_images = table["image"]
        self._table = table[: len(table) - table["rank"].null_count]
        self.images, self.urls = self._table["image"], self._table["url"]

    def size(self, index: int) -> dict[str, int]:
        return {side: self._table[side][index].as_py() for side in ("width", "height")}

    def found(self, index: int) -> Found:
        return Found(self.keyword, self.images[index].as_py(), index)

    @cached_property
    def exported(self) -> pa.ChunkedArray:
        """The path of each photo in an export."""
        stems = photo_stems(self.folder, self._all_images.combine_chunks(), None)
        paths = pc.binary_join_element_wise(stems[: len(self.images)], ".jpg", "")
        return pa.chunked_array([paths])


class _Lookup:
    """The photos by their keys. So as to stay small, it holds only the keys' 64-bit hashes."""

    def __init__(self, keywords: Sequence[Photos], keys: Callable[[Photos], Iterable[str]]) -> None:
        self._keywords = keywords
        self._starts = np.cumsum([0, *(len(each.images) for each in keywords)])
        hashes = np.fromiter(map(hash, chain.from_iterable(map(keys, keywords))), np.int64)
        self._order = np.argsort(hashes)
        self._hashes = hashes[self._order]

    def __getitem__(self, key: str) -> Iterator[Found]:
        start, end = self._hashes.searchsorted([hash(key), hash(key) + 1])
        for photo in self._order[start:end]:
            owner = self._starts.searchsorted(photo, "right") - 1
            yield self._keywords[owner].found(int(photo - self._starts[owner]))


class Finder:
    """Looks among each keyword's `photos`."""

    def __init__(self, photos: Mapping[str, Photos]) -> None:
        self._photos = photos

    @cached_property
    def _by_name(self) -> list[_Lookup]:
        return self._lookups(
            lambda photos: _names(photos.images),
            lambda photos: _names(photos.urls),
            lambda photos: _names(photos.images, f"{photos.keyword}/"),
        )

    @cached_property
    def _by_stem(self) -> list[_Lookup]:
        return self._lookups(
            lambda photos: _stems(photos.images), lambda photos: _stems(photos.exported)
        )

    def _lookups(self, *keys: Callable[[Photos], Iterable[str]]) -> list[_Lookup]:
        return [_Lookup([*self._photos.values()], each) for each in keys]

    def find(self, name: str, keyword: str | None = None) -> Found:
        """The photo of that exact name; else the one whose path ends most like it."""
        name = name.strip()

        def within(lookups: list[_Lookup], key: str) -> list[Found]:
            photos = {photo for lookup in lookups for photo in lookup[key]}
            return sorted(each for each in photos if keyword in (None, each.keyword))

        found = within(self._by_name, normal(name))
        if not found and (alike := within(self._by_stem, path_parts(name)[0])):
            fits = {each: self._fit(name, each) for each in alike}
            best = max(fits.values())
            found = [each for each, fit in fits.items() if fit and fit == best]
        if not found:
            hint = _hint(
                redact(name), [self._photos[keyword]] if keyword else self._photos.values()
            )
            raise UsageError(f"There is no readable photo {redact(name)!r}. {hint}")
        if len(found) > 1:
            one, other = (f"{each.keyword}/{each.image}" for each in found[:2])
            raise UsageError(
                f"{redact(name)!r} could be {one!r} or {other!r}. Write it in one of those ways, "
                "or name the keyword."
            )
        return found[0]

    def _fit(self, name: str, photo: Found) -> tuple[int, ...]:
        """Greater for a better fit, and empty if the folders that both of them name differ."""
        path = self._photos[photo.keyword].exported[photo.row].as_py()
        folder, _, exported = path.partition("/")
        same_suffix = posixpath.splitext(name)[1] == posixpath.splitext(photo.image)[1]
        typed, folders = path_parts(name), {normal(folder), normal(photo.keyword)}
        fits = (
            (min(len(typed), len(own)), not folders.isdisjoint(typed[len(own) :]), same_suffix)
            for own in (path_parts(photo.image.strip()), path_parts(exported.strip()))
            if typed[: len(own)] == own[: len(typed)]
        )
        return max(fits, default=())


def _names(column: pa.ChunkedArray, prefix: str = "") -> Iterator[str]:
    return (normal((prefix + name).strip()) for name in each_value(column))


def _stems(column: pa.ChunkedArray) -> Iterator[str]:
    return (path_parts(name.strip())[0] for name in each_value(column))


def _hint(name: str, within: Iterable[Photos]) -> str:
    """Of very many names, only those near this one in the alphabet are compared with it."""
    names = sorted({image for photos in within for image in each_value(photos.images)})
    start = max(min(bisect(names, name) - MOST_COMPARED // 2, len(names) - MOST_COMPARED), 0)
    return suggestion(name, names[start : start + MOST_COMPARED]) if names else ""
