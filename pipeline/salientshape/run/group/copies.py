"""Find the copies of each picture. A large keyword is first sorted into cells of alike photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.storage import concurrently
from salientshape.processes.child import on_group
from salientshape.run.group.roster import Roster
from salientshape.run.group.spans import fetch, ids_of, read_span
from salientshape.run.job import Cuts, Job
from salientshape.run.spill import Spilled, spill
from salientshape.run.timing import Timed, timed, total
from salientshape.stages import group
from salientshape.store.corrections import Corrections
from salientshape_ops.duplicates.cells import best_across_cells, cell_centres, cells_of
from salientshape_ops.duplicates.kmeans import SAMPLE_PER_CELL
from salientshape_ops.types import Array
from salientshape_ops.vectors import evenly_spaced

_STAGE = "finding copies"
_PIECES_AT_ONCE = 16


@dataclass(frozen=True, repr=False, eq=False)
class Scattered(Timed):
    """A span's fingerprints, in one piece for each cell."""

    pieces: list[Spilled]


@dataclass(frozen=True, repr=False, eq=False)
class Links(Timed):
    """The `id` of each lesser copy in a cell, that of its `best` copy, and that one's `merit`."""

    table: pa.Table


@dataclass(frozen=True, repr=False, eq=False)
class Copies(Timed):
    """For each photo's id, that of its picture's `best` copy, which may be itself."""

    best: Array

    def among(self, roster: Roster) -> tuple[Array, Array]:
        """The roster's rows of the distinct pictures, and for each row the index of its picture.

        If the best copy has failed since round 0, the first of the others stands in.
        """
        pictures = self.best[roster.ids]
        order = np.argsort(pictures != roster.ids, kind="stable")
        _, first, picture = np.unique(pictures[order], return_index=True, return_inverse=True)
        standing = np.empty(len(order), int)
        standing[order] = order[first][picture]
        return np.unique(standing, return_inverse=True)


def fit_cells(job: Job, roster: Roster, count: int) -> Array | None:
    """The cells' centres, or None if all photos share one cell."""
    ids = roster.ids[evenly_spaced(len(roster.photos), SAMPLE_PER_CELL * count)]
    if count == 1 or not len(ids):
        return None
    sample = fetch(roster.cuts, ids, ["fingerprint"])["fingerprint"].to_pylist()
    return on_group(cell_centres, sample, count)


@timed(_STAGE)
def to_cells(job: Job, span: Sequence[Cuts], centres: Array | None, count: int) -> Scattered:
    table = read_span(span, ["image", "fingerprint"]).append_column("id", [ids_of(span)])
    table = table.filter(pc.field("fingerprint").is_valid()).combine_chunks()
    cells = np.zeros((1, len(table)), int)
    if centres is not None and len(table):
        cells = on_group(cells_of, table["fingerprint"].to_pylist(), centres)
    pieces = (table.filter((cells == cell).any(axis=0)) for cell in range(count))
    return Scattered(spill(job.partition, pieces))


@timed(_STAGE)
def match_cell(job: Job, spans: Sequence[Scattered], cell: int) -> Links:
    """A cell that outgrows two spans is matched in parts.

    Up to a span of one part's distinct pictures go on to the next, those with copies first.
    """
    links: list[pa.Table] = []
    waiting: list[pa.Table] = []
    for start in range(0, len(spans), _PIECES_AT_ONCE):
        pieces = (each.pieces[cell] for each in spans[start : start + _PIECES_AT_ONCE])
        for table in concurrently(Spilled.read, pieces):
            if sum(len(each) for each in (*waiting, table)) > 2 * job.span:
                photos = pa.concat_tables(waiting)
                links.append(_links(photos))
                waiting = [_distinct(photos, links[-1])[: job.span]]
            waiting.append(table)
    return Links(_direct(pa.concat_tables([*links, _links(pa.concat_tables(waiting))])))


@timed(_STAGE)
def join_cells(
    job: Job,
    corrections: Corrections,
    roster: Roster,
    spans: Sequence[Scattered],
    cells: Sequence[Links],
) -> Copies:
    links = pa.concat_tables(each.table for each in cells)
    lesser, better, merit = (links[name].to_numpy() for name in ("id", "best", "merit"))
    by_name, merits = np.zeros(roster.size, int), np.full(roster.size, -np.inf)
    by_name[roster.ids], merits[better] = np.arange(len(roster.photos)), merit
    best = best_across_cells(np.lexsort((by_name, -merits)), lesser, better)
    masked = pa.array([*corrections.masks], pa.string())
    corrected = roster.ids[pc.is_in(roster.photos["sha256"], masked).to_numpy()]
    return Copies(_preferring(corrected, best), seconds=total([*spans, *cells]))


def _preferring(corrected: Array, best: Array) -> Array:
    """A copy whose mask a person has corrected stands for its picture, even beside a larger one."""
    pictures, first = np.unique(best[corrected], return_index=True)
    standing = np.arange(len(best))
    standing[pictures] = corrected[first]
    return standing[best]


def _direct(links: pa.Table) -> pa.Table:
    """The best copy in one part may have met a better one in the next."""
    while (onward := pc.index_in(links["best"], links["id"])).null_count < len(links):
        rows = pc.coalesce(onward, pa.array(np.arange(len(links), dtype=np.int32)))
        links = links.take(rows).set_column(0, "id", links["id"])
    return links


def _distinct(photos: pa.Table, links: pa.Table) -> pa.Table:
    photos = photos.filter(pc.invert(pc.is_in(photos["id"], links["id"])))
    return photos.take(pc.sort_indices(pc.invert(pc.is_in(photos["id"], links["best"]))))


def _links(photos: pa.Table) -> pa.Table:
    photos = photos.sort_by("image")
    best, merits = on_group(group.best_copies, photos["fingerprint"].to_pylist())
    ids, lesser = photos["id"].to_numpy(), np.flatnonzero(best != np.arange(len(best)))
    return pa.table({"id": ids[lesser], "best": ids[best[lesser]], "merit": merits[best[lesser]]})
