"""The last task: write a keyword's `objects` in one step, then remove what they supersede."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import StorageError
from salientshape.files.storage import concurrently
from salientshape.run.guards import refuse_failed_cuts
from salientshape.run.job import Job, Plan, Prior, Ranked, Relevance, Seconds, Sketches
from salientshape.run.placeholders import placeholders
from salientshape.store import lock, parquet
from salientshape.store.kept import left_out, with_kept
from salientshape.store.record import Record
from salientshape.store.schema import OBJECTS, ROUNDS, SKETCHES

_LISTED = ("url", "license", "owner")


def publish(
    job: Job,
    sketches: Sketches,
    plan: Plan,
    relevance: Relevance | None,
    priors: Sequence[Prior],
    ranked: Ranked,
) -> Record:
    objects = _with_listing(with_kept(plan.corrections.applied(_objects(ranked))), plan)
    stages = [each.seconds for each in (*priors, ranked, relevance) if each is not None]
    stages.append({"reading": sum(batch.seconds for batch, _ in ranked.cuts)})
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
        seconds=_total(stages),
        photos=len(objects),
        failures=Counter(each for each in objects["status"].to_pylist() if each != "ok"),
        dropped=Counter(objects["dropped_by"].drop_null().to_pylist()),
        left_out=left_out(objects),
        corrections=plan.corrections.key,
        corrected_masks=sorted(plan.corrections.masks),
        batches=[batch.name for batch in plan.batches],
        first_round=job.keys.cut,
        priors=[prior.key for prior in priors],
        features=job.keys.features,
        **_as_asked(job, plan),
    )
    if not record.readable and earlier and earlier.readable:
        raise StorageError(
            f"None of its photos could be read ({', '.join(record.failures)}), so the earlier "
            "result stands. --retry-failed tries them all again."
        )
    if earlier:
        refuse_failed_cuts(job, objects, record, earlier)
    return _store(job, sketches, record, objects)


def republish(job: Job, sketches: Sketches, plan: Plan, record: Record) -> Record:
    """Publish the same work again, for photos that have moved or whose credits have changed."""
    objects = _with_listing(parquet.read(job.partition.objects), plan)
    return _store(job, sketches, record.model_copy(update=_as_asked(job, plan)), objects)


def _as_asked(job: Job, plan: Plan) -> dict:
    """The fields of a record that can change with no work done."""
    return {
        "key": plan.key,
        "home": job.partition.root.url,
        "source": repr(job.source),
        "truth": job.truth,
        "settings": job.settings.model_copy(update={"saliency": job.saliency.method}),
        "files": {},
    }


def _store(job: Job, sketches: Sketches, record: Record, objects: pa.Table) -> Record:
    partition = job.partition
    drawn = pa.Table.from_pylist(list(sketches.rows), SKETCHES)
    parquet.write(partition.sketches(record.key), drawn)
    parquet.write(partition.run(record.key), record.table(job.saliency.model))
    found = partition.files()
    for file in partition.files_of(record):
        if file.below not in found:
            raise StorageError(f"{file.url} went missing during the run. Run again to rebuild it.")
        record.files[file.below] = found[file.below]

    lock.confirm(job.lock)
    partition.write_objects([objects.select(OBJECTS.names)], record)
    partition.tidy(record, found)
    partition.tidy_originals(set(objects["sha256"].to_pylist()))
    return record


def _objects(ranked: Ranked) -> pa.Table:
    """The ranked photos, then the failed ones by name."""
    wanted = [name for name in OBJECTS.names if name in ROUNDS.names]
    parts = concurrently(lambda each: parquet.read(each[1], wanted), ranked.cuts)
    cuts = pa.concat_tables(parts)
    starts = np.cumsum([0, *map(len, parts)])
    best_first = cuts.take(
        starts[ranked.table["batch"].to_numpy()] + ranked.table["row"].to_numpy()
    )
    for name in ranked.table.drop_columns(["batch", "row", "sha256"]).column_names:
        best_first = best_first.append_column(name, ranked.table[name])
    stand_ins = placeholders(batch for batch, _ in ranked.cuts)
    failed = cuts.filter(pc.not_equal(cuts["status"], "ok"))
    stand_ins = stand_ins.filter(pc.invert(pc.is_in(stand_ins["image"], failed["image"])))
    failed = pa.concat_tables([failed, stand_ins], promote_options="default").sort_by("image")
    return pa.concat_tables([OBJECTS.empty_table(), best_first, failed], promote_options="default")


def _with_listing(objects: pa.Table, plan: Plan) -> pa.Table:
    listed = pa.concat_tables(batch.items for batch in plan.batches)
    rows = pc.index_in(objects["image"], listed["image"].combine_chunks())
    for name in _LISTED:
        objects = objects.set_column(
            objects.column_names.index(name), name, listed[name].take(rows)
        )
    return objects


def _total(stages: Sequence[Seconds]) -> Seconds:
    names = sorted({name for seconds in stages for name in seconds})
    return {name: sum(seconds.get(name, 0) for seconds in stages) for name in names}
