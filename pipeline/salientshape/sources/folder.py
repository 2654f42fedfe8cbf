"""Photos in and below a folder, or matching a glob, at any fsspec URL."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from salientshape.errors import PhotoError, StorageError
from salientshape.files.storage import PATIENCE, Location
from salientshape.sources.base import (
    Item,
    SourceSpec,
    file_version,
    is_photo,
    refuse_oversized,
    storable,
)
from salientshape.sources.patterns import files_below, last_name, split_pattern


class Folder:
    downloads = False

    def __init__(self, spec: SourceSpec) -> None:
        self._url = spec.url

    @cached_property
    def _place(self) -> tuple[Location, str]:
        """The folder and the glob below it, for work in progress, which waits out a hiccup."""
        return split_pattern(self._url, PATIENCE)

    def keywords(self) -> list[str]:
        return [last_name(split_pattern(self._url)[0].url)]

    def check(self) -> None:
        root = split_pattern(self._url)[0]
        if (info := root.info()) is None:
            raise StorageError(f"There is no folder {root.url}")
        if info["type"] != "directory":
            raise StorageError(
                f"{root.url} is a file, but neither an archive (.zip, .tar) "
                "nor a URL list (.txt, .csv, .tsv, .parquet)."
            )

    def items(self) -> Iterator[Item]:
        root, pattern = self._place
        for name, info in files_below(root, pattern).items():
            if is_photo(name) and not _is_special(root, name, info):
                yield file_item(root, name, info)

    def read(self, item: Item) -> bytes:
        refuse_oversized(item.size)
        name = os.fsdecode(unquote_to_bytes(item.locator)) if item.locator else item.image
        try:
            return (self._place[0] / name).read()
        except FileNotFoundError:
            raise PhotoError("unavailable", "The file is gone, or is a broken link.") from None
        except StorageError as error:
            self.check()
            raise PhotoError("unavailable", str(error)) from None


def file_item(root: Location, name: str, info: dict[str, Any]) -> Item:
    """The file `name` of the `Folder` at `root`, from fsspec's details of it."""
    image, url = storable(name), storable((root / name).url)
    locator = "" if image == name else quote(os.fsencode(name))
    return Item(image, url, file_version(info), info.get("size") or 0, locator)


def _is_special(root: Location, name: str, info: dict[str, Any]) -> bool:
    """A pipe or a device, or a link to one: reading it might never end."""
    return info["type"] == "other" and root.is_local and os.path.exists((root / name).path)
