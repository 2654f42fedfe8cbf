"""Refit what the package knows of ordinary photos: `python -m benchmarks.fit_ordinary DATA`.

It reads DATA/train alone, and must be run again when the backbone or DINOv2's patches change.
New `spaces` make stored priors and summaries wrong, so they need a new format and a migration.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

import cv2
import numpy as np

from benchmarks import pictures
from salientshape.supervised.training import class_of
from salientshape_ops.appearance.base import Features
from salientshape_ops.appearance.coverage import salient_patches
from salientshape_ops.appearance.learned import features
from salientshape_ops.appearance.neural.model import NeuralAppearance, centred
from salientshape_ops.saliency.learned.network import look
from salientshape_ops.types import Array, Mask, Photo
from salientshape_ops.vectors import evenly_spaced, quantised, unit

PER_CLASS = 4  # A class with many training photos is no more ordinary for that.
PHOTOS, PATCH_PHOTOS, PICTURES_PER_STYLE = 2400, 400, 100
STORED_OBJECTS = 100
# Stored summaries of photos as they come, of places, and of each kind of made-up picture.
PLAIN_SUMMARIES, PLACE_SUMMARIES, MADE_SUMMARIES = 600, 100, 150
PLACES = "sun_"  # DUTS-TR's photos from the SUN database.
# People stand beside many a keyword's object, but are rare in DUTS-TR. So the stored objects also
# have photos from these classes, which show them: rugby, volleyball, basketball, harmonica,
# sombrero, neck brace, groom, ballplayer, ski and violin.
PEOPLE = (
    *("n04118538", "n04540053", "n02802426", "n03494278", "n04259630"),
    *("n03814639", "n10148035", "n09835506", "n04228054", "n04536866"),
)
STORED_STEPS = 15  # Each way. The stored examples then compress to five bits a value.
SUMMARY = 256  # Values, before those of the styles are taken out.
STYLES_REMOVED = 2
# Each axis is divided by its variance to this power. At 0.5, which whitens fully, a broad class
# such as dogs falls apart. At 0, a rival class merges with the object.
SUMMARY_WHITENING, PATCH_WHITENING = 0.2, 0.25


def ordinary_photos(train: Path) -> list[Path]:
    return _some(balanced_photos(train, PER_CLASS), PHOTOS)


def balanced_photos(train: Path, per_class: int) -> list[Path]:
    seen: Counter[str] = Counter()
    paths = []
    for path in sorted((train / "images").iterdir()):
        name = class_of(path.name) or path.name
        seen[name] += 1
        paths += [path] if seen[name] <= per_class else []
    return paths


def fit_spaces(paths: Sequence[Path]) -> None:
    sampled = set(_some(paths, PATCH_PHOTOS))
    pooled, fine, coarse = [], [], []
    for path in paths:
        view = look(read_labelled(path)[0])
        pooled.append(unit(view.coarse.mean(axis=(0, 1))))
        if path in sampled:
            fine.append(view.fine.reshape(-1, view.fine.shape[-1]))
            coarse.append(view.coarse.reshape(-1, view.coarse.shape[-1]))
    spaces = _summary_space(np.array(pooled), _styles(paths))
    spaces |= _patch_space("fine", np.concatenate(fine), features.FINE)
    spaces |= _patch_space("coarse", np.concatenate(coarse), features.COARSE)
    save("appearance/learned/spaces", **{k: v.astype(np.float16) for k, v in spaces.items()})


def fit_learned(paths: Sequence[Path]) -> None:
    summaries = np.array([features_of(each).summary for each in _search_results(paths)], float)
    save("ranking/ordinary", summaries=quantised(summaries, STORED_STEPS))
    objects = [
        salient_patches(features.patches(features_of(photo).dense), mask)
        for photo, mask in map(read_labelled, _objects(paths))
    ]
    save("appearance/learned/ordinary", patches=quantised(np.array(objects), STORED_STEPS))


def features_of(photo: Photo) -> Features:
    view = look(photo)
    return features.features(view.fine, view.coarse)


def fit_neural(paths: Sequence[Path]) -> None:
    model = NeuralAppearance(precision="fp32")
    found = [(model.features([p])[0].dense, m) for p, m in map(read_labelled, _objects(paths))]
    mean = np.mean([unit(dense).mean(axis=(0, 1)) for dense, _ in found], axis=0)
    objects = np.array([salient_patches(centred(dense, mean), mask) for dense, mask in found])
    save("appearance/neural/ordinary", mean=mean, patches=quantised(objects, STORED_STEPS))


def _objects(paths: Sequence[Path]) -> list[Path]:
    people = (sorted(paths[0].parent.glob(f"{name}_*"))[:PER_CLASS] for name in PEOPLE)
    return [*_some(paths, STORED_OBJECTS), *(path for each in people for path in each)]


def _search_results(paths: Sequence[Path]) -> Iterator[Photo]:
    """Any web search returns many crowds and views, which must not pass for a common object."""
    everything, random = sorted(paths[0].parent.iterdir()), np.random.default_rng(0)
    people = _drawing([each for each in everything if each.name.startswith(PEOPLE)], random)
    places = [each for each in everything if each.name.startswith(PLACES)]
    for path in (*_some(paths, PLAIN_SUMMARIES), *_some(places, PLACE_SUMMARIES)):
        yield read_labelled(path)[0]
    for _ in range(MADE_SUMMARIES):
        yield pictures.mosaic(people, random)
        yield pictures.corner(_drawing(places, random), random)


def _drawing(paths: Sequence[Path], random: np.random.Generator) -> pictures.Draw:
    def draw() -> tuple[Photo, Mask]:
        photo, mask = read_labelled(paths[random.integers(len(paths))])
        size = (pictures.SIDE, pictures.SIDE)
        return cv2.resize(photo, size), cv2.resize(mask.view(np.uint8), size) > 0

    return draw


def _styles(paths: Sequence[Path]) -> Array:
    """(styles, pictures, channels) pooled features, the drawn styles first."""
    random = np.random.default_rng(0)
    draw = _drawing(paths, random)
    return unit(
        np.array(
            [
                [look(style(draw, random)).coarse.mean((0, 1)) for _ in range(PICTURES_PER_STYLE)]
                for style in (*pictures.DRAWN, *pictures.PHOTOGRAPHIC)
            ]
        )
    )


def _summary_space(photos: Array, styles: Array) -> dict[str, Array]:
    """Its first axis leads to drawn pictures. The strongest other axes of style are left out."""
    mean = photos.mean(axis=0)
    scatter = np.cov(np.vstack([photos, *[np.concatenate(styles)] * 3]).T)
    axes = _axes(scatter, SUMMARY, SUMMARY_WHITENING)
    centres = (styles.mean(axis=1) - mean) @ axes
    drawn = unit(centres[: len(pictures.DRAWN)].mean(axis=0))
    others = np.linalg.svd(centres - np.outer(centres @ drawn, drawn))[2][:STYLES_REMOVED]
    turn = np.linalg.qr(np.column_stack([drawn, *others, np.eye(SUMMARY)]))[0]
    turn = np.delete(turn, 1 + np.arange(STYLES_REMOVED), axis=1) * np.sign(turn[:, 0] @ drawn)
    return {"summary_mean": mean, "summary_axes": axes @ turn}


def _patch_space(name: str, patches: Array, count: int) -> dict[str, Array]:
    mean = patches.mean(axis=0)
    axes = _axes((patches - mean).T @ (patches - mean) / len(patches), count, PATCH_WHITENING)
    spread = unit((patches - mean) @ axes).std(axis=0)
    return {f"{name}_mean": mean, f"{name}_axes": axes, f"{name}_spread": spread}


def _axes(scatter: Array, count: int, whitening: float) -> Array:
    variances, axes = np.linalg.eigh(scatter)
    return (axes[:, -count:] / variances[-count:] ** whitening)[:, ::-1].astype(np.float32)


def _some(items: Sequence, count: int) -> list:
    return [items[index] for index in evenly_spaced(len(items), count)]


def read_labelled(path: Path) -> tuple[Photo, Mask]:
    truth = cv2.imread(str(path.parents[1] / "masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), truth > 127


def save(name: str, **arrays: Array) -> None:
    np.savez_compressed(str(resources.files("salientshape_ops") / f"{name}.npz"), **arrays)


if __name__ == "__main__":
    fits = {"spaces": fit_spaces, "learned": fit_learned, "neural": fit_neural}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with train/images and train/masks")
    parser.add_argument(
        "models", nargs="*", help="spaces, learned or neural; by default the last two"
    )
    arguments = parser.parse_args()
    for model in arguments.models or ("learned", "neural"):
        fits[model](ordinary_photos(arguments.data / "train"))
