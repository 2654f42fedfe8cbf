"""Batches of scenes, with the shipped backbone's features and the decoder's targets."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from salientshape_ops.saliency.learned.network import planes
from salientshape_ops.saliency.learned.runtime import run
from salientshape_ops.saliency.learned.training.losses import decoder_targets
from salientshape_ops.saliency.learned.training.scenes import Scene, SceneMaker
from salientshape_ops.types import Array

# A scene and its features cost about as much as a step on it, so each is used about 2.7 times.
FRESH_SHARE, POOL, FIRST_POOL = 3 / 8, 3000, 20  # The last is in batches.


class Sample(NamedTuple):
    scene: Scene
    layers: dict[str, Tensor]
    targets: tuple[Array, ...]


class Batch(NamedTuple):
    scenes: list[Scene]
    layers: dict[str, Tensor]
    targets: list[Tensor]


def batches(maker: SceneMaker, side: int, size: int) -> Iterator[Batch]:
    """Endless batches, drawn from a pool in which new scenes replace the oldest."""
    pool: list[Sample] = []
    for step in count():
        for _ in range(size if step < FIRST_POOL else round(FRESH_SHARE * size)):
            scene = maker.scene(side)
            layers = run("backbone", {"photo": planes(scene.photo, side)})
            halves = {
                name: torch.from_numpy(each).to(torch.float16, memory_format=torch.channels_last)
                for name, each in layers.items()
            }
            pool.append(Sample(scene, halves, decoder_targets(scene.objects)))
        del pool[:-POOL]
        drawn = [pool[index] for index in maker.rng.integers(len(pool), size=size)]
        yield Batch(
            [each.scene for each in drawn],
            {name: torch.cat([each.layers[name] for each in drawn]).float() for name in halves},
            columns_of(each.targets for each in drawn),
        )


def columns_of(rows: Iterable[tuple[Array, ...]]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)]
