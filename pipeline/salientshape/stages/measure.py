"""Measure and encode cuts, for the first cut and the group rounds alike."""

from collections.abc import Sequence

from salientshape.images.encoding import decode_mask, encode_grey, encode_labels, encode_mask
from salientshape.stages.records import (
    MeasuredCut,
    Measures,
    StoredCut,
    StoredFeatures,
    WorkingCopy,
)
from salientshape_ops.shape.describe import describe
from salientshape_ops.types import Cut, Photo


def measured(
    copies: Sequence[WorkingCopy],
    pixels: Sequence[Photo],
    cuts: Sequence[Cut],
    features: Sequence[StoredFeatures],
) -> list[MeasuredCut]:
    """Each step runs on all photos before the next begins, while its code is in the caches."""
    # Imported here because they load numba, which a Dask worker or scheduler has no use for.
    from salientshape.stages.boxes import boxes_of
    from salientshape_ops.cut.reliability import measure

    cuts = [*map(_with_own_mask, cuts, copies)]
    reliability = [*map(measure, pixels, cuts)]
    boxes = [
        boxes_of(cut.mask, c.width, c.height, cut.instances)
        for cut, c in zip(cuts, copies, strict=True)
    ]
    shapes = [describe(cut.mask).tobytes() for cut in cuts]
    stored = [*map(_stored, cuts)]
    measures = (Measures(*each, shape) for each, shape in zip(reliability, shapes, strict=True))
    return [*map(MeasuredCut, stored, boxes, measures, features)]


def _stored(cut: Cut) -> StoredCut:
    mask, saliency = encode_mask(cut.mask), encode_grey(cut.saliency)
    instances = None if cut.instances is None else encode_labels(cut.instances)
    return StoredCut(mask, saliency, cut.regions, cut.hints, instances, cut.quality)


def _with_own_mask(cut: Cut, copy: WorkingCopy) -> Cut:
    return cut if copy.own_mask is None else cut.with_known_mask(decode_mask(copy.own_mask))
