"""The checks by which a slip of the user, or a source that is half there, loses no photo."""

from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import LARGEST_LOSS, SalientShapeError, ShrinkError, StorageError
from salientshape.files.redaction import redact
from salientshape.files.storage import Location, concurrently
from salientshape.run.job import Job
from salientshape.run.planning.inventory import Inventory
from salientshape.store import parquet
from salientshape.store.layout import Partition, Store
from salientshape.store.record import Record


def refuse_shrink(job: Job, inventory: Inventory) -> None:
    readable, listed = inventory.stored.filter(pc.field("status") == "ok"), inventory.listed
    stored = pc.unique(readable["image"])
    removed = len(pc.unique(readable.filter(pc.field("listed") < 0)["image"]))
    if removed > LARGEST_LOSS * len(stored) and not job.allow_shrink:
        cause = "--limit leaves" if len(listed) == job.source.limit else "its source now lists"
        raise ShrinkError(
            f"This run would remove {removed:,} of the {len(stored):,} stored photos of "
            f"{job.partition.keyword!r}, as {cause} {len(listed):,}. Nothing was removed. "
            "If you mean to remove them, or have renamed them, pass --allow-shrink."
        )


def shrinkage(job: Job) -> str | None:
    """Why `refuse_shrink` would stop this keyword. Any other fault is for its plan to report."""
    try:
        if (inventory := Inventory(job)).listed:
            refuse_shrink(job, inventory)
    except SalientShapeError as error:
        return str(error) if isinstance(error, ShrinkError) else None
    return None


def refuse_unreadable(job: Job, record: Record, earlier: Record) -> None:
    """Let the `earlier` result stand if many files are still listed, but can no longer be read."""
    causes = ", ".join(record.failures)
    if earlier.readable and not record.readable:
        raise StorageError(
            f"None of its photos could be read ({causes}), so the earlier result stands. "
            "--retry-failed tries them all again."
        )
    newly_failed = sum(record.failures.values()) - sum(earlier.failures.values())
    lost = min(newly_failed, earlier.readable - record.readable)
    if lost > LARGEST_LOSS * earlier.readable and not job.allow_shrink:
        raise ShrinkError(
            f"{lost:,} of its {earlier.readable:,} stored photos can no longer be read ({causes}), "
            "so the earlier result stands. To go on without them, pass --allow-shrink."
        )


def refuse_failed_cuts(job: Job, crashed: pa.Table, record: Record, earlier: Record) -> None:
    """Let the `earlier` result stand if a photo that was `ok` in it has now `crashed`.

    The cuts of that photo's batch are removed, so that the next run tries it again.
    """
    partition = job.partition
    if job.allow_shrink or not len(crashed):
        return
    was = parquet.read(partition.objects, ["status", "sha256"]).filter(pc.field("status") == "ok")
    crashed = crashed.filter(pc.is_in(crashed["sha256"], was["sha256"].combine_chunks()))
    if not (lost := crashed["image"].to_pylist()):
        return
    for batch in set(crashed["batch"].to_pylist()):
        files = partition.made_from(batch, record)
        concurrently(Location.remove, (f for f in files if f.below not in earlier.files))
    raise SalientShapeError(
        f"The cut of {lost[0]!r}{f' and {len(lost) - 1:,} more' * (len(lost) > 1)} crashed or ran "
        "out of time, though it worked before, so the earlier result stands. Run again to retry, "
        "or pass --allow-shrink to let such photos fail."
    )


def refuse_namesake(job: Job, record: Record) -> None:
    """Sources such as horse/images and car/images give the same keyword."""
    known = (record.source, record.locate(record.source, job.partition.root))
    if repr(job.source).rstrip("/") not in [redact(each).rstrip("/") for each in known]:
        raise SalientShapeError(
            f"The output has this keyword from another source, {record.source}. "
            "Give --keyword with another name to keep both, or with this one to replace it."
        )


def second_names(
    store: Store, first_runs: Sequence[Record], named: Collection[str]
) -> Iterator[str]:
    """A notice for each keyword, besides those `named`, that has the photos of a first run."""
    if not first_runs:
        return
    others = [Partition(store.root, name) for name in store.keywords() if name not in named]
    for other, earlier in zip(others, concurrently(Partition.record, others), strict=True):
        source = earlier and earlier.locate(earlier.source, store.root).rstrip("/")
        for record in (each for each in first_runs if each.source.rstrip("/") == source):
            theirs, ours = _images(other), _images(Partition(store.root, record.keyword))
            if 2 * len(theirs & ours) > min(len(theirs), len(ours)):
                yield (
                    f"The photos of {record.keyword!r} are still there as {other.keyword!r} too, "
                    "so an export has both classes. To rename a keyword and keep its downloads "
                    "and corrections, `remove` the new one and `rename` the old one."
                )


def _images(partition: Partition) -> set[str]:
    return set(parquet.read(partition.objects, ["image"])["image"].to_pylist())
