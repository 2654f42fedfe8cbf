"""Sort a keyword's listed photos into stored batches, their successors and new ones."""

import math
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from salientshape.processes.chunks import chunks
from salientshape.run.job import Donor, Job
from salientshape.run.planning.inventory import Inventory
from salientshape_ops.types import Array

# A batch should be seconds of work: a task costs Dask milliseconds and storage several round trips.
LARGEST_BATCH = 512
LARGEST_BATCH_WITH_FEATURES = 64
SMALLEST_BATCH = 16
FEWEST_MERGED = 4  # Small batches are left alone until there are this many.


@dataclass(frozen=True, eq=False)
class Pack:
    """A batch to be, as `Batch` describes it. Its `photos` are rows of the listing."""

    name: str
    photos: Array
    donors: tuple[Donor, ...] = ()
    is_stored: bool = False
    read_again: bool = False
    inherits_cuts: bool = True


def stored_packs(job: Job, inventory: Inventory, held: Array) -> Iterator[Pack]:
    """Each stored batch, or a successor with what is `held` of it. Cuts to retry go apart."""
    listed, published = inventory.stored["listed"].to_numpy(), inventory.published
    is_held = np.isin(np.arange(len(listed)), held)
    failed = published["listed"].to_numpy()[published["status"].to_numpy() != "ok"]
    is_retried = np.isin(listed, failed) & job.retry_failed
    start = 0
    for name, table in inventory.batches.items():
        own, start = slice(start, start + len(table)), start + len(table)
        is_stale = not name.startswith(job.keys.ingest)
        for inherits_cuts in (True, False):
            rows = np.flatnonzero(is_held[own] & (is_retried[own] != inherits_cuts))
            is_stored = inherits_cuts and len(rows) == len(table) and not is_stale
            if len(rows):
                yield Pack(
                    name if is_stored else _new_name(job),
                    listed[own][rows],
                    (Donor(name, rows.astype(np.int32)),),
                    is_stored,
                    is_stale,
                    inherits_cuts,
                )


def new_packs(job: Job, photos: Array, spread: int) -> list[Pack]:
    count = _batch_count(job, len(photos), spread)
    return [Pack(_new_name(job), part) for part in np.array_split(photos, count)] if count else []


def with_small_merged(job: Job, packs: Sequence[Pack], spread: int) -> list[Pack]:
    """Merge the stored batches that have under half the size that a first run would give them."""
    photos = sum(len(each.photos) for each in packs)
    half = photos / _batch_count(job, photos, spread) / 2
    intact = (each for each in packs if each.donors and each.inherits_cuts and not each.read_again)
    small = [each for each in intact if len(each.photos) < half]
    if len(small) < FEWEST_MERGED:
        return [*packs]
    merged = [
        Pack(
            _new_name(job),
            np.concatenate([each.photos for each in part]),
            tuple(donor for each in part for donor in each.donors),
        )
        for part in chunks(small, lambda each: len(each.photos), half)
    ]
    taken = set(small)
    return [each for each in packs if each not in taken] + merged


def _batch_count(job: Job, photos: int, spread: int) -> int:
    """A multiple of `spread` where that is possible, so that no worker idles."""
    if job.settings.batch_size is not None:
        return math.ceil(photos / job.settings.batch_size)
    largest = LARGEST_BATCH_WITH_FEATURES if job.keys.features else LARGEST_BATCH
    count = math.ceil(photos / (largest * spread)) * spread
    return min(count, math.ceil(photos / SMALLEST_BATCH))


def _new_name(job: Job) -> str:
    return f"{job.keys.ingest}-{uuid.uuid4().hex[-16:]}"
