"""Planning a long URL list with many keywords. Nothing is downloaded."""

import time
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, at_most
from salientshape.config.saliency import choose
from salientshape.run.job import Sketches
from salientshape.run.launch import make_jobs
from salientshape.run.planning.plan import plan_keyword
from salientshape.run.request import make_request
from salientshape.store.layout import Store

ROWS_PER_KEYWORD = 1000


def measure(bench: Bench) -> Iterator[Row]:
    _planning(bench, 2)  # Loads the libraries.
    small, large = (_planning(bench, keywords) for keywords in (100, 1000))
    yield Row("CPU to plan a million rows in 1,000 keywords", f"{large:.1f} s")
    yield at_most("the same / 100,000 rows in 100 keywords", large / small, 12)


def _planning(bench: Bench, keywords: int) -> float:
    """A tenth of the URLs have a query, and every row a quoted caption."""
    file = bench.scratch / f"list-{keywords}.csv"
    with file.open("w") as rows:
        rows.write("url,keyword,caption\n")
        for n in range(keywords * ROWS_PER_KEYWORD):
            query = "?w=640" * (n % 10 == 0)
            rows.write(f'https://h{n % 97}.test/{n}.jpg{query},k{n % keywords},"a dog, jumping"\n')
    store, started = Store.claim(str(file.with_suffix(""))), time.process_time()
    request = make_request(str(file))
    for job in make_jobs(request, choose(request.settings.saliency), store, store.locks):
        plan_keyword(job, Sketches(()), spread=1)
    return time.process_time() - started
