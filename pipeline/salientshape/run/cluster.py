"""Start or join a Dask cluster, and make sure that its workers can do the job."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, get_worker

from salientshape.cutter import require_extra
from salientshape.errors import SalientShapeError
from salientshape.redaction import explain
from salientshape.run.job import Job
from salientshape.sources.kinds import open_source
from salientshape.storage import concurrently
from salientshape.version import own_version, versions

_LOCAL_CONFIG = {
    # Idle polling at Dask's defaults costs the scheduler more than this job's tasks do.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.cycle": "10s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.client.scheduler-info-interval": "10s",
    # Photos cannot kill a worker (see isolation.py), so its death is no task's fault.
    "distributed.scheduler.allowed-failures": 20,
    # At the 64 KiB that Dask sets, every batch-sized buffer is mapped and zeroed anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
}


def scheduler_address(given: str | None) -> str | None:
    """`given`, else Dask's own setting, which DASK_SCHEDULER_ADDRESS fills."""
    return given or dask.config.get("scheduler-address", None)


@contextmanager
def connect(workers: int | None = None, address: str | None = None) -> Iterator[Client]:
    """A client of the scheduler at `address`, else of a new cluster of single-threaded workers."""
    if address:
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SalientShapeError(f"Cannot reach the scheduler: {explain(error)}") from None
        with client:
            yield client
        return
    with (
        dask.config.set(_LOCAL_CONFIG),
        LocalCluster(
            n_workers=workers or CPU_COUNT,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def on_worker(function: Callable[..., Any], job: Job, *args: Any) -> Any:
    """Every task starts here, since a worker with other code may join at any time."""
    if job.version != own_version():
        raise SalientShapeError(
            f"Worker {get_worker().name} has salientshape {own_version()}, not {job.version}."
        )
    return function(job, *args)


@dataclass(frozen=True)
class _Report:
    versions: dict[str, str]
    fault: str | None
    unreachable: dict[str, str]


def check_workers(client: Client, jobs: Sequence[Job]) -> dict[str, str]:
    """Raise, naming them, if some workers are unfit. Returns the keywords that none can read."""
    reports = client.run(_inspect, list(jobs), on_error="return")
    workers = client.scheduler_info(n_workers=-1)["workers"]
    names = {at: f"{workers.get(at, {}).get('name', '')} ({at})".strip() for at in reports}
    fit = [report for report in reports.values() if isinstance(report, _Report)]
    broken = {
        keyword: f"{fault} (tried on {', '.join(f'worker {name}' for name in names.values())})"
        for keyword, fault in (fit[0].unreachable.items() if fit else ())
        if all(keyword in report.unreachable for report in fit)
    }
    complaints = [
        f"  worker {names[at]} {fault}"
        for at, report in reports.items()
        for fault in _faults(report, broken)
    ]
    if complaints:
        raise SalientShapeError("\n".join(["Some workers cannot do this job:", *complaints]))
    return broken


def _faults(report: _Report | Exception, broken: dict[str, str]) -> Iterator[str]:
    if not isinstance(report, _Report):
        yield f"cannot run salientshape {own_version()}: {explain(report)}"
        return
    for name, version in versions().items():
        if report.versions.get(name) != version:
            yield f"has {name} version {report.versions.get(name)}; the client has {version}"
    if report.fault:
        yield report.fault
    for keyword in sorted(report.unreachable.keys() - broken.keys())[:1]:
        yield f"cannot reach the input of {keyword!r}: {report.unreachable[keyword]}"


async def _inspect(jobs: Sequence[Job]) -> _Report:
    """Dask runs this on a worker's event loop, which storage requests must not block."""
    return await asyncio.to_thread(_report, jobs)


def _report(jobs: Sequence[Job]) -> _Report:
    faults = concurrently(lambda job: _fault(open_source(job.source).check), jobs)
    unreachable = {job.shelf.keyword: each for job, each in zip(jobs, faults, strict=True) if each}
    fault = _fault(lambda: require_extra(jobs[0].settings))
    if output_fault := _fault(lambda: _probe_output(jobs[0])):
        fault = f"cannot reach the output: {output_fault}"
    return _Report(versions(), fault, unreachable)


def _probe_output(job: Job) -> None:
    """Finding the client's lock shows that the URL means the same place here."""
    lock = replace(job.lock, patience=0)
    if lock.info() is None:
        raise SalientShapeError(f"{job.shelf.root.url} there is not the client's folder or bucket.")
    probe = replace(lock, below=f"{lock.below}.probe")
    probe.write(b"")
    probe.remove()


def _fault(check: Callable[[], None]) -> str | None:
    try:
        check()
    except (SalientShapeError, FileNotFoundError) as error:
        return explain(error)
    return None
