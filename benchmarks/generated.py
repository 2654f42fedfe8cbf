"""Run a keyword's real graph on generated cuts: `python -m benchmarks.generated SEED FOLDER COUNT`.

SEED is a stored run whose first batch the rows are made from. The results go to FOLDER/results, and
each kind of task's CPU seconds to FOLDER/seconds.json. Three things are left out for time: the cuts
have no patch features, so no prior is fitted; the round changes no mask; and only every 40th cell
is searched for copies.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from salientshape.config.saliency import choose
from salientshape.images.encoding import encode_grey
from salientshape.results import Results
from salientshape.run import graph
from salientshape.run.batches import CUTS_PER_GROUP
from salientshape.run.group.copies import match_cell
from salientshape.run.job import Batch, Cuts, Job, Prior, Sketches
from salientshape.run.launch import make_jobs
from salientshape.run.planning.plan import plan_keyword
from salientshape.run.request import make_request
from salientshape.store import lock, parquet
from salientshape.store.layout import Store
from salientshape.store.photos import read_ingest
from salientshape_ops.duplicates.fingerprint import thumbnails
from salientshape_ops.vectors import stacked, unit

KEYWORD = "generated"
CELL_STEP = 40
COPIES = 0.05  # The share of each batch that repeats one of its pictures.
_BLANK = encode_grey(np.zeros((2, 2), np.uint8))


class Generator:
    """Stands in for the map tasks that need pixels."""

    def __init__(self, seed: str) -> None:
        results = Results(seed)
        self.stored = stored = results.stored(results.keywords[0])
        self._batch, partition = stored.record.batches[0], stored.partition
        self._ingest = read_ingest(partition, self._batch)
        cuts = parquet.read(partition.cuts(self._batch, 0, stored.record.first_round))
        nothing = pa.nulls(len(cuts), pa.binary())
        self._cuts = _with(
            cuts, saliency=pa.repeat(_BLANK, len(cuts)), hints=nothing, dense=nothing
        )
        self._thumbnails = thumbnails(cuts["fingerprint"].to_pylist())[0]
        self._summaries = stacked(cuts["summary"].to_pylist())
        self.batch_size = len(cuts)

    def ingest_batch(self, job: Job, batch: Batch) -> Batch:
        listed, random = batch.listing.read(), np.random.default_rng(batch.start)
        hashes = pa.array(random.bytes(32).hex() for _ in range(batch.size))
        rows = self._ingest[: batch.size]
        rows = _with(rows, image=listed["image"], version=listed["version"], sha256=hashes)
        parquet.write(job.partition.ingest(batch.name), rows)
        _link(self.stored.partition.photos(self._batch), job.partition.photos(batch.name))
        return batch

    def cut_batch(self, job: Job, batch: Batch) -> Cuts:
        random, count = np.random.default_rng(batch.start), batch.size
        drawn = self._thumbnails[random.integers(len(self._thumbnails), size=(4, count))]
        pictures = drawn[0]
        pictures["grey"] = (drawn["grey"].sum(0, np.int16) // 2 - 120).clip(0, 255)
        pictures[: int(COPIES * count)] = pictures[-1]
        noise = random.standard_normal(self._summaries[:count].shape, np.float32) / 50
        summaries = unit(self._summaries[:count] + noise).astype(np.float16)
        read = read_ingest(job.partition, batch.name)
        rows = _with(
            self._cuts[:count],
            image=read["image"],
            sha256=read["sha256"],
            fingerprint=pa.array(each.tobytes() for each in pictures),
            summary=pa.array(each.tobytes() for each in summaries),
        )
        file = job.partition.cuts(batch.name, 0, job.keys.cut)
        parquet.write(file, rows, CUTS_PER_GROUP)
        return Cuts(batch, file, rows.select([]))

    def recut_batch(self, job: Job, batch: Batch, prior: Prior) -> Cuts:
        file = job.partition.cuts(batch.name, prior.number, prior.key)
        _link(job.partition.cuts(batch.name, 0, job.keys.cut), file)
        return Cuts(batch, file, pa.table({}))

    def match_cell(self, job: Job, spans: list, cell: int):
        if cell % CELL_STEP == 0:
            self._links = match_cell(job, spans, cell)
            return self._links
        return type(self._links)(self._links.table[:0])


def main(seed: str, folder: Path, count: int) -> None:
    generator, seconds, photos = Generator(seed), Counter(), folder / KEYWORD
    pa.set_memory_pool(pa.system_memory_pool())  # As on a worker.
    photos.mkdir(parents=True)
    for index in range(count):
        os.close(os.open(photos / f"{index:07}.jpg", os.O_CREAT))

    def task(function, *arguments):
        started = _cpu()
        result = getattr(generator, function.__name__, function)(*arguments)
        pa.default_memory_pool().release_unused()
        seconds[function.__name__] += _cpu() - started
        return result

    request = make_request(str(photos), (), (), None, {"batch_size": generator.batch_size})
    store = Store.claim(str(folder / "results"))
    sketches = Sketches(tuple(generator.stored.sketches()))
    with lock.hold(store.locks, print) as held:
        [job] = make_jobs(request, choose(request.settings.saliency), store, held)
        graph.keyword_graph(task, job, sketches, task(plan_keyword, job, sketches, 1))
        first = seconds["plan_keyword"]
        (photos / "0000000.jpg").unlink()
        task(plan_keyword, job, sketches, 1)
        job.partition.tidy(job.partition.record(), job.partition.files())
    seconds["plan of a rerun"], seconds["plan_keyword"] = seconds["plan_keyword"] - first, first
    (folder / "seconds.json").write_text(json.dumps(seconds))


def _with(table: pa.Table, **columns: pa.Array) -> pa.Table:
    for name, column in columns.items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def _link(existing, new) -> None:
    Path(new.path).parent.mkdir(parents=True, exist_ok=True)
    os.link(existing.path, new.path)


def _cpu() -> float:
    own = psutil.Process()
    children = Path(f"/proc/{own.pid}/task/{own.pid}/children").read_text().split()
    return sum(
        sum(each.cpu_times()[:2]) for each in (own, *map(psutil.Process, map(int, children)))
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
