"""The whole job with the neural appearance model in fp32, at 3,000 photos."""

from collections.abc import Iterator

import yaml

from benchmarks.harness import Bench, Row, at_most
from benchmarks.jobs import collection, job

PHOTOS = 3000


def measure(bench: Bench) -> Iterator[Row]:
    usual = collection(bench, PHOTOS)
    content = yaml.safe_load(usual.read_text())
    content["keywords"]["k0"]["prompt"] = "airplane"
    content["settings"] = {"appearance": "neural", "neural": {"precision": "fp32"}}
    datasets = usual.with_name("neural.yaml")
    datasets.write_text(yaml.safe_dump(content))
    cost = job(bench, datasets)[1]
    yield bench.timed("fp32: CPU per photo, 3,000 photos", cost.cpu / PHOTOS, 1 / 2)
    yield at_most("fp32: memory per worker", cost.worker_memory, 3072, " MiB")
