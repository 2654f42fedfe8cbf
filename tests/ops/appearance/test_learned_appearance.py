"""The default appearance model with the real network, on generated photos."""

import numpy as np
import pytest

from salientshape.demo import painting
from salientshape_ops.appearance.base import Example
from salientshape_ops.appearance.learned.features import FINE, features, patches, projected
from salientshape_ops.appearance.learned.model import LearnedAppearance
from salientshape_ops.saliency.learned.network import look
from salientshape_ops.scaling import resized
from salientshape_ops.vectors import unit
from salientshape_ops.weights import bundled_weights
from tests.support.summaries import relevance


def painted(keyword, count, shows_object=True):
    random = np.random.default_rng(0)
    return [painting.photo(keyword, shows_object, random) for _ in range(count)]


def features_of(photo):
    view = look(photo)
    return features(view.fine, view.coarse)


@pytest.fixture(scope="module")
def pictures():
    found = painted("fish", 16) + painted("mushroom", 8)
    return [(photo, mask, features_of(photo)) for photo, mask in found]


def test_four_bits_keep_the_direction_of_each_patch():
    view, spaces = look(painted("fish", 1)[0][0]), bundled_weights("appearance/learned/spaces")
    stored = patches(features(view.fine, view.coarse).dense)
    fine, coarse = projected(view.fine, "fine", spaces), projected(view.coarse, "coarse", spaces)
    assert (unit(stored[..., :FINE]) * fine).sum(axis=2).min() > 0.95
    for corner in (0, -1):  # Enlarging leaves the corners as they are.
        assert unit(stored[corner, corner, FINE:]) @ coarse[corner, corner] > 0.9


def test_a_rough_sketch_parts_two_figures_that_are_painted_alike(pictures):
    distances = np.random.default_rng(0).normal(size=24) + np.repeat([0, 2], [16, 8])
    chances = relevance(np.array([found.summary for *_, found in pictures]), distances)
    assert chances[:16].min() > 0.5 > chances[16:].max()


def test_the_prior_finds_the_fish_beside_a_mushroom(pictures):
    model = LearnedAppearance()
    examples = [Example(photo, mask, found.dense) for photo, mask, found in pictures]
    prior = model.fit(examples[:15], examples[16:23])
    photo = np.hstack([pictures[15][0], pictures[23][0]])[::2, ::2].copy()
    both = np.hstack([pictures[15][1], pictures[23][1]])
    evidence = resized(model.evidence(prior, photo, features_of(photo).dense), both.shape)
    fish, mushroom = (evidence[:, side][both[:, side]].mean() for side in np.s_[:400, 400:])
    assert fish > 0 > mushroom


@pytest.mark.parametrize("shape", [(1, 1), (400, 1), (300, 400)])
def test_a_flat_photo_has_a_summary_of_unit_length(shape):
    summary = features_of(np.full((*shape, 3), 128, np.uint8)).summary
    assert np.linalg.norm(summary.astype(float)) == pytest.approx(1, abs=0.01)
