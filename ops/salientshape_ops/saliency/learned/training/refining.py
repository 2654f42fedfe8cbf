"""Train the guide and the refiner, on exercises made from a decoder's maps."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from salientshape_ops.saliency.learned.hints import SIDE
from salientshape_ops.saliency.learned.network import planes
from salientshape_ops.saliency.learned.training.batches import Batch, batches, columns_of
from salientshape_ops.saliency.learned.training.graphs import GUIDE_LAYERS
from salientshape_ops.saliency.learned.training.losses import mask_loss
from salientshape_ops.saliency.learned.training.optimizer import Learner, schedule
from salientshape_ops.saliency.learned.training.priors import exercise
from salientshape_ops.saliency.learned.training.scenes import SceneMaker

BATCH, RATE = 10, 4.5e-3


def refiner_steps(
    pair: Learner, decoder: nn.Module, maker: SceneMaker, steps: int
) -> Iterator[int]:
    """Yield after each step of the `pair`, whose network holds a guide and a refiner."""
    for step, batch in zip(range(steps), batches(maker, SIDE, BATCH), strict=False):
        with torch.no_grad():
            outputs = decoder(**batch.layers)
        _loss(pair.network, batch, outputs, maker.rng).backward()
        pair.step(RATE * schedule(step, steps))
        yield step


def _loss(
    pair: nn.Module, batch: Batch, outputs: tuple[Tensor, ...], rng: np.random.Generator
) -> Tensor:
    layers = {name: batch.layers[name] for name in GUIDE_LAYERS}
    logits, rough, distances = outputs
    first, evidence, trust, truth = columns_of(
        exercise(
            scene.objects,
            scene.strangers,
            (layers["s16"][at].numpy(), layers["s32a"][at].numpy()),
            logits[at, 0].numpy(),
            rng,
        )
        for at, scene in enumerate(batch.scenes)
    )
    photos = torch.from_numpy(
        np.concatenate([planes(scene.photo, first.shape[2]) for scene in batch.scenes])
    )
    guide, refiner = pair.children()
    maps = (first, rough[:, 1:].sigmoid(), distances, evidence, trust)
    return mask_loss(refiner(photos, *maps, *guide(**layers)), truth)
