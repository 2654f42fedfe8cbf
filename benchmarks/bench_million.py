"""The stages that see a whole keyword, and every reader, on a million generated rows."""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.harness import Bench, Row, at_most
from benchmarks.jobs import Cost, collection, cost, job, peak_memory, python
from tests.support import browser

ROWS = 1_000_000
USUAL = 3000
MEMORY = 2048  # MiB
ONE_WORKER = (
    *("plan_keyword", "enrol", "fit_cells", "join_cells", "fit_judges"),
    *("rank", "fit_prior", "deal_ranks", "publish"),
)


def measure(bench: Bench) -> Iterator[Row]:
    seed, usual = job(bench, collection(bench, USUAL))
    folder = bench.scratch / "million"
    spent = cost(seed, folder, ROWS, program=(sys.executable, "-m", "benchmarks.generated"))
    seconds = json.loads((folder / "seconds.json").read_text())
    yield Row("CPU seconds by task", ", ".join(f"{k} {v:.0f}" for k, v in seconds.items()))
    share = sum(seconds[name] for name in ONE_WORKER) / (usual.cpu / USUAL * ROWS)
    yield at_most("work that only one worker can do / the job's CPU", 100 * share, 0.5, "%")
    yield at_most("memory of one worker that runs them all", _largest(spent), MEMORY, " MiB")
    yield from readers(bench, folder / "results")
    shutil.rmtree(folder)


def readers(bench: Bench, results: Path) -> Iterator[Row]:
    sketch = ("--sketch", bench.data / "keywords/horse/sketch.png")
    truth = bench.scratch / "one label"
    truth.mkdir()
    shutil.copy(min(bench.data.glob("keywords/horse/masks/*")), truth / "0000001.png")
    count = f"Results({str(results)!r}).sql('SELECT count(*), avg(area) FROM objects WHERE kept')"
    best = ("--to", bench.scratch / "best", "--format", "saliency", "--top", 50)
    commands = {
        "`status`": lambda: cost("status", results),
        "`query`": lambda: cost("query", results, *sketch),
        "the app's first page": lambda: _first_page(results),
        "`report`": lambda: cost("report", results),
        "`export --top 50`": lambda: cost("export", results, *best),
        "`correct`": lambda: cost("correct", results, "--reject", "0000001.jpg"),
        "`query` after that": lambda: cost("query", results, *sketch),
        "SQL after that": lambda: python(f"from salientshape import Results; {count}"),
    }
    for what, command in commands.items():
        spent = command()
        if "query" in what or "page" in what:
            yield at_most(f"{what}, from its start", round(spent.wall, 2), 3, " s")
        else:
            yield Row(f"{what}, from its start", f"{spent.wall:.1f} s")
        yield at_most(f"{what}: memory", _largest(spent), MEMORY, " MiB")


def _largest(spent: Cost) -> float:
    return max(spent.client_memory, spent.worker_memory)


def _first_page(results: Path) -> Cost:
    """Until the page's list and all its pictures have arrived, six at a time as in a browser."""
    started = time.perf_counter()
    with browser.served(results) as server, httpx.Client(base_url=server.address) as client:
        for path in ("", "api/results"):
            client.get(path).raise_for_status()
        photos = client.get("api/photos").json()["photos"]
        urls = [f"{each['url']}/outline?side=240" for each in photos]
        with ThreadPoolExecutor(6) as pool:
            [*pool.map(lambda url: client.get(url).raise_for_status(), urls)]
        return Cost(time.perf_counter() - started, 0, 0, peak_memory(server.pid), 0)
