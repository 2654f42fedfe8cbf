"""The backbone, MobileNetV3-Large (Howard et al., ICCV 2019).

Each batch norm is folded into the convolution before it, so training never changes its statistics.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SOURCE = "timm/mobilenetv3_large_100.ra_in1k"  # On the Hugging Face hub, under Apache-2.0.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # Of ImageNet's red, green and blue.
# The output of each stage, and of the last layer, with its channels and stride.
LAYERS = {
    "s2": (16, 2),
    "s4": (24, 4),
    "s8": (40, 8),
    "s16a": (80, 16),
    "s16": (112, 16),
    "s32a": (160, 32),
    "s32": (960, 32),
}


class Backbone(nn.Module):
    """From photos, (N, 3, H, W) RGB from 0 to 255, to the features named in LAYERS."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 3, 2, 1)
        self.at2 = nn.Sequential(
            nn.Conv2d(16, 16, 3, 1, 1, groups=16), nn.ReLU(), nn.Conv2d(16, 16, 1)
        )
        self.at4 = _stage("s2", "s4", 3, [(64, 0), (72, 0)], nn.ReLU())
        self.deep = Taps(
            _stage("s4", "s8", 5, [(72, 24), (120, 32), (120, 32)], nn.ReLU()),
            _stage("s8", "s16a", 3, [(240, 0), (200, 0), (184, 0), (184, 0)], nn.Hardswish()),
            _stage("s16a", "s16", 3, [(480, 120), (672, 168)], nn.Hardswish()),
            _stage("s16", "s32a", 5, [(672, 168), (960, 240), (960, 240)], nn.Hardswish()),
            nn.Sequential(nn.Conv2d(160, 960, 1), nn.Hardswish()),
        )

    def forward(self, photo: Tensor) -> tuple[Tensor, ...]:
        x = F.hardswish(self.stem(photo - 255 * torch.tensor(MEAN).view(3, 1, 1)))
        s2 = x + self.at2(x)
        s4 = self.at4(s2)
        return s2, s4, *self.deep(s4)


class Taps(nn.Sequential):
    """Layers in a row, which give the output of each."""

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x := layer(x) for layer in self]


class Block(nn.Module):
    """An inverted residual block. With `squeezed` channels, it has squeeze and excitation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int,
        stride: int,
        hidden: int,
        squeezed: int,
        activate: nn.Module,
    ) -> None:
        super().__init__()
        self.is_residual, self.is_excited, self.activate = inputs == outputs, squeezed > 0, activate
        self.widen = nn.Conv2d(inputs, hidden, 1)
        self.spread = nn.Conv2d(hidden, hidden, size, stride, size // 2, groups=hidden)
        if self.is_excited:
            self.squeeze = nn.Conv2d(hidden, squeezed, 1)
            self.excite = nn.Conv2d(squeezed, hidden, 1)
        self.narrow = nn.Conv2d(hidden, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.activate(self.spread(self.activate(self.widen(x))))
        if self.is_excited:
            y = y * F.hardsigmoid(self.excite(F.relu(self.squeeze(F.adaptive_avg_pool2d(y, 1)))))
        return self.narrow(y) + x if self.is_residual else self.narrow(y)


def _stage(
    start: str, end: str, size: int, widths: list[tuple[int, int]], activate: nn.Module
) -> nn.Sequential:
    """One block for each pair of hidden and squeezed `widths`, from one layer to the next."""
    (inputs, before), (outputs, after) = LAYERS[start], LAYERS[end]
    first = Block(inputs, outputs, size, after // before, *widths[0], activate)
    return nn.Sequential(
        first, *(Block(outputs, outputs, size, 1, *each, activate) for each in widths[1:])
    )


def published(weights: Mapping[str, Tensor]) -> Backbone:
    """The backbone with the `weights` of SOURCE, under timm's names."""
    backbone = Backbone()

    def fold(layer: nn.Conv2d, name: str, norm: str) -> None:
        scale = weights[f"{norm}.weight"] / torch.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        layer.weight.data = weights[f"{name}.weight"] * scale.view(-1, 1, 1, 1)
        layer.bias.data = weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]

    fold(backbone.stem, "conv_stem", "bn1")
    backbone.stem.weight.data /= 255 * torch.tensor(DEVIATION).view(3, 1, 1)
    fold(backbone.at2[0], "blocks.0.0.conv_dw", "blocks.0.0.bn1")
    fold(backbone.at2[2], "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    *stages, last = backbone.at4, *backbone.deep
    for number, stage in enumerate(stages, 1):
        for index, block in enumerate(stage):
            at = f"blocks.{number}.{index}"
            fold(block.widen, f"{at}.conv_pw", f"{at}.bn1")
            fold(block.spread, f"{at}.conv_dw", f"{at}.bn2")
            fold(block.narrow, f"{at}.conv_pwl", f"{at}.bn3")
            for part in ("weight", "bias") if block.is_excited else ():
                getattr(block.squeeze, part).data = weights[f"{at}.se.conv_reduce.{part}"]
                getattr(block.excite, part).data = weights[f"{at}.se.conv_expand.{part}"]
    fold(last[0], "blocks.6.0.conv", "blocks.6.0.bn1")
    return backbone
