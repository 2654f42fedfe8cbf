"""The last task: write a keyword's `objects` in one step, then remove what they supersede."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import StorageError
from salientshape.files.storage import Location, concurrently
from salientshape.run.guards import refuse_failed_cuts, refuse_unreadable
from salientshape.run.job import CREDITS, Job, Plan, Prior, Sketches
from salientshape.run.sorting import SortedSpan, merged
from salientshape.run.timing import Timed, total
from salientshape.store import lock, parquet
from salientshape.store.record import Record
from salientshape.store.schema import SKETCHES


def publish(
    job: Job,
    sketches: Sketches,
    plan: Plan,
    stages: Sequence[Timed | None],
    priors: Sequence[Prior],
    spans: Sequence[SortedSpan],
) -> Record:
    earlier = job.partition.record()
    record = Record(
        keyword=job.partition.keyword,
        work=plan.work,
        added=earlier.added if earlier else job.started,
        finished=datetime.now(UTC).replace(microsecond=0),
        prompt=job.prompt,
        avoid=list(job.avoid),
        sketches=[row["name"] for row in sketches.rows],
        versions=job.keys.versions,
        seconds=dict(sorted(total([*stages, *spans]).items())),
        photos=plan.photos,
        failures=sum((each.failures for each in spans), Counter()),
        dropped=sum((each.dropped for each in spans), Counter()),
        left_out=sum((each.left_out for each in spans), Counter()),
        corrections=plan.corrections.key,
        corrected_masks=sorted(plan.corrections.masks),
        batches=[batch.name for batch in plan.batches],
        first_round=job.keys.cut,
        priors=[prior.key for prior in priors],
        features=job.keys.features,
        **_as_asked(job, plan.key),
    )
    if earlier:
        refuse_failed_cuts(job, pa.concat_tables(each.crashed for each in spans), record, earlier)
        refuse_unreadable(job, record, earlier)
    return _store(job, sketches, record, merged(spans))


def republish(job: Job, sketches: Sketches, key: str, listed: pa.Table, record: Record) -> Record:
    """Publish the same work again, for photos that have moved or whose credits have changed."""
    images = parquet.read(job.partition.objects, ["image"])["image"]
    rows = pc.index_in(images, listed["image"].combine_chunks())

    def credited() -> Iterator[pa.Table]:
        start = 0
        for chunk in parquet.read_groups(job.partition.objects):
            for name in CREDITS:
                column = listed[name].take(rows[start : start + len(chunk)])
                chunk = chunk.set_column(chunk.column_names.index(name), name, column)
            start += len(chunk)
            yield chunk

    return _store(job, sketches, record.model_copy(update=_as_asked(job, key)), credited())


def _as_asked(job: Job, key: str) -> dict:
    """The fields of a record that can change with no work done."""
    return {
        "key": key,
        "home": job.partition.root.url,
        "source": repr(job.source),
        "truth": job.truth,
        "settings": job.settings.model_copy(update={"saliency": job.saliency.method}),
        "files": {},
    }


def _store(job: Job, sketches: Sketches, record: Record, chunks: Iterable[pa.Table]) -> Record:
    partition = job.partition
    drawn = pa.Table.from_pylist(list(sketches.rows), SKETCHES)
    parquet.write(partition.sketches(record.key), drawn)
    parquet.write(partition.run(record.key), record.table(job.saliency.model))
    found = partition.files()
    for file in partition.files_of(record):
        if file.below not in found:
            raise StorageError(f"{file.url} went missing during the run. Run again to rebuild it.")
        record.files[file.below] = found[file.below]

    unneeded = partition.originals()

    def confirmed() -> Iterator[pa.Table]:
        for chunk in chunks:
            unneeded.difference_update(chunk["sha256"].to_pylist() if unneeded else ())
            yield chunk
        lock.confirm(job.lock)

    partition.write_objects(confirmed(), record)
    partition.tidy(record, found)
    concurrently(Location.remove, map(partition.original, unneeded))
    return record
