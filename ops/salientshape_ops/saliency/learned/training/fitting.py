"""Training on the shipped backbone: from scratch, or on from the shipped decoder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import torch
from torch import nn

from salientshape_ops.masks.rectangles import LabelError
from salientshape_ops.saliency.learned.hints import SIDE
from salientshape_ops.saliency.learned.training.batches import Batch, batches
from salientshape_ops.saliency.learned.training.decoder import Decoder
from salientshape_ops.saliency.learned.training.graphs import export, shipped
from salientshape_ops.saliency.learned.training.losses import decoder_loss
from salientshape_ops.saliency.learned.training.optimizer import Learner, schedule
from salientshape_ops.saliency.learned.training.refiner import Guide, Refiner
from salientshape_ops.saliency.learned.training.refining import refiner_steps
from salientshape_ops.saliency.learned.training.scenes import Example, SceneMaker
from salientshape_ops.types import Array, Photo, Weights

STEPS, BATCH, RATE = 13_000, 16, 3e-3
REFINER_SHARE = 0.3  # Of the steps train the guide and the refiner, once the decoder is done.
SMALL_SHARE, SMALL_SIDE = 0.6, 160  # Of the decoder's steps see smaller scenes, in half the time.
ADAPTING_BATCH, ADAPTING_RATE = 8, 1e-3
ADAPTING_STEPS, STEPS_PER_PHOTO, MOST_ADAPTING_STEPS = 200, 4, 1500

Progress = Callable[[int, int], None]


def examples_of(labelled: Iterable[tuple[Photo, Array, str | None]]) -> list[Example]:
    """Check photos with their labels, from 0 to 1, and their classes where these are known."""
    examples = []
    for photo, label, kind in labelled:
        if label.shape != photo.shape[:2]:
            raise LabelError(f"a label of size {label.shape} has a photo of size {photo.shape[:2]}")
        if not 0 <= label.min() <= label.max() <= 1:
            raise LabelError("a label's values must lie between 0 and 1")
        examples.append(Example(photo, (label >= 0.5) * np.uint8(255), kind))
    if not any(each.mask.any() for each in examples) or all(each.mask.all() for each in examples):
        raise LabelError("the labels must show both object and background")
    return examples


def adapt(
    examples: Sequence[Example], steps: int | None = None, progress: Progress | None = None
) -> Weights:
    """Train the shipped decoder further. The features, guide and refiner stay as they are."""
    steps = steps or min(ADAPTING_STEPS + STEPS_PER_PHOTO * len(examples), MOST_ADAPTING_STEPS)
    torch.manual_seed(0)
    decoder = Learner(shipped("decoder"))
    drawn = batches(SceneMaker(examples, np.random.default_rng(0)), SIDE, ADAPTING_BATCH)
    _follow(_decoder_steps(decoder, drawn, ADAPTING_RATE, steps), steps, progress)
    return {"decoder": export("decoder", decoder.average)}


def fit(
    examples: Sequence[Example], steps: int | None = None, progress: Progress | None = None
) -> Weights:
    """Train the decoder, and then the guide and the refiner, from random weights."""
    steps = steps or STEPS
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    maker = SceneMaker(examples, np.random.default_rng(1), varied=True)
    decoder = Learner(Decoder())
    pair = Learner(nn.ModuleDict({"guide": Guide(), "refiner": Refiner()}))
    last = round(REFINER_SHARE * steps)
    small = islice(batches(maker, SMALL_SIDE, BATCH), round(SMALL_SHARE * (steps - last)))
    drawn = chain(small, batches(maker, SIDE, BATCH))
    work = chain(
        _decoder_steps(decoder, drawn, RATE, steps - last),
        refiner_steps(pair, decoder.average, maker, last),
    )
    _follow(work, steps, progress)
    return {"decoder": export("decoder", decoder.average), **_graphs(pair)}


def refit_refiner(examples: Sequence[Example], steps: int) -> Weights:
    """Train the shipped guide and refiner further, after a change to the other graphs."""
    torch.manual_seed(3)
    torch.set_flush_denormal(True)
    maker = SceneMaker(examples, np.random.default_rng(3), varied=True)
    pair = Learner(nn.ModuleDict({name: shipped(name) for name in ("guide", "refiner")}))
    _follow(refiner_steps(pair, shipped("decoder").eval(), maker, steps), steps, None)
    return _graphs(pair)


def _decoder_steps(
    decoder: Learner, drawn: Iterator[Batch], rate: float, steps: int
) -> Iterator[int]:
    for step, batch in zip(range(steps), drawn, strict=False):
        decoder_loss(decoder.network(**batch.layers), batch.targets).backward()
        decoder.step(rate * schedule(step, steps))
        yield step


def _follow(work: Iterator[int], steps: int, progress: Progress | None) -> None:
    for done, _ in enumerate(work, 1):
        if progress:
            progress(done, steps)


def _graphs(pair: Learner) -> Weights:
    return {graph: export(graph, network) for graph, network in pair.average.named_children()}
