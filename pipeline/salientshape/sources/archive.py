"""Photos in zip or tar archives, such as WebDataset shards, at any fsspec URL.

Listing reads each archive's index once and notes in every item where its bytes lie. Reading a photo
is then one range request, whatever the size of the archive. Nothing is ever extracted by name.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from posixpath import join

from salientshape.errors import PhotoError, SalientShapeError
from salientshape.files.storage import PATIENCE, Location, concurrently
from salientshape.sources import members
from salientshape.sources.base import Item, SourceSpec, file_version, is_photo, storable
from salientshape.sources.members import BROKEN, Member
from salientshape.sources.patterns import File, matcher, named_files, own_name
from salientshape.sources.ranges import needs_copy, open_ranges

_CHAINED = re.compile(r"(zip|tar)://(.*?)::(.*)", re.IGNORECASE)  # As fsspec names what is inside.


class Archive:
    downloads = False

    def __init__(self, spec: SourceSpec) -> None:
        chained = _CHAINED.fullmatch(spec.url)
        self._format, inside, self._url = chained.groups() if chained else ("", "", spec.url)
        self._inside = inside.strip("/")
        self._is_limited = spec.limit is not None

    def keywords(self) -> list[str]:
        return [self._split_inside()[0].rstrip("/").rpartition("/")[2] or own_name(self._url)]

    def check(self) -> None:
        needs_copy(named_files(self._url, most=1)[0])

    def items(self) -> Iterator[Item]:
        files = named_files(self._url, PATIENCE)
        in_turn = map if self._is_limited else concurrently  # A limit may spare the later shards.
        return chain.from_iterable(in_turn(self._items_of, files))

    def shard_of(self, image: str) -> str:
        """The name of the archive that would hold this photo. A lone archive has none."""
        return next(filter(self._shards.__contains__, accumulate(image.split("/"), join)), "")

    def shard_items(self, shard: str) -> list[Item]:
        return self._items_of(self._shards[shard]) if shard in self._shards else []

    @cached_property
    def _shards(self) -> dict[str, File]:
        return {file.name: file for file in named_files(self._url, PATIENCE)}

    def _items_of(self, file: File) -> list[Item]:
        kind = self._format.lower() or ("zip" if file.base_name.lower().endswith(".zip") else "tar")
        copied = needs_copy(file)
        named = (_shared_members if self._inside else _members)(file, kind, copied)
        location, url = file.location, storable(file.location.url)
        place = (location.root, location.below, file.size, file.version, copied)
        items = [
            Item(
                f"{file.name}/{image}" if file.name else image,
                f"{kind}://{storable(member.name)}::{url}",
                member.version,
                member.size,
                json.dumps([place, member._replace(name="", version="")]),
            )
            for image, member in sorted(self._photos(named).items())
        ]
        if named.get(BROKEN.name) == BROKEN:
            locator = json.dumps([place, BROKEN])
            items.append(Item(file.name or file.base_name, url, file.version, 0, locator))
        return items

    def _photos(self, named: dict[str, Member]) -> dict[str, Member]:
        """By name below the chosen folder."""
        folder, pattern = f"{self._inside}/", ""
        if not any(name.startswith(folder) for name in named):
            folder, pattern = self._split_inside()
        matches = matcher(pattern or "**")
        below = {name[len(folder) :]: named[name] for name in named if name.startswith(folder)}
        return {name: member for name, member in below.items() if is_photo(name) and matches(name)}

    def _split_inside(self) -> tuple[str, str]:
        """The folder inside the archive, with its last slash, and the pattern below it."""
        path = self._inside and f"{self._inside}/"
        literal = re.match(r"([^/*?\[{]+/)*", path)
        assert literal
        return literal[0], self._inside[literal.end() :]

    def read(self, item: Item) -> bytes:
        if not item.locator:
            raise PhotoError("unavailable", "The photo is no longer in the archive.")
        (root, below, size, version, copied), fields = json.loads(item.locator)
        file, member = File("", Location(root, below=below), size, version), Member(*fields)
        members.refuse_unreadable(member)
        try:
            record = open_ranges(file, copied).between(member.start, member.end)
        except FileNotFoundError:
            raise PhotoError("unavailable", "The archive is gone.") from None
        if (data := members.content(member, record)) is not None:
            return data
        if (info := file.location.patient().info()) is None or file_version(info) != version:
            raise PhotoError("unavailable", "The archive has changed since it was listed.")
        raise PhotoError("damaged", "The member does not match its size or checksum.")


def _members(file: File, kind: str, copied: bool) -> dict[str, Member]:
    """By plain name. Of two alike the later counts, as when unpacking."""
    ranges = open_ranges(file, copied)
    listed = list(
        members.zip_members(ranges) if kind == "zip" else members.tar_members(ranges, file.version)
    )
    if listed == [BROKEN] and not file.name:
        raise SalientShapeError(f"{file.location.url} is damaged, or is no {kind} archive.")
    return {_plain_name(member.name): member for member in listed}


_shared_members = lru_cache(maxsize=2)(_members)  # For an archive with a folder per keyword.


def _plain_name(name: str) -> str:
    """A member's name as a relative path that cannot climb: `/a/../b.jpg` is `a/__/b.jpg`."""
    parts = re.split(r"[/\\]", name)
    return storable(
        "/".join("__" if part == ".." else part for part in parts if part not in ("", "."))
    )
