"""The table of appearance models."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from salientshape_ops.appearance.base import Appearance


@dataclass(frozen=True)
class Entry:
    """Where a model lives, whether it is a `Recogniser`, and the optional packages it needs.

    The `evidence` of one that `reads_pixels` comes from the photo, and any other's from features.
    """

    place: str
    recognises: bool = False
    reads_pixels: bool = False
    needs: tuple[str, ...] = ()
    loads: tuple[str, ...] = ()

    @property
    def modules(self) -> tuple[str, ...]:
        """Its own module, and those that it `loads` by name."""
        return (self.place.partition(":")[0], *self.loads)


MODELS = {
    "learned": Entry("learned.model:LearnedAppearance"),
    "color": Entry("color:ColorAppearance", reads_pixels=True),
    "neural": Entry(
        "neural.model:NeuralAppearance",
        recognises=True,
        needs=("torch", "transformers"),
        loads=("neural.networks",),
    ),
}


def appearance(name: str, **options: Any) -> Appearance:
    return resolve_name(f"salientshape_ops.appearance.{MODELS[name].place}")(**options)
