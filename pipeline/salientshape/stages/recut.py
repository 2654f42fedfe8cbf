"""A group round: each working copy is cut again, under the keyword's prior."""

from functools import cache

import numpy as np

from salientshape.images.encoding import decode_array, decode_grey, decode_mask, decode_photo
from salientshape.stages.cut import load_kernels
from salientshape.stages.cutter import Cutter, practice_photo
from salientshape.stages.measure import measured
from salientshape.stages.records import CutPhoto, MeasuredCut, StoredCut, StoredFeatures
from salientshape_ops.saliency.cuts import first_cut, group_cut
from salientshape_ops.saliency.learned.network import look
from salientshape_ops.types import Cut


class GroupCutter(Cutter):
    def prepare(self) -> None:
        _load_group_kernels(self.saliency.method)

    def group_cuts(self, photos: list[CutPhoto]) -> list[MeasuredCut]:
        pixels = [decode_photo(each.copy.jpeg) for each in photos]
        firsts = [_decoded(each.cut) for each in photos]
        dense = [decode_array(each.dense) for each in photos]
        cuts = [*map(self.group_cut, pixels, firsts, map(self.evidence, pixels, dense))]
        carried = [StoredFeatures(each.summary, b"") for each in photos]
        return measured([each.copy for each in photos], pixels, cuts, carried)


def _decoded(stored: StoredCut) -> Cut:
    mask, saliency = decode_mask(stored.mask), decode_grey(stored.saliency)
    instances = decode_grey(stored.instances) if stored.instances else None
    return Cut(mask, saliency, stored.regions, stored.hints, instances, stored.quality)


@cache
def _load_group_kernels(saliency: str) -> None:
    load_kernels(saliency)
    photo = practice_photo()
    first = first_cut(saliency, photo, look(photo))
    group_cut(saliency, photo, first, np.ones(photo.shape[:2], np.float32), 0.0)
