"""The neural model with its real networks, on a few generated photos."""

import json

import numpy as np
import pytest

from salientshape.demo import painting
from salientshape_ops.appearance.base import Example, Words
from salientshape_ops.appearance.neural.model import NeuralAppearance, patch_grid
from salientshape_ops.saliency.learned import method as learned
from salientshape_ops.scaling import resized
from salientshape_ops.vectors import unit

pytestmark = pytest.mark.neural

MODEL = NeuralAppearance()


def painted(keyword, count):
    return [painting.photo(keyword, True, np.random.default_rng(seed)) for seed in range(count)]


@pytest.fixture(scope="module")
def examples():
    pictures = painted("fish", 4) + painted("mushroom", 4)
    features = MODEL.features([photo for photo, _ in pictures])
    found = [Example(*pair, each.dense) for pair, each in zip(pictures, features, strict=True)]
    return found, np.array([each.summary for each in features])


@pytest.fixture(scope="module")
def fish_prior(examples):
    return MODEL.fit(examples[0][:4], examples[0][4:])


def test_features_agree_with_the_plain_network():
    import torch
    from transformers import AutoModel

    rows, columns = patch_grid((300, 400))
    photo = np.ascontiguousarray(painted("fish", 1)[0][0][: rows * 14, : columns * 14])
    pixels = (photo / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    network = AutoModel.from_pretrained(MODEL.feature_model)
    with torch.inference_mode():
        batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
        output = network(batch, output_hidden_states=True)
        early = network.layernorm(output.hidden_states[8])[0].numpy()
    last = output.last_hidden_state[0].numpy()
    wanted = unit(unit(early[1:]) + unit(last[1:])).reshape(rows, columns, -1)

    for precision, least in (("fp32", 0.999), ("bfloat16", 0.98)):
        others = [photo[:99], photo[::-1]]  # One has another grid, and one shares its batch.
        features = NeuralAppearance(precision=precision).features([*others, photo])[-1]
        assert (unit(features.dense) * wanted).sum(axis=2).mean() > least
        assert unit(features.summary[:384]) @ unit(last[0]) > least
        assert (features.dense.dtype, features.summary.dtype) == (np.int8, np.float16)


@pytest.mark.parametrize(("text", "shown"), [("fish", 0), ("a mushroom", 1), ("bicycle", -1)])
def test_the_words_choose_the_object(examples, text, shown):
    found, summaries = examples
    chosen = MODEL.representatives(summaries, Words(text))
    chances, _ = MODEL.relevance(summaries, chosen, [found[i].photo for i in chosen], Words(text))
    assert np.array_equal(chances >= 0.5, np.repeat([0, 1], 4) == shown)


def test_the_prior_speaks_for_every_fish_and_against_the_mushrooms(fish_prior):
    """It is undecided about a mushroom's red cap, of which the cut may keep a part."""
    fish, mushrooms, overlaps = painted("fish", 10), painted("mushroom", 10), []
    tiles = [(rows, columns) for rows in np.s_[:150, 150:] for columns in np.s_[:200, 200:]]
    for at in (4, 6, 8):
        photo, masks = (
            np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])[::2, ::2].copy()
            for parts in zip(fish[at], *mushrooms[at : at + 2], fish[at + 1], strict=True)
        )
        dense = MODEL.features([photo])[0].dense
        evidence = resized(MODEL.evidence(fish_prior, photo, dense), photo.shape)
        signs = [evidence[tile][masks[tile]].mean() > 0 for tile in tiles]
        assert signs == [True, False, False, True]
        mask = learned.recut(photo, learned.cut(photo), evidence, MODEL.prior_weight).mask
        masks[tiles[1]] = masks[tiles[2]] = False
        overlaps.append((mask & masks).sum() / (mask | masks).sum())
    assert np.median(overlaps) > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (400, 1), (2, 400)])
def test_odd_photos_show_no_fish(fish_prior, shape):
    photo = np.full((*shape, 3), 128, np.uint8)
    evidence = MODEL.evidence(fish_prior, photo, MODEL.features([photo])[0].dense)
    assert evidence.dtype == np.float32
    assert np.isfinite(evidence).all()
    assert np.median(evidence) < 0


def test_a_folder_loads_quietly_and_gives_the_same_features(examples, tmp_path, capfd):
    from transformers import AutoModel

    AutoModel.from_pretrained(MODEL.feature_model).save_pretrained(tmp_path)
    capfd.readouterr()
    models = MODEL, NeuralAppearance(feature_model=str(tmp_path))
    assert np.array_equal(*(each.features([examples[0][0].photo])[0].dense for each in models))
    assert capfd.readouterr() == ("", "")


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "resnet"}))
    with pytest.raises(ValueError, match="resnet model, not a dinov2 model"):
        NeuralAppearance(feature_model=str(tmp_path)).features([np.zeros((9, 9, 3), np.uint8)])
