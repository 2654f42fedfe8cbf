"""Score stored results against their truth."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from salientshape.errors import UsageError
from salientshape.store.columns import each_value
from salientshape.store.reader import Keywords, StoreReader
from salientshape.store.stored import StoredKeyword
from salientshape.supervised.cut_scores import LiuScores, RoundScores, score_cuts
from salientshape.supervised.labels import Labels
from salientshape.supervised.truth.base import LEGEND_FILE, Label, Legend, Unlabelled
from salientshape_ops.ranking.pruning import HAS_OBJECT
from salientshape_ops.scaling import shape_within
from salientshape_ops.scoring import metrics
from salientshape_ops.scoring.boxes import match_boxes
from salientshape_ops.types import WORKING_SIDE, Array

KEYWORD_FIELD = "{keyword}"
EMPTY_MASKS = 0.05  # With this share of empty masks, a folder marks absence by them on purpose.
_RANKING = ("p_at_50", "p_at_100", "ap", "has_object_f1")


@dataclass(frozen=True)
class KeywordScores:
    """The truth says that `labelled` photos show the object, and outlines it in `masked` of them.
    It has no entry for the `unlabelled`, and the `note` says how those were counted.

    A score is None, and `rounds` is empty, where the truth cannot tell.
    """

    labelled: int
    masked: int
    unlabelled: int
    rounds: list[RoundScores]
    liu: LiuScores | None
    box_f1: float | None
    note: str
    p_at_50: float | None = None
    p_at_100: float | None = None
    ap: float | None = None
    has_object_f1: float | None = None


@dataclass(frozen=True)
class Evaluation:
    keywords: dict[str, KeywordScores]
    mean: KeywordScores


def evaluate(
    results: StoreReader,
    keyword: Keywords = None,
    truth: str | None = None,
    *,
    object: Sequence[str] = (),
    ignore: Sequence[str] = (),
    unlabelled: Unlabelled | None = None,
) -> Evaluation:
    """Score each keyword that has truth. `truth` replaces the one that the run recorded, and
    `{keyword}` in it stands for each keyword. The other arguments overrule `labels.yaml`."""
    scores, keywords = {}, results.select(keyword)
    is_shared = bool(truth and len(keywords) > 1 and KEYWORD_FIELD not in truth)
    if is_shared and not str(truth).lower().endswith(".json"):
        raise UsageError(
            "--truth has the labels of one keyword. Name that keyword with --keyword, "
            f"or put {KEYWORD_FIELD} in the path."
        )
    for name in keywords:
        stored = results.stored(name)
        if url := truth.replace(KEYWORD_FIELD, name) if truth else stored.truth:
            legend = Legend(tuple(object) or (name,) * is_shared, tuple(ignore), unlabelled)
            scores[name] = score_keyword(stored, Labels(url, name, legend))
    if not scores:
        raise UsageError("No keyword has truth. Give --truth, or `truth:` in datasets.yaml.")
    mean = _mean(list(scores.values()))
    # A mean without the keywords whose ranking was not scored would flatter it.
    if any(each.ap is None for each in scores.values()):
        mean = replace(mean, **dict.fromkeys(_RANKING))
    return Evaluation(scores, mean)


def score_keyword(stored: StoredKeyword, labels: Labels) -> KeywordScores:
    columns = ["image", "rank", "has_object", "agreement", "width", "height", "objects"]
    table = stored.objects(columns).combine_chunks()
    table = table[: len(table) - table["rank"].null_count]
    names = enumerate(each_value(table["image"]))
    listed = {image: index for index, image in names if labels.reader.lists(image)}
    if not listed:
        raise UsageError(
            f"No label is named after a readable photo of {stored.record.keyword!r}. For the photo "
            "a/b.jpg, the truth folder must have the mask a/b.png, or the COCO file must have the "
            "`file_name` a/b.jpg."
        )
    shows: dict[str, bool] = {}
    matches: list[tuple[int, int, int]] = []

    def row(image: str) -> dict[str, Any]:
        return table.slice(listed[image], 1).to_pylist()[0]

    def read(image: str, shape: tuple[int, ...]) -> Label:
        label = labels.read(image, shape)
        shows[image] = label.shows_object
        if shows[image] and label.boxes is not None:
            matches.append(match_boxes(_boxes(row(image)), label.boxes, label.crowds))
        return label

    masked, rounds, liu = score_cuts(stored, [*filter(labels.reader.outlines, listed)], read)
    for each in map(row, [image for image in listed if image not in shows]):
        read(each["image"], shape_within((each["height"], each["width"]), WORKING_SIDE))
    if not any(shows.values()):
        raise UsageError(
            f"None of the {len(shows):,} labels of {stored.record.keyword!r} marks the object."
        )
    hits, found, wanted = np.reshape(matches, (-1, 3)).sum(0).tolist()
    box_f1 = 2 * hits / (found + wanted) if wanted and labels.reader.has_instances else None
    labelled, relevant = np.zeros((2, len(table)), bool)
    indices = [listed[image] for image in shows]
    labelled[indices], relevant[indices] = True, [*shows.values()]
    judged, note = _judged(table, labelled, len(shows) - int(relevant.sum()), labels)
    return KeywordScores(
        *(sum(shows.values()), masked, len(table) - len(shows), rounds, liu, box_f1, note),
        **_ranking(relevant[judged], table["has_object"].filter(judged)),
    )


def _boxes(row: dict[str, Any]) -> np.ndarray:
    boxes = [(b["x"], b["y"], b["x"] + b["width"], b["y"] + b["height"]) for b in row["objects"]]
    return np.reshape(boxes, (-1, 4)) / ((row["width"], row["height"]) * 2)


def _judged(rows: pa.Table, labelled: Array, absent: int, labels: Labels) -> tuple[Array, str]:
    """The rows on which the ranking is scored, and a note on the photos that have no label.

    `absent` of the labels say that their photo does not show the object.
    """
    every, others, said = np.ones_like(labelled), int((~labelled).sum()), labels.legend.unlabelled
    if not others:
        return every, ""
    # Format 1 has `has_object` only for neural runs.
    sees = rows["has_object"].fill_null(False).to_numpy()
    seen = int((sees | (rows["agreement"].to_numpy() >= HAS_OBJECT))[~labelled].sum())
    start = f"{others:,} of {len(rows):,} photos have no label"
    how = "write `unlabelled: {0}` in " + LEGEND_FILE + " or give `evaluate` `--unlabelled {0}`."
    lists_absence = labels.reader.lists_absence or absent >= max(EMPTY_MASKS * labelled.sum(), 2)
    if said == "absent" or not (said or lists_absence or seen > others / 2):
        advice = "" if said else f" If they are only unlabelled, {how.format('skip')}"
        return every, f"{start}, and count as not showing the object.{advice}"
    if not (said or lists_absence):
        start += f" although the run sees the object in {seen:,} of them"
    advice = "" if said else f" If they do not show the object, {how.format('absent')}"
    if not absent:
        outcome = "no label marks a wrong one, so the ranking has no score"
        return ~every, f"{start}, and {outcome}.{advice}"
    return labelled, f"{start}, and are left out of the ranking's scores.{advice}"


def _ranking(relevant: Array, has_object: pa.ChunkedArray) -> dict[str, Any]:
    if not len(relevant):
        return {}
    said = has_object.fill_null(False).to_numpy()
    f1 = float(2 * np.sum(said & relevant) / (said.sum() + relevant.sum()))
    return {
        "p_at_50": metrics.precision_at(relevant, 50),
        "p_at_100": metrics.precision_at(relevant, 100),
        "ap": metrics.average_precision(relevant),
        "has_object_f1": f1 if has_object[0].is_valid else None,
    }


def _mean(values: list[Any]) -> Any:
    """The mean over the keywords that have a score, field by field, of the rounds they share."""
    if not (known := [each for each in values if each not in (None, [])]):
        return values[0]
    first = known[0]
    if isinstance(first, str):
        return ""
    if isinstance(first, int):
        return sum(known)
    if isinstance(first, float):
        return sum(known) / len(known)
    if isinstance(first, list):
        return [_mean(list(each)) for each in zip(*known, strict=False)]
    return type(first)(*(_mean([getattr(each, f.name) for each in known]) for f in fields(first)))
