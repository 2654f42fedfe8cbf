import numpy as np
import pytest
from skimage.measure import label
from skimage.metrics import adapted_rand_error
from skimage.segmentation import felzenszwalb as reference

from salientshape_ops.saliency.regions import felzenszwalb


def patchwork(seed):
    random = np.random.default_rng(seed)
    tiles = random.uniform(0, 70, (6, 8, 3)).repeat(10, axis=0).repeat(10, axis=1)
    return tiles + random.normal(0, 1.5, tiles.shape)


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_scikit_image(seed):
    image = patchwork(seed)
    labels, count = felzenszwalb(image, 200, 30)
    expected = reference(image, scale=200 * 255, sigma=0, min_size=30)  # It divides k by 255.
    assert abs(count - (expected.max() + 1)) <= 1
    assert adapted_rand_error(expected + 1, labels + 1)[0] < 0.02


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 1), (2, 70), (37, 53)])
def test_regions_are_connected_large_enough_and_numbered_in_order(shape, diagonal):
    image = np.random.default_rng(0).uniform(0, 255, (*shape, 3))
    labels, count = felzenszwalb(image, 20, 8, diagonal)
    assert labels.shape == shape
    assert np.bincount(labels.ravel()).min() >= min(8, labels.size)
    components = label(labels, background=-1, connectivity=2 if diagonal else 1)
    assert components.max() == count
    np.testing.assert_array_equal(components - 1, labels)


def test_a_diagonal_line_is_one_region_only_with_eight_neighbours():
    image = np.eye(9)[..., None].repeat(3, axis=2) * 50
    assert felzenszwalb(image, 1, 1, diagonal=True)[1] == 2
    assert felzenszwalb(image, 1, 1, diagonal=False)[1] == 11
