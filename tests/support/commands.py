"""Run the product as its users do, or its graph serially in this process."""

import operator
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from salientshape.config.saliency import choose
from salientshape.images.drawings import sketch_row
from salientshape.run.events import Finished
from salientshape.run.graph import keyword_graph
from salientshape.run.job import SPAN, Sketches
from salientshape.run.launch import make_jobs
from salientshape.run.planning.plan import plan_keyword
from salientshape.run.request import make_request
from salientshape.store import lock
from salientshape.store.layout import Store
from salientshape.store.migration import migrate

COMMAND = (sys.executable, "-m", "salientshape")


def cli(*arguments, status=0, env=None, cwd=None):
    """Run one command in a process of its own, and check its exit status."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run_serially(
    source,
    out,
    keywords=(),
    sketches=(),
    retry_failed=False,
    allow_shrink=False,
    limit=None,
    span=SPAN,
    **settings,
):
    """The same graph as `run`, one call after the other, with no cluster to start.

    Returns each keyword's record.
    """
    request = make_request(str(source), keywords, [*map(str, sketches)], limit, settings)
    store, saliency = Store.claim(str(out)), choose(request.settings.saliency)
    records = {}
    with lock.hold(store.locks, print) as held:
        migrate(store)
        jobs = make_jobs(request, saliency, store, held, retry_failed, allow_shrink)
        for job, collection in zip(jobs, request.collections, strict=True):
            job = replace(job, span=span)
            drawn = Sketches(tuple(map(sketch_row, collection.sketches)))
            plan = plan_keyword(job, drawn, spread=1)
            done = isinstance(plan, Finished)
            record = plan.record if done else keyword_graph(operator.call, job, drawn, plan)
            records[collection.keyword] = record
    return records


def heed_ctrl_c():
    """A shell starts background jobs with SIGINT ignored, and their children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def started(*command, env=None, cwd=None):
    """A process in the background, with its own group, all of which ends with the block."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*map(str, command)],
            env=os.environ | (env or {}),
            cwd=cwd,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=heed_ctrl_c,
        )
        process.output = lambda: os.pread(log.fileno(), 1 << 20, 0).decode()
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def with_faults():
    """An environment in which tests/support/faulty scripts the decoding of photos."""
    paths = (str(Path(__file__).parent / "faulty"), os.environ.get("PYTHONPATH"))
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def stamps(folder, pattern="**/*.parquet"):
    """When each file was last written."""
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob(pattern)}
