"""Share a data set's pictures among train, val and test.

A picture's split follows from the hash of its best copy, so it depends on no other photo. Two
things overrule that: the split that it had in an earlier export, and a class that lacks a split.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.export.options import SPLITS
from salientshape.files import manifest
from salientshape.store.columns import each_value, positions
from salientshape_ops.types import Array

DEFAULT_SHARES = {"train": 0.9, "val": 0.1}
KEY_DIGITS = 16  # Of a SHA-256, by which an export remembers a file's split.

_TRAIN, _VAL, _TEST = range(len(SPLITS))
_MIDDLES = (0.5, 0, 1)  # Of the hashes that each split takes.


def assign_splits(
    files: pa.Array, owners: Array, labels: Array, shares: Mapping[str, float], earlier: pa.Table
) -> tuple[Array, pa.Table]:
    """Each picture's place in `SPLITS`, and what the next export should be given as `earlier`.

    `files` has the SHA-256 of each known copy, and `owners` the number of its picture. These
    ascend from 0, and a picture's best copy comes first. `labels` has (N, 2) pairs of a picture
    and a class.
    """
    keys, names = pc.utf8_slice_codeunits(files, 0, KEY_DIGITS), pa.array(SPLITS)
    best = keys.take(np.unique(owners, return_index=True)[1])
    hashes = np.fromiter((int(key, 16) / 16**KEY_DIGITS for key in each_value(best)), float)
    # Val and test lie at the two ends, so that the share of one does not change the other.
    ends = [hashes < shares.get("val", 0), hashes > 1 - shares.get("test", 0)]
    splits = np.select(ends, [_VAL, _TEST], _TRAIN)

    found = positions(keys, earlier["key"].combine_chunks())
    settled, first = np.unique(owners[found >= 0], return_index=True)
    splits[settled] = positions(earlier["split"], names)[found[found >= 0][first]]
    is_settled = np.isin(np.arange(len(splits)), settled)
    _fill_gaps(splits, hashes, is_settled, labels, shares)

    once = np.unique(keys.dictionary_encode().indices, return_index=True)[1]
    now = pa.table([keys.take(once), names.take(splits[owners[once]])], schema=manifest.SPLITS)
    others = earlier.filter(np.isin(np.arange(len(earlier)), found, invert=True))
    return splits, pa.concat_tables([others, now])


def _fill_gaps(
    splits: Array, hashes: Array, is_settled: Array, labels: Array, shares: Mapping[str, float]
) -> None:
    """Give each class a picture in each split, train first, as far as it has enough pictures."""
    count = labels[:, 1].max(initial=0) + 1
    pictures, classes = np.divmod(np.unique(labels[:, 0] * count + labels[:, 1]), count)
    starts = np.searchsorted(pictures, np.arange(len(splits) + 1))
    members = np.split(pictures[np.argsort(classes)], np.cumsum(np.bincount(classes))[:-1])
    counts = np.zeros((count, len(SPLITS)), int)
    np.add.at(counts, (classes, splits[pictures]), 1)

    def classes_of(picture: int) -> Array:
        return classes[starts[picture] : starts[picture + 1]]

    for split in map(SPLITS.index, shares):
        for number, own in enumerate(members):
            if counts[number, split]:
                continue
            own = own[np.lexsort((own, abs(hashes[own] - _MIDDLES[split]), is_settled[own]))]
            spare = (each for each in own if (counts[classes_of(each), splits[each]] > 1).all())
            # A class with too few pictures goes without its last splits.
            later = own[(splits[own] > split) & ~is_settled[own]]
            if (moved := next(spare, next(iter(later), None))) is not None:
                counts[classes_of(moved), splits[moved]] -= 1
                counts[classes_of(moved), split] += 1
                splits[moved] = split
