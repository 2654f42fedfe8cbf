"""The map tasks after ingest. Each writes whole files, and does nothing again that is stored."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from salientshape.errors import PhotoError
from salientshape.files.storage import Location, concurrently
from salientshape.processes.child import S, on_photos
from salientshape.processes.chunks import CHUNK_LOAD, chunks
from salientshape.processes.gpu import GPU_BATCH, has_gpu, with_networks
from salientshape.run.job import Batch, Cuts, Donor, Job, Prior
from salientshape.run.timing import timed, total
from salientshape.stages.cut import FirstCutter
from salientshape.stages.features import Embedder
from salientshape.stages.records import CutPhoto, MeasuredCut, StandingCut, StoredCut, WorkingCopy
from salientshape.stages.recut import GroupCutter
from salientshape.store import parquet
from salientshape.store.photos import ROWS_PER_GROUP, IngestedPhoto, read_photos
from salientshape.store.schema import FEATURES, ROUNDS
from salientshape_ops.ranking.pruning import RELIABILITY

T = TypeVar("T")
R = TypeVar("R")

CUTS_PER_GROUP = 128  # Reading one photo's features then takes in about 2 MB, and not the batch.

_HELD = ["image", "status", "sha256", *RELIABILITY, "shapes", "summary", "fingerprint"]
_FIRST_ROUND_ONLY = ("hints", "dense", "fingerprint")
_RECUT = [name for name in ROUNDS.names if name != "fingerprint"]


@timed("round 0")
def cut_batch(job: Job, batch: Batch) -> Cuts:
    """Round 0: cut and measure each working copy; and run the neural model if it is chosen."""
    file = partial(job.partition.cuts, number=0, key=job.keys.cut)
    rows = _stored_or_made(batch, file, partial(_first_cuts, job))
    if job.keys.features:
        stored = partial(job.partition.features, key=job.keys.features)
        _stored_or_made(batch, stored, partial(_features, job), ROWS_PER_GROUP)
    return Cuts(batch, file(batch.name), _held(job, batch, rows), seconds=total([batch]))


def recut_batch(job: Job, batch: Batch, prior: Prior) -> Cuts:
    """A group round: cut each working copy again under the prior."""

    @timed(f"round {prior.number}")
    def recut() -> Cuts:
        file = partial(job.partition.cuts, number=prior.number, key=prior.key)
        rows = _stored_or_made(batch, file, partial(_group_cuts, job, prior))
        return Cuts(batch, file(batch.name), _held(job, batch, rows))

    return recut()


def _held(job: Job, batch: Batch, rows: pa.Table) -> pa.Table:
    return rows.select(_HELD if batch.total <= job.span else [])


def _stored_or_made(
    batch: Batch,
    file: Callable[[str], Location],
    make: Callable[[str], pa.Table],
    rows_per_group: int = CUTS_PER_GROUP,
) -> pa.Table:
    """One stage's table of a batch: as stored, else from the batch's donors, else made now."""

    def donated(donor: Donor) -> pa.Table | None:
        table = parquet.read_if_whole(file(donor.name))
        return table and table.take(donor.rows)

    if table := parquet.read_if_whole(file(batch.name)):
        return table
    parts = concurrently(donated, batch.donors)
    table = pa.concat_tables(parts) if parts and all(parts) else make(batch.name)
    parquet.write(file(batch.name), table, rows_per_group)
    return table


def _first_cuts(job: Job, batch: str) -> pa.Table:
    photos = read_photos(job.partition, batch)
    cutter = FirstCutter(job.settings, job.saliency)
    return _rounds_table(photos, _mapped(cutter, FirstCutter.first_cuts, [*map(_copy, photos)]))


def _features(job: Job, batch: str) -> pa.Table:
    photos = read_photos(job.partition, batch)
    most = GPU_BATCH if has_gpu() else 1  # On a CPU, batches gain nothing and change the rounding.
    copies = [*map(_copy, photos)]
    found = with_networks(_mapped, Embedder(job.settings), Embedder.features, copies, most)
    rows = [_row(photo, each, vars) for photo, each in zip(photos, found, strict=True)]
    return pa.Table.from_pylist(rows, FEATURES)


def _group_cuts(job: Job, prior: Prior, batch: str) -> pa.Table:
    first_round = job.partition.cuts(batch, 0, job.keys.cut)
    if prior.weights is None:
        first = parquet.read(first_round, [n for n in ROUNDS.names if n not in _FIRST_ROUND_ONLY])
        return pa.concat_tables([ROUNDS.empty_table(), first], promote_options="default")
    reads = [partial(read_photos, job.partition, batch), partial(_rows, first_round, _RECUT)]
    if job.keys.features:
        features = job.partition.features(batch, job.keys.features)
        reads.append(partial(_rows, features, ["status", "error", "dense"]))
    photos, *tables = concurrently(lambda read: read(), reads)
    cutter = GroupCutter(job.settings, job.saliency, prior.weights)
    stored = [*map(_cut_photo, photos, *tables)]
    cuts = _mapped(cutter, GroupCutter.group_cuts, stored)
    return pa.Table.from_pylist([*map(_recut_row, photos, tables[0], cuts)], ROUNDS)


def _recut_row(
    photo: IngestedPhoto, first: dict[str, Any], cut: MeasuredCut | StandingCut | PhotoError
) -> dict[str, Any]:
    if isinstance(cut, StandingCut):
        return first | cut.columns()
    return _row(photo, cut, MeasuredCut.columns)


def _rows(file: Location, columns: list[str]) -> list[Any]:
    return parquet.read(file, columns).to_pylist()


def _mapped(
    subject: S,
    function: Callable[[S, list[T]], Sequence[R]],
    photos: Sequence[T | PhotoError],
    most: float = CHUNK_LOAD,
) -> list[R | PhotoError]:
    parts = chunks(photos, lambda _: 1, most)
    return [outcome for chunk in parts for outcome in on_photos(subject, function, chunk)]


def _copy(photo: IngestedPhoto) -> WorkingCopy | PhotoError:
    if photo.jpeg and photo.width and photo.height:
        return WorkingCopy(photo.jpeg, photo.width, photo.height, photo.own_mask)
    return PhotoError(photo.status, photo.error or "")


def _cut_photo(photo: IngestedPhoto, *rows: dict[str, Any]) -> CutPhoto | PhotoError:
    """From the photo's rows of round 0 and of `features`, unless one of them is a failure."""
    if isinstance(copy := _copy(photo), PhotoError):
        return copy
    for row in rows:
        if row["status"] != "ok":
            return PhotoError(row["status"], row["error"])
    first = StoredCut(**{name: rows[0][name] for name in StoredCut.__annotations__})
    return CutPhoto(copy, first, rows[0]["summary"], rows[-1]["dense"])


def _rounds_table(photos: list[IngestedPhoto], cuts: list[MeasuredCut | PhotoError]) -> pa.Table:
    rows = [_row(photo, cut, MeasuredCut.columns) for photo, cut in zip(photos, cuts, strict=True)]
    return pa.Table.from_pylist(rows, ROUNDS)


def _row(
    photo: IngestedPhoto, outcome: R | PhotoError, columns: Callable[[R], dict[str, Any]]
) -> dict[str, Any]:
    known = vars(photo) if photo.status == "ok" else {"image": photo.image}
    if isinstance(outcome, PhotoError):
        return known | {"status": outcome.status, "error": outcome.cause}
    return known | columns(outcome)
