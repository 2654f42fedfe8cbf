"""The shape matcher on MPEG-7, and what a query's shortlist keeps of the best matches."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Bench, Row, at_least
from salientshape.images.sketches import read_sketch
from salientshape_ops.shape.contexts import POINTS, blend
from salientshape_ops.shape.describe import describe
from salientshape_ops.shape.embedding import embed
from salientshape_ops.shape.index import ShapeIndex
from salientshape_ops.shape.matching import match
from salientshape_ops.types import Array

TOP = 50


def measure(bench: Bench) -> Iterator[Row]:
    silhouettes = sorted(bench.data.glob("mpeg7/*.png"))
    masks = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 127 for path in silhouettes)
    mpeg7 = np.concatenate([describe(mask)[:1] for mask in masks])
    classes = np.array([path.stem.rpartition("-")[0] for path in silhouettes])
    yield at_least("bullseye on MPEG-7, all pairs", _bullseye(mpeg7["outline"], classes), 0.85)
    sketches = [_sketch(path) for path in sorted(bench.data.glob("keywords/*/sketch.png"))]
    sample, kept = perturbed(mpeg7, 20_000), []
    index = ShapeIndex(sample, np.arange(len(sample)))
    for sketch in sketches:
        exhaustive = np.argsort(match(sketch["outline"], sample["outline"]), kind="stable")[:TOP]
        kept.append(np.isin(exhaustive, index.search(sketch, TOP)[0][:TOP]).mean())
    yield at_least("share kept of the exhaustive top 50, on 20,000 shapes", np.mean(kept), 0.95)


def _sketch(path: Path) -> Array:
    return describe(read_sketch(path.read_bytes(), path.name))[:1]


def _bullseye(outlines: Array, classes: Array) -> float:
    """The share of each shape's class, itself included, among twice as many nearest shapes."""
    found = []
    for outline, name in zip(outlines, classes, strict=True):
        same = classes == name
        nearest = np.argsort(match(outline[None], outlines), kind="stable")[: 2 * same.sum()]
        found.append(same[nearest].sum() / same.sum())
    return float(np.mean(found))


def perturbed(real: Array, count: int) -> Array:
    """`count` records: `real` ones drawn at random, then sheared, stretched, turned and dented."""
    random = np.random.default_rng(0)
    shapes = real[random.integers(len(real), size=count)]
    dents = 4 * blend(12, POINTS).T
    for part in np.array_split(shapes, max(1, count // 500)):
        points = part["outline"] @ (np.eye(2) + random.normal(0, 0.1, (len(part), 2, 2)))
        points += dents @ random.normal(0, 4, (len(part), 12, 2))
        points -= points.min(1, keepdims=True)
        part["outline"] = np.rint(points * 255 / points.max((1, 2), keepdims=True))
        part["embedding"] = embed(part["outline"])
    return shapes
