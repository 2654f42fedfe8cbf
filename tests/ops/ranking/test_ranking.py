from collections import Counter
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salientshape_ops.ranking.fits import fits
from salientshape_ops.ranking.pruning import Pruning
from salientshape_ops.ranking.rank import FEWEST, STAGES, Candidates, order_of, prune
from salientshape_ops.shape.describe import SHAPE
from salientshape_ops.shape.matching import match
from tests.support.drawings import shape_of
from tests.support.summaries import relevance, summaries_of

NO_SKETCH = np.zeros(0, SHAPE)
KEEP_ALL = Pruning(1, 1, 1, 1, 1, 1)


@cache
def wobbly(name, seed):
    return shape_of(name, side=120, jitter=0.015, seed=seed)


def rank(photos, sketches, pruning, alike=None, given=None):
    """Rank photos that hold the named figures. Those in `alike` share an appearance."""
    shapes = [wobbly(name, i % 40) for i, names in enumerate(photos) for name in names.split()]
    owners = np.repeat(np.arange(len(photos)), [len(names.split()) for names in photos])
    everyone = np.ones(len(photos), bool)
    fitting = fits(np.concatenate([NO_SKETCH, *shapes]), owners, sketches, match, everyone)
    summaries = summaries_of(np.zeros(len(photos)) if alike is None else np.where(alike, 0, -1))
    chances = relevance(summaries, fitting["distance"], None, given)
    reliability = np.random.default_rng(0).random((len(photos), 3))
    candidates = Candidates(reliability, fitting, chances, everyone, len(sketches) > 0)
    stages = prune(candidates, pruning)
    return SimpleNamespace(
        **vars(candidates),
        dropped_by=[STAGES[each] for each in stages],
        order=order_of(candidates, stages, pruning),
    )


def test_the_papers_stages_keep_its_shares_and_drop_the_worst():
    photos = ["animal", "boot", "house", "star"] * 125
    ranking = rank(photos, shape_of("boot"), Pruning(ranking="paper"))
    assert Counter(ranking.dropped_by) == {
        "scene_complexity": 150,
        "imprecise_cut": 70,
        "incompleteness": 56,
        "circularity": 45,
        "solidity": 36,
        "fourier": 43,
        None: 100,
    }
    stages = np.array(ranking.dropped_by)
    complex_scenes = np.argsort(ranking.reliability[:, 0])[350:]
    assert (stages[complex_scenes] == "scene_complexity").all()
    assert (ranking.order[:40] % 4 == 1).all()
    assert (np.diff(ranking.fits["distance"][ranking.order[:100]]) >= 0).all()
    assert (np.diff(ranking.fits["gaps"][ranking.order[100:], 2]) >= 0).all()


@pytest.mark.parametrize("sketch", [NO_SKETCH, shape_of("house")], ids=["no sketch", "sketch"])
def test_relevance_decides_where_shape_cannot(sketch):
    alike = np.arange(300) % 2 == 0
    ranking = rank(["house"] * 300, sketch, Pruning(), alike)
    assert "relevance" in ranking.dropped_by
    assert alike[ranking.order[:150]].mean() > 0.95


def test_the_sketch_chooses_the_pose_among_the_objects_photos():
    photos = np.array(["animal", "boot", "animal", "boot"] * 60)
    alike = np.arange(240) % 4 < 2
    for pose in ("animal", "boot"):
        best = rank(photos, shape_of(pose), KEEP_ALL, alike).order[:40]
        assert (photos[best] == pose).all()
        assert alike[best].all()


def test_a_photo_is_as_near_as_its_best_shape_to_the_best_sketch():
    photos = ["house", "house star", "", "boot"]
    ranking = rank(photos, np.concatenate([shape_of("star"), shape_of("boot")]), Pruning())
    assert ranking.fits["shape"].tolist() == [0, 1, -1, 0]
    assert ranking.order.tolist()[2:] == [0, 2]
    assert ranking.dropped_by == [None, None, "no_object", None]


def test_relevance_prunes_first_and_pruning_buries_no_good_pose():
    chances = np.concatenate([np.full(70, 0.99), np.full(30, 0.6), np.linspace(0, 0.4, 100)])
    photos = ["star"] * 10 + ["house"] * 60 + ["star"] * 130
    ranking = rank(photos, shape_of("star"), Pruning(), given=chances)
    assert ranking.dropped_by[70:] == ["doubt"] * 30 + ["relevance"] * 100
    assert ranking.dropped_by.count(None) == 50
    assert {photos[each] for each in ranking.order[:40]} == {"star"}
    assert ranking.order[100:].tolist() == list(range(199, 99, -1))


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["", "boot", "star", "house animal"]), max_size=60),
    st.sampled_from(["group", "paper"]),
    st.booleans(),
)
def test_any_collection_gets_a_whole_order_with_empty_cuts_last(photos, mode, sketched):
    sketch = shape_of("boot") if sketched else NO_SKETCH
    ranking = rank(photos, sketch, Pruning(ranking=mode))
    assert sorted(ranking.order) == list(range(len(photos)))
    empty = [not photos[each] for each in ranking.order]
    assert empty == sorted(empty)
    assert ranking.dropped_by.count("no_object") == photos.count("")
    assert ranking.dropped_by.count(None) >= min(FEWEST, len(photos) - photos.count(""))
    assert (ranking.relevance >= 0.5).all()
