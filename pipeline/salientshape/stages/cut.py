"""The first cut: each working copy on its own."""

from dataclasses import replace
from functools import cache

from salientshape.images.encoding import decode_photo
from salientshape.stages.cutter import Cutter, practice_photo, stored_features
from salientshape.stages.measure import measured
from salientshape.stages.records import MeasuredCut, StoredFeatures, WorkingCopy
from salientshape_ops.appearance.learned.features import features
from salientshape_ops.duplicates.fingerprint import fingerprint
from salientshape_ops.saliency.cuts import first_cut, first_cuts
from salientshape_ops.saliency.learned.network import look


class FirstCutter(Cutter):
    def prepare(self) -> None:
        load_kernels(self.saliency.method)

    def first_cuts(self, copies: list[WorkingCopy]) -> list[MeasuredCut]:
        pixels = [decode_photo(each.jpeg) for each in copies]
        views = [*map(self.look, pixels)]
        found = [stored_features(features(view.fine, view.coarse)) for view in views]
        firsts = first_cuts(self.saliency.method, pixels, views, self._weights)
        cuts = measured(copies, pixels, firsts, found)
        return [
            replace(cut, fingerprint=fingerprint(photo, copy.width * copy.height))
            for cut, photo, copy in zip(cuts, pixels, copies, strict=True)
        ]


@cache
def load_kernels(saliency: str) -> None:
    photo = practice_photo()
    measured(
        [WorkingCopy(b"", 1, 1)],
        [photo],
        [first_cut(saliency, photo, look(photo))],
        [StoredFeatures(b"", b"")],
    )
