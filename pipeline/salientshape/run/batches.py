"""The map tasks. Each writes whole files, and can be repeated: what is stored is not redone."""

import hashlib
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import pyarrow as pa

from salientshape.cutter import Embedder, RoundCutter, Row
from salientshape.errors import PhotoError
from salientshape.isolation import on_photo
from salientshape.run.job import Batch, Cuts, Job, Prior
from salientshape.run.plan import PHOTOS_SIZE_KEY
from salientshape.sources.base import Item
from salientshape.sources.kinds import open_source, read_ahead
from salientshape.storage import Location, concurrently
from salientshape.store import parquet
from salientshape.store.schema import FEATURES, PHOTOS, RELIABILITY, ROUNDS

ROWS_PER_GROUP = 8  # Of working copies and features, which are also read one photo at a time.

_MEASURES = ["image", "status", "sha256", *RELIABILITY, "shapes", "signature"]
_CARRIED = ["image", "status", "error", "width", "height", "version", "sha256"]
_FIRST_CUT = ["mask", "saliency", "regions"]


def cut_batch(job: Job, batch: Batch) -> Cuts:
    """Round 0: fetch, decode, cut and measure; and compute features if the model has them."""
    started = time.perf_counter()
    file = job.shelf.cuts(batch.name)
    table = _stored(file)
    if table is None or job.shelf.photos(batch.name).info() is None:
        table = _store_first_round(job, batch)
    measures = table.select(_MEASURES)
    if job.features_key:
        stored = partial(job.shelf.features, key=job.features_key)
        make = partial(_features, job, batch.name, table)
        features = _kept(job, batch, stored, make, ROWS_PER_GROUP)
        measures = measures.append_column("summary", features["summary"])
    return Cuts(batch.name, file, measures, "round 0", time.perf_counter() - started)


def recut_batch(job: Job, batch: Batch, prior: Prior) -> Cuts:
    """A group round: cut each working copy again under the prior."""
    started = time.perf_counter()
    file = partial(job.shelf.cuts, number=prior.number, prior=prior.key)
    table = _kept(job, batch, file, lambda: _group_round(job, batch.name, prior))
    stage, seconds = f"round {prior.number}", time.perf_counter() - started
    return Cuts(batch.name, file(batch.name), table.select(_MEASURES), stage, seconds)


def _stored(file: Location) -> pa.Table | None:
    """The whole file: asking an object store for its size first would cost two more requests."""
    try:
        return parquet.read(file)
    except FileNotFoundError:
        return None


def _kept(
    job: Job,
    batch: Batch,
    file: Callable[[str], Location],
    make: Callable[[], pa.Table],
    rows_per_group: int | None = None,
) -> pa.Table:
    """A table that follows round 0: as stored, else from the batch's donor, else made now."""

    def holds(table: pa.Table) -> bool:
        return not job.retry_failed or set(table["status"].to_pylist()) == {"ok"}

    if (table := _stored(file(batch.name))) and holds(table):
        return table
    table = _stored(file(batch.donor)) if batch.donor else None
    table = table.take(list(batch.rows)) if table and holds(table) else make()
    parquet.write(file(batch.name), table, rows_per_group)
    return table


def _store_first_round(job: Job, batch: Batch) -> pa.Table:
    if batch.donor:
        donors = (job.shelf.cuts(batch.donor), job.shelf.photos(batch.donor))
        cuts, photos = (each.take(list(batch.rows)) for each in concurrently(parquet.read, donors))
    else:
        rows = _first_rows(job, [Item(**item) for item in batch.items.to_pylist()])
        cuts, photos = (pa.Table.from_pylist(rows, schema) for schema in (ROUNDS, PHOTOS))
    # The batch counts as done once both files are there, and agree on this size.
    copies = parquet.serialise(photos, ROWS_PER_GROUP)
    cuts = cuts.replace_schema_metadata({PHOTOS_SIZE_KEY: str(len(copies))})
    files = {
        job.shelf.photos(batch.name): copies,
        job.shelf.cuts(batch.name): parquet.serialise(cuts),
    }
    concurrently(lambda file: file.write(files[file]), files)
    return cuts


def _first_rows(job: Job, items: list[Item]) -> list[Row]:
    cutter = RoundCutter(job.settings, job.saliency)

    def cut(download: Future[bytes]) -> Row:
        data = download.result()
        row = on_photo(cutter, RoundCutter.first_row, data)
        return row | {"sha256": hashlib.sha256(data).hexdigest()}

    downloads = read_ahead(open_source(job.source), items)
    return [
        {"image": item.image, "version": item.version} | _outcome(cut, download)
        for item, download in zip(items, downloads, strict=True)
    ]


def _features(job: Job, batch: str, cuts: pa.Table) -> pa.Table:
    embedder = Embedder(job.settings)
    photos = parquet.read(job.shelf.photos(batch)).append_column("status", cuts["status"])
    rows = [
        {"image": row["image"], "status": row["status"]}
        | (_outcome(on_photo, embedder, Embedder.row, row["jpeg"]) if row["jpeg"] else {})
        for row in photos.to_pylist()
    ]
    return pa.Table.from_pylist(rows, FEATURES)


def _group_round(job: Job, batch: str, prior: Prior) -> pa.Table:
    files = [job.shelf.photos(batch), job.shelf.cuts(batch)]
    files += [job.shelf.features(batch, job.features_key)] if job.features_key else []
    photos, first, *features = concurrently(parquet.read, files)
    if prior.weights is None:
        return first
    cutter = RoundCutter(job.settings, job.saliency, prior.weights)
    stored = first.select([*_CARRIED, *_FIRST_CUT]).append_column("jpeg", photos["jpeg"])
    rows = []
    for index, row in enumerate(stored.to_pylist()):
        if features and row["status"] == "ok":
            row |= features[0].slice(index, 1).to_pylist()[0]
        kept = {name: row[name] for name in _CARRIED}
        if row["status"] == "ok":
            kept |= _outcome(on_photo, cutter, RoundCutter.group_row, row)
        rows.append(kept)
    return pa.Table.from_pylist(rows, ROUNDS)


def _outcome(work: Callable[..., Row], *args: object) -> Row:
    """The columns that `work` gives, or those of its failure."""
    try:
        return work(*args) | {"status": "ok"}
    except PhotoError as error:
        return {"status": error.status, "error": error.cause}
