"""The two pretrained networks. No other module imports torch or transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from salientshape_ops.types import Array, Photo

# The colour statistics that DINOv2 was trained with, on the 0 to 255 scale.
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class PatchEncoder:
    """A DINOv2 network, which describes a photo and each of its patches."""

    def __init__(self, name: str, precision: str) -> None:
        with _quiet():
            self.network = _place(transformers.AutoModel.from_pretrained(name), precision)

    @torch.inference_mode()
    def __call__(self, photo: Photo, rows: int, columns: int) -> tuple[Array, Array]:
        """The (D,) class token and (rows, columns, D) patch tokens of the stretched photo."""
        side = self.network.config.patch_size
        pixels = (_resize(photo, rows * side, columns * side) - IMAGENET_MEAN) / IMAGENET_STD
        tokens = _array(self.network(_batch(pixels, self.network)).last_hidden_state[0])
        return tokens[0], tokens[-rows * columns :].reshape(rows, columns, -1)


class TextMatcher:
    """A SigLIP network, which scores photos against captions."""

    def __init__(self, name: str, precision: str) -> None:
        with _quiet():
            self.network = _place(transformers.AutoModel.from_pretrained(name), precision)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    @torch.inference_mode()
    def __call__(self, photos: Sequence[Photo], captions: Sequence[str]) -> Array:
        """(photos, captions) log-odds that a caption belongs to a photo."""
        config = self.network.config
        side = config.vision_config.image_size
        seen = torch.cat(
            [
                self.network.vision_model(
                    _batch(_resize(photo, side, side) / 127.5 - 1, self.network)
                ).pooler_output
                for photo in photos
            ]
        )
        words = self.tokenizer(
            list(captions),
            padding="max_length",
            truncation=True,
            max_length=config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        read = self.network.text_model(words["input_ids"].to(self.network.device)).pooler_output
        cosines = torch.cosine_similarity(seen.float()[:, None], read.float()[None], dim=-1)
        return _array(cosines * self.network.logit_scale.float().exp() + self.network.logit_bias)


patch_encoder = cache(PatchEncoder)
text_matcher = cache(TextMatcher)


class _PackedLinear(torch.nn.Module):
    """A linear layer on oneDNN with its weights laid out once.

    Torch's own fp32 layer calls MKL, which takes 1.5 times as long on an AMD EPYC.
    """

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 256)
        self.bias = layer.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(tokens, self.packed, self.bias, "none", [], "")


def _place(network: Any, precision: str) -> Any:
    """Move a network to the GPU if there is one, in the given or else the fastest precision."""
    on_gpu = torch.cuda.is_available()
    abilities = torch.cpu.get_capabilities()
    native = abilities.get("avx512_bf16", False)
    halved = precision == "bfloat16" or (precision == "auto" and native)
    network.to("cuda" if on_gpu else "cpu", torch.bfloat16 if halved else torch.float32)
    for name, layer in list(network.named_modules()):
        if type(layer) is torch.nn.Linear:
            network.set_submodule(name, _PackedLinear(layer))
    return network


def _resize(photo: Photo, height: int, width: int) -> Array:
    shrinks = height * width < photo.shape[0] * photo.shape[1]
    how = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return cv2.resize(photo, (width, height), interpolation=how).astype(np.float32)


def _batch(pixels: Array, network: Any) -> torch.Tensor:
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].to(network.device, network.dtype)


def _array(tensor: torch.Tensor) -> Array:
    return tensor.float().cpu().numpy()


@contextmanager
def _quiet() -> Iterator[None]:
    """Load without transformers' progress bars and notices, and leave its settings as they were."""
    log = transformers.logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
