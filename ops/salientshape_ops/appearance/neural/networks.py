"""The pretrained networks. No other module of this model imports torch or transformers."""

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
        self.network = _load(name, ("dinov2", "dinov2_with_registers"), precision)

    @torch.inference_mode()
    def __call__(self, photos: Sequence[Photo], rows: int, columns: int) -> tuple[Array, ...]:
        """The (N, D) class tokens, and (N, rows, columns, D) patches at 2/3 and full depth."""
        config = self.network.config
        size = rows * config.patch_size, columns * config.patch_size
        pixels = np.stack([_resize(photo, *size) for photo in photos])
        batch = _batch((pixels - IMAGENET_MEAN) / IMAGENET_STD, self.network)
        output = self.network(batch, output_hidden_states=True)
        early = self.network.layernorm(output.hidden_states[2 * config.num_hidden_layers // 3])
        tokens = _array(torch.stack([early, output.last_hidden_state]))
        patches = tokens[:, :, -rows * columns :].reshape(2, len(photos), rows, columns, -1)
        return tokens[1, :, 0], patches[0], patches[1]


class TextMatcher:
    """A SigLIP network, which scores photos against captions."""

    def __init__(self, name: str, precision: str) -> None:
        self.network = _load(name, ("siglip",), precision)
        with _quiet():
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    @torch.inference_mode()
    def __call__(self, photos: Sequence[Photo], captions: Sequence[str]) -> Array:
        """(photos, captions) log-odds that a caption is a photo's own."""
        network = self.network
        words = self.tokenizer(
            list(captions),
            padding="max_length",
            truncation=True,
            max_length=network.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        read = network.text_model(words["input_ids"].to(network.device)).pooler_output
        side = network.config.vision_config.image_size
        batches = (
            _batch(_resize(photo, side, side)[None] / 127.5 - 1, network) for photo in photos
        )
        seen = torch.cat([network.vision_model(batch).pooler_output for batch in batches])
        cosines = torch.cosine_similarity(seen.float()[:, None], read.float()[None], dim=2)
        return _array(cosines * network.logit_scale.float().exp() + network.logit_bias)


patch_encoder = cache(PatchEncoder)
text_matcher = cache(TextMatcher)


def _load(name: str, kinds: Sequence[str], precision: str) -> Any:
    """A network on the GPU if there is one. "auto" is bfloat16 where the hardware computes it."""
    if torch.cuda.is_available():
        device, native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, native = "cpu", bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    halved = precision == "bfloat16" or (precision == "auto" and native)
    with _quiet():
        config = transformers.AutoConfig.from_pretrained(name)
        if config.model_type not in kinds:
            raise ValueError(f"{name} is a {config.model_type} model, not a {kinds[0]} model")
        dtype = torch.bfloat16 if halved else torch.float32
        return transformers.AutoModel.from_pretrained(name, config=config, dtype=dtype).to(device)


def _resize(photo: Photo, height: int, width: int) -> Array:
    shrinks = height * width < photo.shape[0] * photo.shape[1]
    how = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return cv2.resize(photo, (width, height), interpolation=how).astype(np.float32)


def _batch(pixels: Array, network: Any) -> torch.Tensor:
    return torch.from_numpy(pixels).permute(0, 3, 1, 2).to(network.device, network.dtype)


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
