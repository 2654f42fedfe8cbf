"""The map tasks. Each writes whole files, and can be repeated: what is stored is not redone."""

import hashlib
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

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
    table = _stored(file, _MEASURES)
    if table is None:
        table = _store_first_round(job, batch)
    measures = table.select(_MEASURES)
    if job.features_key:
        features = _features(job, job.features_key, batch, table)
        measures = measures.append_column("summary", features["summary"])
    return Cuts(batch.name, file, measures, "round 0", time.perf_counter() - started)


def recut_batch(job: Job, batch: str, prior: Prior) -> Cuts:
    """A group round: cut each working copy again under the prior."""
    started = time.perf_counter()
    file = job.shelf.cuts(batch, prior.number, prior.key)
    table = _stored(file, _MEASURES)
    if table is None or (job.retry_failed and set(table["status"].to_pylist()) != {"ok"}):
        table = _group_round(job, batch, prior)
        parquet.write(file, table)
    stage = f"round {prior.number}"
    return Cuts(batch, file, table.select(_MEASURES), stage, time.perf_counter() - started)


def _stored(file: Location, columns: list[str]) -> pa.Table | None:
    try:
        return parquet.read(file, columns)
    except FileNotFoundError:
        return None


def _store_first_round(job: Job, batch: Batch) -> pa.Table:
    if batch.donor:
        donors = (job.shelf.cuts(batch.donor), job.shelf.photos(batch.donor))
        cuts, photos = (each.take(list(batch.rows)) for each in concurrently(parquet.read, donors))
    else:
        rows = _first_rows(job, [Item(**item) for item in batch.items.to_pylist()])
        cuts, photos = (pa.Table.from_pylist(rows, schema) for schema in (ROUNDS, PHOTOS))
    # The cuts go last: once they are stored, the batch counts as done.
    copies = parquet.serialise(photos, ROWS_PER_GROUP)
    job.shelf.photos(batch.name).write(copies)
    cuts = cuts.replace_schema_metadata({PHOTOS_SIZE_KEY: str(len(copies))})
    parquet.write(job.shelf.cuts(batch.name), cuts)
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


def _features(job: Job, key: str, batch: Batch, cuts: pa.Table) -> pa.Table:
    file = job.shelf.features(batch.name, key)
    if (table := _stored(file, ["summary"])) is not None:
        return table
    if batch.donor:
        with suppress(FileNotFoundError):
            table = parquet.read(job.shelf.features(batch.donor, key)).take(list(batch.rows))
    if table is None:
        embedder = Embedder(job.settings)
        photos = parquet.read(job.shelf.photos(batch.name)).append_column("status", cuts["status"])
        rows = [
            {"image": row["image"], "status": row["status"]}
            | (_outcome(on_photo, embedder, Embedder.row, row["jpeg"]) if row["jpeg"] else {})
            for row in photos.to_pylist()
        ]
        table = pa.Table.from_pylist(rows, FEATURES)
    parquet.write(file, table, ROWS_PER_GROUP)
    return table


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
