"""Hand an export's photos and files to its workers, a few at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from salientshape.export.ledger import Ledger, Suspect
from salientshape.export.rows import Entries, Rows
from salientshape.export.tasks import Photo, StoredLabel, verify_files
from salientshape.processes.pool import Executor
from salientshape.store.columns import batched, spans
from salientshape.store.reader import StoreReader
from salientshape_ops.types import Array

FILES_PER_TASK = 256  # Whose checksums are verified.


def verified(executor: Executor, suspects: Iterable[Suspect], count: int) -> Iterator[str]:
    """The workers read the earlier export's files, so that none of those passes the client."""
    size = min(FILES_PER_TASK, 1 + count // executor.threads)
    return chain.from_iterable(executor.map(verify_files, batched(suspects, size)))


def file_places(entries: Array | int, count: int, files: int) -> Array:
    """Where the ledger has each of the `files` of these `entries`, among `count` of them."""
    return np.add.outer(entries, count * np.arange(files))


def described(
    results: StoreReader,
    rows: Rows,
    entries: Entries,
    ids: Mapping[str, int],
    ledger: Ledger,
    files: int,
) -> Iterator[Photo]:
    """What a worker must know of each of the `entries`, which have that many `files`."""
    for span in spans(len(entries)):
        own, places = entries.rows[span], np.arange(span.start, span.stop)
        labels = [[each] for each in _labels(results, rows, own, ids)]
        further = slice(*np.searchsorted(entries.owners, [span.start, span.stop]))
        others = _labels(results, rows, entries.others[further], ids)
        for owner, label, affine in zip(
            entries.owners[further], others, entries.alignments[further], strict=True
        ):
            alignment = None if np.isnan(affine).any() else affine
            labels[owner - span.start].append(label._replace(alignment=alignment))
        in_place = ledger.in_place(file_places(places, len(entries), files))
        yield from map(Photo, rows.at(own), rows.load(own).tolist(), labels, in_place)


def _labels(
    results: StoreReader, rows: Rows, indices: Array, ids: Mapping[str, int]
) -> Iterator[StoredLabel]:
    keywords = [rows.keywords[each] for each in rows.keyword[indices].tolist()]
    images = defaultdict(list)
    for keyword, image in zip(keywords, rows["image"].take(indices).to_pylist(), strict=True):
        images[keyword].append(image)
    places = {name: iter(results.stored(name).locations(own)) for name, own in images.items()}
    return (StoredLabel(name, next(places[name]), ids[name]) for name in keywords)
