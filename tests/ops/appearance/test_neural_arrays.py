"""The neural model's array logic, on made-up features. Nothing here needs torch."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from salientshape_ops.appearance.base import Example, Recogniser, Words
from salientshape_ops.appearance.neural import relevance
from salientshape_ops.appearance.neural.model import PATCHES, NeuralAppearance, captions, patch_grid
from salientshape_ops.appearance.neural.relevance import FEWEST_REPRESENTATIVES, representatives
from salientshape_ops.vectors import quantised, unit

KINDS = unit(np.random.default_rng(99).normal(size=(8, 384)))
MATCH, NEAR_MISS, MISS = -4.0, -10.5, -15.0  # Typical SigLIP log-odds.


def summaries(counts, strangers, rng):
    """Classes with cosines of about 0.35 within each, then unrelated photos; and their labels."""
    labels = np.repeat([*range(len(counts)), -1], [*counts, strangers])
    noise = unit(rng.normal(size=(len(labels), 384)))
    return unit(noise + 0.73 * KINDS[labels] * (labels >= 0)[:, None]).astype(np.float16), labels


def spread(vectors, chosen, *matches):
    return relevance.spread(vectors, chosen, np.column_stack(matches))[0]


def test_constructing_the_model_loads_no_torch():
    code = (
        "import sys; from salientshape_ops.appearance.neural.model import NeuralAppearance; "
        "NeuralAppearance(); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert isinstance(NeuralAppearance(), Recogniser)


@given(st.integers(1, 400), st.integers(1, 400))
def test_every_photo_gets_about_the_same_number_of_patches(height, width):
    rows, columns = patch_grid((height, width, 3))
    assert rows * columns == pytest.approx(PATCHES, rel=0.04)
    assert 0.4 < (rows / columns) / (height / width) < 2.5


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("coffee_mug", "a photo of a coffee mug."),
        ("Dog-Jump", "a photo of a dog jump."),
        ("an apple", "a photo of an apple."),
        ("A photo of the Eiffel Tower.", "a photo of the eiffel tower."),
        ("anchor", "a photo of a anchor."),
        ("café {0}", "a photo of a café {0}."),
    ],
)
def test_captions(text, sentence):
    assert captions(Words(text)) == [sentence]


def test_what_to_avoid_is_joined_to_the_prompt_unless_it_names_the_object():
    assert captions(Words("horse", ("Drawing", "a rocking horse")))[1:] == [
        "a drawing of a horse.",
        "a rocking horse.",
    ]


def test_quantising_keeps_directions():
    vectors = np.random.default_rng(0).standard_t(4, (50, 384))
    assert (unit(quantised(vectors)) * unit(vectors)).sum(axis=1).min() > 0.998
    assert not unit(quantised(np.zeros((1, 4)))).any()


@pytest.mark.parametrize("total", [1, 5, FEWEST_REPRESENTATIVES])
def test_a_small_collection_is_scored_whole(total):
    rng = np.random.default_rng(total)
    vectors, labels = summaries([(total + 1) // 2], total // 2, rng)
    chosen = representatives(vectors)
    assert chosen.tolist() == list(range(total))
    chances = spread(vectors, chosen, np.where(labels == 0, MATCH, MISS))
    assert np.array_equal(chances >= 0.5, labels == 0)


def test_representatives_cover_rare_looks_and_never_repeat():
    vectors, labels = summaries([400, 12, 12], 100, np.random.default_rng(0))
    assert {0, 1, 2} <= set(labels[representatives(vectors)])
    assert len(set(representatives(np.repeat(vectors[:1], 100, axis=0)))) == FEWEST_REPRESENTATIVES


@pytest.mark.parametrize(
    ("counts", "strangers", "looks"),
    [
        ([50, 150], 130, 1),
        ([40, 40, 40, 120], 100, 3),
        ([200], 0, 1),
        ([150], 100, 0),
        ([500, 1500], 1300, 1),
    ],
    ids=["outnumbered", "three looks", "all", "none", "large"],
)
def test_scores_spread_to_the_object_and_not_to_its_rival(counts, strangers, looks):
    rng = np.random.default_rng(1)
    vectors, labels = summaries(counts, strangers, rng)
    shows = (labels >= 0) & (labels < looks)
    matches = np.select([shows, labels >= 0], [MATCH, NEAR_MISS], MISS)
    chosen = representatives(vectors)
    chances = spread(vectors, chosen, matches[chosen] + rng.normal(0, 0.7, len(chosen)))
    assert len(chosen) <= 128
    assert np.mean((chances >= 0.5) == shows) >= 0.99


def test_a_rival_that_resembles_the_object_stays_apart():
    vectors, labels = summaries([100, 100], 0, np.random.default_rng(0))
    vectors = unit(vectors + 1.5 * KINDS[-1])
    chosen = representatives(vectors)
    chances = spread(vectors, chosen, np.where(labels == 0, MATCH, MISS)[chosen])
    assert np.array_equal(chances >= 0.5, labels == 0)


def test_a_surer_text_asks_for_a_better_match():
    vectors, labels = summaries([20, 20], 20, np.random.default_rng(0))
    chances = spread(vectors, np.arange(60), np.array([1.0, -7.0, MISS])[labels])
    assert np.array_equal(chances >= 0.5, labels == 0)


def test_relevance_does_not_depend_on_the_order_of_photos():
    rng = np.random.default_rng(0)
    vectors, labels = summaries([60, 60], 80, rng)
    matches = np.where(labels == 0, MATCH, MISS) + rng.normal(size=200)

    def chances(order):
        chosen = representatives(vectors[order])
        return spread(vectors[order], chosen, matches[order][chosen])[np.argsort(order)]

    np.testing.assert_allclose(chances(rng.permutation(200)), chances(np.arange(200)), atol=0.05)


def test_photos_that_fit_what_to_avoid_better_are_not_the_object():
    vectors, labels = summaries([150, 40], 60, np.random.default_rng(0))
    vectors = unit(vectors + KINDS[-1] * (labels >= 0)[:, None])
    chosen = representatives(vectors, finely=True)
    wanted, avoided = np.array([[MATCH, -5.0, MISS], [-7.0, -2.0, MISS]])[:, labels[chosen]]
    assert np.array_equal(spread(vectors, chosen, wanted) >= 0.5, labels >= 0)
    assert np.array_equal(spread(vectors, chosen, wanted, avoided) >= 0.5, labels == 0)


def test_another_feature_model_needs_no_ordinary_photos():
    rng, kinds = np.random.default_rng(0), np.eye(6, 8, dtype=int)
    photo, model = np.zeros((6, 8, 3), np.uint8), NeuralAppearance(feature_model="larger")
    dense = quantised(KINDS[kinds, :100] + 0.02 * rng.normal(size=(11, 6, 8, 100)))
    prior = model.fit([Example(photo, kinds > 0, each) for each in dense[1:]], [])
    assert np.array_equal(model.evidence(prior, photo, dense[0])[::2, ::2] > 0, kinds > 0)
    with pytest.raises(ValueError, match="another model"):
        model.evidence(prior, photo, dense[0, ..., :99])


def test_an_unknown_precision_is_named():
    with pytest.raises(ValueError, match="auto, fp32, bfloat16"):
        NeuralAppearance(precision="int4")
