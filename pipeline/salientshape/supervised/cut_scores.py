"""Score one keyword's stored cuts, round by round, against the labels that outline an object."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from salientshape.files.storage import concurrently
from salientshape.images.encoding import decode_grey, decode_mask
from salientshape.processes.chunks import chunks
from salientshape.store.stored import StoredKeyword
from salientshape.supervised.truth.base import Label
from salientshape_ops.masks.rectangles import rectangle_mask
from salientshape_ops.scaling import resized
from salientshape_ops.scoring import metrics
from salientshape_ops.types import Array, Mask

LABELS_AT_ONCE = 48  # Read side by side.

ReadLabel = Callable[[str, tuple[int, ...]], Label]


@dataclass(frozen=True)
class RoundScores:
    """One round's means over the photos with a mask. `scoring/metrics.py` defines them."""

    precision: float
    recall: float
    f_beta: float
    iou: float
    mae: float
    precision_curve: list[float]
    recall_curve: list[float]


@dataclass(frozen=True)
class LiuScores:
    """Liu et al.'s measures of the final cut; `small_*` are None if no object is small."""

    precision: float
    recall: float
    f: float
    bde: float
    small_precision: float | None
    small_recall: float | None
    small_f: float | None
    small_bde: float | None


class _FinalCut(NamedTuple):
    liu: tuple[float, float, float]
    small: bool


def score_cuts(
    stored: StoredKeyword, images: list[str], read: ReadLabel
) -> tuple[int, list[RoundScores], LiuScores | None]:
    """How many of `images` show the object, and their scores. Each label is read once."""
    final: list[_FinalCut] = []
    photos = _photo_scores(stored, sorted(images), read, final)
    if (first := next(photos, None)) is None:
        return 0, [], None
    means: Sequence[Any] = metrics.mean_scores(chain([first], photos))
    rounds = [_round(metrics.Scores(*each)) for each in zip(*means, strict=True)]
    return len(final), rounds, LiuScores(*_liu(final), *_liu([cut for cut in final if cut.small]))


def _photo_scores(
    stored: StoredKeyword, images: list[str], read: ReadLabel, final: list[_FinalCut]
) -> Iterator[metrics.Scores]:
    """Each photo's scores, with an entry per round in each field. It adds to `final` as it goes."""
    rounds = (stored.each_cut(n, images, ["mask", "saliency"]) for n, _ in stored.record.rounds)
    for chunk in chunks(zip(images, *rounds, strict=True), lambda _: 1, LABELS_AT_ONCE):
        # A photo may fail in one group round alone; its first cut then stands in.
        cuts = {image: [row if row["mask"] else rows[0] for row in rows] for image, *rows in chunk}
        masks = {image: [decode_mask(row["mask"]) for row in cuts[image]] for image in cuts}
        found = concurrently(lambda each: read(each[0], each[1][0].shape), masks.items())
        for image, label in zip(cuts, found, strict=True):
            if not label.shows_object:
                continue
            maps = (resized(decode_grey(row["saliency"]), label.truth.shape) for row in cuts[image])
            scores = [_score(*pair, label) for pair in zip(masks[image], maps, strict=True)]
            liu = _liu_photo(masks[image][-1], scores[-1], label)
            final.append(_FinalCut(liu, metrics.is_small(label.truth)))
            yield metrics.Scores._make(map(np.array, zip(*scores, strict=True)))


def _score(mask: Mask, saliency: Array, label: Label) -> metrics.Scores:
    counted = ... if label.ignored is None else ~label.ignored
    return metrics.score(mask[counted], saliency[counted], label.truth[counted])


def _liu_photo(mask: Mask, scores: metrics.Scores, label: Label) -> tuple[float, float, float]:
    """Rectangles are compared with the salient rectangle, and masks with the mask."""
    if label.rectangles is None:
        truth = label.truth > 0
        mask = mask if label.ignored is None else np.where(label.ignored, truth, mask)
        return scores.precision, scores.recall, metrics.boundary_displacement(mask, truth)
    found = rectangle_mask(mask)
    scores = metrics.score(found, found.view(np.uint8), label.truth)
    return scores.precision, scores.recall, metrics.rectangle_displacement(mask, label.rectangles)


def _round(mean: metrics.Scores) -> RoundScores:
    f_beta = metrics.f_measure(mean.precision, mean.recall)
    values = {name: np.asarray(value).tolist() for name, value in mean._asdict().items()}
    return RoundScores(f_beta=f_beta, **values)


def _liu(photos: Sequence[_FinalCut]) -> tuple[Any, ...]:
    if not photos:
        return (None,) * 4
    precision, recall, bde = np.mean([photo.liu for photo in photos], axis=0).tolist()
    return precision, recall, metrics.f_measure(precision, recall, metrics.LIU_ALPHA), bde
