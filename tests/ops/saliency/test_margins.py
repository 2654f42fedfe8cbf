import cv2
import numpy as np
import pytest

from salientshape_ops.saliency.margins import EDGE_DEPTH, interior
from tests.support.discs import disc, painted

PICTURE = painted((disc(150, 200, 60), (210, 50, 40)))[30:270, 50:350]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def framed(photo, depths, color):
    return cv2.copyMakeBorder(photo, *depths, cv2.BORDER_CONSTANT, value=color)


def found_depths(photo):
    stored = cv2.imdecode(cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)
    rows, columns = interior(stored)
    return rows.start, photo.shape[0] - rows.stop, columns.start, photo.shape[1] - columns.stop


@pytest.mark.parametrize("color", [WHITE, BLACK, (200, 180, 120)])
@pytest.mark.parametrize("depths", [(4, 4, 4, 4), (10, 50, 21, 13), (0, 0, 45, 45), (60, 60, 0, 0)])
def test_frames_and_bars_are_found(depths, color):
    photo = framed(PICTURE, depths, color)
    np.testing.assert_allclose(found_depths(photo), depths, atol=EDGE_DEPTH)


def test_a_frame_around_a_mount_with_a_caption_is_found():
    photo = framed(framed(PICTURE, (20,) * 4, WHITE), (6,) * 4, BLACK)
    photo[274:280, 40:60] = 0
    np.testing.assert_allclose(found_depths(photo), 26, atol=EDGE_DEPTH)


def test_an_object_on_white_and_a_horizon_have_no_margins():
    round_, bottle = np.full((2, 300, 400, 3), 255, np.uint8)
    round_[disc(150, 200, 140)] = 40
    bottle[45:255, 120:280] = 40
    horizon = framed(PICTURE, (60, 0, 0, 0), (150, 190, 250))
    for photo in (round_, bottle, horizon, PICTURE):
        assert found_depths(photo) == (0, 0, 0, 0)
