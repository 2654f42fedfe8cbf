import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from salientshape_ops.ranking import groups
from salientshape_ops.ranking.relevance import FEWEST, MOST_FITTED, learn
from salientshape_ops.vectors import unit
from tests.support.summaries import DEPTH, KINDS, mixed, relevance, summaries_of


def accuracy(chances, wanted):
    return np.mean((chances >= 0.5) == wanted)


@pytest.mark.parametrize(
    ("counts", "strangers"),
    [([135, 45], 120), ([300], 0), ([290], 10), ([60], 240), ([10], 0), ([10], 10)],
    ids=["with a rival", "clean", "nearly clean", "a fifth", "ten", "ten of twenty"],
)
def test_the_largest_class_is_the_object(counts, strangers):
    summaries, labels = mixed(counts, strangers)
    assert accuracy(relevance(summaries), labels == 0) >= 0.99


@pytest.mark.parametrize(("counts", "strangers"), [([], 300), ([], 12), ([25] * 12, 0)])
def test_without_a_common_object_nothing_is_relevant(counts, strangers):
    assert relevance(mixed(counts, strangers)[0]).max() < 0.5


def test_pictures_that_are_only_alike_in_being_drawn_have_no_common_object():
    noise = unit(np.random.default_rng(0).normal(size=(100, DEPTH)))
    assert relevance(unit(noise + 0.7 * np.eye(DEPTH)[0])).max() < 0.5
    assert relevance(unit(noise + 0.7 * np.eye(DEPTH)[0] + KINDS[0])).min() > 0.5


@pytest.mark.parametrize("count", [0, 1, FEWEST - 1])
def test_too_few_photos_to_compare_are_all_relevant(count):
    assert (relevance(mixed([], count)[0]) >= 0.5).tolist() == [True] * count


def test_a_sketch_chooses_between_large_classes_but_not_a_small_one():
    summaries, labels = mixed([120, 85, 25], 70)
    noise = np.random.default_rng(1).normal(size=len(labels))
    for drawn, chosen in ((0, 0), (1, 1), (2, 0)):
        assert accuracy(relevance(summaries, noise - (labels == drawn)), labels == chosen) >= 0.99


@pytest.mark.parametrize(("keeps", "rejects"), [(5, 5), (5, 0), (0, 5)])
def test_a_few_verdicts_turn_a_keyword_to_the_smaller_class(keeps, rejects):
    summaries, labels = mixed([90, 60], 150)
    verdicts = np.zeros(len(labels), int)
    verdicts[np.flatnonzero(labels == 1)[:keeps]] = 1
    verdicts[np.flatnonzero(labels == 0)[:rejects]] = -1
    assert accuracy(relevance(summaries, None, verdicts), labels == 1) >= 0.99


def test_verdicts_that_confirm_the_choice_leave_it_as_it_is():
    summaries, labels = mixed([120], 150)
    verdicts = np.where(np.arange(len(labels)) < 20, 2 * (labels == 0) - 1, 0)
    everyone = np.arange(len(labels))
    plain, judged = (learn(summaries, None, v, None, everyone)[0] for v in (0 * verdicts, verdicts))
    assert np.array_equal(plain.line, judged.line)


def test_rejecting_look_alikes_does_not_reject_the_object():
    summaries, labels = mixed([90, 45], 150)
    summaries = np.vstack([summaries, summaries_of([0] * 8, seed=1, strength=0.45)])
    assert (relevance(summaries)[-8:] >= 0.5).sum() >= 4
    chances = relevance(summaries, None, np.repeat([0, -1], [len(labels), 8]))
    assert accuracy(chances[:-8], labels == 0) >= 0.99


@pytest.mark.parametrize(("count", "strength"), [(1, 0.9), (5, 0.62)])
def test_rejecting_the_most_convincing_mistakes_does_not_reject_the_object(count, strength):
    summaries, labels = mixed([90, 45], 150)
    summaries = np.vstack([summaries, summaries_of([0] * count, seed=1, strength=strength)])
    assert (relevance(summaries)[-count:] >= 0.8).all()
    chances = relevance(summaries, None, np.repeat([0, -1], [len(labels), count]))
    assert accuracy(chances[:-count], labels == 0) >= 0.99


@pytest.mark.parametrize("seed", range(3))
def test_a_related_rival_is_not_merged_with_the_object_before_or_after_a_review(seed):
    summaries, labels = mixed([150, 50], 130, seed)
    summaries = unit(summaries + 0.55 * KINDS[2] * (labels >= 0)[:, None])
    chances = relevance(summaries)
    assert accuracy(chances, labels == 0) >= 0.97
    doubtful, verdicts = np.argsort(np.abs(chances - 0.5))[:20], np.zeros(len(labels), int)
    verdicts[doubtful] = np.where(labels[doubtful] == 0, 1, -1)
    assert accuracy(relevance(summaries, None, verdicts), labels == 0) >= 0.97


def test_keeps_name_an_object_that_is_too_rare_to_be_found():
    summaries, labels = mixed([20], 280)
    assert relevance(summaries).max() < 0.5
    verdicts = (labels == 0) & (np.cumsum(labels == 0) <= 3)
    assert accuracy(relevance(summaries, None, verdicts.astype(int)), labels == 0) >= 0.99


def test_given_chances_stand_but_for_the_verdicts_and_their_look_alikes():
    summaries, _ = mixed([], 50)
    summaries[1] = summaries[0]
    said = np.full(50, 0.9)
    assert np.array_equal(relevance(summaries, given=said), said)
    chances = relevance(summaries, None, [-1] + [0] * 49, said)
    assert (chances < 0.5).tolist() == [True, True] + [False] * 48


def test_photos_beyond_the_sample_are_judged_as_well():
    summaries, labels = mixed([2000, 700], MOST_FITTED)
    assert accuracy(relevance(summaries), labels == 0) >= 0.99


def test_no_photo_votes_for_itself():
    points = unit(mixed([12], 8)[0])
    weights = np.random.default_rng(0).random((20, 1)).astype(np.float32)
    others = [unit(np.delete(weights * points, each, 0).sum(0)) for each in range(20)]
    assert groups.likeness(points, weights)[:, 0] == pytest.approx(
        (points * others).sum(1), abs=1e-5
    )


def test_growth_predicts_each_photo_by_a_ridge_regression_on_the_others(monkeypatch):
    monkeypatch.setattr(groups, "GROWTH_STEPS", 1)
    summaries, labels = mixed([12], 8)
    points, members = unit(summaries), (labels == 0).astype(np.float32)
    log_odds, line = groups.grown(points, members[:, None], np.zeros(20), np.ones(20))
    ridge = Ridge(groups.RIDGE * 20, fit_intercept=False)
    left_out = [
        ridge.fit(np.delete(points, each, 0), np.delete(members, each)).predict(points)[each]
        for each in range(20)
    ]
    assert np.corrcoef(log_odds[:, 0], left_out)[0, 1] > 0.99999
    assert np.corrcoef(line[:-1, 0], ridge.fit(points, members).coef_)[0, 1] > 0.99999


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 1), st.booleans()), max_size=30))
def test_copies_blanks_and_contradictions_give_chances_that_obey_the_verdicts(photos):
    kinds, verdicts, matched = np.array(photos, int).reshape(-1, 3).T
    summaries = np.vstack([np.zeros(DEPTH), KINDS])[kinds].astype(np.float16)
    chances = relevance(summaries, np.where(matched, 0.3, np.nan), verdicts)
    assert ((chances >= 0) & (chances <= 1)).all()
    assert np.array_equal(chances[verdicts != 0], verdicts[verdicts != 0] > 0)


def test_relevance_and_queries_import_nothing_slow():
    code = (
        "import sys, salientshape.views.relevance, salientshape.views.search;"
        "print({'numba', 'scipy', 'sklearn', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
