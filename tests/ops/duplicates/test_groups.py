from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage import data

from salientshape.images.photos import decode
from salientshape_ops.duplicates.cells import best_across_cells
from salientshape_ops.duplicates.fingerprint import fingerprint
from salientshape_ops.duplicates.groups import joined, near_duplicates
from salientshape_ops.duplicates.matching import alignment
from tests.support import copies
from tests.support.discs import disc, painted

NAMES = ("astronaut", "chelsea", "coffee", "rocket", "camera", "coins")
PHOTOS = [Image.fromarray(getattr(data, name)()).convert("RGB") for name in NAMES]


def printed(image):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    decoded = decode(copies.saved(image))
    return fingerprint(decoded.photo, decoded.width * decoded.height)


def clouds(seed, size=(160, 120)):
    coarse = np.random.default_rng(seed).integers(0, 256, (size[1] // 10, size[0] // 10, 3), "u1")
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def originals():
    return [*map(printed, PHOTOS)]


@pytest.mark.parametrize("change", copies.CHANGES)
def test_a_copy_joins_its_own_original(originals, change):
    random = Random(0)
    best = near_duplicates(originals + [printed(change(each, random)) for each in PHOTOS])
    assert len(set(best)) == 6 and (best[:6] == best[6:]).all()
    if change in (copies.resized, copies.cropped, copies.framed, copies.brightened):
        assert best.max() < 6


def test_many_copies_form_one_group_among_other_photos(originals):
    random = Random(0)
    made = [printed(change(PHOTOS[0], random)) for change in copies.CHANGES[:-1] * 8]
    others = [fingerprint(clouds(seed)) for seed in range(600)]
    best = near_duplicates([*made, *originals, *others])
    assert len(set(best[: len(made) + 1])) == 1
    assert len(set(best)) == 606


def test_the_largest_and_then_the_first_copy_is_best(originals):
    small = printed(PHOTOS[0].reduce(3))
    rows = [small, None, originals[0], None, originals[0]]
    assert near_duplicates(rows).tolist() == [2, 1, 2, 3, 2]
    assert near_duplicates([]).size == 0


def test_groups_that_share_a_photo_are_joined_as_scipy_joins_them():
    random = np.random.default_rng(0)
    order, (lesser, better) = random.permutation(200), random.integers(200, size=(2, 90))
    labels = connected_components(coo_array((np.ones(90), (lesser, better)), (200, 200)))[1]
    firsts = [order[labels[order] == label][0] for label in labels]
    assert joined(order, lesser, better).tolist() == firsts


def test_copies_meet_across_cells_but_a_pan_does_not_chain():
    order, frames = np.arange(12)[::-1], np.arange(9)
    lesser, better = np.array([*frames[:-1], 9, 9, 10]), np.array([*frames[1:], 10, 11, 11])
    best = best_across_cells(order, lesser, better)
    assert best.tolist() == [2, 2, 2, 5, 5, 5, 8, 8, 8, 11, 11, 11]


def test_look_alikes_stay_apart():
    discs = [
        painted((disc(150, 200 + 20 * n, 70 + 5 * n), (220, 40, 40)), seed=n) for n in range(4)
    ]
    staged = [np.array(PHOTOS[2].resize((400, 300))) for _ in range(3)]
    for photo, subject in zip(staged, (PHOTOS[0], PHOTOS[1], PHOTOS[4]), strict=True):
        photo[80:220, 120:280] = subject.resize((160, 140))
    recoloured = [np.asarray(PHOTOS[0]), np.asarray(PHOTOS[0])[..., [1, 0, 2]]]
    rows = [*map(printed, discs + staged + recoloured)]
    assert near_duplicates(rows).tolist() == list(range(len(rows)))


def test_a_slow_pan_is_not_one_group():
    scene = clouds(0, (1000, 120))
    best = near_duplicates([fingerprint(scene[:, x : x + 160].copy()) for x in range(0, 800, 8)])
    assert 5 <= len(set(best)) < 50
    assert np.abs(best - np.arange(100)).max() * 8 < 160


@pytest.mark.parametrize("backwards", [False, True])
def test_the_alignment_carries_a_point_over(originals, backwards):
    copy = ImageOps.expand(ImageOps.mirror(PHOTOS[0].crop((40, 0, 500, 470))), 30, "black")
    ends = [(originals[0], (200 / 512, 300 / 512)), (printed(copy), (330 / 520, 330 / 530))]
    (one, start), (other, end) = ends[::-1] if backwards else ends
    assert alignment(one, other) @ (*start, 1) == pytest.approx(end, abs=0.005)
    assert alignment(one, originals[1]) is None


@given(st.integers(1, 400), st.integers(1, 400), st.sampled_from([1, 3, 256]))
def test_any_photo_is_a_copy_of_itself_alone(originals, rows, columns, levels):
    photo = np.random.default_rng(0).integers(0, levels, (rows, columns, 3), np.uint8)
    own = fingerprint(photo)
    assert near_duplicates([own, originals[0], own]).tolist() == [0, 1, 0]
