import numpy as np
import pytest

from salientshape_ops.ranking.vote import fit_vote
from tests.support.summaries import DEPTH, KINDS, mixed


def best(summaries, relevance, distances, top=20, expected=None):
    expected = np.zeros(DEPTH) if expected is None else expected
    vote = fit_vote(summaries, relevance, distances, summaries, relevance, expected)
    return np.argsort(distances * vote.penalties(summaries, relevance))[:top]


@pytest.mark.parametrize("drawn", [0, 1], ids=["the keyword's object", "a rarer one"])
def test_a_query_finds_what_was_drawn(drawn):
    summaries, labels = mixed([450, 100], 450)
    lead = (0.02, 0.1)[drawn]
    distances = np.random.default_rng(1).normal(0.4, 0.04, 1000) - lead * (labels == drawn)
    assert (labels[np.argsort(distances)[:100]] != drawn).sum() > 15
    assert (labels[best(summaries, 1.0 * (labels == 0), distances, 80)] == drawn).all()


@pytest.mark.parametrize("drawn", [0, 1])
def test_between_kinds_that_fit_alike_the_expected_one_wins(drawn):
    summaries, labels = mixed([150, 150], 300)
    distances = np.random.default_rng(1).normal(0.4, 0.04, 600) - 0.05 * (labels >= 0)
    found = best(summaries, 1.0 * (labels >= 0), distances, expected=KINDS[drawn])
    assert (labels[found] == drawn).all()


def test_within_the_winning_kind_the_sketch_chooses():
    summaries, _ = mixed([100])
    distances = np.random.default_rng(1).uniform(0.2, 0.6, 100)
    assert np.isin(best(summaries, np.ones(100), distances), np.argsort(distances)[:24]).all()


def test_without_summaries_relevance_decides_between_equal_shapes():
    relevance = np.array([0.1, 0.6, 0.9])
    assert best(np.zeros((3, 1), np.float16), relevance, np.ones(3)).tolist() == [2, 1, 0]


def test_no_match_is_no_error():
    assert len(best(np.zeros((0, 1), np.float16), np.zeros(0), np.zeros(0))) == 0
