"""A person's corrections to one keyword: a log of small files that is only ever added to.

Each writer adds files of its own and takes no lock, so that no one's work can replace another's,
and a run never touches them. A correction names its photo by content, and so outlives its name.
"""

import logging
import re
import threading
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.digest import digest
from salientshape.files.storage import Location, concurrently
from salientshape.store import parquet
from salientshape.store.layout import Partition
from salientshape.store.schema import CORRECTIONS, MASK_COLUMNS

Action: TypeAlias = Literal["keep", "reject", "mask", "clear", "undo"]
Row: TypeAlias = dict[str, Any]

_FILE_NAME = re.compile(r"\d{20}-[0-9a-f]{16}\.parquet")


@dataclass(frozen=True)
class Corrections:
    """What holds now, by the photos' SHA-256: `verdicts`, and the `MASK_COLUMNS` of new `masks`."""

    verdicts: dict[str, str] = field(default_factory=dict)
    masks: dict[str, Row] = field(default_factory=dict, repr=False)

    @cached_property
    def key(self) -> str:
        masks = {sha256: (row["mask"], row["instances"]) for sha256, row in self.masks.items()}
        return digest(self.verdicts, masks) if self.verdicts else ""

    def applied(self, table: pa.Table, automatic: Mapping[str, Row] | None = None) -> pa.Table:
        """`table`, which has `sha256`, with these corrections in whichever columns it has.

        `automatic` has the cuts to put back where `table` holds a correction that was undone.
        """
        masks = {**(automatic or {}), **self.masks}
        has_mask = pc.is_in(table["sha256"], pa.array([*masks], pa.string()))
        rows = np.flatnonzero(has_mask.to_numpy())
        if len(rows) and (columns := set(MASK_COLUMNS) & set(table.column_names)):
            new = [masks[each] for each in table["sha256"].take(rows).to_pylist()]
            picks = np.arange(len(table))
            picks[rows] = len(table) + np.arange(len(rows))
            for name in columns:
                values = pa.array([each.get(name) for each in new], table[name].type)
                both = pa.chunked_array([*table[name].chunks, values])
                table = _with(table, name, both.take(picks))
        if "verdict" in table.column_names:
            table = _with(table, "verdict", self.verdicts_on(table["sha256"]))
        return table

    def verdicts_on(self, contents: pa.ChunkedArray) -> pa.ChunkedArray:
        """The verdict on the photo with each of these SHA-256, or null."""
        judged, verdicts = self._verdict_columns
        return verdicts.take(pc.index_in(contents, judged))

    @cached_property
    def _verdict_columns(self) -> tuple[pa.Array, pa.ChunkedArray]:
        verdicts = pa.chunked_array([[*self.verdicts.values()]], pa.string())
        return pa.array([*self.verdicts], pa.string()), verdicts


def _with(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)


class CorrectionLog:
    """Its files never change, so each is read once. Threads may share it."""

    def __init__(self, partition: Partition) -> None:
        self._folder = partition.corrections
        self._rows: dict[str, list[Row]] = {}
        self._current = Corrections()
        self._reading = threading.Lock()

    def files(self) -> list[Location]:
        """Its readable files, oldest first."""
        self.current()
        return [self._folder / name for name, rows in sorted(self._rows.items()) if rows]

    def current(self) -> Corrections:
        with self._reading:
            names = set(filter(_FILE_NAME.fullmatch, self._folder.names()))
            if new := sorted(names - self._rows.keys()):
                rows = concurrently(_rows_of, (self._folder / name for name in new))
                self._rows |= zip(new, rows, strict=True)
                self._current = _replayed([self._rows[name] for name in sorted(self._rows)])
            return self._current

    def add(self, rows: Sequence[Row]) -> None:
        """Store `rows` in one step, and after all others even if their clocks ran ahead."""
        self.current()
        stored = filter(None, [*self._rows.values()])
        earlier = (each[0]["made"] + timedelta(microseconds=1) for each in stored)
        made = max([datetime.now(UTC), *earlier])
        table = pa.Table.from_pylist([row | {"made": made} for row in rows], CORRECTIONS)
        parquet.write(
            self._folder / f"{made:%Y%m%d%H%M%S%f}-{uuid.uuid4().hex[-16:]}.parquet", table
        )


def _rows_of(file: Location) -> list[Row]:
    """No run can mend a damaged file of the log, so it must not stop the others."""
    try:
        return parquet.read(file).to_pylist()
    except parquet.DamagedError as error:
        logging.getLogger("salientshape").warning("%s Its corrections are left out.", error)
        return []


def _replayed(files: Sequence[Sequence[Row]]) -> Corrections:
    """`undo` takes back a photo's latest action that still stands, and `clear` all before it."""
    standing: dict[str, list[Row]] = defaultdict(list)
    for row in (row for rows in files for row in rows):
        if row["action"] == "undo":
            del standing[row["sha256"]][-1:]
        else:
            standing[row["sha256"]].append(row)
    now = Corrections()
    for sha256, rows in standing.items():
        for row in rows:
            if row["action"] == "clear":
                now.verdicts.pop(sha256, None)
                now.masks.pop(sha256, None)
            elif row["action"] == "mask":
                now.masks[sha256] = {name: row.get(name) for name in MASK_COLUMNS}
                now.verdicts[sha256] = "keep" if row["area"] else "reject"
            else:
                now.verdicts[sha256] = row["action"]
    return now
