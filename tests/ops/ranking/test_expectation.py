import numpy as np
import pytest
from skimage import data

from salientshape_ops.appearance.learned.features import features
from salientshape_ops.ranking.expectation import expected_summary
from salientshape_ops.saliency.learned.network import look
from tests.support.summaries import DEPTH

HORSE = ~data.horse()


def test_a_horse_suggests_an_animal_more_than_a_cup_and_a_disc_the_reverse():
    cat, cup = (features(v.fine, v.coarse).summary for v in map(look, (data.cat(), data.coffee())))
    disc = np.hypot(*np.indices((200, 200)) - 100) < 90
    assert expected_summary([HORSE]) @ (cat - cup) > 0 > expected_summary([disc]) @ (cat - cup)


def test_size_and_position_do_not_matter():
    moved = np.pad(HORSE.repeat(2, 0).repeat(2, 1), ((300, 0), (0, 41)))
    assert expected_summary([moved]) @ expected_summary([HORSE]) > 0.99


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1)])
def test_a_degenerate_silhouette_gives_a_unit_vector(shape):
    assert np.linalg.norm(expected_summary([np.ones(shape, bool)])) == pytest.approx(1, abs=1e-4)


def test_without_a_sketch_nothing_is_expected():
    assert expected_summary([]).tolist() == [0] * DEPTH
