"""The whole job on the command line: its scores on real photos, and its cost at 3,000."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Row, at_least, at_most
from benchmarks.jobs import collection, job
from salientshape.evaluation import evaluate
from salientshape.results import Results

PHOTOS = 3000

# Per saliency method: the least final Fβ and IoU, and the most CPU per photo in G.
TARGETS = {"learned": (0.885, 0.765, 1 / 20), "rc": (0.87, 0.73, 1 / 10)}


def measure(bench: Bench) -> Iterator[Row]:
    for method, (f_beta, iou, limit) in TARGETS.items():
        options = () if method == "learned" else ("--saliency", method)
        scores = evaluate(Results(job(bench, bench.data / "keywords/datasets.yaml", *options)[0]))
        first, last = scores.mean.rounds[0], scores.mean.rounds[-1]
        by_round = ", ".join(f"{each.f_beta:.3f} / {each.iou:.3f}" for each in scores.mean.rounds)
        no_worse = last.f_beta >= first.f_beta and last.iou >= first.iou
        yield Row(f"`{method}`: Fβ / IoU by round", by_round, "no worse than round 0", no_worse)
        yield at_least(f"`{method}`: final Fβ", last.f_beta, f_beta)
        yield at_least(f"`{method}`: final IoU", last.iou, iou)
        yield Row(f"`{method}`: P@50 / AP", f"{scores.mean.p_at_50:.3f} / {scores.mean.ap:.3f}")

        cost = job(bench, collection(bench, PHOTOS), *options)[1]
        yield bench.timed(f"`{method}`: CPU per photo, 3,000 photos", cost.cpu / PHOTOS, limit)
        yield at_most(f"`{method}`: memory per worker", cost.worker_memory, 1024, " MiB")
