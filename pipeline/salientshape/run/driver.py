"""Keep a cluster busy with overlapping keyword graphs, and report how they go."""

import operator
import queue
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dask.task_spec import List, Task, TaskRef
from distributed import Client, Future, KilledWorker

from salientshape.cluster.threads import NO_WORKERS, QUIET_SECONDS, Threads
from salientshape.errors import SalientShapeError, ShrinkError
from salientshape.files.redaction import explain
from salientshape.run.batches import cut_batch, recut_batch
from salientshape.run.events import Advanced, Changes, Event, Failed, Finished, Notice
from salientshape.run.graph import keyword_graph
from salientshape.run.ingest import ingest_batch
from salientshape.run.job import Job, Plan, Sketches
from salientshape.run.planning.plan import plan_keyword
from salientshape.run.preflight import on_worker
from salientshape.run.waiting import MOST_ASIDE, topic

KEYWORDS_PER_THREAD = 2  # In flight, so that one keyword's ranking leaves no worker idle.
MANY_PER_THREAD = 4  # So many keywords fill the workers; fewer must each be spread over all.
REPLANS = 3  # After Dask gives up on a task whose workers kept dying.

READING, FIRST_CUT = "reading", "first cut"

_Handler = Callable[[Future], Iterator[Event]]


@dataclass
class _Keyword:
    job: Job
    sketches: Sketches
    priority: int
    replans: int = 0
    done: Counter[str] = field(default_factory=Counter)


class _Graph:
    """Notes calls as Dask tasks, and which of them carry a batch through a stage."""

    def __init__(self) -> None:
        self.tasks: dict[Any, Task] = {}
        self.batch_keys: list[Any] = []
        self._token = uuid.uuid4().hex

    def add(self, function: Callable, *args: Any) -> TaskRef:
        key = (f"{function.__name__}-{self._token}", len(self.tasks))
        arguments = (List(*each) if isinstance(each, list) else each for each in args)
        self.tasks[key] = Task(key, on_worker, function, *arguments)
        if function in (ingest_batch, cut_batch, recut_batch):
            self.batch_keys.append(key)
        return TaskRef(key)


def _plan_or_finish(job: Job, sketches: Sketches) -> Plan | Finished:
    """A keyword of one batch runs its whole graph in this one task, which spares the scheduler."""
    plan = plan_keyword(job, sketches, spread=1)
    if isinstance(plan, Finished) or len(plan.batches) > 1:
        return plan
    record = keyword_graph(operator.call, job, sketches, plan)
    return Finished(record.keyword, record, plan.changes)


class Driver:
    def __init__(self, client: Client, work: Sequence[tuple[Job, Sketches]]) -> None:
        self._client = client
        self._waiting = deque(_Keyword(*each, -index) for index, each in enumerate(work))
        self._keywords = len(work)
        self._threads = Threads(client)
        self._active: dict[str, dict[Future, _Handler]] = {}
        self._ended: queue.SimpleQueue[tuple[str, Future | None]] = queue.SimpleQueue()
        self._topic = topic(work[0][0]) if work else ""
        self._throttled: set[str] = set()

    def events(self) -> Iterator[Event]:
        """Do the work. Each keyword ends in one `Finished` or one `Failed`."""
        self._client.subscribe_topic(self._topic, lambda event: self._ended.put((event[1], None)))
        try:
            while self._waiting or self._active:
                self._admit()
                yield from self._next_events()
        finally:
            for keyword in list(self._active):
                self._drop(keyword)
            if self._client.status == "running":
                self._client.unsubscribe_topic(self._topic)

    def _admit(self) -> None:
        while self._waiting:
            threads = max(1, self._threads.count())
            aside = min(len(self._throttled & self._active.keys()), MOST_ASIDE * threads)
            if len(self._active) - aside > KEYWORDS_PER_THREAD * threads:
                return
            keyword = self._waiting.popleft()
            graph = _Graph()
            if self._keywords < MANY_PER_THREAD * threads:
                plan = graph.add(plan_keyword, keyword.job, keyword.sketches, threads)
            else:
                plan = graph.add(_plan_or_finish, keyword.job, keyword.sketches)
            self._active[keyword.job.partition.keyword] = {}
            self._submit(keyword, graph, {plan.key: partial(self._planned, keyword)}, priority=1)

    def _submit(
        self, keyword: _Keyword, graph: _Graph, handlers: dict[Any, _Handler], priority: int
    ) -> None:
        name = keyword.job.partition.keyword
        futures = self._client.get(graph.tasks, list(handlers), sync=False, priority=priority)
        for future in futures:
            self._active[name][future] = handlers[future.key]
            future.add_done_callback(lambda ended: self._ended.put((name, ended)))

    def _next_events(self) -> Iterator[Event]:
        try:
            name, future = self._ended.get(timeout=QUIET_SECONDS)
        except queue.Empty:
            if not self._threads.count():
                yield Notice(NO_WORKERS)
            return
        if future is None:  # A worker says that a batch of this keyword waits for its host.
            if not self._throttled:
                yield Notice(f"A host of {name!r} asks for a pause. Its photos will wait for it.")
            self._throttled.add(name)
        elif handler := self._active.get(name, {}).pop(future, None):
            yield from handler(future)

    def _planned(self, keyword: _Keyword, future: Future) -> Iterator[Event]:
        try:
            plan: Plan | Finished = future.result()
        except Exception as error:
            yield from self._failed(keyword, error)
            return
        name = keyword.job.partition.keyword
        if isinstance(plan, Finished):
            self._drop(name)
            yield plan
            return
        graph = _Graph()
        last = keyword_graph(graph.add, keyword.job, keyword.sketches, plan)
        sizes = [batch.size for batch in plan.batches]
        total = sum(sizes)
        handlers: dict[Any, _Handler] = {last.key: partial(self._published, keyword, plan.changes)}
        for index, key in enumerate(graph.batch_keys):
            step, batch = divmod(index, len(sizes))
            stage = f"round {step - 1}" if step > 1 else (READING, FIRST_CUT)[step]
            handlers[key] = partial(self._advanced, keyword, stage, sizes[batch], total)
        self._submit(keyword, graph, handlers, keyword.priority)
        yield Advanced(name, READING, 0, total)

    def _advanced(
        self, keyword: _Keyword, stage: str, photos: int, total: int, future: Future
    ) -> Iterator[Event]:
        # A failure also reaches the last task, and is dealt with there.
        if future.status in ("finished", "lost"):
            keyword.done[stage] += photos
            name = keyword.job.partition.keyword
            yield Advanced(name, stage, keyword.done[stage], total)

    def _published(self, keyword: _Keyword, changes: Changes, future: Future) -> Iterator[Event]:
        try:
            record = future.result()
        except Exception as error:
            yield from self._failed(keyword, error)
            return
        self._drop(record.keyword)
        yield Finished(record.keyword, record, changes)

    def _failed(self, keyword: _Keyword, error: Exception) -> Iterator[Event]:
        name = keyword.job.partition.keyword
        self._drop(name)
        if isinstance(error, ShrinkError):
            raise error
        if self._client.status != "running":
            raise SalientShapeError("The scheduler is gone. Run the same command again to resume.")
        # A new plan rebuilds a stored part that has gone missing since the last one.
        if isinstance(error, KilledWorker | FileNotFoundError) and keyword.replans < REPLANS:
            again = _Keyword(keyword.job, keyword.sketches, keyword.priority, keyword.replans + 1)
            self._waiting.appendleft(again)
            return
        known = isinstance(error, SalientShapeError)
        yield Failed(name, explain(error) if known else f"{type(error).__name__}: {explain(error)}")

    def _drop(self, keyword: str) -> None:
        for future in self._active.pop(keyword):
            future.release()
