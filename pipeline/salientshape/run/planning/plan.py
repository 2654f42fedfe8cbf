"""List a keyword's photos, see what is left to do, and store the listing for the tasks."""

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import SalientShapeError
from salientshape.files.digest import digest
from salientshape.run.events import Changes, Finished
from salientshape.run.guards import refuse_namesake, refuse_shrink
from salientshape.run.job import Batch, Job, Plan, Sketches
from salientshape.run.planning.inventory import Inventory, deserves_retry
from salientshape.run.planning.packing import Pack, new_packs, stored_packs, with_small_merged
from salientshape.run.publish import republish
from salientshape.run.spill import spill
from salientshape.store import lock
from salientshape.store.columns import BLOCK
from salientshape.store.corrections import CorrectionLog
from salientshape_ops.types import Array


def plan_keyword(job: Job, sketches: Sketches, spread: int) -> Plan | Finished:
    """Plan the work, with new batches in multiples of `spread` so that no worker idles."""
    partition, inventory = job.partition, Inventory(job)
    listed, found = inventory.listed, inventory.found
    if not listed:
        raise SalientShapeError(f"There is no photo in {job.source!r}")
    corrections = CorrectionLog(partition).current()
    words = partition.keyword, job.prompt, job.avoid
    asked = digest(job.keys.ingest, job.keys.result, sketches.rows, words, corrections.key)
    places = (repr(job.source), job.truth, partition.root.url)
    parts = listed.drop_columns("locator").to_batches(BLOCK)
    key = digest(asked, places, [digest(each.to_pydict()) for each in parts])

    record = partition.record() if found else None
    whole = record if record and record.files.items() <= found.items() else None
    if whole and whole.key == key and not any(deserves_retry(job, s) for s in whole.failures):
        lock.confirm(job.lock)
        partition.tidy(whole, found)
        return Finished(whole.keyword, whole, Changes(), unchanged=True)

    held = inventory.holdings()
    if record and record.readable and not (held.max() >= 0 or job.is_named):
        refuse_namesake(job, record)
    refuse_shrink(job, inventory)
    packs = [*stored_packs(job, inventory, held), *new_packs(job, np.flatnonzero(held < 0), spread)]
    if whole and whole.work == _work(asked, packs):
        record = republish(job, sketches, key, listed, whole)
        return Finished(whole.keyword, record, _changes(job, inventory, packs), unchanged=True)

    packs = with_small_merged(job, packs, spread)
    partition.tidy_spills(found)
    batches = tuple(_batches(job, _with_contents(inventory, held), packs))
    progress = {
        "run": job.lock.below,
        "rounds": job.settings.rounds,
        "first_round": job.keys.cut,
        "batches": {batch.name: batch.size for batch in batches},
    }
    partition.progress("plan").write(json.dumps(progress).encode())
    changes = _changes(job, inventory, packs)
    return Plan(key, _work(asked, packs), batches, _spans(job, batches), changes, corrections)


def _spans(job: Job, batches: Sequence[Batch]) -> list[slice]:
    runs = groupby(batches, lambda batch: batch.start // job.span)
    edges = accumulate((len([*run]) for _, run in runs), initial=0)
    return [slice(*pair) for pair in pairwise(edges)]


def _work(asked: str, packs: Sequence[Pack]) -> str:
    return digest(asked, sorted(each.name for each in packs))


def _changes(job: Job, inventory: Inventory, packs: Sequence[Pack]) -> Changes:
    def has_cuts(pack: Pack) -> bool:
        files = (job.partition.cuts(each.name, 0, job.keys.cut) for each in pack.donors)
        return bool(pack.donors) and all(file.below in inventory.found for file in files)

    published = inventory.published["listed"].to_numpy()
    return Changes(
        added=len(inventory.listed) - len(np.unique(published[published >= 0])),
        removed=int(np.count_nonzero(published < 0)),
        cut=sum(len(each.photos) for each in packs if not (each.inherits_cuts and has_cuts(each))),
    )


def _with_contents(inventory: Inventory, held: Array) -> pa.Table:
    """The listing with the `sha256` that each photo had when it was last read.

    That finds the kept original even of a published photo whose batch was lost.
    """
    published = inventory.published
    rows = pc.index_in(pa.array(np.arange(len(held), dtype=np.int32)), published["listed"])
    stored = inventory.stored["sha256"].take(pa.array(held, mask=held < 0))
    contents = pc.if_else(held < 0, published["sha256"].take(rows), stored)
    return inventory.listed.append_column("sha256", contents).combine_chunks()


def _batches(job: Job, listed: pa.Table, packs: Sequence[Pack]) -> Iterator[Batch]:
    listings, start = spill(job.partition, (listed.take(each.photos) for each in packs)), 0
    for pack, listing in zip(packs, listings, strict=True):
        yield Batch(
            name=pack.name,
            start=start,
            size=len(pack.photos),
            total=len(listed),
            listing=listing,
            is_stored=pack.is_stored,
            donors=() if pack.is_stored else pack.donors,
            read_again=pack.read_again,
            inherits_cuts=pack.inherits_cuts,
        )
        start += len(pack.photos)
