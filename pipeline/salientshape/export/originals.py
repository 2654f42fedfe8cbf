"""A keyword's original files, read again and proven to be the ones that were cut."""

import hashlib
import threading
from collections.abc import Iterator

from salientshape.errors import PhotoError
from salientshape.sources.base import Item, SourceSpec
from salientshape.sources.kinds import open_source
from salientshape.store.record import Record


class Originals:
    """The source of a stored run. Threads may share it."""

    def __init__(self, record: Record) -> None:
        private = record.settings.allow_private_urls
        self.source = open_source(SourceSpec(record.source, record.keyword, record.photos, private))
        self._listing: Iterator[Item] | None = None
        self._listed: dict[str, Item] = {}
        self._lock = threading.Lock()

    def read(self, image: str, url: str, sha256: str) -> bytes:
        """The file behind these columns of a row of `objects`.

        Raises `PhotoError` if it is gone or has changed, and `StorageError` if the source is.
        """
        data = self.source.read(self._item(image) or Item(image, url, ""))
        if hashlib.sha256(data).hexdigest() != sha256:
            raise PhotoError("changed", "The file has changed since it was cut. Run again.")
        return data

    def _item(self, image: str) -> Item | None:
        """List no further than `image`: a run with a limit saw only the start of its source."""
        with self._lock:
            # A listing that fails is not kept, so that the next call starts a new one.
            listing, self._listing = self._listing or iter(self.source.items()), None
            while image not in self._listed and (item := next(listing, None)):
                self._listed[item.image] = item
            self._listing = listing
            return self._listed.get(image)
