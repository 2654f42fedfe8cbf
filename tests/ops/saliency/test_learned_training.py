import numpy as np
import pytest

from salientshape_ops.appearance.learned.features import features
from salientshape_ops.saliency.learned import method as learned
from salientshape_ops.saliency.learned import network
from salientshape_ops.saliency.learned.runtime import run
from salientshape_ops.saliency.learned.training import grounds, scenes
from tests.support.discs import disc, iou, painted

torch = pytest.importorskip("torch")
from salientshape_ops.saliency.learned.training import (  # noqa: E402
    batches,
    fitting,
    graphs,
    losses,
    optimizer,
    tuning,
)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(batches, "FIRST_POOL", 3)
    torch.set_num_threads(1)


def labelled(seed):
    """A large red and a small blue disc, of which only the blue one is labelled."""
    random = np.random.default_rng(seed)
    left, right = (random.integers((100, x), (200, x + 40)) for x in (80, 280))
    red, blue = (left, right) if seed % 2 else (right, left)
    label = disc(*blue, 40)
    photo = painted((disc(*red, 65), (210, 50, 40)), (label, (40, 60, 220)), seed=seed)
    return photo, label, None


def test_ten_photos_teach_the_users_own_idea_of_the_object(monkeypatch):
    monkeypatch.setattr(fitting, "ADAPTING_RATE", 6e-3)  # Makes up for taking few steps.
    weights = fitting.adapt(fitting.examples_of(map(labelled, range(10))), steps=30)
    for photo, label, _ in map(labelled, range(10, 14)):
        assert iou(learned.cut(photo, weights).mask, label) > 0.9
        assert iou(learned.cut(photo).mask, label) < 0.5
        np.testing.assert_array_equal(network.look(photo, weights).fine, network.look(photo).fine)


def test_torch_and_onnx_runtime_agree_on_the_shipped_decoder():
    view = network.look(labelled(0)[0])
    layers = {name: torch.from_numpy(each) for name, each in view.layers.items()}
    logits = graphs.shipped("decoder").eval()(**layers)[0].detach().numpy()
    np.testing.assert_allclose(logits[0, 0], view.logits, atol=1e-2)


def test_torch_and_onnx_runtime_agree_on_the_shipped_backbone():
    photo = labelled(0)[0]
    layers = graphs.shipped("backbone")(torch.from_numpy(network.planes(photo, 224)))
    for own, expected in zip(layers, network.look(photo).layers.values(), strict=True):
        np.testing.assert_allclose(own.detach().numpy(), expected, atol=1e-2)


def test_tuning_moves_the_backbone_and_the_loss_on_its_features_holds_it_back(monkeypatch):
    monkeypatch.setattr(tuning, "BATCH", 2)
    monkeypatch.setattr(tuning, "BACKBONE_RATE", 2e-3)
    examples = fitting.examples_of(map(labelled, range(2)))
    inputs = {"photo": network.planes(examples[0].photo, 224)}

    def likeness(weight):
        monkeypatch.setattr(tuning, "FEATURE_WEIGHT", weight)
        graphs = tuning.tune(examples, steps=8), None
        views = (network.View(run("backbone", inputs, each)) for each in graphs)
        new, old = (features(each.fine, each.coarse).summary.astype(float) for each in views)
        return new @ old

    assert likeness(0) < likeness(30) < 0.9999


def test_refitting_the_refiner_starts_from_the_shipped_one():
    photo, label, _ = labelled(0)
    weights = fitting.refit_refiner(fitting.examples_of([labelled(1)]), steps=2)
    first, evidence = learned.cut(photo, weights), np.where(label, 4, -4).astype(np.float32)
    own, shipped = (learned.recut(photo, first, evidence, 0.6, each) for each in (weights, None))
    assert not np.array_equal(own.saliency, shipped.saliency)
    assert iou(own.mask, shipped.mask) > 0.9


def test_training_from_scratch_is_repeatable_and_takes_degenerate_photos(monkeypatch):
    monkeypatch.setattr(fitting, "BATCH", 3)
    flat = [
        (np.zeros((*shape, 3), np.uint8), np.full(shape, value), "flat")
        for shape, value in (((1, 1), 1.0), ((2, 400), 0.0))
    ]
    examples = fitting.examples_of([labelled(0), *flat])
    one, other = (fitting.fit(examples, steps=3) for _ in range(2))
    assert set(one) == {"decoder", "guide", "refiner"}
    assert all(np.array_equal(one[name], other[name]) for name in one)
    photo, evidence = examples[0].photo, np.ones((4, 4), np.float32)
    first = learned.cut(photo, one)
    own, shipped = (learned.recut(photo, first, evidence, 0.6, each) for each in (one, None))
    assert not np.array_equal(own.saliency, shipped.saliency)


def test_a_scenes_labels_follow_its_pixels():
    masks = [disc(120, 120 + 30 * each, 60) for each in range(4)]
    examples = [
        scenes.Example(np.dstack([each * np.uint8(255)] * 3), each * np.uint8(255))
        for each in masks
    ]
    maker = scenes.SceneMaker(examples, np.random.default_rng(0))
    made = [maker.scene(160) for _ in range(200)]
    overlaps = [
        iou(each.photo[..., 1] > 128, each.objects > 0) for each in made if each.objects.any()
    ]
    assert np.quantile(overlaps, 0.2) > 0.95  # Pale poles and bars spoil the rest.
    assert 0.2 < np.mean([each.objects.max() > 1 for each in made]) < 0.7


def test_a_transplanted_object_keeps_its_label_and_its_ground_holds_none():
    random, mask = np.random.default_rng(0), disc(150, 300, 60) * np.uint8(255)
    photos = [
        np.dstack([mask, *random.integers(most, size=(2, *mask.shape), dtype=np.uint8)])
        for most in (9, 200, 30)
    ]
    (ground,) = grounds.busiest_grounds((each, mask) for each in photos)
    assert ground[..., 0].max() == 0 and ground[..., 1].max() > 100
    for _ in range(10):
        photo, objects = grounds.transplanted(photos[0][:, 100:], mask[:, 100:], ground, random)
        assert iou(photo[..., 0] > 127, objects > 0) > 0.95


def test_targets_hold_each_objects_box_and_only_their_contact():
    objects = np.zeros((160, 160), np.uint8)
    objects[16:80, 16:64], objects[32:96, 64:144] = 1, 2
    _, contacts, distances, weights = losses.decoder_targets(objects)
    assert set(np.nonzero(contacts[0])[1]) == {7, 8}
    np.testing.assert_allclose(160 * distances[:, 3, 5], [24, 24, 56, 40], rtol=1e-6)
    np.testing.assert_array_equal(weights > 0, objects[8::16, 8::16] > 0)


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_a_step_keeps_the_singular_vectors_and_evens_the_values(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    step = optimizer._orthogonalize(torch.from_numpy(matrix)).numpy()
    np.testing.assert_allclose(left.T @ step @ right.T, np.eye(16), atol=0.35)


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (np.zeros((300, 400)), "both object and background"),
        (np.ones((30, 40)), "a label of size"),
        (disc(150, 200, 40) * 255.0, "between 0 and 1"),
    ],
)
def test_unusable_labels_are_refused(label, message):
    with pytest.raises(ValueError, match=message):
        fitting.examples_of([(painted(), label, None)])
