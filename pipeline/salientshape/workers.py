"""Work on many photos on this machine, with no cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, Self, TypeVar

from salientshape.errors import UsageError
from salientshape.isolation import S, on_photo

P = ParamSpec("P")
R = TypeVar("R")

PHOTOS_PER_PROCESS = 50  # Starting a process costs about as much as work on this many small photos.
WAITING_THREADS = 8  # Photos that may be on their way from or to storage while all processes work.


class Workers:
    """`count` isolated processes; by default one per core, if `load` is worth starting them.

    `load` is the amount of work, counted in photos of the working size.
    """

    def __init__(self, count: int | None, load: float) -> None:
        if count is None:
            count = 1 + int(load // PHOTOS_PER_PROCESS)
            if count > 1:
                from dask.system import CPU_COUNT  # It heeds a container's quota.

                count = min(count, CPU_COUNT)
        if count < 1:
            raise UsageError("workers must be at least 1.")
        self._owners = ThreadPoolExecutor(count)  # Each of these threads has one process.
        self._carriers = ThreadPoolExecutor(count + WAITING_THREADS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in (self._carriers, self._owners):
            pool.shutdown(wait=False, cancel_futures=True)

    def map(self, work: Callable[..., R], *inputs: Iterable) -> Iterator[R]:
        """`work` reads a photo, calls `on_photo` below and writes. Results come in order."""
        return self._carriers.map(work, *inputs)

    def on_photo(
        self,
        subject: S,
        function: Callable[Concatenate[S, P], R],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        """`isolation.on_photo`, in the next free process."""
        return self._owners.submit(lambda: on_photo(subject, function, *args, **kwargs)).result()
