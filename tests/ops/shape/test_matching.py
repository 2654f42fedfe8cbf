from functools import cache

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import convolve1d

from salientshape_ops.shape import matching, shape_context
from salientshape_ops.shape.contexts import POINTS, STARTS, centred, contexts, with_mirror_image
from salientshape_ops.shape.describe import describe
from salientshape_ops.shape.matching import match
from salientshape_ops.shape.shape_context import shape_context_distances
from tests.support.drawings import FIGURES, filled, shape_of


def outline(name, **pose):
    return shape_of(name, **pose)["outline"]


def sharp_contexts(points):
    sharp = convolve1d(points.astype(float), [-0.5, 2, -0.5], axis=0, mode="wrap")
    return contexts(centred(sharp[None]))[..., 0].T


def by_recursion(sketch, other):
    """The matcher's definition, one pair of points at a time and in floating point."""
    theirs, best = sharp_contexts(other), np.inf
    for pose in with_mirror_image(sketch):
        ours = sharp_contexts(pose)
        cost = np.linalg.norm(ours[:, None] - theirs, axis=2)
        for start in STARTS:

            @cache
            def walk(point, ahead, cost=cost, start=start):
                if point < 0 or abs(ahead) > matching.BAND:
                    return 0 if ahead == 0 else np.inf
                steps = (
                    walk(point - 1, ahead + step) + abs(step) * matching.WARP / matching.UNIT
                    for step in (-1, 0, 1)
                )
                return cost[point, (start + point + ahead) % POINTS] + min(steps)

            a, b = ((p - p.mean(0)) @ [1, 1j] for p in (pose, np.roll(other, -start, 0)))
            tilt = 1 - max(0, np.cos(np.angle(np.vdot(a, b))))
            best = min(best, walk(POINTS - 1, 0) / POINTS * (1 + matching.TILT * tilt))
    return best


def test_the_alignment_is_the_cheapest_walk():
    others = np.concatenate([outline(name, degrees=35, jitter=0.03) for name in FIGURES])
    expected = [by_recursion(outline("animal")[0], other) for other in others]
    assert match(outline("animal"), others) == pytest.approx(expected, abs=1 / matching.UNIT)


@pytest.mark.parametrize("matcher", [match, shape_context_distances])
@pytest.mark.parametrize("name", FIGURES)
def test_position_size_mirroring_and_tilt_do_not_hide_a_shape(matcher, name):
    posed = [filled(each, degrees=15, scale=0.3, jitter=0.01)[:, ::-1] for each in FIGURES]
    others = np.concatenate([describe(np.roll(mask, 60, 0))["outline"] for mask in posed])
    assert list(FIGURES)[matcher(outline(name), others).argmin()] == name


def test_an_upside_down_copy_is_farther_than_an_upright_one_and_nearer_than_another_shape():
    wobbly = filled("animal", jitter=0.015)
    masks = [wobbly, wobbly[::-1, ::-1], filled("boot")]
    upright, turned, other = match(
        outline("animal"), np.concatenate([describe(mask)["outline"] for mask in masks])
    )
    assert upright < turned < other


def test_several_sketches_give_the_least_distance_across_batches():
    others = np.concatenate([outline(name, jitter=0.02) for name in FIGURES])
    sketches = np.concatenate([outline("star"), outline("boot")])
    expected = np.minimum(match(sketches[:1], others), match(sketches[1:], others))
    many = match(sketches, np.tile(others, (matching.BATCH // 3, 1, 1)))
    assert many == pytest.approx(np.tile(expected, matching.BATCH // 3), abs=1e-3)


def test_shape_contexts_are_log_polar_histograms():
    points = np.random.default_rng(0).normal(size=(POINTS, 2)) @ [1, 1j]
    offsets = np.delete(points - points[7], 7)
    radii = np.append(0, shape_context.RADII) * np.abs(points - points[:, None]).mean()
    angles = np.linspace(0, 2 * np.pi, shape_context.ANGLES + 1)
    counts = np.histogram2d(np.abs(offsets), np.angle(offsets) % (2 * np.pi), (radii, angles))[0]
    assert shape_context.histograms(points)[7] == pytest.approx(counts.ravel() / counts.sum())


def test_the_spline_agrees_with_scipy():
    source, target = np.random.default_rng(0).normal(size=(2, POINTS, 2))
    # scipy's kernel is r² log r, half of Belongie's r² log r².
    spline = RBFInterpolator(source, target, smoothing=shape_context.REGULARISATION / 2)
    warped, _ = shape_context._thin_plate(source @ [1, 1j], target @ [1, 1j])
    assert warped == pytest.approx(spline(source) @ [1, 1j], abs=1e-6)


@pytest.mark.parametrize("size", [(1, 1), (400, 1), (2, 400)])
def test_shape_context_of_a_point_or_a_line(size):
    degenerate = describe(np.ones(size, bool))["outline"]
    assert np.isfinite(shape_context_distances(outline("boot"), degenerate)).all()
    assert np.isfinite(shape_context_distances(degenerate, outline("boot"))).all()
