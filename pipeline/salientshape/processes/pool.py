"""Work on many photos that is described as parts, and the executor that runs it on this machine.

A task is a function of the whole `Job`, one part of it, and a `Lane`. It reads, works and writes
where it runs, and returns a few values for each photo. `cluster/executor.py` runs the same tasks.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from salientshape.errors import PhotoError
from salientshape.files.filesystems import CONCURRENCY
from salientshape.files.prefetch import prefetched
from salientshape.processes.child import S, on_photos
from salientshape.processes.chunks import CHUNK_LOAD, attempt, chunks, one_by_one

T = TypeVar("T")
R = TypeVar("R")
D = TypeVar("D")
In = TypeVar("In", covariant=True)
Out = TypeVar("Out", contravariant=True)
Done = TypeVar("Done", covariant=True)

PHOTOS_PER_PROCESS = 50  # Starting a process costs about as much as work on this many small photos.
PART_LOAD = 4 * CHUNK_LOAD  # So that the later chunks' reads overlap with work on the first.
PARTS_PER_THREAD = 4  # That are handed out beyond the one whose outcome is due.
CLOSING_SECONDS = 5.0  # For which the end of a job waits for the writes that have begun.


class Job(Protocol):
    """What all tasks share. It can be pickled, and each process then keeps one copy."""

    def checks(self) -> Mapping[str, Callable[[], object]]:
        """The tests that a worker must pass, by what it cannot do if one of them raises."""


class PhotoTask(Protocol[In, Out, Done]):
    """One photo's way from storage and back. Its `load` is as in `chunks.py`."""

    @property
    def load(self) -> float: ...

    def read(self) -> In: ...

    def write(self, made: Out) -> Done: ...


class Gate:
    """Lets a job's tasks read and write until the job ends, for whatever reason."""

    def __init__(self) -> None:
        self._is_closed, self._writers = False, 0
        self._changed = threading.Condition()

    def check(self) -> None:
        if self._is_closed:
            raise CancelledError

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._changed:
            self.check()
            self._writers += 1
        try:
            yield
        finally:
            with self._changed:
                self._writers -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """No file appears after this, so the caller can clear up."""
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._writers, CLOSING_SECONDS)


@dataclass(frozen=True)
class Lane:
    """A task's way to an image process: one of the `owners`' if given, else its own thread's."""

    gate: Gate
    owners: ThreadPoolExecutor | None = None

    def carry(
        self, subject: S, work: Callable[[S, T], R], photos: Sequence[PhotoTask[T, R, D]]
    ) -> list[D | PhotoError]:
        """Read each photo, `work` on it in the image process, and write what that makes."""

        def read(photo: PhotoTask[T, R, D]) -> T | PhotoError:
            self.gate.check()
            return attempt(photo.read)

        def write(photo: PhotoTask[T, R, D], made: R | PhotoError) -> D | PhotoError:
            with self.gate.writing():
                return made if isinstance(made, PhotoError) else photo.write(made)

        requests = ThreadPoolExecutor(CONCURRENCY)
        try:
            files = requests.map(read, photos)
            written: list[Future[D | PhotoError]] = []
            for chunk in chunks(photos, lambda each: each.load):
                given = [next(files) for _ in chunk]
                call = partial(on_photos, subject, partial(one_by_one, work), given)
                made = self.owners.submit(call).result() if self.owners else call()
                written += (requests.submit(write, *each) for each in zip(chunk, made, strict=True))
            return [each.result() for each in written]
        finally:
            requests.shutdown(wait=False, cancel_futures=True)


class Executor(Protocol):
    @property
    def threads(self) -> int:
        """How many tasks run at once."""

    def map(self, task: Callable[[Any, T, Lane], R], parts: Iterable[T]) -> Iterator[R]:
        """`task(job, part, lane)` for each part in turn, with only a few of them handed out."""


def part_load(executor: Executor, load: float) -> float:
    """The size of the parts of a job of this `load`. A small job still fills every thread."""
    return min(PART_LOAD, load / (2 * executor.threads))


@dataclass(frozen=True)
class _LocalExecutor:
    job: Job
    lane: Lane
    threads: int

    def map(self, task: Callable[[Any, T, Lane], R], parts: Iterable[T]) -> Iterator[R]:
        def run(part: T) -> R:
            return task(self.job, part, self.lane)

        ahead = PARTS_PER_THREAD * self.threads
        return (each.result() for each in prefetched(run, parts, threads=self.threads, ahead=ahead))


@contextmanager
def local_executor(job: Job, count: int | None, load: float) -> Iterator[Executor]:
    """Uses `count` image processes; by default one per core, if `load` is worth starting them."""
    if count is None:
        count = 1 + int(load // PHOTOS_PER_PROCESS)
        if count > 1:
            from dask.system import CPU_COUNT  # It heeds a container's quota.

            count = min(count, CPU_COUNT)
    gate, owners = Gate(), ThreadPoolExecutor(count)  # Each of these threads has one process.
    try:
        # With two tasks for each process, one of them can wait for storage while the other works.
        yield _LocalExecutor(job, Lane(gate, owners), 2 * count)
    finally:
        owners.shutdown(wait=False, cancel_futures=True)
        gate.close()
