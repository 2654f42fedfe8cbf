"""A whole run: check the request, take the output, and drive the keywords to their end."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from distributed import Client

from salientshape.cluster.profiler import make_sampling_safe
from salientshape.config.saliency import SaliencyChoice, choose
from salientshape.errors import ShrinkError, StorageError
from salientshape.files.redaction import redact
from salientshape.files.storage import Location
from salientshape.images.drawings import sketch_row
from salientshape.processes.gpu import has_gpu
from salientshape.run.driver import Driver
from salientshape.run.events import Changes, Event, Failed, Finished, Notice, Summary
from salientshape.run.guards import second_names, shrinkage
from salientshape.run.job import Job, Sketches
from salientshape.run.keys import stage_keys
from salientshape.run.preflight import check_workers, on_worker
from salientshape.run.request import Request
from salientshape.sources.base import SourceSpec
from salientshape.stages.cutter import require_extra
from salientshape.store import lock
from salientshape.store.layout import Partition, Store
from salientshape.store.migration import migrate
from salientshape.store.record import Record


def launch(
    request: Request,
    out: str,
    cluster: AbstractContextManager[Client],
    report: Callable[[Event], None],
    retry_failed: bool = False,
    allow_shrink: bool = False,
) -> Summary:
    """Run `request`. The `cluster` is entered only once the client's own checks have passed."""
    started = time.perf_counter()
    require_extra(request.settings)
    saliency = choose(request.settings.saliency)
    read = cache(sketch_row)
    sketches = [Sketches(tuple(map(read, each.sketches))) for each in request.collections]
    make_sampling_safe()
    for text in request.notices:
        report(Notice(text))
    store = Store.claim(out)
    with lock.hold(store.locks, lambda text: report(Notice(text))) as held, cluster as client:
        migrate(store)
        workers = max(1, client.scheduler_info()["n_workers"])
        jobs = make_jobs(request, saliency, store, held, retry_failed, allow_shrink, workers)
        names, published = [job.partition.keyword for job in jobs], set(store.keywords())
        broken = check_workers(client, jobs)
        if len(jobs) > 1 and not allow_shrink:  # A lone keyword's plan comes before any work.
            reruns = published - broken.keys()
            _refuse_shrinkage(client, [job for job in jobs if job.partition.keyword in reruns])
        ledger = _Ledger(store, names, report)
        for keyword, error in broken.items():
            ledger.note(Failed(keyword, error))
        work = zip(jobs, sketches, strict=True)
        driver = Driver(client, [each for each in work if each[0].partition.keyword not in broken])
        for event in driver.events():
            ledger.note(event)
        first_runs = [record for name, record in ledger.records.items() if name not in published]
        notices = tuple(second_names(store, first_runs, set(names)))
    seconds = time.perf_counter() - started
    return Summary(store.root.url, ledger.records, ledger.errors, ledger.changes, notices, seconds)


def uses_gpu(request: Request) -> bool:
    """Whether a run of `request` on this machine would."""
    require_extra(request.settings)
    return request.settings.appearance == "neural" and has_gpu()


def make_jobs(
    request: Request,
    saliency: SaliencyChoice,
    store: Store,
    held: Location,
    retry_failed: bool = False,
    allow_shrink: bool = False,
    workers: int = 1,
) -> list[Job]:
    settings = request.settings
    keys, started = stage_keys(settings, saliency), datetime.now(UTC)
    return [
        Job(
            source=SourceSpec(
                each.images, each.keyword, request.limit, settings.allow_private_urls, workers
            ),
            partition=Partition(store.root, each.keyword),
            settings=settings,
            saliency=saliency,
            prompt=each.prompt,
            avoid=each.avoid,
            truth=each.truth and redact(each.truth),
            is_named=each.is_named,
            retry_failed=retry_failed,
            allow_shrink=allow_shrink,
            started=started,
            keys=keys,
            lock=held,
        )
        for each in request.collections
    ]


def _refuse_shrinkage(client: Client, jobs: Sequence[Job]) -> None:
    surveys = [client.submit(on_worker, shrinkage, job, pure=False) for job in jobs]
    if refusals := [each for each in client.gather(surveys, errors="skip") if each]:
        raise ShrinkError("\n".join(refusals))


class _Ledger:
    """Collects how keywords end, and keeps what `status` reads of this run up to date."""

    def __init__(
        self, store: Store, keywords: Sequence[str], report: Callable[[Event], None]
    ) -> None:
        self.records: dict[str, Record] = {}
        self.errors: dict[str, str] = {}
        self.changes = Changes()
        self._file = replace(store.latest_run, patience=0)
        self._keywords = keywords
        self._report = report
        self._save()

    def note(self, event: Event) -> None:
        self._report(event)
        if isinstance(event, Finished):
            self.records[event.keyword] = event.record
            self.changes += event.changes
            if not event.record.readable:
                self.note(Failed(event.keyword, "None of its photos could be read."))
        elif isinstance(event, Failed):
            self.errors[event.keyword] = event.error
            self._save()

    def _save(self) -> None:
        with suppress(StorageError):  # The storage may be the very thing that failed.
            self._file.write(
                json.dumps({"keywords": self._keywords, "errors": self.errors}).encode()
            )
