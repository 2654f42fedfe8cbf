"""One published keyword, read back: its rows, and the files that its record names."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import SalientShapeError
from salientshape.files.storage import Location, concurrently
from salientshape.images.encoding import decode_weights
from salientshape.store import kept, parquet
from salientshape.store.corrections import CorrectionLog, Corrections
from salientshape.store.layout import Partition
from salientshape.store.migration import completed
from salientshape.store.record import Record
from salientshape.store.schema import LOCATIONS, MASK_COLUMNS, OBJECTS
from salientshape_ops.types import Array, Weights

PHOTOS_PER_CHUNK = 512  # Whose stored masks or saliency maps are in memory at once.
MEND = "Run it again to mend it."

Place = tuple[str, int]
"""The name of a photo's batch, and its row in each of that batch's files."""


class DamagedKeywordError(SalientShapeError):
    """A file of a published keyword is missing or cut short."""


class StoredKeyword:
    """Rounds are numbered from 0, the single-image cut, to `last_round`."""

    def __init__(self, partition: Partition) -> None:
        try:
            schema = parquet.schema(partition.objects)
        except FileNotFoundError:
            schema = pa.schema([])
        if (record := Record.from_footer(schema)) is None:
            raise DamagedKeywordError(f"{partition.objects.url} is damaged. {MEND}")
        self.lacks_columns = not set(OBJECTS.names) <= set(schema.names)
        self._footer = schema.metadata
        self.partition = partition
        self.record = record
        self.correction_log = CorrectionLog(partition)
        self.last_round = len(record.priors)

    def corrections(self) -> Corrections:
        """As they are now, whoever made them."""
        return self.correction_log.current()

    @cached_property
    def source(self) -> str:
        """The run's source, wherever it has moved with the results."""
        return self.record.locate(self.record.source, self.partition.root)

    @cached_property
    def truth(self) -> str | None:
        return self.record.truth and self.record.locate(self.record.truth, self.partition.root)

    def objects(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The final rows as corrected, best first, with the failed photos at the end."""
        needed, amend = self._reading(columns)
        return amend(parquet.read(self.partition.objects, needed))

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """`objects`, one row group at a time. After a later run it raises `FileNotFoundError`."""
        needed, amend = self._reading(columns)
        return map(amend, parquet.read_groups(self.partition.objects, needed, self._footer))

    def rows(self, indices: Sequence[int] | Array, columns: Sequence[str]) -> pa.Table:
        """The rows of `objects` at these positions, which only hold until the next run."""
        needed, amend = self._reading(columns)
        table = parquet.read_rows(self.partition.objects, indices, needed, self._footer)
        return amend(table)

    def _reading(
        self, columns: Sequence[str] | None
    ) -> tuple[list[str], Callable[[pa.Table], pa.Table]]:
        """What to read of the file for these `columns`, and what to do to it then."""
        wanted = [name for name in columns or OBJECTS.names if name in OBJECTS.names]
        pending = self._pending(set(wanted))
        needs_kept = self.lacks_columns or bool(pending and "kept" in wanted)

        def amend(table: pa.Table) -> pa.Table:
            if self.lacks_columns:
                table = completed(table)
            if pending:
                table = pending.applied(table, self._undone_masks(table, pending))
            table = kept.with_kept(table) if pending and needs_kept else table
            return table.select(wanted).replace_schema_metadata()

        also = ["kept", *kept.COLUMNS] if needs_kept else []
        also += ["sha256", *["image"] * bool(self.record.corrected_masks)] if pending else []
        return list(dict.fromkeys([*wanted, *also])), amend

    def _pending(self, columns: set[str]) -> Corrections | None:
        """The corrections, if these `columns` of the file do not hold them yet."""
        has_verdicts = bool(columns & {"verdict", "kept"})
        if not (has_verdicts or columns & set(MASK_COLUMNS)):
            return None
        now = self.corrections()
        matter = has_verdicts or now.masks or self.record.corrected_masks
        return now if matter and now.key != self.record.corrections else None

    def _undone_masks(self, table: pa.Table, now: Corrections) -> dict[str, dict]:
        """The automatic cuts of the photos that were published with a mask since taken back."""
        if not (
            undone := pa.array(set(self.record.corrected_masks) - now.masks.keys(), pa.string())
        ):
            return {}
        images = table["image"].filter(pc.is_in(table["sha256"], undone)).to_pylist()
        file = partial(self._cuts, self.last_round)
        rows = _rows(self.locations(images), file, ["sha256", *MASK_COLUMNS])
        return {row["sha256"]: row for row in rows}

    def objects_with_keyword(self, columns: Sequence[str] | None = None) -> pa.Table:
        table = self.objects(columns)
        return table.add_column(0, "keyword", pa.repeat(self.partition.keyword, len(table)))

    def locations(self, images: Sequence[str]) -> list[Place]:
        """Where these photos are stored. A name that the keyword lacks raises `KeyError`."""
        if not images:
            return []
        names = self._locations["image"]
        first, last = (bisect_left(names, each(images), key=str) for each in (min, max))
        near, wanted = self._locations[first : last + 1], pa.array(images, pa.string())
        found = near.filter(pc.is_in(near["image"], wanted)).to_pydict()
        batches = map(self.record.batches.__getitem__, found["batch"])
        places = dict(zip(found["image"], zip(batches, found["row"], strict=True), strict=True))
        return [places[image] for image in images]

    def cuts(self, number: int, images: Sequence[str], columns: Sequence[str]) -> list[dict]:
        """These photos' rows of one round, such as their `mask` and `saliency`.

        The last round has the masks that a person has corrected.
        """
        return self.cuts_at(number, self.locations(images), columns)

    def cuts_at(self, number: int, places: Sequence[Place], columns: Sequence[str]) -> list[dict]:
        file, replaced = partial(self._cuts, number), set(columns) & set(MASK_COLUMNS)
        if not (number == self.last_round and replaced and (masks := self.corrections().masks)):
            return _rows(places, file, columns)
        rows = _rows(places, file, list({*columns, "sha256"}))
        amended = (row | masks.get(row["sha256"], {}) for row in rows)
        return [{name: row[name] for name in columns if name in row} for row in amended]

    def each_cut(
        self, number: int, images: Sequence[str], columns: Sequence[str]
    ) -> Iterator[dict]:
        """`cuts` for any number of photos. In name order, a chunk spans few stored batches."""
        for start in range(0, len(images), PHOTOS_PER_CHUNK):
            yield from self.cuts(number, images[start : start + PHOTOS_PER_CHUNK], columns)

    def copies(self, images: Sequence[str]) -> list[bytes]:
        """These photos at the working size, as JPEG."""
        return self.copies_at(self.locations(images))

    def copies_at(self, places: Sequence[Place]) -> list[bytes]:
        return [row["jpeg"] for row in _rows(places, self.partition.photos, ["jpeg"])]

    def sketches(self) -> list[dict]:
        """Each sketch's `name`, its `drawing` as JPEG and its `silhouette` as PNG."""
        return parquet.read(self.partition.sketches(self.record.key)).to_pylist()

    def prior(self) -> Weights | None:
        """The last round's prior, if there was one."""
        if not self.last_round:
            return None
        file = self.partition.prior(self.last_round, self.record.priors[-1])
        weights = parquet.read(file)["weights"][0].as_py()
        return None if weights is None else decode_weights(weights)

    def exemplars(self) -> list[str]:
        """The photos that the last round's prior learned from, best first."""
        if not self.last_round:
            return []
        file = self.partition.prior(self.last_round, self.record.priors[-1])
        return parquet.read(file, ["exemplars"])["exemplars"][0].as_py()

    def model(self) -> bytes | None:
        """The user's saliency model file, if the run had one."""
        return parquet.read(self.partition.run(self.record.key))["model"][0].as_py()

    def _cuts(self, number: int, batch: str) -> Location:
        return self.partition.cuts(batch, *self.record.rounds[number])

    @cached_property
    def _locations(self) -> pa.Table:
        """Without its stored table, as in older results, the batches themselves are read."""
        if table := parquet.read_if_whole(self.partition.locations(self.record.batches)):
            return table
        files = (self._cuts(0, batch) for batch in self.record.batches)
        tables = concurrently(partial(parquet.read, columns=["image"]), files)
        return located(pa.concat_tables(tables)["image"], [*map(len, tables)])


def located(images: pa.ChunkedArray, sizes: Sequence[int]) -> pa.Table:
    """The `locations` table of photos that fill batches of these `sizes`, in this order."""
    batches = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.arange(len(images)) - np.cumsum([0, *sizes])[batches]
    return pa.table([images, batches, rows], LOCATIONS.names).cast(LOCATIONS).sort_by("image")


def _rows(
    places: Sequence[Place], file: Callable[[str], Location], columns: Sequence[str]
) -> list[dict]:
    wanted = defaultdict(list)
    for batch, row in places:
        wanted[batch].append(row)
    read = concurrently(lambda each: parquet.read_rows(file(each), wanted[each], columns), wanted)
    rows = {batch: iter(table.to_pylist()) for batch, table in zip(wanted, read, strict=True)}
    return [next(rows[batch]) for batch, _ in places]
