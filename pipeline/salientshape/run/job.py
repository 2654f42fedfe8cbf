"""The plain data that one keyword's tasks pass to each other. None of it holds pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pyarrow as pa

from salientshape.config.saliency import SaliencyChoice
from salientshape.config.settings import Settings
from salientshape.files.storage import Location
from salientshape.run.events import Changes
from salientshape.run.keys import Keys
from salientshape.run.spill import Spilled
from salientshape.run.timing import Timed
from salientshape.sources.base import Item, SourceSpec
from salientshape.store.corrections import Corrections
from salientshape.store.layout import OBJECTS_PER_GROUP, Partition
from salientshape_ops.types import Array, Weights

# Photos whose final rows one task holds, at about 3.3 kB each. Whole row groups of `objects` fit.
SPAN = 4 * OBJECTS_PER_GROUP

_TYPES = {"size": pa.int64(), "locator": pa.large_string()}  # A million signed URLs can pass 2 GB.
LISTING = pa.schema([(name, _TYPES.get(name, pa.string())) for name in Item._fields])
CREDITS = ("url", "license", "owner")  # What `objects` takes from the listing.


@dataclass(frozen=True, repr=False)
class Job:
    """One keyword of one run. `lock` is the client's hold on the store."""

    source: SourceSpec
    partition: Partition
    settings: Settings
    saliency: SaliencyChoice
    prompt: str | None
    truth: str | None
    is_named: bool
    retry_failed: bool
    allow_shrink: bool
    started: datetime
    keys: Keys
    lock: Location
    avoid: tuple[str, ...] = ()
    span: int = SPAN

    def __repr__(self) -> str:
        return f"Job({self.partition.keyword!r})"


@dataclass(frozen=True, repr=False)
class Sketches:
    """A keyword's sketches, as rows of the `sketches` table."""

    rows: tuple[dict, ...]

    @property
    def silhouettes(self) -> list[bytes]:
        return [row["silhouette"] for row in self.rows]


@dataclass(frozen=True, repr=False, eq=False)
class Donor:
    """An older batch, and those of its `rows` that live on in a new one."""

    name: str
    rows: Array


@dataclass(frozen=True, repr=False, eq=False)
class Batch(Timed):
    """Photos that are worked on and stored together, under `name`.

    They have the ids from `start` on, among the keyword's `total`. Their `listing` has the columns
    of `LISTING`, and the `sha256` that each photo had when it was last read.

    With `donors`, the photos are copied from those. They are `read_again` if other code decoded
    them, and cut again unless the batch `inherits_cuts`. After ingest, it has only the donors
    whose cuts still hold, and the rows whose links were `redirected` to a file of another name.
    """

    name: str
    start: int
    size: int
    total: int
    listing: Spilled
    is_stored: bool = False
    donors: tuple[Donor, ...] = ()
    read_again: bool = False
    inherits_cuts: bool = True
    redirected: Array = field(default_factory=lambda: np.zeros(0, int))


@dataclass(frozen=True, repr=False)
class Plan:
    """A keyword's batches, and their `spans`: runs of batches that one light task reads.

    `key` and `work` are those of the result's `Record`.
    """

    key: str
    work: str
    batches: tuple[Batch, ...]
    spans: list[slice]
    changes: Changes
    corrections: Corrections

    @property
    def photos(self) -> int:
        return self.batches[0].total


@dataclass(frozen=True, repr=False, eq=False)
class Cuts(Timed):
    """One batch after one round, in its stored `file`.

    A keyword of one span has the small columns `held` in memory, which spares it many requests.
    """

    batch: Batch
    file: Location
    held: pa.Table

    def holds(self, columns: Sequence[str]) -> bool:
        return set(columns) <= set(self.held.column_names)


@dataclass(frozen=True, repr=False, eq=False)
class Prior(Timed):
    """The prior of round `number`. It has no `weights` if no photo has an object to learn from."""

    number: int
    key: str
    weights: Weights | None
