"""`--appearance neural`: its scores, and its choice of the object in harder collections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchmarks.bench_group import by_keyword, scores_of, timed_job, web
from benchmarks.harness import Bench, Row, at_least, at_most
from benchmarks.jobs import job
from salientshape.images.encoding import decode_photo
from salientshape.results import Results
from salientshape.store import parquet
from salientshape_ops.appearance.base import Words
from salientshape_ops.appearance.neural import networks
from salientshape_ops.appearance.neural.model import NeuralAppearance, captions
from salientshape_ops.appearance.neural.relevance import representatives, spread
from salientshape_ops.ranking.pruning import HAS_OBJECT
from salientshape_ops.vectors import stacked

NEURAL = ("--appearance", "neural")
# Another keyword's objects make the rival class: where there is one, the nearest in shape.
RIVALS = {
    "airplane": "car",
    "butterfly": "airplane",
    "car": "airplane",
    "coffee mug": "butterfly",
    "horse": "car",
}
OBJECTS, RIVAL_PHOTOS, OTHERS = 52, 130, 165  # 15%, 37% and 48%.


@dataclass
class Pool:
    """A run's stored photos, to be dealt into new collections. SigLIP scores each pair once."""

    objects: dict[str, list[dict]] = field(default_factory=dict)
    others: dict[str, list[dict]] = field(default_factory=dict)
    matches: dict[tuple[str, bytes], np.ndarray] = field(default_factory=dict)

    def add(self, results: Results, keyword: str, shown: set[str]) -> None:
        """`shown` holds the stems of the photos that show the keyword's object."""
        stored = results.stored(keyword)
        record = stored.record
        files = (stored.partition.features(batch, record.features) for batch in record.batches)
        found = [r for file in files for r in parquet.read(file, ["image", "summary"]).to_pylist()]
        found.sort(key=lambda row: row["image"])
        self.objects[keyword], self.others[keyword] = [], []
        for row, jpeg in zip(found, stored.copies([row["image"] for row in found]), strict=True):
            side = self.objects if row["image"].removesuffix(".jpg") in shown else self.others
            side[keyword].append(row | {"jpeg": jpeg})

    def f1(self, text: str, objects: Sequence[dict], rest: Sequence[dict]) -> float:
        """The F1 of `has_object`."""
        rows = [*objects, *rest]
        summaries = stacked([row["summary"] for row in rows])
        chosen = representatives(summaries)
        keys = [(text, rows[index]["jpeg"]) for index in chosen]
        if new := [key for key in keys if key not in self.matches]:
            match = networks.text_matcher(NeuralAppearance.text_model, "auto")
            scores = match([decode_photo(jpeg) for _, jpeg in new], captions(Words(text)))
            self.matches.update(zip(new, scores, strict=True))
        said = spread(summaries, chosen, np.array([self.matches[k] for k in keys]))[0] >= HAS_OBJECT
        return 2 * said[: len(objects)].sum() / (said.sum() + len(objects))


def measure(bench: Bench) -> Iterator[Row]:
    scenes = scores_of(bench, "scenes", *NEURAL)
    yield from by_keyword(scenes)
    yield at_least("scenes: IoU", scenes.mean.rounds[-1].iou, 0.78)
    yield at_least("scenes: AP", scenes.mean.ap, 0.99)
    yield at_least("scenes: F1 of `has_object`", scenes.mean.has_object_f1, 0.97)
    keywords = scores_of(bench, "keywords", *NEURAL)
    yield from by_keyword(keywords)
    yield at_least("keywords: IoU", keywords.mean.rounds[-1].iou, 0.92)
    yield from web(bench, *NEURAL)

    yield timed_job(bench, "keywords", *NEURAL, limit=1 / 3)
    out, cost = job(bench, bench.data / "keywords/datasets.yaml", *NEURAL)
    results, pool = Results(out), Pool()
    yield at_most("memory per worker in that job", cost.worker_memory, 3072, " MiB")
    for keyword in RIVALS:
        masks = (bench.data / "keywords" / keyword / "masks").iterdir()
        pool.add(results, keyword, {mask.stem for mask in masks})
    objects, others = pool.objects, pool.others
    outnumbered = [
        pool.f1(own, objects[own][:OBJECTS], objects[rival][:RIVAL_PHOTOS] + others[own][:OTHERS])
        for own, rival in RIVALS.items()
    ]
    yield at_least("15% objects and a larger rival: F1", np.mean(outnumbered), 0.95)
    animals = objects["horse"][:40] + objects["butterfly"][:40]
    f1 = pool.f1("animal", animals, objects["car"] + objects["coffee mug"])
    yield at_least('two looks, horses and butterflies as "animal": F1', f1, 0.95)
