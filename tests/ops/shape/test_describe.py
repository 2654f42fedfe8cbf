import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.measure import regionprops

from salientshape_ops.shape.describe import SHAPE, describe
from salientshape_ops.shape.matching import match
from tests.support.drawings import FIGURES, filled, shape_of


@pytest.mark.parametrize("name", FIGURES)
def test_measures_agree_with_scikit_image(name):
    mask = filled(name, degrees=20)
    (shape,), (region,) = describe(mask), regionprops(mask.astype(int))
    top, left, bottom, right = region.bbox
    assert shape["box"].tolist() == [left, top, right - left, bottom - top]
    assert shape["area"] == region.area
    assert shape["solidity"] == pytest.approx(region.solidity, abs=0.03)
    assert shape["circularity"] == pytest.approx(
        region.perimeter_crofton**2 / region.area, rel=0.12
    )


def test_a_disc():
    (disc,) = describe(cv2.circle(np.zeros((300, 300), np.uint8), (150, 150), 100, 1, -1) > 0)
    assert disc["circularity"] == pytest.approx(4 * np.pi, rel=0.02)
    assert disc["fourier"][0] > 0.9
    assert disc["fourier"][1:].max() < 0.06


def test_the_fourier_descriptor_sees_shape_and_not_pose():
    animal = shape_of("animal")["fourier"]
    posed = describe(filled("animal", degrees=70, scale=0.3)[:, ::-1])["fourier"]
    others = [shape_of(name)["fourier"] for name in ("house", "boot", "star")]
    assert 4 * np.linalg.norm(posed - animal) < min(np.linalg.norm(o - animal) for o in others)


def test_objects_come_largest_first_without_debris():
    mask = np.zeros((100, 200), bool)
    mask[5:35, 5:35] = mask[40:90, 100:150] = mask[0:3, 190:193] = True
    assert describe(mask)["area"].tolist() == [2500, 900]


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_any_mask_has_finite_storable_records(mask):
    shapes = np.frombuffer(describe(mask).tobytes(), SHAPE)
    assert bool(len(shapes)) == mask.any()
    assert (shapes["area"] <= ndimage.binary_fill_holes(mask).sum()).all()
    for field in ("circularity", "solidity", "fourier"):
        assert np.isfinite(shapes[field]).all()
    assert np.isfinite(match(shape_of("boot")["outline"], shapes["outline"])).all()


@pytest.mark.parametrize("size", [(1, 1), (400, 1), (2, 400), (300, 400)])
def test_a_full_mask(size):
    assert describe(np.ones(size, bool))["area"].tolist() == [size[0] * size[1]]
