"""Bring a keyword's rows from their batches into rank order, without holding them all.

Each span cuts its rows into pieces, by ranges of ranks. Publishing then reads the pieces of the
first ranks from all spans, writes them, and goes on to the next.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.storage import concurrently
from salientshape.processes.child import on_group
from salientshape.run.group.ranking import Ranked
from salientshape.run.group.spans import SPAN_THREADS, read_span
from salientshape.run.job import CREDITS, Cuts, Job, Plan
from salientshape.run.spill import Spilled, spill
from salientshape.run.timing import Timed, timed, total
from salientshape.stages import group
from salientshape.store import parquet
from salientshape.store.corrections import Corrections
from salientshape.store.kept import left_out, with_kept
from salientshape.store.schema import OBJECTS, ROUNDS
from salientshape.store.stored import located

STAGE = "publishing"

_CUT = [name for name in OBJECTS.names if name in ROUNDS.names and name != "fingerprint"]
_PLACEHOLDER = "The server redirects {} of these links to this one picture."


@dataclass(frozen=True, repr=False, eq=False)
class Dealt(Timed):
    """For each span, what ranking says of its photos, in the order of their `position`."""

    spans: list[Spilled]


@dataclass(frozen=True, repr=False, eq=False)
class SortedSpan(Timed):
    """A span's finished rows, and its part of the record's counts.

    `crashed` has the `image`, `sha256` and `batch` of each photo that crashed or ran out of time.
    """

    pieces: list[Spilled]
    failures: Counter[str]
    dropped: Counter[str]
    left_out: Counter[str]
    crashed: pa.Table


@timed(STAGE)
def deal_ranks(job: Job, plan: Plan, ranked: Ranked) -> Dealt:
    """Tell each span where its rows go, and store where each photo lies. The failed come last."""
    ranks = np.arange(1, len(ranked.table) + 1, dtype=np.int32)
    table = ranked.table.drop_columns(["sha256", "verdict"]).append_column("rank", [ranks])
    table = pa.concat_tables([table, ranked.failed], promote_options="default")
    table = table.append_column("position", [np.arange(len(table))]).combine_chunks()
    by_id = np.argsort(table["id"].to_numpy())
    locations = located(table["image"].take(by_id), [batch.size for batch in plan.batches])
    parquet.write(job.partition.locations([batch.name for batch in plan.batches]), locations)
    starts = [*(plan.batches[span.start].start for span in plan.spans), plan.photos]
    parts = (table.take(np.sort(by_id[start:end])) for start, end in pairwise(starts))
    return Dealt(spill(job.partition, parts), seconds=total([ranked]))


@timed(STAGE)
def sort_span(
    job: Job, corrections: Corrections, span: Sequence[Cuts], dealt: Dealt, index: int
) -> SortedSpan:
    ranked = dealt.spans[index].read()
    objects = with_kept(_objects(job, corrections, span, ranked))
    positions = ranked["position"].to_numpy()
    step = job.span // 2
    edges = np.searchsorted(positions, np.arange(0, span[0].batch.total + step, step))
    rows = objects.append_column("position", [positions])
    names = pa.array([each.batch.name for each in span])
    batches = np.searchsorted([each.batch.start for each in span], ranked["id"], side="right") - 1
    outcomes = objects.select(["image", "status", "sha256"])
    outcomes = outcomes.append_column("batch", names.take(batches))
    return SortedSpan(
        spill(job.partition, (rows[start:end] for start, end in pairwise(edges))),
        Counter(each for each in objects["status"].to_pylist() if each != "ok"),
        Counter(objects["dropped_by"].drop_null().to_pylist()),
        Counter(left_out(objects)),
        outcomes.filter(pc.field("status").isin(["crashed", "timeout"])),
    )


def merged(spans: Sequence[SortedSpan]) -> Iterator[pa.Table]:
    """All rows of `objects`, in order."""

    def in_order(*pieces: Spilled) -> pa.Table:
        table = pa.concat_tables(concurrently(Spilled.read, pieces, SPAN_THREADS))
        return table.sort_by("position").drop_columns("position")

    return map(in_order, *(each.pieces for each in spans))


def _objects(
    job: Job, corrections: Corrections, span: Sequence[Cuts], ranked: pa.Table
) -> pa.Table:
    """The span's rows in the order of `ranked`. A placeholder's cut is left out."""
    rows = ranked["id"].to_numpy() - span[0].batch.start
    is_placeholder = ranked["links"].is_valid().to_numpy()
    first_round = partial(job.partition.cuts, number=0, key=job.keys.cut)
    order = pa.array(rows, mask=is_placeholder)
    cuts = read_span(span, _CUT).take(order)
    fingerprints = read_span(span, ["fingerprint"], first_round)[0].take(order)
    cuts = corrections.applied(cuts.append_column("fingerprint", fingerprints))
    listed = pa.concat_tables(concurrently(lambda each: each.batch.listing.read(), span))

    columns = {name: table[name] for table in (cuts, ranked) for name in table.column_names}
    columns |= {name: listed[name].take(rows) for name in CREDITS}
    errors = pa.array(n and _PLACEHOLDER.format(n) for n in ranked["links"].to_pylist())
    columns |= {
        "status": cuts["status"].fill_null("placeholder"),
        "error": pc.coalesce(errors.cast(pa.string()), cuts["error"]),
        "verdict": corrections.verdicts_on(cuts["sha256"]),
        "agreement": ranked["relevance"],
        **_shape_measures(cuts["shapes"], ranked["shape"]),
    }
    filled = [columns.get(each.name, pa.nulls(len(rows), each.type)) for each in OBJECTS]
    return pa.table(filled, OBJECTS.names).cast(OBJECTS)


def _shape_measures(shapes: pa.ChunkedArray, best: pa.ChunkedArray) -> dict[str, pa.Array]:
    chosen = best.fill_null(-1).to_numpy()
    found = on_group(group.best_shapes, shapes.fill_null(b"").to_pylist(), chosen)
    columns = {name: pa.array(found[name], mask=chosen < 0) for name in ("circularity", "solidity")}
    # Older pyarrow cannot write a null list that has values under it, as one of fixed size has.
    fourier = pa.array(list(found["fourier"]), pa.list_(pa.float32()), mask=chosen < 0)
    return columns | {"fourier": fourier}
