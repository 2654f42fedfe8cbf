"""The group stages with default settings: the rounds' gain, relevance, verdicts and queries."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness import Bench, Row, at_least, at_most
from benchmarks.jobs import job
from salientshape.images.encoding import decode_mask
from salientshape.images.sketches import read_sketch
from salientshape.results import Results
from salientshape.supervised.evaluation import Evaluation, evaluate
from salientshape.supervised.labels import Labels
from salientshape_ops.ranking.pruning import HAS_OBJECT
from salientshape_ops.shape.sketch import SketchError
from salientshape_ops.vectors import stacked
from tests.support.summaries import relevance

TOP, EXEMPLARS = 20, 50
OBJECTS, RIVALS, OTHERS = 54, 81, 135  # 20%, 30% and 50%.


def measure(bench: Bench) -> Iterator[Row]:
    scenes = scores_of(bench, "scenes")
    yield from by_keyword(scenes)
    first, last = scenes.mean.rounds[0].iou, scenes.mean.rounds[-1].iou
    yield at_least("scenes: IoU", last, 0.72)
    yield at_least("scenes: IoU added by the rounds", last - first, 0.03)
    yield at_least("scenes: AP", scenes.mean.ap, 0.98)
    yield at_least("scenes: F1 of `has_object`", scenes.mean.has_object_f1, 0.94)
    yield at_least("scenes: F1 of the boxes", scenes.mean.box_f1, 0.68)
    keywords = scores_of(bench, "keywords")
    yield from by_keyword(keywords)
    yield at_least("keywords: IoU", keywords.mean.rounds[-1].iou, 0.90)
    for name, scores in (("scenes", scenes), ("keywords", keywords)):
        mean = scores.mean
        cuts = ", ".join(f"{each.f_beta:.3f} / {each.iou:.3f}" for each in mean.rounds)
        yield Row(f"{name}: Fβ / IoU by round", cuts)
        yield timed_job(bench, name)
        ranks = (mean.p_at_50, mean.ap, mean.has_object_f1)
        yield Row(f"{name}: P@50 / AP / F1", " / ".join(f"{each:.3f}" for each in ranks))
        yield at_least(f"{name}: rank correlation of `quality`", _quality(bench, name), 0.6)
    yield from web(bench)
    yield _junk_subsets(bench)
    results = Results(job(bench, bench.data / "keywords/datasets.yaml")[0])
    yield from _queries(bench, results)
    yield from _verdicts(bench, results)


def scores_of(bench: Bench, name: str, *options: str) -> Evaluation:
    results = Results(job(bench, bench.data / name / "datasets.yaml", *options)[0])
    if name == "scenes":
        return evaluate(results, truth=f"{bench.data}/scenes/{{keyword}}/truth.json")
    return evaluate(results, unlabelled="absent")


def timed_job(bench: Bench, name: str, *options: str, limit: float | None = None) -> Row:
    out, spent = job(bench, bench.data / name / "datasets.yaml", *options)
    photos = len(Results(out).objects(columns=["image"]))
    return bench.timed(f"{name}: CPU per photo, all processes", spent.cpu / photos, limit)


def by_keyword(scores: Evaluation) -> Iterator[Row]:
    for keyword, each in scores.keywords.items():
        first, last = each.rounds[0], each.rounds[-1]
        cuts = f"{first.iou:.3f} → {last.iou:.3f}; {first.mae:.3f} → {last.mae:.3f}"
        measured = f"{cuts}; {each.ap:.3f}; {each.has_object_f1:.3f}"
        no_worse = last.iou >= first.iou and last.mae <= first.mae
        yield Row(f"{keyword}: IoU; MAE; AP; F1", measured, "no worse than round 0", no_worse)


def _quality(bench: Bench, name: str) -> float:
    """Spearman's, of the predicted IoU with the true one, within each keyword."""
    results, correlations = Results(job(bench, bench.data / name / "datasets.yaml")[0]), []
    for keyword in results.keywords:
        labels, pairs = Labels(f"{bench.data / name / keyword}/masks"), []
        for row in results.objects(keyword, ["image", "mask", "quality"]).to_pylist():
            if row["mask"] and row["image"] in labels:
                mask = decode_mask(row["mask"])
                truth = labels.read(row["image"], mask.shape).truth > 0.5
                pairs.append((row["quality"], (mask & truth).sum() / (mask | truth).sum()))
        correlations.append(spearmanr(pairs).statistic)
    return float(np.mean(correlations))


def web(bench: Bench, *options: str) -> Iterator[Row]:
    def kept(pattern: str) -> dict[str, list[bool]]:
        source = f"{bench.data}/web/{pattern}/images/*"
        table = Results(job(bench, source, "--keyword", "elephant", *options)[0]).objects()
        shown: dict[str, list[bool]] = {"elephant": [], "junk": []}
        for row in table.to_pylist():
            if row["rank"] and not (row["duplicate_of"] or row["near_duplicate_of"]):
                is_junk = (bench.data / "web/junk/images" / Path(row["image"]).name).exists()
                shown["junk" if is_junk else "elephant"].append(row["has_object"])
        return shown

    yield at_least("web: elephants kept, alone", np.mean(kept("elephant")["elephant"]), 0.96)
    yield at_least("web: elephants kept, among junk", np.mean(kept("*")["elephant"]), 0.96)
    yield at_most("web: junk kept, among elephants", np.mean(kept("*")["junk"]), 0.02)
    yield at_most("web: junk kept, alone", np.mean(kept("junk")["junk"]), 0.02)


def _junk_subsets(bench: Bench) -> Row:
    """One collection can be lucky. Small ones have groups by chance."""
    out = job(bench, f"{bench.data}/web/junk/images/*", "--keyword", "elephant")[0]
    junk = stacked(Results(out).objects(columns=["summary"])["summary"].to_pylist())
    random = np.random.default_rng(0)
    subsets = [random.permutation(junk)[:count] for count in (20, 40, 75, 120) * 25]
    share = np.mean([np.mean(relevance(each) >= HAS_OBJECT) for each in subsets])
    return Row("web: junk kept, in random subsets of 20 to 120", f"{share:.3f}")


def _shown(bench: Bench, keyword: str) -> set[str]:
    return {path.stem for path in (bench.data / "keywords" / keyword / "masks").iterdir()}


def _queries(bench: Bench, results: Results) -> Iterator[Row]:
    as_one = Results(job(bench, f"{bench.data}/keywords/*/images/*", "--keyword", "all")[0])
    precisions, shared = [], []
    for keyword in results.keywords:
        shown, drawings = _shown(bench, keyword), []
        for path in sorted((bench.data / "sketches" / keyword).iterdir()):
            with suppress(SketchError):
                drawings.append(read_sketch(path.read_bytes(), path.name))
        searches = results.search(), as_one.search(), results.search(keyword)
        found = [[search.best([each], TOP) for each in drawings] for search in searches]
        hits = [[Path(m.image).stem in shown for best in each for m in best] for each in found]
        precisions.append(np.mean(hits, axis=1))
        yield Row(
            f"{keyword}: the three P@20 below", " / ".join(f"{p:.3f}" for p in precisions[-1])
        )
        asked = results.query(bench.data / "keywords" / keyword / "sketch.png", keyword, EXEMPLARS)
        ranked = results.objects(keyword, ["image"])["image"].to_pylist()[:EXEMPLARS]
        shared.append(len({each.image for each in asked} & set(ranked)))
    five, one, own = np.mean(precisions, axis=0)
    yield at_least("P@20 of each drawing, over the five keywords", five, 0.85)
    yield at_least("the same over all their photos, run as one", one, 0.75)
    yield Row("the same within its own keyword", f"{own:.3f}")
    yield Row("photos that a run's top 50 shares with a query's", ", ".join(map(str, shared)))


def _verdicts(bench: Bench, results: Results) -> Iterator[Row]:
    """Each keyword's objects beside each other keyword's, and the first one's other photos."""
    objects, others = {}, {}
    for keyword in results.keywords:
        table = results.objects(keyword, ["image", "summary"]).sort_by("image")
        shown, summaries = _shown(bench, keyword), stacked(table["summary"].to_pylist())
        shows = np.array([Path(each).stem in shown for each in table["image"].to_pylist()])
        objects[keyword], others[keyword] = summaries[shows], summaries[~shows]
    scores, verdicts = [], np.zeros(OBJECTS + RIVALS + OTHERS, np.int8)
    verdicts[:5], verdicts[OBJECTS : OBJECTS + 5] = 1, -1
    for keyword, own in objects.items():
        for rival in objects.keys() - {keyword}:
            rest = np.vstack([others[keyword], others[rival]])[:OTHERS]
            summaries = np.vstack([own[:OBJECTS], objects[rival][:RIVALS], rest])
            said = relevance(summaries, None, verdicts) >= HAS_OBJECT
            scores.append(2 * said[:OBJECTS].sum() / (said.sum() + OBJECTS))
    yield at_least("F1 of a fifth beside a larger rival, after ten verdicts", np.mean(scores), 0.95)

    many = np.resize(np.vstack([*objects.values(), *others.values()]), (3000, summaries.shape[1]))
    started = time.process_time()
    relevance(many, None, np.pad(verdicts, (0, len(many) - len(verdicts))))
    yield at_most("relevance of 3,000 photos", time.process_time() - started, 1, " s")
