"""Copies of one picture, within and across keywords, as one photo with all of their labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import IO, NamedTuple

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.export.base import Label
from salientshape.export.classes import class_names
from salientshape.export.fingerprints import Fingerprints
from salientshape.export.rows import Entries, Rows
from salientshape.images.encoding import decode_grey, encode_grey
from salientshape.store.columns import flags, positions, spans
from salientshape.store.reader import StoreReader
from salientshape_ops.duplicates.groups import joined
from salientshape_ops.duplicates.matching import alignment
from salientshape_ops.scaling import shape_within
from salientshape_ops.types import WORKING_SIDE, Array

_SAME_FILE = np.full((2, 3), np.nan)


@dataclass(frozen=True)
class Pictures:
    """`numbers` has a number for each row, which the copies of one picture share.

    `copies` are the rows of the chosen pictures, by that number and with the best copy first.
    """

    numbers: Array
    copies: Array


class _Copy(NamedTuple):
    row: int
    picture: int
    file: int
    keyword: int
    is_chosen: bool
    is_kept: bool
    has_mask: bool


def merge_copies(
    results: StoreReader, rows: Rows, chosen: Array, keeps_copies: bool, spool: IO[bytes]
) -> tuple[Entries, Pictures]:
    """The photos of a data set. Identical files are one photo even if it `keeps_copies`.

    `spool` is an empty temporary file.
    """
    is_chosen, is_kept = np.zeros(len(rows), bool), flags(rows["kept"])
    is_chosen[chosen] = True
    files = np.asarray(rows["sha256"].dictionary_encode().indices)
    fingerprints = Fingerprints(results, rows, files, is_chosen | is_kept, spool)
    best = fingerprints.best_copies(chosen)
    numbers = _pictures(rows, files, best)
    copies = np.flatnonzero(np.isin(numbers, numbers[chosen], kind="table"))
    copies = _best_first(rows, copies, numbers, best[files] != files, class_names(results))

    # Under one keyword, a picture gives a photo for each of its files that was chosen.
    mixed = (np.diff(numbers[copies]) == 0) & (np.diff(rows.keyword[copies]) != 0)
    is_shared = np.isin(numbers[copies], numbers[copies[1:][mixed]], kind="table")
    plain = copies[~is_shared & is_chosen[copies]]
    photos = [plain[np.unique(files[plain], return_index=True)[1]]]

    has_mask = flags(pc.greater(rows["area"], 0))
    columns = np.arange(len(rows)), numbers, files, rows.keyword, is_chosen, is_kept, has_mask
    shared, owners, others, alignments = [], [], [], bytearray()
    for picture in _grouped(copies[is_shared], columns):
        for photo, labels in _photos(picture, fingerprints, keeps_copies):
            shared.append(photo.row)
            for other, affine in labels.items():
                owners.append(photo.row)
                others.append(other.row)
                alignments += affine.astype(float).tobytes()
    found = np.concatenate([*photos, np.array(shared, int)])
    found = found[rows.name_order(found)]
    places = np.zeros(len(rows), int)
    places[found] = np.arange(len(found))
    order = np.argsort(places[owners], kind="stable")
    further = places[owners], np.array(others, int), np.frombuffer(alignments).reshape(-1, 2, 3)
    return Entries(found, *(each[order] for each in further)), Pictures(numbers, copies)


def carried(label: Label, affine: Array, width: int, height: int) -> Label:
    """A label, moved onto a copy of its photo of that size by their `alignment`."""
    size = shape_within((height, width), WORKING_SIDE)[::-1]

    def moved(png: bytes) -> bytes:
        values = decode_grey(png)
        # The alignment is in shares of the sides, and OpenCV counts from the first pixel's centre.
        linear = np.diag(size) @ affine[:, :2] / values.shape[::-1]
        matrix = np.column_stack([linear, affine[:, 2] * size + linear.sum(1) / 2 - 0.5])
        return encode_grey(cv2.warpAffine(values, matrix, size, flags=cv2.INTER_NEAREST))

    return Label(moved(label.mask), label.category, label.instances and moved(label.instances))


def _pictures(rows: Rows, files: Array, best: Array) -> Array:
    """A number for each row's picture. `best` joins files beyond what `near_duplicate_of` does."""
    pairs = [np.array([np.arange(len(best)), best])[:, best != np.arange(len(best))]]
    for span in map(rows.span, range(len(rows.keywords))):
        originals = rows["near_duplicate_of"][span]
        found = positions(originals.drop_null(), rows["image"][span])
        own = files[span][flags(originals.is_valid())]
        pairs.append(np.array([own, files[span][found]])[:, found >= 0])
    lesser, better = np.hstack(pairs)
    return joined(np.arange(len(best)), lesser, better)[files]


def _best_first(
    rows: Rows, copies: Array, numbers: Array, has_better: Array, classes: Sequence[str]
) -> Array:
    ids = rows.by_keyword({name: number for number, name in enumerate(classes)})
    keys = {
        "picture": numbers[copies],
        "is_copy": rows["near_duplicate_of"].is_valid().take(copies),
        "has_better": has_better[copies],
        "smallness": -rows.pixels(copies),
        "sha256": rows["sha256"].take(copies),
        "class": ids[copies],
    }
    return copies[pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys])]


def _grouped(indices: Array, columns: Sequence[Array]) -> Iterator[list[_Copy]]:
    copies = (
        copy
        for span in spans(len(indices))
        for copy in map(_Copy, *(column[indices[span]].tolist() for column in columns))
    )
    return ([*each] for _, each in groupby(copies, lambda copy: copy.picture))


def _photos(
    copies: Sequence[_Copy], fingerprints: Fingerprints, keeps_copies: bool
) -> Iterator[tuple[_Copy, dict[_Copy, Array]]]:
    """The photos that a picture under several keywords gives, each with its further labels."""
    # A kept object is labelled even if its row was not chosen, or it would count as background.
    by_file: dict[int, dict[int, _Copy]] = defaultdict(dict)
    kept: dict[int, _Copy] = {}
    for copy in copies:
        if copy.is_chosen or (copy.is_kept and copy.has_mask):
            by_file[copy.file].setdefault(copy.keyword, copy)
            if copy.is_kept:
                kept.setdefault(copy.keyword, copy)
    taken: set[int] = set()
    merged: set[_Copy] = set()
    for copy in copies:
        if not copy.is_chosen or copy.file in taken or (copy in merged and not keeps_copies):
            continue
        labels: dict[_Copy, Array] = {}
        for other in (kept | by_file[copy.file]).values():
            if other.keyword == copy.keyword:
                continue
            pair = fingerprints[other.file], fingerprints[copy.file]
            if other.file == copy.file:
                labels[other] = _SAME_FILE
            elif pair[0] and pair[1] and (affine := alignment(pair[0], pair[1])) is not None:
                labels[other] = affine
        taken.add(copy.file)
        merged.update(labels)
        yield copy, labels
