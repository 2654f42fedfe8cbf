"""The written photos of a data set, with their splits and objects, for its index files."""

import pickle
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np

from salientshape.export.base import Annotation, Row
from salientshape.export.copies import Pictures
from salientshape.export.options import SPLITS
from salientshape.export.rows import Entries, Rows
from salientshape.export.splits import assign_splits
from salientshape.files.manifest import Manifest
from salientshape_ops.types import Array


class Objects:
    """Each photo's annotations, in a temporary `file`. Those of a million photos are gigabytes."""

    def __init__(self, file: IO[bytes]) -> None:
        self.categories: set[int] = set()
        self._file, self._count = file, 0

    def add(self, annotations: Sequence[Annotation]) -> None:
        self.categories.update(each.category for each in annotations)
        pickle.dump(annotations, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Sequence[Annotation]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


class Written:
    """A `DataSet` of these `entries`. Making it notes their splits in the `manifest`."""

    def __init__(
        self, rows: Rows, entries: Entries, pictures: Pictures, objects: Objects, manifest: Manifest
    ) -> None:
        self.classes: Sequence[str] = manifest.header.classes
        self.splits: Sequence[str] = [*manifest.header.shares]
        self._rows, self._entries, self._objects = rows, entries, objects
        self._splits = _split(rows, entries, pictures, manifest)

    @property
    def categories(self) -> list[int]:
        return sorted(self._objects.categories)

    @property
    def licenses(self) -> list[str]:
        names = self._rows["license"].take(self._entries.rows).unique()
        return sorted(filter(None, names.to_pylist()))

    @property
    def sizes(self) -> dict[str, int]:
        return {name: int((self._splits == SPLITS.index(name)).sum()) for name in self.splits}

    def photos(self) -> Iterator[tuple[str, Row]]:
        return zip(self._names(), self._rows.at(self._entries.rows), strict=True)

    def objects(self) -> Iterator[tuple[str, Sequence[Annotation]]]:
        return zip(self._names(), self._objects, strict=True)

    def _names(self) -> Iterator[str]:
        return map(SPLITS.__getitem__, self._splits.tolist())


def _split(rows: Rows, entries: Entries, pictures: Pictures, manifest: Manifest) -> Array:
    written, own = np.unique(pictures.numbers[entries.rows], return_inverse=True)
    copies = pictures.copies[np.isin(pictures.numbers[pictures.copies], written, kind="table")]
    labels = np.concatenate([own, own[entries.owners]]), rows.keyword[entries.labelled]
    splits, manifest.splits = assign_splits(
        rows["sha256"].take(copies),
        np.searchsorted(written, pictures.numbers[copies]),
        np.column_stack(labels),
        manifest.header.shares,
        manifest.splits,
    )
    return splits[own]
