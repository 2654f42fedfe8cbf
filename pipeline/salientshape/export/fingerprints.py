"""Find the copies of a picture under different keywords. A run has compared those within each."""

import math
from collections.abc import Sequence
from typing import IO

import numpy as np
import pyarrow.compute as pc

from salientshape.export.rows import Rows
from salientshape.store.columns import spans
from salientshape.store.reader import StoreReader
from salientshape_ops.duplicates.cells import (
    CELLS_PER_PHOTO,
    best_across_cells,
    cell_centres,
    cell_count,
    cells_of,
)
from salientshape_ops.duplicates.groups import merits, near_duplicates
from salientshape_ops.duplicates.kmeans import SAMPLE_PER_CELL
from salientshape_ops.types import Array
from salientshape_ops.vectors import evenly_spaced

MOST_COMPARED = 100_000  # At once, which takes about 500 MB. More are first sorted into cells.
LARGE_CELL = 32_768  # Few cells hold more files than this.


class Fingerprints:
    """Those of the wanted rows, by the numbers of their `files`. They wait in a temporary `spool`.

    None is read if all of those rows have one keyword.
    """

    def __init__(
        self, results: StoreReader, rows: Rows, files: Array, is_wanted: Array, spool: IO[bytes]
    ) -> None:
        self._rows, self._files, self._spool = rows, files, spool
        self._starts, self._sizes = np.zeros((2, len(rows)), int)
        keywords = np.unique(rows.keyword[is_wanted]).tolist()
        is_needed = np.isin(files, files[is_wanted], kind="table")
        for keyword in keywords if len(keywords) > 1 else ():
            start, stop, _ = rows.span(keyword).indices(len(rows))
            for chunk in results.stored(rows.keywords[keyword]).chunks(["fingerprint"]):
                span = slice(start, start := min(start + len(chunk), stop))
                needed = np.flatnonzero(is_needed[span])
                values = chunk["fingerprint"].take(needed).to_pylist()
                for file, value in zip(files[span][needed].tolist(), values, strict=True):
                    if value:
                        self._starts[file], self._sizes[file] = spool.tell(), spool.write(value)

    def __getitem__(self, file: int) -> bytes:
        """Empty for a file that has none."""
        self._spool.seek(self._starts[file])
        return self._spool.read(self._sizes[file])

    def best_copies(self, chosen: Array) -> Array:
        """For each file, that of its picture's best copy, as far as the `chosen` rows need it."""
        best, known = np.arange(len(self._sizes)), np.flatnonzero(self._sizes)
        if len(known):
            # Of equal copies the first is the best, which must not depend on the ranks.
            rows = np.unique(self._files, return_index=True)[1][known]
            known = known[pc.sort_indices(self._rows["sha256"].take(rows))]
            if len(known) <= MOST_COMPARED:
                best[known] = known[near_duplicates(self._read(known))]
            else:
                best[known] = known[self._by_cells(known, np.isin(known, self._files[chosen]))]
        return best

    def _by_cells(self, files: Array, is_chosen: Array) -> Array:
        """As `near_duplicates`, within each cell that has a chosen file."""
        count = cell_count(len(files), LARGE_CELL)
        sample = self._read(files[evenly_spaced(len(files), SAMPLE_PER_CELL * count)])
        centres = cell_centres(sample, count)
        cells, merit = np.zeros((CELLS_PER_PHOTO, len(files)), int), np.zeros(len(files))
        for span in spans(len(files)):
            fingerprints = self._read(files[span])
            cells[:, span], merit[span] = cells_of(fingerprints, centres), merits(fingerprints)
        links = []
        for cell in np.unique(cells[:, is_chosen]):
            members = np.flatnonzero((cells == cell).any(axis=0))
            for part in np.array_split(members, math.ceil(len(members) / MOST_COMPARED)):
                better = part[near_duplicates(self._read(files[part]))]
                links.append(np.array([part, better])[:, part != better])
        lesser, better = np.hstack([np.zeros((2, 0), int), *links])
        return best_across_cells(np.argsort(-merit, kind="stable"), lesser, better)

    def _read(self, files: Array) -> Sequence[bytes]:
        return [self[file] for file in files.tolist()]
