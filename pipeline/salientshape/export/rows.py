"""The readable photos of the exported keywords, as one Arrow table. Arrays of indices pick some."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.export.base import Row
from salientshape.export.names import photo_stems
from salientshape.processes.chunks import PIXELS_PER_LOAD
from salientshape.store import kept
from salientshape.store.columns import positions, spans
from salientshape.store.stored import StoredKeyword
from salientshape_ops.types import Array

_STORED = [*Row._fields[2:], "area", "kept", "verdict", "near_duplicate_of"]


def read_rows(stored: StoredKeyword, folder: str, reserved: str | None) -> pa.Table:
    """A keyword's readable photos, best first, with their `stem` and why each is not kept."""
    chunks = stored.chunks([*{*_STORED, *kept.COLUMNS}])
    table = pa.concat_tables(
        each.select(_STORED).append_column("reason", kept.reasons(each)) for each in chunks
    )
    stems = photo_stems(folder, table["image"].combine_chunks(), reserved)
    return table.append_column("stem", stems)[: pc.count(table["rank"]).as_py()]


class Rows:
    """`keywords` are sorted, and `keyword` has each row's place among them."""

    def __init__(self, tables: dict[str, pa.Table]) -> None:
        """This empties `tables`, so that only one column is in memory twice."""
        self.keywords = sorted(tables)
        sizes = [len(tables[each]) for each in self.keywords]
        self.keyword = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        self._starts = np.cumsum([0, *sizes]).tolist()
        table = pa.concat_tables(tables.pop(each) for each in self.keywords)
        self._columns: dict[str, pa.Array] = {}
        for name in table.column_names:
            self._columns[name], table = table[name].combine_chunks(), table.drop_columns(name)

    def __len__(self) -> int:
        return len(self.keyword)

    def __getitem__(self, column: str) -> pa.Array:
        return self._columns[column]

    def span(self, keyword: int) -> slice:
        return slice(*self._starts[keyword : keyword + 2])

    def at(self, indices: Array) -> Iterator[Row]:
        for span in spans(len(indices)):
            keywords = map(self.keywords.__getitem__, self.keyword[indices[span]].tolist())
            columns = (self[name].take(indices[span]).to_pylist() for name in Row._fields[1:])
            yield from map(Row, keywords, *columns)

    def pixels(self, indices: Array) -> Array:
        return np.asarray(self["width"])[indices].astype(int) * np.asarray(self["height"])[indices]

    def load(self, indices: Array) -> Array:
        return 1 + self.pixels(indices) / PIXELS_PER_LOAD

    def name_order(self, indices: Array) -> Array:
        """The order in which neighbouring photos lie in the same stored batch."""
        table = pa.table({"keyword": self.keyword[indices], "image": self["image"].take(indices)})
        return np.asarray(pc.sort_indices(table, [(k, "ascending") for k in table.column_names]))

    def places_in(self, photos: pa.Table) -> Array:
        """Each row's position in a table of distinct `keyword` and `image` pairs, or -1."""
        keywords = positions(photos["keyword"], pa.array(self.keywords, pa.string()))
        order, images = np.argsort(keywords, kind="stable"), photos["image"].combine_chunks()
        edges = np.searchsorted(keywords[order], np.arange(len(self.keywords) + 1))
        places = np.full(len(self), -1)
        for keyword in np.flatnonzero(np.diff(edges)).tolist():
            own, span = order[edges[keyword] : edges[keyword + 1]], self.span(keyword)
            found = positions(self["image"][span], images.take(own))
            places[span] = np.where(found < 0, -1, own[found])
        return places

    def by_keyword(self, values: Mapping[str, object]) -> Array:
        """For each row, the value of its keyword."""
        return np.array([values[each] for each in self.keywords])[self.keyword]


@dataclass(frozen=True)
class Entries:
    """The photos of an export, as indices of `rows`, in the order of their names.

    A photo of a data set also gets the labels of its rows under further keywords. Each of those
    `others` has its `owners` entry, in ascending order, and if it is a row of another copy of the
    picture, the (2, 3) `alignments` of that copy to the owner; else these are NaN.
    """

    rows: Array
    owners: Array = field(default_factory=lambda: np.zeros(0, int))
    others: Array = field(default_factory=lambda: np.zeros(0, int))
    alignments: Array = field(default_factory=lambda: np.zeros((0, 2, 3)))

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, wanted: Array) -> "Entries":
        """Those for which a boolean array holds."""
        theirs = wanted[self.owners]
        owners = (np.cumsum(wanted) - 1)[self.owners[theirs]]
        return Entries(self.rows[wanted], owners, self.others[theirs], self.alignments[theirs])

    @property
    def labelled(self) -> Array:
        """Every row that gives a label."""
        return np.concatenate([self.rows, self.others])
