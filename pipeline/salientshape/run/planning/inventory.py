"""What is stored of a keyword's photos, and which of it still holds for the source's listing."""

import hashlib
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import PASSING_STATUSES, PhotoError
from salientshape.files.prefetch import prefetched
from salientshape.files.storage import concurrently
from salientshape.processes.chunks import attempt
from salientshape.run.job import LISTING, Job
from salientshape.run.planning.renaming import present_names
from salientshape.sources.base import Item
from salientshape.sources.kinds import open_source
from salientshape.store import parquet
from salientshape.store.columns import BLOCK, batched, flags
from salientshape.store.photos import read_ingest
from salientshape.store.schema import INGEST, PHOTOS_SIZE_KEY
from salientshape_ops.types import Array

_STORED = ["image", "version", "status", "sha256"]
_OUTCOME = ["image", "status", "sha256"]


class Inventory:
    """A source's `listed` photos, by name, beside the `found` files of its keyword."""

    def __init__(self, job: Job) -> None:
        self._job = job
        items = islice(open_source(job.source).items(), job.source.limit)
        tables = [pa.table([*zip(*part, strict=True)], LISTING) for part in batched(items)]
        self.listed = pa.concat_tables([LISTING.empty_table(), *tables]).sort_by("image")
        self.found = job.partition.files()

    @cached_property
    def batches(self) -> dict[str, pa.Table]:
        """The rows of each whole batch, published or not, by its name."""
        partition = self._job.partition

        def rows_of(name: str) -> pa.Table | None:
            try:
                table = read_ingest(partition, name)
            except FileNotFoundError:
                return None
            size = int(table.schema.metadata[PHOTOS_SIZE_KEY])
            is_whole = size == self.found[partition.photos(name).below]
            return table.select(_STORED).replace_schema_metadata() if is_whole else None

        stems = {path.rpartition("/")[2].removesuffix(".parquet") for path in self.found}
        names = sorted(name for name in stems if partition.photos(name).below in self.found)
        tables = zip(names, concurrently(rows_of, names), strict=True)
        return {name: rows for name, rows in tables if rows}

    @cached_property
    def stored(self) -> pa.Table:
        """The rows of all `batches` in turn, each with its row in the listing, or -1."""
        return self._placed([INGEST.empty_table().select(_STORED), *self.batches.values()])

    @cached_property
    def published(self) -> pa.Table:
        """The outcomes in `objects`, each with its row in the listing, or -1."""
        table = parquet.read_if_whole(self._job.partition.objects, _OUTCOME)
        return self._placed([table or INGEST.empty_table().select(_OUTCOME)])

    def holdings(self) -> Array:
        """For each listed photo, a row of `stored` that spares reading it, or else -1."""
        listed = self.stored["listed"].to_numpy()
        unchanged, is_ok = self._unchanged(), _has(self.stored["status"], ["ok"])
        statuses = pc.unique(self.stored["status"]).to_pylist()
        retried = [each for each in statuses if deserves_retry(self._job, each)]
        current = unchanged & ~_has(self.stored["status"], retried)
        # A failed row never displaces one that holds the photo.
        rows = np.flatnonzero(current & (is_ok | ~np.isin(listed, listed[unchanged & is_ok])))

        # An interrupted run can leave both a batch and its successor.
        sizes = np.array([*map(len, self.batches.values())], int)
        batch = np.repeat(np.arange(len(sizes)), sizes)
        is_stale = np.array([not name.startswith(self._job.keys.ingest) for name in self.batches])
        outdated = np.bincount(batch[~current], minlength=len(sizes))
        files = (self._job.partition.cuts(name, 0, self._job.keys.cut) for name in self.batches)
        is_uncut = np.array([file.below not in self.found for file in files])
        preference = np.argsort(np.lexsort((-sizes, is_uncut, outdated, is_stale)))
        rows = rows[np.argsort(preference[batch[rows]], kind="stable")]
        photos, first = np.unique(listed[rows], return_index=True)
        held = np.full(len(self.listed), -1)
        held[photos] = rows[first]
        return held

    @cached_property
    def _names(self) -> dict[str, str]:
        partition = self._job.partition
        old = (t for n, t in self.batches.items() if partition.ingest(n).below not in self.found)
        stored = {image for rows in old for image in rows["image"].to_pylist()}
        return present_names(self._job, stored, self.listed)

    def _placed(self, tables: list[pa.Table]) -> pa.Table:
        table = pa.concat_tables(tables).combine_chunks()
        if self._names:
            images = [self._names.get(each, each) for each in table["image"].to_pylist()]
            table = table.set_column(0, "image", pa.array(images, pa.string()))
        rows = pc.index_in(table["image"], self.listed["image"].combine_chunks())
        return table.append_column("listed", rows.fill_null(-1))

    def _unchanged(self) -> Array:
        """Which `stored` rows have files with the stamp that they had, or else the same content.

        Copying a folder gives its files new stamps. One that cannot be read now counts as
        unchanged.
        """
        stored, listed = self.stored, self.stored["listed"].to_numpy()
        versions = self.listed["version"].take(pa.array(listed, mask=listed < 0))
        same = flags(pc.equal(stored["version"], versions))
        was_read = stored["sha256"].is_valid().to_numpy() & (listed >= 0)
        rows = np.flatnonzero(was_read & ~np.isin(listed, listed[same & was_read]))
        photos, photo = np.unique(listed[rows], return_inverse=True)
        contents = _contents(self._job, self.listed.take(photos)).take(photo)
        agrees = pc.equal(stored["sha256"].take(rows), contents).fill_null(True)
        same[rows] |= agrees.to_numpy()
        return same


def deserves_retry(job: Job, status: str) -> bool:
    unblocked = status == "blocked" and job.source.allow_private_urls
    return status in PASSING_STATUSES or unblocked or (job.retry_failed and status != "ok")


def _has(column: pa.ChunkedArray, values: list[str]) -> Array:
    return pc.is_in(column, pa.array(values, pa.string())).to_numpy()


def _contents(job: Job, listed: pa.Table) -> pa.Array:
    """The SHA-256 of each readable file, noted under its stamp so that it is read only once."""
    if not listed:
        return pa.array([], pa.string())
    source, stamps = open_source(job.source), listed.select(["image", "version"])
    known = pa.nulls(len(listed), pa.string())
    if noted := parquet.read_if_whole(job.partition.hashes):
        noted = noted.take(pc.index_in(listed["image"], noted["image"]))
        is_same = pc.equal(noted["version"], listed["version"])
        known = pc.if_else(is_same, noted["sha256"], None).combine_chunks()

    def sha256(item: Item) -> str | None:
        if isinstance(data := attempt(source.read, item), PhotoError):
            # A file that is refused, as for its size, has changed.
            return None if data.status in PASSING_STATUSES else ""
        return hashlib.sha256(data).hexdigest()

    if not known.null_count:
        return known
    parts = listed.filter(known.is_null()).to_batches(BLOCK)
    items = (Item(**row) for part in parts for row in part.to_pylist())
    read = (each.result() for each in prefetched(sha256, items, lambda item: item.size))
    contents = pc.replace_with_mask(known, known.is_null(), pa.array(read, pa.string()))
    parquet.write(job.partition.hashes, stamps.append_column("sha256", contents))
    return contents
