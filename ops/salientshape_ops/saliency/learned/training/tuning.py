"""Train the backbone's deeper stages together with the decoder, without spoiling its features.

Relevance and the prior need what the backbone learned of ImageNet's thousand classes, and a few
thousand masks would wash that out. So the features must stay like those of the shipped graph.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from salientshape_ops.saliency.learned.hints import SIDE
from salientshape_ops.saliency.learned.training.backbone import LAYERS, Backbone
from salientshape_ops.saliency.learned.training.batches import batches
from salientshape_ops.saliency.learned.training.graphs import export, shipped
from salientshape_ops.saliency.learned.training.losses import decoder_loss
from salientshape_ops.saliency.learned.training.optimizer import Learner, schedule
from salientshape_ops.saliency.learned.training.scenes import Example, SceneMaker
from salientshape_ops.types import Weights
from salientshape_ops.weights import bundled_weights

STEPS, BATCH = 12_000, 16
BACKBONE_RATE, DECODER_RATE = 4e-4, 1.8e-3
FEATURE_WEIGHT = 3.0  # It keeps the cosine between new and old features near 0.99.
# These layers hold few weights or see one value per photo, and training them would take long.
FROZEN = ("spread", "squeeze", "excite")
ROW_SIZE = 0.05  # Folded weights differ a hundredfold in size. Each row is trained at this one.


class _Scaled(nn.Module):
    """A weight as rows of ROW_SIZE times fixed gains."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        sizes = weight.detach().square().mean((1, 2, 3), keepdim=True).sqrt()
        self.gains = (sizes + 1e-6) / ROW_SIZE

    def forward(self, rows: Tensor) -> Tensor:
        return rows * self.gains

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight / self.gains


def tune(examples: Sequence[Example], steps: int = STEPS) -> Weights:
    """The graphs of the backbone and the decoder, trained on from the shipped ones."""
    torch.manual_seed(2)
    torch.set_flush_denormal(True)
    backbone: Backbone = shipped("backbone")
    for name, layer in list(backbone.deep.named_modules()):
        if name.endswith(FROZEN):
            layer.requires_grad_(False)
        elif isinstance(layer, nn.Conv2d):
            parametrize.register_parametrization(layer, "weight", _Scaled(layer.weight))
    # On ECSSD, the average over the run is 0.01 of IoU better than the last weights.
    deep = Learner(backbone.deep, weight_decay=0, average_decay=1)
    decoder = Learner(shipped("decoder"), average_decay=1)
    stored = bundled_weights("appearance/learned/spaces")
    spaces = {name: torch.tensor(each).float() for name, each in stored.items()}
    drawn = batches(SceneMaker(examples, np.random.default_rng(2), varied=True), SIDE, BATCH)
    for step, batch in zip(range(steps), drawn, strict=False):
        s2, s4 = batch.layers["s2"], batch.layers["s4"]
        layers = dict(zip(LAYERS, (s2, s4, *deep.network(s4)), strict=True))
        pairs = zip(_features(layers, spaces), _features(batch.layers, spaces), strict=True)
        drift = sum(1 - (new * old).sum(-1).mean() for new, old in pairs)
        (decoder_loss(decoder.network(**layers), batch.targets) + FEATURE_WEIGHT * drift).backward()
        deep.step(BACKBONE_RATE * schedule(step, steps))
        decoder.step(DECODER_RATE * schedule(step, steps))
    backbone.deep = deep.average
    for layer in filter(parametrize.is_parametrized, list(backbone.modules())):
        parametrize.remove_parametrizations(layer, "weight")
    return {"backbone": export("backbone", backbone), "decoder": export("decoder", decoder.average)}


def _features(layers: dict[str, Tensor], spaces: dict[str, Tensor]) -> list[Tensor]:
    """What `appearance.learned.features` stores before it is rounded, with gradients."""
    sources = {
        "fine": torch.cat([layers["s16a"], layers["s16"]], 1).movedim(1, -1),
        "coarse": layers["s32"].movedim(1, -1),
        "summary": F.normalize(layers["s32"].mean((2, 3))),
    }
    return [
        F.normalize((each - spaces[f"{name}_mean"]) @ spaces[f"{name}_axes"], dim=-1)
        for name, each in sources.items()
    ]
