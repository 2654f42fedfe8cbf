"""A keyword's photos after one round, by name, with the few numbers that rank them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.processes.child import on_group
from salientshape.run.group.spans import ids_of, read_span
from salientshape.run.job import Cuts, Job, Sketches
from salientshape.run.timing import Timed, timed, total
from salientshape.stages import group
from salientshape.store.corrections import Corrections
from salientshape_ops.ranking.pruning import RELIABILITY
from salientshape_ops.types import Array

# A host that redirects this many links to one picture is showing a placeholder. Two links to one
# photo are common enough: a short link and a download link.
FEWEST_LINKS = 3


@dataclass(frozen=True, repr=False, eq=False)
class Survey(Timed):
    """A span's `photos`, and how each one `fits` the sketches."""

    cuts: Sequence[Cuts]
    photos: pa.Table
    fits: Array


@dataclass(frozen=True, repr=False, eq=False)
class Roster(Timed):
    """The readable `photos` with their `fits`, and the `failed` ones, each in order of name.

    A failed photo has `links` if it is the placeholder to which that many links lead.
    """

    cuts: Sequence[Cuts]
    photos: pa.Table
    fits: Array
    failed: pa.Table

    @property
    def ids(self) -> Array:
        return self.photos["id"].to_numpy()

    @property
    def size(self) -> int:
        return len(self.photos) + len(self.failed)


@timed("ranking")
def survey(job: Job, corrections: Corrections, sketches: Sketches, span: Sequence[Cuts]) -> Survey:
    """Photos are matched in order of name, so that batching changes no rounding."""
    table = read_span(span, ["image", "status", "sha256", *RELIABILITY, "shapes"])
    table = corrections.applied(table)
    ids = ids_of(span)
    redirected = np.concatenate([each.batch.start + each.batch.redirected for each in span])
    table = table.append_column("id", [ids]).append_column("redirected", [np.isin(ids, redirected)])
    table = table.sort_by("image")
    shapes = table["shapes"].fill_null(b"").to_pylist()
    fits = on_group(group.first_fits, job.settings, sketches.silhouettes, shapes)
    return Survey(span, table.drop_columns("shapes"), fits, seconds=total(span))


@timed("ranking")
def enrol(job: Job, surveys: Sequence[Survey]) -> Roster:
    table = pa.concat_tables(each.photos for each in surveys)
    order = pc.sort_indices(table["image"]).to_numpy()
    links = _links_to_placeholders(table)
    is_photo = pc.and_(pc.equal(table["status"], "ok"), links.is_null()).to_numpy()[order]
    readable, failed = order[is_photo], order[~is_photo]
    return Roster(
        [cuts for each in surveys for cuts in each.cuts],
        table.drop_columns(["status", "redirected"]).take(readable),
        np.concatenate([each.fits for each in surveys])[readable],
        table.select(["id", "image"]).append_column("links", links).take(failed),
        seconds=total(surveys),
    )


def _links_to_placeholders(table: pa.Table) -> pa.ChunkedArray:
    is_suspect = pc.and_(table["redirected"], pc.equal(table["status"], "ok"))
    contents, counts = pc.value_counts(table["sha256"].filter(is_suspect)).flatten()
    common = pc.greater_equal(counts, FEWEST_LINKS)
    links = counts.filter(common).take(pc.index_in(table["sha256"], contents.filter(common)))
    return pc.if_else(is_suspect, links, None)
