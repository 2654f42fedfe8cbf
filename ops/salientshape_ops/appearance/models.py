"""The table of appearance models."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from salientshape_ops.appearance.base import Appearance


@dataclass(frozen=True)
class Entry:
    """Where a model lives, whether it is a `Recogniser`, and the optional packages it needs."""

    class_name: str
    recognises: bool = False
    needs: tuple[str, ...] = ()


MODELS = {
    "color": Entry("ColorAppearance"),
    "neural": Entry("NeuralAppearance", recognises=True, needs=("torch", "transformers")),
}


def appearance(name: str, **options: Any) -> Appearance:
    module = import_module(f"salientshape_ops.appearance.{name}")
    return getattr(module, MODELS[name].class_name)(**options)
