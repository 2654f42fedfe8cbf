"""SIGKILL at random moments, then the same command again."""

import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator

import pyarrow.parquet as pq

from benchmarks.harness import Bench, Row
from benchmarks.jobs import COMMAND, collection, cost, job
from salientshape.results import Results

KILLS = 20


def measure(bench: Bench) -> Iterator[Row]:
    source, options = collection(bench, 100, 2), ("--batch-size", "10")
    out, unbroken = job(bench, source, *options)
    expected = Results(out).objects()
    moments = random.Random(0)
    kills = equal = attempt = 0
    while kills < KILLS:
        attempt += 1
        out = bench.scratch / f"killed-{attempt}"
        arguments = ("run", str(source), "--out", str(out), "--workers", "2", *options)
        process = subprocess.Popen(
            [*COMMAND, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        time.sleep(moments.uniform(0.15, 0.95) * unbroken.wall)
        os.killpg(process.pid, signal.SIGKILL)
        if process.wait() == 0:
            continue
        kills += 1
        whole = all(len(pq.read_table(file)) == 100 for file in out.glob("objects/*/*.parquet"))
        cost(*arguments)
        equal += whole and Results(out).objects().equals(expected)
    yield Row(
        f"{KILLS} kills: results equal to the unbroken run", str(equal), str(KILLS), equal == KILLS
    )
