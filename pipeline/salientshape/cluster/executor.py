"""Run the tasks that `processes/pool.py` describes on a Dask cluster."""

import asyncio
import logging
import pickle
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import count
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker, get_worker
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from salientshape.cluster.checks import refuse_unfit, start_task, survey
from salientshape.cluster.profiler import make_sampling_safe
from salientshape.cluster.threads import NO_WORKERS, QUIET_SECONDS, Threads
from salientshape.cluster.versions import OWN, versions
from salientshape.errors import SalientShapeError, StorageError
from salientshape.files.probes import fault_of
from salientshape.files.redaction import explain
from salientshape.files.storage import PATIENCE
from salientshape.processes.pool import CLOSING_SECONDS, PARTS_PER_THREAD, Gate, Job, Lane

T = TypeVar("T")
R = TypeVar("R")

RETRIES = 3  # After Dask gives up on a task whose workers kept dying.
LIBRARIES = ("numpy", "pillow", "opencv-python-headless", "onnxruntime")
"""Those that decide the pixels of a file, which must not depend on the worker that made it."""

_opening = threading.Lock()


class _Sealed:
    """A value that Dask can neither search nor print, since a URL in it may hold a credential.

    It is opened only after the worker's version has been checked.
    """

    def __init__(self, value: object) -> None:
        self.token, self._pickled = uuid.uuid4().hex, pickle.dumps(value)

    def __hash__(self) -> int:
        return hash(self.token)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Sealed) and other.token == self.token

    def open(self) -> Any:
        return pickle.loads(self._pickled)


class _DaskExecutor:
    def __init__(self, client: Client, job: Job) -> None:
        self._client, self._job = client, _Sealed(job)
        self._versions = versions([OWN, *LIBRARIES])
        self._numbers = count()
        self._futures: set[Future] = set()
        self._threads = Threads(client)

    def check_workers(self) -> None:
        faults, complaints = survey(self._client, self._versions, partial(_faults, self._job))
        refuse_unfit([*complaints, *((name, each) for name in faults for each in faults[name])])

    @property
    def threads(self) -> int:
        return max(1, self._threads.count())

    def map(self, task: Callable[[Any, T, Lane], R], parts: Iterable[T]) -> Iterator[R]:
        coming: deque[tuple[Future, Callable[[], Future]]] = deque()
        try:
            for part in parts:
                call = _Sealed((task, part))
                submit = partial(self._submit, task.__name__.strip("_"), call, -next(self._numbers))
                coming.append((submit(), submit))
                while len(coming) > PARTS_PER_THREAD * self.threads:
                    yield self._outcome(*coming.popleft())
            while coming:
                yield self._outcome(*coming.popleft())
        except Exception:
            if self._client.status == "running":
                raise
            raise SalientShapeError("The scheduler is gone. Run the same command again.") from None

    def _submit(self, name: str, call: _Sealed, priority: int) -> Future:
        key = f"{name}-{uuid.uuid4().hex}"
        arguments = self._versions, self._job, call
        future = self._client.submit(_run, *arguments, key=key, priority=priority)
        self._futures.add(future)
        return future

    def _outcome(self, future: Future, submit: Callable[[], Future]) -> Any:
        for _ in range(RETRIES):
            with suppress(KilledWorker):
                return self._result(future)
            future = submit()
        try:
            return self._result(future)
        except KilledWorker:
            raise SalientShapeError(
                "The workers keep dying on the same photos. They may be short of memory."
            ) from None

    def _result(self, future: Future) -> Any:
        while True:
            try:
                outcome = future.result(QUIET_SECONDS)
                break
            except TimeoutError:
                if not self._threads.count():
                    logging.getLogger("salientshape").warning(NO_WORKERS)
            except CancelledError:
                raise SalientShapeError(
                    "The scheduler is gone, or has cancelled the work. Run the same command again."
                ) from None
        self._futures.remove(future)
        future.release()
        if isinstance(outcome, SalientShapeError):
            raise outcome
        return outcome

    def close(self) -> None:
        """Dask cannot stop a task that has started, so each worker closes the job's gate."""
        for future in self._futures:
            future.release()
        telling = partial(self._client.run, _close, self._job.token, on_error="ignore")
        # A worker that no longer answers must not hold up the end.
        thread = threading.Thread(target=fault_of, args=(telling,), daemon=True)
        thread.start()
        thread.join(2 * CLOSING_SECONDS)


@contextmanager
def dask_executor(client: Client, job: Job) -> Iterator[_DaskExecutor]:
    """Raises `SalientShapeError`, naming them, if some of the workers cannot do the `job`."""
    make_sampling_safe()
    executor = _DaskExecutor(client, job)
    executor.check_workers()
    try:
        yield executor
    finally:
        executor.close()


def _run(wanted: dict[str, str], job: _Sealed, call: _Sealed) -> Any:
    """An error is returned, because Dask would log one that is raised as it is."""
    try:
        start_task(wanted)
        with _opening:
            gate = _gate(job.token)
        gate.check()
        _require_fit(job)
        task, part = call.open()
        return task(_opened(job), part, Lane(gate))
    except SalientShapeError as error:
        return error.with_traceback(None)
    except Exception as error:
        return SalientShapeError(f"{type(error).__name__}: {explain(error)}")


@lru_cache(maxsize=4)
def _require_fit(job: _Sealed) -> None:
    """A worker may have joined since all were checked. A hiccup of its storage must pass."""
    for fault in _faults(job, PATIENCE):
        raise SalientShapeError(f"Worker {get_worker().name} {fault}")


def _faults(job: _Sealed, patience: float = 0) -> list[str]:
    patiently = Retrying(
        retry=retry_if_exception_type(StorageError),
        stop=stop_after_delay(patience),
        wait=wait_fixed(1),
        reraise=True,
    )
    checks = _opened(job).checks()
    faults = {what: fault_of(partial(patiently, check)) for what, check in checks.items()}
    return [f"cannot {what}: {fault}" for what, fault in faults.items() if fault]


@lru_cache(maxsize=4)
def _opened(job: _Sealed) -> Job:
    """It is kept between tasks, with what it has loaded."""
    return job.open()


@lru_cache(maxsize=1024)
def _gate(token: str) -> Gate:
    return Gate()


async def _close(token: str) -> None:
    with _opening:
        gate = _gate(token)
    await asyncio.to_thread(gate.close)
    _opened.cache_clear()
