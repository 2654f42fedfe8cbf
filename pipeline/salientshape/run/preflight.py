"""The checks of a run's workers, before the run and before each task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from distributed import Client

from salientshape.cluster.checks import refuse_unfit, start_task, survey
from salientshape.files.probes import fault_of, probe_output
from salientshape.files.storage import concurrently
from salientshape.run.job import Job
from salientshape.sources.kinds import open_source
from salientshape.stages.cutter import require_extra


def on_worker(function: Callable[..., Any], job: Job, *args: Any) -> Any:
    """Every task of a run starts here."""
    start_task(job.keys.versions)
    try:
        return function(job, *args)
    finally:
        pa.default_memory_pool().release_unused()  # Or one task's peak would add to the next.


@dataclass(frozen=True)
class _Report:
    fault: str | None
    unreachable: dict[str, str]


def check_workers(client: Client, jobs: Sequence[Job]) -> dict[str, str]:
    """Raise, naming them, if some workers are unfit. Returns the keywords that none can read."""
    reports, complaints = survey(client, jobs[0].keys.versions, partial(_report, list(jobs)))
    inputs = [report.unreachable for report in reports.values()]
    broken = {
        keyword: f"{fault} (tried on {', '.join(f'worker {name}' for name in reports)})"
        for keyword, fault in (inputs[0].items() if inputs else ())
        if all(keyword in each for each in inputs)
    }
    for name, report in reports.items():
        if report.fault:
            complaints.append((name, report.fault))
        if keyword := min(report.unreachable.keys() - broken.keys(), default=None):
            cause = report.unreachable[keyword]
            complaints.append((name, f"cannot reach the input of {keyword!r}: {cause}"))
    refuse_unfit(complaints)
    return broken


def _report(jobs: Sequence[Job]) -> _Report:
    faults = concurrently(lambda job: fault_of(open_source(job.source).check), jobs)
    unreachable = {
        job.partition.keyword: each for job, each in zip(jobs, faults, strict=True) if each
    }
    fault = fault_of(lambda: require_extra(jobs[0].settings))
    if output_fault := fault_of(lambda: probe_output(jobs[0].lock)):
        fault = f"cannot reach the output: {output_fault}"
    return _Report(fault, unreachable)
