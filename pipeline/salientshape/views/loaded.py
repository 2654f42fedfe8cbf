"""A published keyword's rows in memory, as Arrow columns and arrays."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.store.schema import MASK_COLUMNS
from salientshape.store.stored import StoredKeyword
from salientshape_ops.types import Array

LINKS = ("duplicate_of", "near_duplicate_of")


class LoadedKeyword:
    """Some `columns` of `objects`, among them `image` and the `LINKS`. Threads may share it.

    A photo's index is its position in `objects`: by rank, with the failed photos last.
    """

    def __init__(self, stored: StoredKeyword, columns: Sequence[str]) -> None:
        self.stored = stored
        corrections = stored.corrections()
        self._table = stored.objects(columns).combine_chunks()
        self._state = corrections, self._table
        self.images = self._table["image"]
        self._summaries: Array | None = None
        self._was_asked = False
        self._loading = threading.Lock()

    def __len__(self) -> int:
        return len(self.images)

    def table(self) -> pa.Table:
        """The columns as they are now. They are read again only if a mask has been corrected."""
        before, table = self._state
        if (now := self.stored.corrections()).key != before.key:
            if now.masks == before.masks and "sha256" in table.column_names:
                new = pa.table({"verdict": now.verdicts_on(table["sha256"])})
            else:
                changed = [n for n in table.column_names if n in (*MASK_COLUMNS, "verdict")]
                new = pa.concat_tables(self.stored.chunks(changed))
            table = table.drop_columns(new.column_names)
            table = pa.table(table.columns + new.columns, table.column_names + new.column_names)
            self._state = now, table.combine_chunks()
        return self._state[1]

    @cached_property
    def relevance(self) -> Array:
        """As the run found it, and NaN for a failed photo."""
        # Format 1 has `relevance` only for neural runs.
        return pc.coalesce(self._table["relevance"], self._table["agreement"]).to_numpy()

    @cached_property
    def originals(self) -> Array:
        """The index of each photo's best copy, which is its own if it is not a copy."""
        originals = np.arange(len(self))
        for link in LINKS:
            linked = indices_of(self._table[link], self.images)[originals]
            originals = np.where(linked < 0, originals, linked)
        return originals

    def summaries(self) -> Array:
        """(N, D) float16, with zeros for a photo that has none. They are read on first use."""
        with self._loading:
            if self._summaries is None:
                self._summaries = _stacked(self.stored.chunks(["summary"]), len(self))
            return self._summaries

    def summaries_at(self, indices: Array) -> Array:
        """Those of some photos. A command asks only once, so the first call keeps none of them."""
        was_asked, self._was_asked = self._was_asked, True
        if was_asked or self._summaries is not None:
            return self.summaries()[indices]
        return _stacked([self.stored.rows(indices, ["summary"])], len(indices))


def _stacked(chunks: Iterable[pa.Table], count: int) -> Array:
    summaries, start = np.zeros((count, 0), np.float16), 0
    for chunk in chunks:
        values, counts = flattened(chunk["summary"], summaries.dtype)
        if len(values):
            if not summaries.size:
                summaries = np.zeros((count, counts.max()), np.float16)
            summaries[start + np.flatnonzero(counts)] = values.reshape(-1, summaries.shape[1])
        start += len(chunk)
    return summaries


def flattened(column: pa.ChunkedArray, dtype: np.dtype) -> tuple[Array, Array]:
    """The items in a binary column, end to end, and how many of them each row has."""
    if column.null_count == len(column):
        return np.zeros(0, dtype), np.zeros(len(column), np.intp)
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, np.int32)[array.offset :][: len(array) + 1]
    return np.frombuffer(data[ends[0] : ends[-1]], dtype), np.diff(ends) // dtype.itemsize


def indices_of(names: pa.ChunkedArray, images: pa.ChunkedArray) -> Array:
    """Where each of the `names` is among the `images`; -1 for a null or an unknown one."""
    if names.null_count == len(names):
        return np.full(len(names), -1)
    # Only the names are hashed, since there are far fewer of them than of the images.
    encoded = names.combine_chunks().dictionary_encode()
    found = pc.index_in(images, encoded.dictionary).fill_null(-1).to_numpy()
    indices = np.full(len(encoded.dictionary) + 1, -1)
    indices[found[found >= 0]] = np.flatnonzero(found >= 0)
    return indices[encoded.indices.fill_null(-1).to_numpy()]
