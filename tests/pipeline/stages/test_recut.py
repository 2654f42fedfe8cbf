"""What a group round gives for each kind of photo."""

import numpy as np

from salientshape.demo import painting
from salientshape.export.cutters import make_cutter
from salientshape.images.encoding import decode_grey, decode_mask, decode_photo, encode_photo
from salientshape.stages.cut import FirstCutter
from salientshape.stages.records import CutPhoto, MeasuredCut, StandingCut, WorkingCopy
from salientshape.stages.recut import GroupCutter
from tests.support.scenes import side_by_side


def test_only_a_changed_mask_is_measured_again_and_all_agree_with_a_single_cut(results):
    single = make_cutter(prior=results, keyword="fish")
    alone = painting.photo("fish", True, np.random.default_rng(1))[0]
    photos = np.full_like(alone, 200), alone, side_by_side("fish", "starfish")[0]
    copies = [WorkingCopy(encode_photo(each), *each.shape[1::-1]) for each in photos]
    firsts = FirstCutter(single.settings, single.saliency).first_cuts(copies)
    stored = [
        CutPhoto(copy, first.cut, first.features.summary, first.features.dense)
        for copy, first in zip(copies, firsts, strict=True)
    ]

    cuts = GroupCutter(single.settings, single.saliency, single.prior).group_cuts(stored)

    assert [*map(type, cuts)] == [StandingCut, StandingCut, MeasuredCut]
    assert cuts[0].saliency == firsts[0].cut.saliency
    assert cuts[1].saliency != firsts[1].cut.saliency
    for copy, first, cut in zip(copies, firsts, cuts, strict=True):
        row, expected = first.columns() | cut.columns(), single.cut(decode_photo(copy.jpeg))
        assert np.array_equal(decode_mask(row["mask"]), expected.mask)
        assert np.array_equal(decode_grey(row["saliency"]), expected.saliency)
        assert (row["quality"], row["area"]) == (expected.quality, expected.mask.mean())
