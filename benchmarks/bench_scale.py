"""200,000 small photos in one keyword, end to end, beside 3,000 of them."""

import shutil
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, Row, at_most
from benchmarks.jobs import Cost, job, originals
from salientshape.images.encoding import encode_photo
from salientshape.images.photos import decode
from salientshape.results import Results
from salientshape_ops.scaling import shrunk

USUAL, LARGE = 3000, 200_000
SIDE = 128


def measure(bench: Bench) -> Iterator[Row]:
    photos = [shrunk(decode(path.read_bytes()).photo, SIDE) for path in originals(bench)]
    usual = _run(bench, photos, USUAL)[1]
    out, large = _run(bench, photos, LARGE)
    record = Results(out).stored("small").record
    yield Row("200,000 photos on two workers", f"{large.wall:.0f} s, {record.kept:,} kept")
    times = (f"{stage} {spent / LARGE * 1000:.2f}" for stage, spent in record.seconds.items())
    yield Row("worker milliseconds per photo", ", ".join(times))
    yield bench.timed("CPU per photo", large.cpu / LARGE)
    yield at_most("CPU per photo / that at 3,000", large.cpu / LARGE / (usual.cpu / USUAL), 1.1)
    yield at_most("time per photo / that at 3,000", large.wall / LARGE / (usual.wall / USUAL), 1.1)
    yield at_most("memory per worker", large.worker_memory, 1024, " MiB")
    yield at_most("memory of client and scheduler", large.client_memory, 500, " MiB")
    shutil.rmtree(out)


def _run(bench: Bench, photos: list[np.ndarray], count: int) -> tuple[Path, Cost]:
    """Each photo is wrapped around its edges by another shift, so that few are copies."""
    folder, random = bench.scratch / str(count) / "small", np.random.default_rng(0)
    folder.mkdir(parents=True)
    for index, photo in enumerate(islice(cycle(photos), count)):
        moved = np.roll(photo, random.integers(photo.shape[:2]), (0, 1))
        (folder / f"{index:06}.jpg").write_bytes(encode_photo(moved))
    return job(bench, folder, "--sketch", str(bench.data / "keywords/horse/sketch.png"))
