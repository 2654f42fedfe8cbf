"""What the papers' own methods score and cost as a whole job."""

from collections.abc import Iterator

from benchmarks.bench_group import scores_of, timed_job
from benchmarks.harness import Bench, Row, at_least

CLASSIC = ("--saliency", "rc", "--appearance", "color", "--rounds", "2")


def measure(bench: Bench) -> Iterator[Row]:
    mean = scores_of(bench, "keywords", *CLASSIC).mean
    yield at_least("`rc` with the colour prior: Fβ", mean.rounds[-1].f_beta, 0.87)
    yield at_least("the same: IoU", mean.rounds[-1].iou, 0.73)
    yield Row("the same: P@50 / AP", f"{mean.p_at_50:.3f} / {mean.ap:.3f}")
    yield timed_job(bench, "keywords", *CLASSIC, limit=1 / 10)
