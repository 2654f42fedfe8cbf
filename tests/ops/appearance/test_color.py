import numpy as np
import pytest

from salientshape_ops.appearance.base import Example
from salientshape_ops.appearance.color import ColorAppearance, typical_colors


def yellow_on_green(seed):
    rng = np.random.default_rng(seed)
    mask = np.zeros((150, 200), bool)
    top, left = rng.integers(10, 80, 2)
    mask[top : top + 60, left : left + 90] = True
    photo = np.where(mask[..., None], (210, 180, 60), (50, 130, 60)) + rng.normal(
        0, 8, (150, 200, 3)
    )
    return Example(photo.astype(np.uint8), mask)


@pytest.fixture(scope="module")
def prior():
    return ColorAppearance().fit([yellow_on_green(seed) for seed in range(4)], [])


def test_prior_finds_the_object_in_a_new_photo(prior):
    example = yellow_on_green(9)
    evidence = ColorAppearance().evidence(prior, example.photo, None)
    assert evidence.dtype == np.float32
    assert np.mean((evidence > 0) == example.mask) > 0.999


def test_prior_keeps_its_mixtures(prior):
    assert prior["foreground_covariances"].shape == (8, 3, 3)
    mean = prior["background_shares"] @ prior["background_means"]
    assert mean * 256 == pytest.approx((50, 130, 60), abs=2)


def test_typical_colors_run_from_foreground_to_background(prior):
    colors, probabilities = typical_colors(prior)
    assert np.all(np.diff(probabilities) <= 0)
    assert np.array_equal(probabilities > 0.5, colors[:, 0] > 128)
    assert probabilities[0] > 0.99 and probabilities[-1] < 0.01


@pytest.mark.parametrize("masks", [[], [False], [True]])
def test_prior_without_both_sides_says_nothing(masks):
    photo = yellow_on_green(0).photo
    prior = ColorAppearance().fit([Example(photo, np.full((150, 200), m)) for m in masks], [])
    assert not ColorAppearance().evidence(prior, photo, None).any()
