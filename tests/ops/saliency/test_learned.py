"""The learned method as its callers see it, with the shipped weights."""

import cv2
import numpy as np
import pytest

from salientshape_ops.saliency.learned import method as learned
from salientshape_ops.saliency.learned.restoring import restored
from tests.support.discs import SHAPE, disc, iou, painted
from tests.support.scenes import coverage, scene

RED, BLUE = (210, 50, 40), (40, 60, 220)


def coarse_evidence(mask):
    """Strong log-odds on patches of 20 pixels, as a neural prior gives."""
    return 8 * cv2.resize(mask.astype(np.float32), (20, 15), interpolation=cv2.INTER_AREA) - 4


def legged():
    legs = np.zeros(SHAPE, np.uint8)
    for foot in ((120, 270), (200, 280), (300, 260)):
        cv2.line(legs, (200, 130), foot, 1, 5)
    body = disc(120, 200, 65)
    return body, legs.view(bool) & ~body


@pytest.mark.parametrize("seed", range(5))
def test_finds_a_plain_object_the_same_way_every_time(seed):
    truth = disc(*np.random.default_rng(seed).integers((110, 130, 30), (190, 270, 90)))
    photo = painted((truth, RED), seed=seed)
    cut, again = learned.cut(photo), learned.cut(photo)
    assert iou(cut.mask, truth) > 0.97
    assert np.array_equal(cut.mask, again.mask) and np.array_equal(cut.saliency, again.saliency)
    assert iou(cv2.resize(cut.saliency, SHAPE[::-1]) > 127, truth) > 0.9


def test_finds_several_objects():
    one, other = disc(150, 110, 55), disc(160, 290, 45)
    assert iou(learned.cut(painted((one, RED), (other, BLUE))).mask, one | other) > 0.95


def test_holes_stay_holes():
    ring = disc(150, 200, 90) & ~disc(150, 200, 65)
    assert iou(learned.cut(painted((ring, RED))).mask, ring) > 0.95


def test_legs_survive_the_cut_and_a_prior_too_coarse_to_see_them():
    body, legs = legged()
    photo = painted((body | legs, RED))
    first = learned.cut(photo)
    for cut in (first, learned.recut(photo, first, coarse_evidence(body | legs), 0.6)):
        assert cut.mask[legs].mean() > 0.9 and iou(cut.mask, body | legs) > 0.93


@pytest.mark.parametrize("value", [0, 255])
def test_a_framed_picture_is_not_taken_for_the_object(value):
    truth = disc(150, 200, 40)
    photo = np.full((*SHAPE, 3), value, np.uint8)
    foliage = cv2.resize(np.random.default_rng(0).normal(0, 18, (30, 40, 1)), SHAPE[::-1])
    picture = np.clip(painted((truth, RED)) + (foliage * ~truth)[..., None], 0, 255)
    photo[40:260, 50:350] = picture[40:260, 50:350]
    cut = learned.cut(photo)
    assert iou(cut.mask, truth) > 0.95
    assert iou(cv2.resize(cut.saliency, SHAPE[::-1]) > 127, truth) > 0.85


def test_strong_evidence_moves_the_mask_to_another_object_and_weak_evidence_does_not():
    salient, wanted = disc(150, 200, 70), disc(250, 30, 60)
    photo = painted((salient, RED), (wanted, (75, 100, 60)))
    first = learned.cut(photo)
    assert first.mask[salient].mean() > 0.9
    moved = learned.recut(photo, first, coarse_evidence(wanted), 0.85)
    assert iou(moved.mask, wanted) > 0.9 and moved.regions == first.regions
    assert iou(learned.recut(photo, first, coarse_evidence(wanted), 0.1).mask, first.mask) > 0.98


@pytest.mark.parametrize("shape", [(1, 1), (400, 1), (2, 400), (3, 3), (7, 60), (400, 400)])
@pytest.mark.parametrize("levels", [1, 2, 256])
def test_degenerate_photos_are_cut_and_recut(shape, levels):
    values = np.random.default_rng(0).integers(0, levels, (*shape, 3))
    photo = (255 - values * (255 // max(levels - 1, 1))).astype(np.uint8)
    first = learned.cut(photo)
    assert first.mask.shape == shape and first.mask.dtype == bool and first.regions >= 1
    assert levels > 1 or not first.mask.any()
    for sign in (-1, 1):
        again = learned.recut(photo, first, np.full((3, 2), sign * np.inf, np.float32), 0.6)
        assert again.mask.shape == shape and again.mask.dtype == bool


def test_a_prior_of_no_weight_leaves_the_first_cut():
    photo = painted((disc(150, 200, 70), RED))
    first = learned.cut(photo)
    again = learned.recut(photo, first, coarse_evidence(~first.mask), 0)
    assert np.array_equal(again.mask, first.mask)


@pytest.mark.parametrize("hole", [0, 0.5])
@pytest.mark.parametrize("seed", range(4))
def test_clip_art_is_cut(seed, hole):
    random = np.random.default_rng(seed)
    covered = coverage(*random.integers(150, 400, 2), [(0.5, 0.45, 0.3)], hole)
    picture = scene(covered, random.integers(0, 120, 3), random.integers(160, 256, 3))
    assert iou(learned.cut(picture).mask, covered > 0.5) > 0.95


def test_a_round_gives_back_legs_and_patches_but_not_a_bystander():
    body, leg, patch, bystander = (np.zeros((112, 112), bool) for _ in range(4))
    body[20:60, 20:70] = leg[60:90, 30:32] = patch[30:45, 40:55] = bystander[10:90, 70:90] = True
    in_front = np.zeros_like(body)
    in_front[52:60, 38:64] = True
    left = body & ~patch & ~in_front
    first, refined = (np.float32(10 * each - 5) for each in (body | leg | bystander, left))
    for evidence, expected in ((-1, body | leg), (-4, body & ~in_front | leg)):
        found = restored(first, refined, np.full((7, 7), evidence, np.float32))
        np.testing.assert_array_equal(found > 0, expected)


def test_a_prior_that_leaves_nothing_leaves_the_first_cut(monkeypatch):
    photo = painted((disc(150, 200, 70), RED))
    first = learned.cut(photo)
    monkeypatch.setattr(learned, "refine", lambda *_: np.full((112, 112), -6, np.float32))
    assert learned.recut(photo, first, np.full((7, 7), 4, np.float32), 0.6) is first
    monkeypatch.setattr(learned, "refine", None)  # It does not run if the prior sees no object.
    assert learned.recut(photo, first, np.full((7, 7), -1, np.float32), 0.6) is first


def test_a_mask_that_the_prior_agrees_with_stands_under_a_new_map():
    truth = disc(150, 200, 70)
    photo = painted((truth, RED))
    first = learned.cut(photo)
    again = learned.recut(photo, first, coarse_evidence(truth), 0.6)
    assert again.mask is first.mask and not np.array_equal(again.saliency, first.saliency)


def test_a_prior_drops_a_rider():
    mount, rider = disc(190, 200, 80), disc(85, 200, 45)
    photo = painted((rider, BLUE), (mount, RED))
    first = learned.cut(photo)
    assert iou(first.mask, mount | rider) > 0.9
    assert iou(learned.recut(photo, first, coarse_evidence(mount), 0.7).mask, mount) > 0.92
