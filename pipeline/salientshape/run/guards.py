"""The checks by which a slip of the user, or a source that is half there, loses no photo."""

from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import LARGEST_LOSS, SalientShapeError, ShrinkError
from salientshape.files.redaction import redact
from salientshape.files.storage import Location, concurrently
from salientshape.run.inventory import Inventory, take_inventory
from salientshape.run.job import Job
from salientshape.run.renaming import present_names, renamed
from salientshape.sources.kinds import list_items
from salientshape.store import parquet
from salientshape.store.layout import Partition, Store
from salientshape.store.photos import read_ingest
from salientshape.store.record import Record


def refuse_shrink(job: Job, inventory: Inventory, listed: Collection[str]) -> None:
    stored = {row.image for rows in inventory.values() for row in rows if row.status == "ok"}
    removed = sum(image not in listed for image in stored)
    if removed > LARGEST_LOSS * len(stored) and not job.allow_shrink:
        cause = "--limit leaves" if len(listed) == job.source.limit else "its source now lists"
        raise ShrinkError(
            f"This run would remove {removed:,} of the {len(stored):,} stored photos of "
            f"{job.partition.keyword!r}, as {cause} {len(listed):,}. Nothing was removed. "
            "If you mean to remove them, pass --allow-shrink."
        )


def shrinkage(job: Job) -> str | None:
    """Why `refuse_shrink` would stop this keyword. Any other fault is for its plan to report."""
    try:
        if listed := {item.image: item for item in list_items(job.source)}:
            found = job.partition.files()
            inventory = take_inventory(job.partition, found)
            names = present_names(job, inventory, found, listed)
            refuse_shrink(job, renamed(inventory, names), listed)
    except SalientShapeError as error:
        return str(error) if isinstance(error, ShrinkError) else None
    return None


def refuse_failed_cuts(job: Job, objects: pa.Table, record: Record, earlier: Record) -> None:
    """Let the `earlier` result stand if `objects` has a failed cut of a photo that was `ok` in it.

    The cuts of that photo's batch are removed, so that the next run tries it again.
    """
    partition, columns = job.partition, ["image", "status", "sha256"]
    failed = objects.filter(pc.field("status").isin(["crashed", "timeout"])).select(columns)
    if job.allow_shrink or not len(failed):
        return
    was_ok = parquet.read(partition.objects, columns).filter(pc.field("status") == "ok")
    lost = failed.filter(pc.is_in(failed["sha256"], was_ok["sha256"]))["image"].to_pylist()
    if not lost:
        return
    for batch in record.batches:
        if set(lost) & set(read_ingest(partition, batch)["image"].to_pylist()):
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
                    "so an export has both classes. `salientshape remove` drops a keyword."
                )


def _images(partition: Partition) -> set[str]:
    return set(parquet.read(partition.objects, ["image"])["image"].to_pylist())
