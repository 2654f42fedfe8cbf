"""The table of sources, and reading ahead from any of them."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from salientshape.sources.base import Item, Source, SourceSpec
from salientshape.sources.folder import Folder
from salientshape.storage import CONCURRENCY

READ_AHEAD_BYTES = 128 << 20

# The first pattern found in a URL picks its source.
SOURCES: dict[str, Callable[[SourceSpec], Source]] = {
    "": Folder,
}


def open_source(spec: SourceSpec) -> Source:
    kinds = (kind for pattern, kind in SOURCES.items() if re.search(pattern, spec.url, re.I))
    return next(kinds)(spec)


def source_keywords(url: str) -> list[str]:
    """The keywords of a source that is run on its own."""
    return open_source(SourceSpec(url, "")).keywords()


def list_items(spec: SourceSpec) -> list[Item]:
    """The photos of a source, within its limit, by name."""
    return sorted(islice(open_source(spec).items(), spec.limit), key=lambda item: item.image)


def read_ahead(source: Source, items: Iterable[Item]) -> Iterator[Future[bytes]]:
    """Each item's content in turn, with the next ones already on their way."""
    pool = ThreadPoolExecutor(CONCURRENCY)
    pending: deque[tuple[int, Future[bytes]]] = deque()
    try:
        for item in items:
            while pending and (
                len(pending) >= 2 * CONCURRENCY
                or item.size + sum(size for size, _ in pending) > READ_AHEAD_BYTES
            ):
                yield pending.popleft()[1]
            pending.append((item.size, pool.submit(source.read, item)))
        while pending:
            yield pending.popleft()[1]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
