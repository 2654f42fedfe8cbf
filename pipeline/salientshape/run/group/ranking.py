"""Prune and order a keyword's readable photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.processes.child import on_group
from salientshape.run.group.copies import Copies
from salientshape.run.group.relevance import Judges, Scores
from salientshape.run.group.roster import Roster
from salientshape.run.group.spans import ids_of, read_span
from salientshape.run.job import Cuts, Job, Sketches
from salientshape.run.timing import Timed, timed, total
from salientshape.stages import group
from salientshape.store.corrections import Corrections
from salientshape_ops.ranking.pruning import HAS_OBJECT, RELIABILITY, Pruning
from salientshape_ops.ranking.rank import STAGES, Candidates, order_of, prune
from salientshape_ops.types import Array


@dataclass(frozen=True, repr=False, eq=False)
class Matches(Timed):
    """How a span's photos fit the sketches, by the paper's last stage."""

    fits: Array


@dataclass(frozen=True, repr=False, eq=False)
class Ranked(Timed):
    """Every readable photo, best first, and the roster's `failed` ones.

    `table` has the columns of `objects` that ranking decides, each photo's `id`, and the index of
    its best-fitting `shape`, which is -1 for an empty mask.
    """

    cuts: Sequence[Cuts]
    table: pa.Table
    failed: pa.Table


def survivors(
    job: Job,
    sketches: Sketches,
    roster: Roster,
    copies: Copies,
    judges: Judges,
    scores: Sequence[Scores],
) -> Array:
    """By id, whether a photo passes every stage of the pruning."""
    distinct = copies.among(roster)[0]
    candidates = _candidates(sketches, roster, distinct, roster.fits, judges, scores)
    left = np.zeros(roster.size, bool)
    left[roster.ids[distinct]] = prune(candidates, _pruning(job)) == 0
    return left


@timed("ranking")
def match_survivors(
    job: Job, corrections: Corrections, sketches: Sketches, span: Sequence[Cuts], left: Array
) -> Matches:
    """The paper's shape context is slow, so its ranking matches only what pruning has left."""
    table = corrections.applied(read_span(span, ["sha256", "shapes"]))
    shapes = table["shapes"].fill_null(b"").to_pylist()
    return Matches(on_group(group.paper_fits, sketches.silhouettes, shapes, left[ids_of(span)]))


@timed("ranking")
def rank(
    job: Job,
    corrections: Corrections,
    sketches: Sketches,
    roster: Roster,
    copies: Copies,
    judges: Judges,
    scores: Sequence[Scores],
    matches: Sequence[Matches],
) -> Ranked:
    """A copy takes its picture's relevance, and follows every photo that shows the object."""
    photos, (distinct, picture) = roster.photos, copies.among(roster)
    fits = np.concatenate([each.fits for each in matches])[roster.ids] if matches else roster.fits
    candidates = _candidates(sketches, roster, distinct, fits, judges, scores)
    stages = prune(candidates, _pruning(job))
    place = np.argsort(order_of(candidates, stages, _pruning(job)))[picture]

    is_copy = distinct[picture] != np.arange(len(photos))
    first_file = pc.index_in(photos["sha256"], photos["sha256"].combine_chunks()).to_numpy()
    is_same_file = first_file != np.arange(len(photos))
    showing = np.count_nonzero(candidates.relevance >= HAS_OBJECT)
    after = np.where(is_copy, np.maximum(place, showing - 1) + 0.5, place)
    order = np.lexsort((place, after, is_same_file))

    def image_of(rows: Array, where: Array) -> pa.ChunkedArray:
        return photos["image"].take(pa.array(rows[order], mask=~where[order]))

    dropped_by = pa.array(STAGES, pa.string()).take(stages[picture][order])
    relevance = pa.array(candidates.relevance[picture][order], pa.float32())
    table = photos.select(["id", "image", "sha256"]).take(order)
    columns = {
        "dropped_by": pc.if_else(is_copy[order], "duplicate", dropped_by),
        "shape": pa.array(fits["shape"][order]),
        "distance": pa.array(fits["distance"][order], from_pandas=True),  # NaN becomes null.
        "relevance": relevance,
        "has_object": pc.greater_equal(relevance, HAS_OBJECT),
        "duplicate_of": image_of(first_file, is_same_file),
        "near_duplicate_of": image_of(distinct[picture], is_copy),
        "verdict": corrections.verdicts_on(table["sha256"]),
    }
    table = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)
    seconds = total([roster, judges, *scores, *matches])
    return Ranked(roster.cuts, table, roster.failed, seconds=seconds)


def _candidates(
    sketches: Sketches,
    roster: Roster,
    distinct: Array,
    fits: Array,
    judges: Judges,
    scores: Sequence[Scores],
) -> Candidates:
    ids = roster.ids[distinct]
    return Candidates(
        np.column_stack([roster.photos[name].to_numpy()[distinct] for name in RELIABILITY]),
        fits[distinct],
        np.concatenate([each.relevance for each in scores])[ids],
        np.concatenate([each.penalties for each in scores])[ids],
        is_sketched=bool(sketches.rows),
        is_read=judges.words is not None,
    )


def _pruning(job: Job) -> Pruning:
    settings = job.settings
    return Pruning(**dict(settings.keep), exemplars=settings.exemplars, ranking=settings.ranking)
