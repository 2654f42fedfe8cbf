"""Arrow columns with a value for each of a million photos, which become Python's only in blocks."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape_ops.types import Array

T = TypeVar("T")
Column: TypeAlias = pa.Array | pa.ChunkedArray

BLOCK = 16_384  # Values that are Python objects at once.


def spans(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BLOCK, count)) for start in range(0, count, BLOCK))


def batched(values: Iterable[T], size: int = BLOCK) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := [*islice(rest, size)]:
        yield batch


def each_value(column: Column, where: Array | None = None) -> Iterator[Any]:
    """The values in turn, or only those `where` a boolean array holds."""
    for span in spans(len(column)):
        block = column[span]
        yield from (block if where is None else block.filter(where[span])).to_pylist()


def strings(values: Iterable[str]) -> pa.Array:
    blocks = [pa.array(each, pa.string()) for each in batched(values)]
    return pa.chunked_array(blocks, pa.string()).combine_chunks()


def flags(condition: Column) -> Array:
    """A boolean array, which is false where the `condition` is null."""
    return np.array(condition.fill_null(False), bool)


def positions(values: Column, among: Column) -> Array:
    """Where each of the `values` is `among` some distinct others; -1 if it is not.

    Those are hashed a chunk at a time, which bounds the memory.
    """
    found, start = np.full(len(values), -1), 0
    for chunk in getattr(among, "chunks", [among]) if len(values) else ():
        at = np.asarray(pc.index_in(values, chunk).fill_null(-1))
        np.copyto(found, at + start, where=at >= 0)
        start += len(chunk)
    return found


def around(texts: pa.Array, separator: str, last: bool = False) -> tuple[pa.Array, pa.Array]:
    """What is before and after the first or `last` separator. A text without one is in both."""
    parts = pc.split_pattern(texts, separator, max_splits=1, reverse=last)
    offsets = np.asarray(parts.offsets)
    return parts.values.take(offsets[:-1]), parts.values.take(offsets[1:] - 1)
