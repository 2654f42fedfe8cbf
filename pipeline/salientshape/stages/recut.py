"""A group round: each working copy is cut again, under the keyword's prior."""

from functools import cache

import numpy as np

from salientshape.images import encoding
from salientshape.stages.cut import load_kernels
from salientshape.stages.cutter import Cutter, practice_photo
from salientshape.stages.measure import measured
from salientshape.stages.records import (
    CutPhoto,
    MeasuredCut,
    StandingCut,
    StoredCut,
    StoredFeatures,
)
from salientshape_ops.appearance.models import MODELS
from salientshape_ops.saliency.cuts import first_cut, group_cut, is_settled
from salientshape_ops.saliency.learned.network import look
from salientshape_ops.types import Array, Cut

_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)


class GroupCutter(Cutter):
    def prepare(self) -> None:
        _load_group_kernels(self.saliency.method)

    def group_cuts(self, photos: list[CutPhoto]) -> list[MeasuredCut | StandingCut]:
        evidence = [*map(self._evidence, photos)]
        return [*map(self._outcome, photos, evidence)]

    def _evidence(self, stored: CutPhoto) -> Array:
        reads_pixels = MODELS[self.settings.appearance].reads_pixels
        photo = encoding.decode_photo(stored.copy.jpeg) if reads_pixels else _NO_PIXELS
        return self.evidence(photo, encoding.decode_array(stored.dense))

    def _outcome(self, stored: CutPhoto, evidence: Array) -> MeasuredCut | StandingCut:
        """Most masks stand, and for many photos that is clear before they are decoded."""
        if stored.copy.own_mask or is_settled(self.saliency.method, evidence):
            return StandingCut(stored.cut.saliency, stored.cut.quality)
        photo, first = encoding.decode_photo(stored.copy.jpeg), _decoded(stored.cut)
        cut = self.group_cut(photo, first, evidence)
        if cut.mask is first.mask:
            return StandingCut(encoding.encode_grey(cut.saliency), cut.quality)
        return measured([stored.copy], [photo], [cut], [StoredFeatures(stored.summary, b"")])[0]


def _decoded(stored: StoredCut) -> Cut:
    """Without its instances, which no new cut reads."""
    mask, saliency = encoding.decode_mask(stored.mask), encoding.decode_grey(stored.saliency)
    return Cut(mask, saliency, stored.regions, stored.hints, quality=stored.quality)


@cache
def _load_group_kernels(saliency: str) -> None:
    load_kernels(saliency)
    photo = practice_photo()
    first = first_cut(saliency, photo, look(photo))
    group_cut(saliency, photo, first, np.ones(photo.shape[:2], np.float32), 0.0)
