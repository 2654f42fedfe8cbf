"""Start or join a Dask cluster."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.utils import silence_logging_cmgr

from salientshape.errors import SalientShapeError
from salientshape.files.redaction import explain

_LOCAL_CONFIG = {
    # Idle polling at Dask's defaults costs the scheduler more than this job's tasks do.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.cycle": "10s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.client.scheduler-info-interval": "10s",
    # Photos cannot kill a worker (see processes/child.py), so its death is no task's fault.
    "distributed.scheduler.allowed-failures": 20,
    # At the 64 KiB that Dask sets, every batch-sized buffer is mapped and zeroed anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
}


def scheduler_address(given: str | None) -> str | None:
    """`given`, else Dask's own setting, which DASK_SCHEDULER_ADDRESS fills."""
    return given or dask.config.get("scheduler-address", None)


@contextmanager
def connect(
    workers: int | None = None, address: str | None = None, shares_gpu: bool = False
) -> Iterator[Client]:
    """A client of the scheduler at `address`, else of a new cluster of single-threaded workers.

    If the work `shares_gpu`, they are the threads of one worker instead.
    """
    if address:
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SalientShapeError(f"Cannot reach the scheduler: {explain(error)}") from None
        with ExitStack() as stack:
            stack.enter_context(client)
            try:
                yield client
            finally:  # Dask logs a traceback when a client closes after its scheduler has gone.
                with silence_logging_cmgr(logging.CRITICAL):
                    stack.close()
        return
    cores = workers or CPU_COUNT
    with dask.config.set(_LOCAL_CONFIG), ExitStack() as stack:
        with _deaf_to_ctrl_c():
            cluster = LocalCluster(
                n_workers=1 if shares_gpu else cores,
                threads_per_worker=cores if shares_gpu else 1,
                memory_limit=0,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                scheduler_sync_interval=600,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers started in here inherit a blocked SIGINT, and leave it to the client to stop them."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Its first start would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
