"""Photos in and below a folder, or matching a glob, at any fsspec URL."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote, unquote_to_bytes

from fsspec.utils import glob_translate

from salientshape.errors import PhotoError, StorageError
from salientshape.sources.base import Item, SourceSpec, file_version, is_photo, refuse_oversized
from salientshape.storage import Location

_FIRST_PATTERN = re.compile(r"/(?=[^/]*[*?\[])")


class Folder:
    def __init__(self, spec: SourceSpec) -> None:
        self._url = spec.url

    @cached_property
    def _place(self) -> tuple[Location, str]:
        """The folder, and the glob below it if any. A real folder named `a[1]` is no glob."""
        first, chain, rest = self._url.partition("::")
        wild = _FIRST_PATTERN.search(first)
        if wild is None or Location(self._url).info() is not None:
            return Location(self._url), ""
        root = first[: wild.end()].removesuffix("" if first[: wild.end()].endswith("://") else "/")
        return Location((root or "/") + chain + rest), first[wild.end() :]

    @property
    def root(self) -> Location:
        return self._place[0]

    def keywords(self) -> list[str]:
        return [self.root.url.rstrip("/").rpartition("/")[2]]

    def check(self) -> None:
        info = self.root.info()
        if info is None or info["type"] != "directory":
            raise StorageError(f"There is no folder {self.root.url}")

    def items(self) -> Iterator[Item]:
        glob = self._place[1]
        pattern = re.compile(glob_translate(glob) if glob else "")
        for name, info in sorted(self.root.patient().files().items()):
            special = info["type"] == "other" and not info.get("islink")  # A pipe or a device.
            if is_photo(name) and pattern.match(name) and not special:
                yield self._item(name, file_version(info), info.get("size") or 0)

    def _item(self, name: str, version: str, size: int) -> Item:
        raw = os.fsencode(name)
        image = raw.decode(errors="backslashreplace")  # Parquet strings must be UTF-8.
        locator = "" if image == name else quote(raw)
        return Item(image, (self.root / image).url, version, size, locator)

    def read(self, item: Item) -> bytes:
        refuse_oversized(item.size)
        name = os.fsdecode(unquote_to_bytes(item.locator)) if item.locator else item.image
        try:
            return (self.root.patient() / name).read()
        except FileNotFoundError:
            raise PhotoError("unavailable", "The file is gone, or is a broken link.") from None
        except StorageError as error:
            self.check()
            raise PhotoError("unavailable", str(error)) from None
