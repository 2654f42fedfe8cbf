"""The whole job with the neural appearance model, at 3,000 photos."""

from collections.abc import Iterator

import yaml

from benchmarks.harness import Bench, Row, at_most
from benchmarks.jobs import collection, job

PHOTOS = 3000


def measure(bench: Bench) -> Iterator[Row]:
    usual = collection(bench, PHOTOS)
    for precision, limit in (("fp32", 1 / 2), ("bfloat16", None)):
        content = yaml.safe_load(usual.read_text())
        content["keywords"]["k0"]["prompt"] = "airplane"
        content["settings"] = {"appearance": "neural", "neural": {"precision": precision}}
        datasets = usual.with_name(f"{precision}.yaml")
        datasets.write_text(yaml.safe_dump(content))
        cost = job(bench, datasets)[1]
        yield bench.timed(f"{precision}: CPU per photo", cost.cpu / PHOTOS, limit)
        yield at_most(f"{precision}: memory per worker", cost.worker_memory, 3072, " MiB")
