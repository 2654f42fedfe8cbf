"""What the default job costs at 3,000 photos."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row, at_most
from benchmarks.jobs import collection, job
from salientshape.results import Results

PHOTOS = 3000


def measure(bench: Bench) -> Iterator[Row]:
    out, cost = job(bench, collection(bench, PHOTOS))
    yield bench.timed("CPU per photo, 3,000 photos", cost.cpu / PHOTOS, 1 / 45)
    yield at_most("memory per worker", cost.worker_memory, 1024, " MiB")
    yield at_most("memory of client and scheduler", cost.client_memory, 500, " MiB")
    stored = Results(out).stored("k0")
    seconds = stored.record.seconds.items()
    times = (f"{stage} {spent / PHOTOS * 1000:.1f}" for stage, spent in seconds)
    yield Row("worker milliseconds per photo", ", ".join(times))
    size = stored.partition.objects.info()["size"] + sum(stored.record.files.values())
    yield at_most("stored per photo", round(size / PHOTOS / 1000, 1), 66, " kB")
