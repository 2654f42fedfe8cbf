"""Each saliency method on single photos: its cost from bytes to mask, and its ECSSD scores."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from benchmarks.bench_crf import masked, mean_scores
from benchmarks.harness import Bench, Row, at_least, cpu_seconds
from salientshape.images.photos import decode
from salientshape_ops.masks.upscale import upscale_mask
from salientshape_ops.saliency.cuts import assessed
from salientshape_ops.saliency.learned import method as learned
from salientshape_ops.saliency.learned.hints import unpack
from salientshape_ops.saliency.learned.network import look
from salientshape_ops.saliency.methods import METHODS, Method, method
from salientshape_ops.scoring.metrics import f_measure
from salientshape_ops.types import Cut, Mask, Photo

MOST_TIME = {"learned": 1 / 80, "rc": 1 / 20, "crf": 1 / 10}  # In G.
LEAST_SCORE = {("learned", "Fβ"): 0.92, ("learned", "IoU"): 0.85, ("rc", "Fβ"): 0.776}
REPEATS = 3
LARGE = (4000, 3000)


def measure(bench: Bench) -> Iterator[Row]:
    files = [path.read_bytes() for path in bench.sample]
    photos, truths = zip(*masked(bench.data / "ecssd"), strict=True)
    default = bench.in_turns_with_g(to_mask(method("learned")), files)
    yield bench.timed("decoding alone", cpu_seconds(decode, files * REPEATS))
    for name in METHODS:
        work = to_mask(method(name))
        seconds = default if name == "learned" else cpu_seconds(work, files * REPEATS)
        yield bench.timed(f"`{name}`, decode to mask", seconds, MOST_TIME.get(name))
        yield from scores(name, photos, truths)
    yield from learned_steps(bench, [decode(each).photo for each in files])
    large = [(learned.cut(photo).mask, photo, cv2.resize(photo, LARGE)) for photo in photos[:10]]
    seconds = cpu_seconds(lambda each: upscale_mask(*each), large)
    yield bench.timed("redrawing a mask at 12 megapixels", seconds)


def learned_steps(bench: Bench, photos: list[Photo]) -> Iterator[Row]:
    yield bench.timed("the network alone", cpu_seconds(lambda each: look(each).logits, photos))
    cuts = list(map(learned.cut, photos))
    # Mirrored, since a mask that the evidence agrees with is not cut again.
    evidence = (cut.saliency[::4, ::-4] / np.float32(32) - 3 for cut in cuts)
    rounds = zip(photos, cuts, evidence, strict=True)
    seconds = cpu_seconds(lambda each: learned.recut(*each, prior_weight=0.6), rounds)
    yield bench.timed("a `recut` that moves the object", seconds)
    seconds = cpu_seconds(lambda each: assessed("learned", each, unpack(each.hints)), cuts)
    yield bench.timed("instances and quality", seconds)


def to_mask(chosen: Method) -> Callable[[bytes], Cut]:
    return lambda data: chosen.cut(decode(data).photo)


def scores(name: str, photos: list[Photo], truths: list[Mask]) -> Iterator[Row]:
    cuts = list(map(method(name).cut, photos))
    mean = mean_scores(cuts, [cut.mask for cut in cuts], truths)
    for what, value in (("Fβ", f_measure(mean.precision, mean.recall)), ("IoU", mean.iou)):
        title, target = f"`{name}`, {what} on ECSSD", LEAST_SCORE.get((name, what))
        yield Row(title, f"{value:.3f}") if target is None else at_least(title, value, target)
