"""The ingest task: read each photo of a batch once, and store what all later stages need."""

import hashlib
import operator
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from salientshape.errors import PhotoError, ThrottledError
from salientshape.files.filesystems import CONCURRENCY
from salientshape.files.prefetch import prefetched
from salientshape.files.redaction import hides_query
from salientshape.files.storage import concurrently
from salientshape.processes.child import on_photos
from salientshape.processes.chunks import attempt, chunks, file_load
from salientshape.run.job import Batch, Donor, Job
from salientshape.run.timing import timed
from salientshape.run.waiting import aside
from salientshape.sources.base import Item, Redirected
from salientshape.sources.kinds import open_source
from salientshape.stages.ingest import Decoder
from salientshape.store import parquet
from salientshape.store.photos import IngestedPhoto, read_ingest, read_photos, write_photos

WAITING_THREADS = 6  # Of a batch whose hosts throttle.

# Batches that wait share one image process, however many they are.
_decoding_aside = ThreadPoolExecutor(1)


@timed("reading")
def ingest_batch(job: Job, batch: Batch) -> Batch:
    """The batch's donors are passed on if the photos are still the ones that they have cuts of."""
    inherits = batch.inherits_cuts
    if batch.is_stored or parquet.is_whole(job.partition.ingest(batch.name)):
        inherits &= not batch.read_again
        downloads = open_source(job.source).downloads
        stored = read_ingest(job.partition, batch.name) if downloads else None
        redirected = stored["redirected"].to_pylist() if stored else []
    else:
        listed = batch.listing.read()
        photos = earlier = _donated(job, batch, listed["image"].to_pylist())
        if not earlier or batch.read_again:
            photos = _Reader(job, listed, earlier).photos()
            inherits &= [each.content for each in photos] == [each.content for each in earlier]
        write_photos(job.partition, batch.name, photos)
        redirected = [each.redirected for each in photos]
    donors = batch.donors if inherits else ()
    return replace(batch, donors=donors, redirected=np.flatnonzero(redirected), seconds=Counter())


def _donated(job: Job, batch: Batch, names: list[str]) -> list[IngestedPhoto]:
    """Under their listed `names`, which differ from some that format 1 gave."""
    if not batch.donors:
        return []

    def given(donor: Donor) -> list[IngestedPhoto]:
        stored = read_photos(job.partition, donor.name)
        return [stored[row] for row in donor.rows]

    photos = chain(*concurrently(given, batch.donors))
    return [replace(photo, image=name) for photo, name in zip(photos, names, strict=True)]


class _Reader:
    """Reads `listed` photos. Where that fails for one that was read `earlier`, that one stands."""

    def __init__(self, job: Job, listed: pa.Table, earlier: list[IngestedPhoto]) -> None:
        rows = listed.to_pylist()
        self._known = {row["image"]: row.pop("sha256") for row in rows}
        self._items = [Item(**row) for row in rows]
        self._earlier = {each.image: each for each in earlier}
        self._partition = job.partition
        self._job = job
        self._source = open_source(replace(job.source, waits=False))
        is_fleeting = self._source.downloads or hides_query(job.source.url)
        self._keeps_originals = is_fleeting and job.settings.keep_originals
        self._decoder = Decoder(job.settings.photo_seconds)

    def photos(self) -> list[IngestedPhoto]:
        """Those whose host asks for a pause are put off, and then waited for."""
        items = _hosts_in_turn(self._items) if self._source.downloads else self._items
        done = self._ingested(items, CONCURRENCY, operator.call)
        if put_off := [item for item in items if item.image not in done]:
            self._source = open_source(self._job.source)
            done |= aside(self._job, lambda: self._ingested(put_off, WAITING_THREADS, _call_aside))
        return [done[item.image] for item in self._items]

    def _ingested(
        self, items: list[Item], threads: int, call: Callable
    ) -> dict[str, IngestedPhoto]:
        reads = zip(
            items, prefetched(self._read, items, lambda item: item.size, threads), strict=True
        )
        files = (
            (item, attempt(read.result))
            for item, read in reads
            if not isinstance(read.exception(), ThrottledError)
        )
        parts = chunks(files, lambda each: _load(each[1]))
        decoded = (call(self._decoded, *zip(*chunk, strict=True)) for chunk in parts)
        return {photo.image: photo for photos in decoded for photo in photos}

    def _read(self, item: Item) -> bytes:
        """A link is followed a second time only to get an original that the results lack."""
        if self._source.downloads:
            if sha256 := self._known[item.image]:
                with suppress(FileNotFoundError):
                    return self._partition.read_original(sha256)
            earlier = self._earlier.get(item.image)
            if earlier and not (self._keeps_originals and earlier.status == "ok"):
                raise PhotoError("unavailable", "It was downloaded before.")
        return self._source.read(item)

    def _decoded(
        self, items: tuple[Item, ...], files: tuple[bytes | PhotoError, ...]
    ) -> list[IngestedPhoto]:
        photos, originals = [], {}
        copies = on_photos(self._decoder, Decoder.working_copies, files)
        for item, file, copy in zip(items, files, copies, strict=True):
            sha256 = hashlib.sha256(file).hexdigest() if isinstance(file, bytes) else None
            if isinstance(copy, PhotoError):
                photo = IngestedPhoto(item.image, item.version, copy.status, copy.cause, sha256)
            else:
                photo = IngestedPhoto(item.image, item.version, "ok", None, sha256, **vars(copy))
            earlier = self._earlier.get(item.image)
            if isinstance(file, Redirected) or (earlier and earlier.redirected):
                photo = replace(photo, redirected=True)
            if earlier and self._stands(earlier, photo):
                photo = earlier
            elif self._keeps_originals and photo.jpeg and sha256 and isinstance(file, bytes):
                originals[self._partition.original(sha256)] = file
            photos.append(photo)
        concurrently(lambda each: each.write(originals[each]), originals)
        return photos

    def _stands(self, earlier: IngestedPhoto, now: IngestedPhoto) -> bool:
        """A link that leads to another picture by now has died too."""
        if now.status == "opted_out":
            return False
        if now.sha256 is None or (earlier.status == "ok" and now.status != "ok"):
            return True
        return self._source.downloads and now.sha256 != earlier.sha256


def _load(file: bytes | PhotoError) -> float:
    return file_load(len(file)) if isinstance(file, bytes) else 0


def _call_aside(function: Callable, *arguments: Any) -> Any:
    return _decoding_aside.submit(function, *arguments).result()


def _hosts_in_turn(items: list[Item]) -> list[Item]:
    """Each host's first photo, then each one's second, so that no host takes all the threads."""
    seen: Counter[str] = Counter()

    def turn(item: Item) -> int:
        host = "/".join(item.url.split("/")[:3])
        seen[host] += 1
        return seen[host]

    return sorted(items, key=turn)
