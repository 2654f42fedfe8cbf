"""A keyword's original files, read again and proven to be the ones that were cut."""

import hashlib
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from cryptography.fernet import Fernet

from salientshape.errors import PhotoError, SalientShapeError
from salientshape.files.redaction import hides_query
from salientshape.sources.archive import Archive
from salientshape.sources.base import Item, Source, SourceSpec
from salientshape.sources.folder import Folder
from salientshape.sources.kinds import open_source
from salientshape.sources.names import format_1_name
from salientshape.store.stored import StoredKeyword


class Originals:
    """The downloads that the results keep, and the source for the rest. Threads may share it."""

    def __init__(self, stored: StoredKeyword) -> None:
        self._stored = stored
        self._listings: dict[str, Iterator[Item]] = {}
        self._lock = threading.Lock()
        self._cipher = Fernet(Fernet.generate_key())  # A locator may hold a signed URL.

    @cached_property
    def _source(self) -> Source:
        record = self._stored.record
        private = record.settings.allow_private_urls
        return open_source(SourceSpec(self._stored.source, record.keyword, record.photos, private))

    def check(self) -> None:
        """Raise `SalientShapeError`, quickly, if no original can be had."""
        if not (self._source.downloads or hides_query(self._stored.source)):
            self._source.check()

    def read(self, image: str, url: str, sha256: str) -> bytes:
        """The file behind these columns of a row of `objects`.

        Raises `PhotoError` if it is gone or has changed, and `StorageError` if the source is.
        """
        if self._source.downloads or hides_query(self._stored.source):
            with suppress(FileNotFoundError):
                return self._stored.partition.read_original(sha256)
        data = self._source.read(self._item(image) or Item(image, url, ""))
        if hashlib.sha256(data).hexdigest() != sha256:
            raise PhotoError("changed", "The file has changed since it was cut. Run again.")
        return data

    def _item(self, image: str) -> Item | None:
        """What the source needs to read a photo, where its stored name and URL will not do.

        A folder needs no listing, unless the name is not UTF-8. Of several archives only the
        photo's own is listed. A list or a search is followed only as far as `image`.
        """
        source = self._source
        if isinstance(source, Folder) and "\\x" not in image:
            return None
        with self._lock:
            if (found := self._find(image)) is None:
                shard = source.shard_of(image) if isinstance(source, Archive) else ""
                try:
                    self._list_up_to(image, shard)
                except SalientShapeError:
                    if not source.downloads:  # The stored URL may do without its list.
                        raise
                found = self._find(image)
        return found

    def _list_up_to(self, image: str, shard: str) -> None:
        source = self._source
        # A listing that fails is not kept, so that the next call starts a new one.
        listing = self._listings.pop(shard, None) or iter(
            source.shard_items(shard) if isinstance(source, Archive) else source.items()
        )
        for item in listing:
            names = [item.image]
            if source.downloads and item.locator:
                names.append(format_1_name(item.locator))
            locator = self._cipher.encrypt(item.locator.encode())
            for name, rule in zip(names, ("REPLACE", "IGNORE"), strict=False):
                insert = f"INSERT OR {rule} INTO items VALUES (?, ?, ?, ?, ?)"
                self._listed.execute(insert, (name, *item[1:4], locator))
            if image in names and not isinstance(source, Archive):  # Its index is read whole.
                break
        self._listings[shard] = listing

    def _find(self, image: str) -> Item | None:
        query = "SELECT url, version, size, locator FROM items WHERE image = ?"
        for url, version, size, sealed in self._listed.execute(query, [image]):
            return Item(image, url, version, size, self._cipher.decrypt(sealed).decode())
        return None

    @cached_property
    def _listed(self) -> sqlite3.Connection:
        """A database without a name keeps what outgrows its cache in a private temporary file."""
        database = sqlite3.connect("", check_same_thread=False)
        database.execute("CREATE TABLE items (image PRIMARY KEY, url, version, size, locator)")
        weakref.finalize(self, database.close)
        return database
